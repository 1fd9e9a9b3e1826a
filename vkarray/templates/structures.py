"""What a template can take and make: views, parametric objects, and tuples of them. All else is a constant."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, TypeVar, cast

from ..caches import Table, symbolic
from ..layout.views import MOST_AXES, View

T = TypeVar("T")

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


def in_common(item: Any, other: Any) -> Any:
    """What two items of one structure have in common, as nested tuples with None for each number that differs.

    The `other` may be an earlier such result.
    """
    if isinstance(item, Parametric):
        return in_common(item.arguments, other.arguments if isinstance(other, Parametric) else other)
    if type(item) is View:
        pairs = zip(item.shape, other[1]), zip(item.strides, other[2])
        shape, strides = (tuple([x if x == y else None for x, y in each]) for each in pairs)
        return item.offset if item.offset == other[0] else None, shape, strides
    return tuple([in_common(x, y) for x, y in zip(item, other)]) if type(item) is tuple else ()


def has_moved(common: Any) -> bool:
    return common is None or (type(common) is tuple and any(map(has_moved, common)))


def opened(item: Any, other: Any, common: Any, symbol: Callable[[int, int], Any], made: dict[Parametric, Any]) -> Any:
    """The item, with a symbol for each number that has moved. That is made from it, and its like in the `other`.

    An interned object that comes again is the same one again.
    """
    if not has_moved(common):
        return item
    if isinstance(item, Parametric):
        if not type(item).interned or item not in made:
            made[item] = type(item)(*opened(item.arguments, other.arguments, common, symbol, made))
        return made[item]
    if common is None:
        return symbol(item, other)
    return tuple.__new__(type(item), [opened(*each, symbol, made) for each in zip(item, other, common)])


class Later(bytes):
    """What a template is to make by this call, each time that it runs. Meanwhile it can pass for launch parameters."""

    call: tuple[Any, ...]


def later(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, where there may be symbols among them, which the function cannot take."""
    if not symbolic.active:
        return function(*arguments)
    promise = Later()
    promise.call = function, *arguments
    return cast(T, promise)


def described(result: Any) -> Any:
    """A value that is equal for results that are made alike."""
    if isinstance(result, Parametric):
        return type(result), described(result.arguments)
    if isinstance(result, operator.itemgetter):
        return result.__reduce__()
    return [*map(described, result)] if isinstance(result, tuple | list) else result
