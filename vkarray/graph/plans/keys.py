"""All that the plan for some values depends on, as a key.

Every evaluation pays for this, so the loops are left to builtins wherever they can be.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from itertools import chain, count, filterfalse, islice
from operator import attrgetter, call
from typing import Any, NamedTuple, TypeAlias
from weakref import ref

from ..layouts import Layout
from ..nodes import Value
from ..specs import Form

# A pending value's form and operands. Operand ~n is the scalar numbered n.
Node: TypeAlias = tuple[Form | None, tuple[int, ...]]

_FORM, _LAYOUT, _OPERANDS, _OWNER = map(attrgetter, ("form", "layout", "operands", "owner"))


class Outline(NamedTuple):
    """Values go by their numbers. The first is a root."""

    forms: tuple[Form | None, ...]
    layouts: tuple[Layout, ...]
    operands: tuple[int | None, ...]  # Of one value after another. None is a scalar.
    roots: tuple[int, ...]
    held: bytes
    shared: frozenset[int]  # Not held, but read by pending values that the roots do not need.

    def nodes(self) -> list[Node]:
        scalars = count()
        operands = (~next(scalars) if n is None else n for n in self.operands)
        return [(form, tuple(islice(operands, form.arity if form else 0))) for form in self.forms]

    def scalars(self) -> list[int]:
        """Where each is among the operands."""
        return [i for i, n in enumerate(self.operands) if n is None]


def operands_of(values: Iterable[Value]) -> Iterator[Any]:
    return chain.from_iterable(map(_OPERANDS, values))


def stranded(operands: Iterable[Value | bytes]) -> set[Value]:
    """Those that are stored, but that no base points at any more."""
    return {x for x in operands if type(x) is Value and x.memory and not x.owner()}


def describe(values: list[Value], backlog: list[ref[Value]], riders: bool) -> tuple[Outline, Any]:
    """Extend the roots in `values` to all that they depend on. Also returns what the outline's `operands` stand for."""
    numbers: dict[Any, int] = {}
    roots = _add_roots(values[:], values, numbers)
    owners = [*map(call, map(_OWNER, values))]  # One that died meanwhile would count as neither held nor shared.
    others = [*filterfalse(numbers.__contains__, filter(None, map(call, backlog)))]
    shared = others and _shared(others, numbers)
    if riders and shared and (extra := _riders(others, stranded(shared), numbers)):
        roots += _add_roots(extra, values, numbers)
        owners += map(call, map(_OWNER, values[len(owners) :]))
        shared = _shared(filterfalse(numbers.__contains__, others), numbers)
    operands = [*operands_of(values)]
    outline = Outline(
        tuple(map(_FORM, values)),
        tuple(map(_LAYOUT, values)),
        tuple(map(numbers.get, operands)),
        roots,
        bytes(map(bool, owners)),
        frozenset(map(numbers.__getitem__, shared)),
    )
    return outline, operands


def _add_roots(found: list[Value], values: list[Value], numbers: dict[Any, int]) -> tuple[int, ...]:
    """Number these new roots, and whatever else they need. Returns the roots' numbers."""
    first = len(numbers)
    roots = tuple(range(first, first + len(found)))
    numbers.update(zip(found, roots))
    for value in found:
        for operand in value.operands:
            if operand not in numbers and type(operand) is Value:
                numbers[operand] = len(numbers)
                found.append(operand)
    values[first:] = found
    return roots


def _shared(others: Iterable[Value], needed: Container[Value]) -> list[Value]:
    return [x for x in filter(needed.__contains__, operands_of(others)) if not x.owner()]


def _riders(others: list[Value], last_reads: set[Value], needed: Container[Value]) -> list[Value]:
    """Held values that are best stored along with the roots, since both read one of `last_reads`.

    They are updates such as `x += step * p`, once `p` has moved on. Left pending, one would keep the old `p` alive,
    and read it again later. Stored, it takes no more memory than the old `x` that it lets go.
    """
    sources: dict[object, set[Value]] = {}
    riders = []
    for value in others if last_reads else ():
        own = sources[value] = stranded(value.operands).union(*filter(None, map(sources.get, value.operands)))
        reads_along = value.owner() and value.layout.size > 1 and not own.isdisjoint(last_reads)
        if reads_along and any(x.layout is value.layout and x not in needed for x in own):
            riders.append(value)
    return riders
