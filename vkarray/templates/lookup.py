"""Finding a template, and deciding when to make one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from .. import thresholds
from ..caches import Table, cached, symbolic
from .compiler import Compiler, Template
from .structures import described, in_common, opened, structure_of
from .symbols import Tape, resolved

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Items: TypeAlias = tuple[Any, ...]
Work: TypeAlias = Callable[[Items], T | None]

_MOST_RESULTS = 4096
_MOST_STRUCTURES = 1024
_MOST_VARIANTS = 64
_MOST_NUMBERS = 4096
# After a few free ones, each template must be earned by uses of the others, so numbers that never fit cost little.
_FREE_TEMPLATES = 4
_USES_PER_TEMPLATE = 4
_USES_KEPT = 128  # After so many, numbers seem to be on the move, and a result is kept only when it comes again.


def memoized(function: F) -> F:
    """Cache a function of sizes, except while those may be symbols."""
    remembered = cached(_MOST_RESULTS)(function)

    @wraps(function)
    def lookup(*items: Any) -> Any:
        return function(*items) if symbolic.active else remembered(*items)

    return cast(F, lookup)


def templated(function: F) -> F:
    """Cache a pure function, and give it templates for the numbers that it has not met."""
    cache = Cache[Any](f"{function.__module__}.{function.__qualname__}", _MOST_RESULTS)

    @wraps(function)
    def lookup(*items: Any) -> Any:
        if symbolic.active:
            return function(*items)
        found = cache.get(items) or cache.from_template(items, structure := structure_of(items), items)
        if found is None:
            cache.learn(items, structure, items, found := function(*items), lambda others: function(*others))
        return found

    return cast(F, lookup)


class _Family:
    """The templates of one structure, the latest to be used first. They differ in alignment, size class and so on."""

    __slots__ = ("common", "made", "misses", "previous", "uses", "variants")

    def __init__(self, items: Items) -> None:
        self.variants: list[Template] = []
        self.common: Any = items  # What has never moved, which templates take as constant.
        self.previous, self.misses, self.made, self.uses = items, 0, 0, 0


class Cache(Table[Hashable, T]):
    """Results by their keys, and behind those the templates, by structure. A result is never false.

    A structure must say all that `structure_of` its items does, and whatever else the work depends on.
    """

    def __init__(self, name: str, most: int, *, is_plan: bool = False) -> None:
        super().__init__(name, most)
        self._is_plan = is_plan
        self._families: Table[Hashable, _Family] = Table(f"{name} templates", _MOST_STRUCTURES)
        self._met: Table[int, bool] = Table(f"{name} hashes", 4 * most)

    def from_template(self, key: Hashable, structure: Hashable, items: Items) -> T | None:
        family = self._families.get(structure)
        if family is None:
            return None
        variants = family.variants
        for template in variants:
            if (found := template(items)) is not None:
                break
        else:
            return None
        if template is not variants[0]:
            family.variants = variants = variants.copy()
            variants.insert(0, variants.pop(variants.index(template)))
        family.uses += 1
        # Results that are kept and never used again are work for Python's garbage collector. Hashes are not.
        if family.uses < _USES_KEPT or (short := hash(key)) in self._met:
            self.keep(key, found)
        else:
            self._met.keep(short, True)
        return found  # type: ignore[no-any-return]

    def learn(self, key: Hashable, structure: Hashable, items: Items, result: T, work: Work[T]) -> None:
        """Keep a result that had to be worked out. `work` can do that again, for items with symbols in them."""
        self.keep(key, result)
        family = self._families.get(structure)
        if family is None:
            self._families.keep(structure, family := _Family(items))
        family.misses += 1
        previous, family.previous = family.previous, items
        family.common = in_common(items, family.common)
        earned = family.made < _FREE_TEMPLATES + family.uses // _USES_PER_TEMPLATE
        enough = thresholds.PLANS_PER_TEMPLATE if self._is_plan else thresholds.CALLS_PER_TEMPLATE
        if family.misses >= enough and earned:
            family.misses, family.made = enough // 2, family.made + 1
            template = _template(work, items, previous, family.common)
            # Code that asks for a number's type could have taken another way with a symbol.
            if template and described(template(items)) == described(result):
                family.variants = [template, *family.variants[: _MOST_VARIANTS - 1]]


def _template(work: Work[Any], items: Items, previous: Items, common: Any) -> Template | None:
    tape = Tape()
    likes: dict[tuple[int, int], Any] = {(0, 0): 0, (1, 1): 1}

    def new_input(number: int, before: int) -> Any:
        """What held last time is likely to go on: equal numbers, zeros, ones and signs. Assuming so shortens a tape."""
        symbol = tape.input(number)
        if (number, before) in likes:
            operator.eq(symbol, likes[number, before])  # The comparison leaves its guard.
        elif min(number, before) >= 0:
            operator.ge(symbol, 0)
        likes.setdefault((number, before), symbol)
        return resolved(symbol)

    try:
        symbolic.active = True
        items = opened(items, previous, common, new_input, {})
        if len(tape.inputs) > _MOST_NUMBERS:
            return None
        result = work(items)
    except Exception:  # The work has succeeded on these very numbers, so the symbols are to blame.
        return None
    finally:
        symbolic.active = False
    return Compiler(tape).compile(items, common, result)
