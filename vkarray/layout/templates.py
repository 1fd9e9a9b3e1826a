"""A template is the result of some work with its numbers left open: a tape, compiled to a Python function.

The work's input is split into a *structure* and *numbers*. Once a structure has come with several sets of numbers, the
work is traced on symbols. Its template then serves any numbers that pass its guards, in a few microseconds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any, Generic, TypeAlias, TypeVar, cast

from .. import thresholds
from ..caches import Table, cached
from .symbols import Guard, Symbol, Tape, Untraceable, resolved
from .views import View

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Parts: TypeAlias = tuple[tuple[Any, ...], list[int]]  # A structure and its numbers.
Template: TypeAlias = Callable[[Sequence[int]], Any]  # It returns None if a guard fails.

_MOST_RESULTS = 4096
_MOST_STRUCTURES = 1024
_MOST_VARIANTS = 64  # Of one structure. They differ in alignment, size class and the like.
_MOST_NUMBERS = 4096
_FREE_TRACES = 4  # Any further one must be earned by
_HITS_PER_TRACE = 4  # this many uses of the earlier ones, so that numbers which never fit twice cost little.


tracing: list[Tape] = []  # While there is one, sizes may be symbols, which no cache can hold.


class Constructed:
    """An object with numbers in it, which a template can make anew."""

    __slots__ = ()

    def construction(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """A function that makes it, and the arguments of that and of its class."""
        raise NotImplementedError


class Parametric(Constructed):
    """One that can be the input of a template too."""

    __slots__ = ("_parts",)
    _parts: Parts | None

    def parts(self) -> Parts:
        if self._parts is None:
            self._parts = split((type(self), *self.construction()[1]))
        return self._parts


def split(items: Iterable[Any]) -> Parts:
    """Views and parametric objects have numbers, in tuples too. All else belongs to the structure."""
    structure: list[Any] = []
    numbers: list[int] = []
    for item in items:
        kind = type(item)
        if kind is View:
            offset, shape, strides = item
            numbers += (offset, *shape, *strides)
            structure += View, len(shape)
        elif kind is tuple or isinstance(item, Parametric):
            inner, more = split(item) if kind is tuple else item._parts or item.parts()
            structure += tuple, inner
            numbers += more
        else:
            structure.append(item)
    return tuple(structure), numbers


def with_numbers(item: Any, numbers: Iterator[Any]) -> Any:
    """An item of `split`, with the next numbers in place of its own."""
    if type(item) is View:
        return View(next(numbers), *(tuple([next(numbers) for _ in item.shape]) for _ in range(2)))
    if type(item) is tuple:
        return tuple([with_numbers(inner, numbers) for inner in item])
    return type(item)(*with_numbers(item.construction()[1], numbers)) if isinstance(item, Parametric) else item


def memoized(function: F) -> F:
    """Cache a function of sizes."""
    remembered = cached(_MOST_RESULTS)(function)
    return cast(F, lambda *items: function(*items) if tracing else remembered(*items))


def templated(function: F) -> F:
    """Cache a pure function of items that `split` understands, and give it templates for numbers that it has not met."""
    templates = Templates[Any](f"{function.__module__}.{function.__qualname__} templates")

    @wraps(function)
    def for_new_numbers(*items: Any) -> Any:
        if tracing:
            return function(*items)
        structure, numbers = split(items)
        found = templates.find(structure, numbers)
        if found is None:
            found = function(*items)
            templates.missed(structure, numbers, found, lambda symbols: function(*with_numbers(items, symbols)))
        return found

    return memoized(cast(F, for_new_numbers))


class _Family:
    """The templates of one structure, the latest to be used first."""

    __slots__ = ("credit", "misses", "previous", "variants")

    def __init__(self, numbers: Sequence[int]) -> None:
        self.variants: list[Template] = []
        self.previous, self.misses, self.credit = numbers, 0, _FREE_TRACES * _HITS_PER_TRACE


class Templates(Generic[T]):
    def __init__(self, name: str) -> None:
        self._families: Table[Hashable, _Family] = Table(name, _MOST_STRUCTURES)

    def find(self, structure: Hashable, numbers: Sequence[int]) -> T | None:
        family = self._families.get(structure)
        if family:
            variants = family.variants
            for template in variants:
                if (found := template(numbers)) is not None:
                    if template is not variants[0]:
                        family.variants = [template, *[other for other in variants if other is not template]]
                    family.credit += 1
                    return found  # type: ignore[no-any-return]
        return None

    def missed(self, structure: Hashable, numbers: Sequence[int], result: T, work: Callable[[Iterator[Any]], T]) -> None:
        """Note that `result` had to be worked out. `work` can do that again, from other numbers or from symbols."""
        family = self._families.get(structure)
        if family is None:
            self._families.keep(structure, family := _Family(numbers))
        family.misses += 1
        previous, family.previous = family.previous, numbers
        if family.misses < thresholds.MISSES_TO_TRACE or family.credit < _HITS_PER_TRACE or len(numbers) > _MOST_NUMBERS:
            return
        family.misses, family.credit = thresholds.MISSES_TO_TRACE - 2, family.credit - _HITS_PER_TRACE
        template = _traced(work, numbers, previous)
        # Code that asks for a number's type could take another way with a symbol.
        if template and described(template(numbers)) == described(result):
            family.variants = [template, *family.variants[: _MOST_VARIANTS - 1]]


def _traced(work: Callable[[Iterator[Any]], Any], numbers: Sequence[int], previous: Sequence[int]) -> Template | None:
    tape = Tape()
    try:
        tracing.append(tape)
        return _Compiler(tape).compile(work(_symbols(tape, numbers, previous)))
    except (Untraceable, TypeError):  # The latter is for an operator that symbols lack.
        return None
    finally:
        tracing.remove(tape)


def _symbols(tape: Tape, numbers: Sequence[int], previous: Sequence[int]) -> Iterator[Any]:
    """What held last time too is likely to go on: equal numbers, zeros, ones and signs. Assuming it shortens a tape."""
    seen: dict[tuple[int, int], Any] = {(0, 0): 0, (1, 1): 1}
    for symbol, pair in zip([*map(tape.input, numbers)], zip(numbers, previous)):
        if pair in seen:
            operator.eq(symbol, seen[pair])  # The comparison leaves its guard.
        elif min(pair) >= 0:
            operator.ge(symbol, 0)
        seen.setdefault(pair, symbol)
    return map(resolved, tape.inputs)


def described(result: Any) -> Any:
    """A value that is equal for results that are made alike."""
    if isinstance(result, Constructed):
        return described(result.construction())
    if isinstance(result, operator.itemgetter):
        return result.__reduce__()
    if isinstance(result, tuple | list):
        return [*map(described, result)]
    return result


class _Compiler:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._constants: dict[str, Any] = {"new": tuple.__new__}
        self._needed: set[int] = set()
        self._objects: dict[str, str] = {}  # By source. One that is used twice is made once.

    def compile(self, result: Any) -> Template:
        """The source is made of integers, operators and generated names alone."""
        returned, lines = self._source(result) or self._constant(result), list[str]()
        for entry in reversed(self._tape.entries):
            if type(entry) is Guard:
                lines.append(f"if not {self._expression(entry)}: return")
            elif isinstance(entry, Symbol):
                if check := _range_check(entry):
                    lines.append(f"if {check}: return")
                if entry.source and (check or entry.serial in self._needed):
                    lines.append(f"{entry} = {self._expression(entry)}")
        lines = [f"{self._tape.inputs} = numbers", *reversed(lines)]
        lines += [*(f"{name} = {source}" for source, name in self._objects.items()), f"return {returned}"]
        exec(compile("\n    ".join(["def template(numbers):", *lines]), "<template>", "exec"), self._constants)
        return self._constants.pop("template")  # type: ignore[no-any-return]

    def _expression(self, entry: Symbol | Guard) -> str:
        self._needed.update(x.serial for x in entry.operands if type(x) is Symbol)
        return entry.source.format(*entry.operands)

    def _constant(self, value: Any) -> str:
        name = f"c{id(value):x}"
        self._constants[name] = value
        return name

    def _source(self, value: Any) -> str | None:
        """An expression for a part of the result. None if it has no symbol in it."""
        if type(value) is Symbol:
            if type(value := resolved(value)) is Symbol:
                self._needed.add(value.serial)
            return repr(value)
        made = isinstance(value, Constructed)
        function, items = value.construction() if made else (type(value), value)
        if not isinstance(items, tuple | list) or not any(sources := [*map(self._source, items)]):
            return None
        listed = "".join(f"{source or self._constant(item)}, " for source, item in zip(sources, items))
        if made:
            source = f"{self._constant(function)}({listed})"
        elif function in (tuple, list):
            source = f"({listed})" if function is tuple else f"[{listed}]"
        else:
            source = f"new({self._constant(function)}, ({listed}))"
        return self._objects.setdefault(source, f"o{len(self._objects)}")


def _range_check(symbol: Symbol) -> str:
    """A condition that holds if the symbol is outside the range that it was narrowed to."""
    if symbol.low == symbol.high:
        return f"{symbol} != {symbol.low}"
    low, high = symbol.implied
    return " or ".join([f"{symbol} < {symbol.low}"] * (symbol.low > low) + [f"{symbol} > {symbol.high}"] * (symbol.high < high))
