"""Selections whose size nobody has asked for yet, so that `a[mask] *= -1` and `a[mask] = f(b[mask])` need no count.

`b[mask]` is a VkArray without a base or a view. Elementwise calls on such arrays are noted, and are also recorded for
all elements, selected or not. An assignment through the same mask then only has to choose between those and the old
ones. Any other use asks for the base, and so counts the mask, selects, and makes the noted calls on what is selected.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar, cast
from weakref import ref

import numpy as np

from ..graph.backlog import backlog
from ..graph.evaluation import select_unsized
from ..graph.nodes import Node
from ..layout.views import Shape, View
from .array import VkArray
from .registry import ROUTINES

F = TypeVar("F", bound=Callable[..., Any])

_CONSTANTS = (int, float, complex, str, type, np.generic, np.dtype, np.ufunc, type(None))
_DEEPEST_MASK = 6
_MOST_CALLS = 32
_MOST_SOURCES = 8  # Arrays that unsized selections keep alive. Those before the last have at most 1/8 of the memory.


class _Snapshot:
    """An array as it is now. The copy is only used if the array is written to."""

    def __init__(self, array: VkArray) -> None:
        self.copy = array._detached()
        self._array, self.node, self.view = array._with_view(array._view), ref(array._base.node), array._view

    def __call__(self) -> VkArray:
        return self._array if self._array._base.node is self.node() else self.copy


def _are_equal(a: Node | bytes | None, b: Node | bytes, depth: int = _DEEPEST_MASK) -> bool:
    """Whether the graph shows that they are, as it does for the two masks of `a[x > 0] = b[x > 0]`."""
    if a is b or not (isinstance(a, Node) and isinstance(b, Node)):
        return a == b
    alike = depth and a.spec and a.spec is b.spec
    return bool(alike) and all(_are_equal(x, y, depth - 1) for x, y in zip(a.operands, b.operands))


class _Expression(NamedTuple):
    """A call that gives a selection. Its arguments are constants, snapshots and other expressions."""

    function: Callable[..., VkArray]
    arguments: Sequence[Any]
    everywhere: VkArray  # The same for all elements. The mask's axes begin at `place`.
    mask: _Snapshot
    place: int
    calls: int

    def selects(self, mask: Node | None, view: View, place: int, shape: Shape) -> bool:
        alike = (self.mask.view, self.place, self.everywhere.shape) == (view, place, shape)
        return alike and mask is not None and _are_equal(self.mask.node(), mask)

    def is_like(self, other: _Expression) -> bool:
        return self.selects(other.mask.node(), other.mask.view, other.place, other.everywhere.shape)

    def selected(self, known: dict[int, Any]) -> VkArray:
        if id(self) not in known:
            given = [
                x.selected(known) if type(x) is _Expression else x() if type(x) is _Snapshot else x
                for x in self.arguments
            ]
            known[id(self)] = self, self.function(*given)
        return known[id(self)][1]  # type: ignore[no-any-return]


class _Unsized:
    """The entry of an array in `backlog.unsized`. It goes when the array does."""

    def __init__(self, array: VkArray, expression: _Expression) -> None:
        self._array, self.expression = ref(array, partial(backlog.unsized.pop, id(array))), expression

    def select(self, known: dict[int, Any]) -> None:
        if (array := self._array()) is not None:
            with np.errstate(all="ignore"):  # Scalars that overflow were reported when the calls were noted.
                result = self.expression.selected(known)
            if id(array) in backlog.unsized:
                array._see(result._base, result._view, array._dtype)
                del backlog.unsized[id(array)]


def _unsized(expression: _Expression) -> VkArray:
    array = object.__new__(VkArray)
    array._dtype, array._owner, array._writeable, array._scalar = expression.everywhere.dtype, None, True, False
    array._key = None
    backlog.unsized[id(array)] = _Unsized(array, expression)
    return array


def _expression_of(x: object) -> _Expression | None:
    entry = backlog.unsized.get(id(x))
    return entry.expression if entry else None


def selection(select: Callable[..., VkArray], array: VkArray, mask: VkArray, place: int) -> VkArray:
    """`select(array, mask, place)`, once that is needed. The mask's axes are the array's from `place` on."""
    backlog.settle()
    sources, layout = backlog.selected_bytes, array._base.layout
    if len(sources) >= _MOST_SOURCES or sum(sources) > layout.device.pool.capacity // _MOST_SOURCES:
        select_unsized()
    if not backlog.unsized:
        sources.clear()
    sources.append(layout.nbytes)
    elements, flags = _Snapshot(array), _Snapshot(mask)
    return _unsized(_Expression(select, (elements, flags, place), elements.copy, flags, place, 1))


def everywhere(value: object, mask: VkArray, place: int, shape: Shape) -> VkArray | None:
    """If `value` is still such a selection by this mask, from an array of this shape: that array."""
    expression = _expression_of(value)
    fits = expression and expression.selects(mask._base.node, mask._view, place, shape)
    return expression.everywhere if expression and fits else None


def keeps_unsized(original: Callable[..., Any], counts: Container[int]) -> Callable[[F], F]:
    """For the routine of a function that is elementwise when it is given so many arguments, and no keywords."""

    def decorate(routine: F) -> F:
        @wraps(routine)
        def call(*args: Any, **kwargs: Any) -> Any:
            if backlog.unsized and not kwargs and len(args) in counts and (found := _extended(original, routine, args)):
                return _unsized(found)
            return routine(*args, **kwargs)

        return cast(F, call)

    return decorate


def _extended(original: Callable[..., Any], routine: Callable[..., Any], args: Sequence[Any]) -> _Expression | None:
    expressions = [*map(_expression_of, args)]
    selections = [x for x in expressions if x]
    others = [x for x, expression in zip(args, expressions) if not expression]
    if not selections or not all(not x.shape if type(x) is VkArray else isinstance(x, _CONSTANTS) for x in others):
        return None
    first, calls = selections[0], 1 + sum(x.calls for x in selections)
    if calls > _MOST_CALLS or not all(map(first.is_like, selections[1:])) or _may_object(original, args):
        return None
    noted = [x or (_Snapshot(arg) if type(arg) is VkArray else arg) for x, arg in zip(expressions, args)]
    given: list[Any] = [x.everywhere if x else arg for x, arg in zip(expressions, args)]
    result = given[0](*given[1:]) if original is np.ufunc.__call__ else routine(*given)  # The first has a short cut.
    return _Expression(ROUTINES[original], noted, result, first.mask, first.place, calls)


def _may_object(original: Callable[..., Any], args: Sequence[Any]) -> bool:
    """Whether the call is no plain map: it looks at the elements, warns, or gives something other than one VkArray."""
    kinds = {x.dtype.kind for x in args if type(x) is VkArray}
    if original is np.ndarray.astype:
        return "c" in kinds or np.dtype(args[1]).char not in "?bhilqBHILQefdFD"
    if original is np.ufunc.__call__:
        return bool(args[0].nout > 1 or (args[0] is np.power and kinds.isdisjoint("fc") and type(args[2]) is not float))
    return False
