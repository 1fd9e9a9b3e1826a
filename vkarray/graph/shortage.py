"""Evaluation when the device is short of memory.

A write is only recorded, so by the time that there turns out to be no room for the new value, the program has moved on
and the old one cannot be put back. The device then computes in the host's memory, which is slow but loses nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..caches import cached
from .backlog import backlog
from .layouts import Layout
from .nodes import LOAD_COST, Value
from .plans.execution import run, run_apart
from .plans.keys import stranded
from .specs import Map, Write, copy_call


class _IfThereIsRoom:
    """A block that is given up if memory runs out, unless that happens halfway through a step."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, MemoryError) and not backlog.interrupted


IF_THERE_IS_ROOM = _IfThereIsRoom()


def store(roots: Sequence[Value], *, riders: bool = False) -> None:
    """Store values that are not writes in place. A `MemoryError` means that there is no room for one of them."""
    with IF_THERE_IS_ROOM:
        run(roots, riders=riders)
        return
    for value in [value for value in backlog.alive() if value.held and type(value.form) is not Write]:
        if value.form and _freed_by(value) >= value.layout.nbytes:
            with IF_THERE_IS_ROOM:
                _store_alone(value)
    for root in roots:
        _store_alone(root)


def _store_alone(value: Value) -> None:
    with IF_THERE_IS_ROOM:
        run([value])
        return
    if _freed_by(value) < value.layout.nbytes:
        value.layout.allocate()  # If not even the result fits, this says so.
    if any(type(operand) is Value for operand in value.operands):
        # Letting go of the operands makes room for the result.
        layout, operands = value.layout, [computed_apart(value)]
        value.form, value.operands, value.cost = _copy_form(layout), operands, LOAD_COST + 1
    run([value])


def computed_apart(value: Value) -> Value:
    """A stored twin of a pending value. It and its temporaries are buffers, in the host's memory if need be."""
    twin = _twin(value)
    with value.layout.device.pool.overflowing():
        run_apart(twin)
    return twin


def _twin(root: Value) -> Value:
    """A copy of the pending graph that nothing holds, so that none of it is stored for later."""
    twins = {value: Value(_apart(value.layout), value.form) for value in _reached([root]) if value.form}
    for value, twin in twins.items():
        twin.operands = [twins.get(operand, operand) for operand in value.operands]  # type: ignore[arg-type]
    return twins[root]


@cached(256)
def _apart(layout: Layout) -> Layout:
    """No array has this very layout, so none takes over memory that has it."""
    return Layout(layout.device, layout.dtype, layout.view, texture=False, pinned=False)


@cached(256)
def _copy_form(layout: Layout) -> Map:
    return Map(layout, copy_call(layout.dtype), [layout.view])


def _freed_by(value: Value) -> int:
    """The bytes that are kept for the sake of this pending value alone."""
    others = _reached((other for other in backlog.alive() if other.held and other is not value), but=value)
    return sum(source.layout.nbytes for source in stranded(_reached([value]) - others))


def _reached(roots: Iterable[Value], but: Value | None = None) -> set[Value]:
    found, unvisited = set[Value](), list(roots)
    while unvisited:
        if (value := unvisited.pop()) not in found and value is not but:
            found.add(value)
            unvisited += [operand for operand in value.operands if isinstance(operand, Value)]
    return found
