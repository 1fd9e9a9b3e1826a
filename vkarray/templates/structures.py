"""What a template can take and make: views, parametric objects, and tuples of them. All else is a constant."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from ..caches import Table
from ..layout.views import MOST_AXES, View
from .symbols import symbolic

_RANKS = [object() for _ in range(2 * MOST_AXES)]
_tokens: Table[tuple[Any, ...], object] = Table(f"{__name__}._tokens", 8192)


class Parametric:
    """An object that follows from the `arguments` of its class. Its `structure` stands for all but their numbers."""

    __slots__ = ("arguments", "structure")
    interned: ClassVar[Callable[..., Any] | None] = None  # If equal ones should be one object, what gives that one.

    def made_from(self, *arguments: Any) -> None:
        whole = type(self), structure_of(arguments)
        if (token := _tokens.get(whole)) is None:
            _tokens.keep(whole, token := object())
        self.arguments, self.structure = arguments, token


def structure_of(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([
        _RANKS[len(x[1])] if (kind := type(x)) is View
        else structure_of(x) if kind is tuple
        else x.structure if isinstance(x, Parametric)
        else x
        for x in items
    ])  # fmt: skip


def has_numbers(item: Any) -> bool:
    return any(map(has_numbers, item)) if type(item) is tuple else isinstance(item, View | Parametric)


def opened(item: Any, other: Any, symbol: Callable[[int, int], Any], made: dict[Parametric, Any]) -> Any:
    """The item, with a symbol for each of its numbers. That is made from the number, and its like in the `other`.

    An interned object that comes again is the same one again.
    """
    if type(item) is View:
        offset, shape = symbol(item.offset, other.offset), tuple(map(symbol, item.shape, other.shape))
        return View(offset, shape, tuple(map(symbol, item.strides, other.strides)))
    if type(item) is tuple:
        return tuple([opened(x, y, symbol, made) for x, y in zip(item, other)])
    if not isinstance(item, Parametric):
        return item
    if not type(item).interned or item not in made:
        made[item] = type(item)(*opened(item.arguments, other.arguments, symbol, made))
    return made[item]


class Packing(bytes):
    """Launch parameters that a template is to make, by this call."""

    call: tuple[Any, ...]


def packing(pack: Callable[..., bytes], *arguments: Any) -> bytes:
    """`pack(*arguments)`, where there may be symbols among them."""
    if not symbolic.active:
        return pack(*arguments)
    later = Packing()
    later.call = pack, *arguments
    return later


def described(result: Any) -> Any:
    """A value that is equal for results that are made alike."""
    if isinstance(result, Parametric):
        return type(result), described(result.arguments)
    if isinstance(result, operator.itemgetter):
        return result.__reduce__()
    return [*map(described, result)] if isinstance(result, tuple | list) else result
