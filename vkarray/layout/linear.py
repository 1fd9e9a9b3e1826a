"""Offsets and indices as linear functions of bounded variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from .views import View

_serials = count()


class Variable:
    """An integer in `range(extent)`."""

    __slots__ = ("extent", "serial")

    def __init__(self, extent: int) -> None:
        self.extent, self.serial = extent, next(_serials)


class Linear(NamedTuple):
    """constant + sum(coefficient * variable). Terms are in a canonical order, so equal functions compare equal."""

    constant: int = 0
    terms: tuple[tuple[Variable, int], ...] = ()

    def __hash__(self) -> int:
        """Of the variables alone, since the numbers may be symbols."""
        return hash(tuple([variable for variable, _ in self.terms]))

    @property
    def bounds(self) -> tuple[int, int]:
        low = high = self.constant
        for variable, coefficient in self.terms:
            if coefficient < 0:
                low += (variable.extent - 1) * coefficient
            else:
                high += (variable.extent - 1) * coefficient
        return low, high

    def within(self, extent: int) -> bool:
        low, high = self.bounds
        return low >= 0 and high < extent

    def coefficient(self, variable: Variable | None) -> int:
        return next((c for v, c in self.terms if v is variable), 0)

    def shifted(self, by: int) -> Linear:
        return Linear(self.constant + by, self.terms)


def of(variable: Variable) -> Linear:
    return Linear(0, ((variable, 1),) if variable.extent != 1 else ())


def combine(linears: Iterable[Linear], weights: Iterable[int], constant: int = 0) -> Linear:
    total: dict[Variable, int] = {}
    for linear, weight in zip(linears, weights):
        constant += linear.constant * weight
        for variable, coefficient in linear.terms:
            total[variable] = total.get(variable, 0) + coefficient * weight
    return Linear(constant, tuple(sorted(((v, c) for v, c in total.items() if c), key=lambda term: term[0].serial)))


def index_to_offset(index: Sequence[Linear], view: View) -> Linear:
    return combine(index, view.strides, view.offset)


def offsets_of(view: View) -> Linear:
    """All that a view shows, by a new variable for each axis."""
    return index_to_offset([of(Variable(n)) for n in view.shape], view)


def offset_to_index(offset: Linear, whole: View) -> tuple[Linear, ...] | None:
    """The index at this offset of a dense view, if it is linear; merging axes, for one, needs division."""
    axes = sorted((a for a, n in enumerate(whole.shape) if n > 1), key=lambda a: -whole.strides[a])
    terms: list[list[tuple[Variable, int]]] = [[] for _ in whole.shape]
    for variable, coefficient in offset.terms:
        axis = next(a for a in axes if coefficient % whole.strides[a] == 0)
        terms[axis].append((variable, coefficient // whole.strides[axis]))
    index = tuple(Linear(offset.constant // s % n, tuple(t)) for n, s, t in zip(whole.shape, whole.strides, terms))
    # An offset has only one index in range, so a guess that stays in range is the answer.
    return index if all(i.within(n) for i, n in zip(index, whole.shape)) else None


def _never_equal(a: Linear, b: Linear) -> bool:
    """Their ranges are apart, or they interleave as the even and the odd numbers do."""
    (a_low, a_high), (b_low, b_high) = a.bounds, b.bounds
    if a_high < b_low or b_high < a_low:
        return True
    steps = [abs(coefficient) for _, coefficient in (*a.terms, *b.terms)]
    least = min(steps, default=1)
    return least > 1 and all(step % least == 0 for step in steps) and (a.constant - b.constant) % least != 0


def may_meet(a: Linear, b: Linear, whole: View) -> bool:
    """False only if these offsets of a dense view have no value in common, with their variables chosen apart."""
    if _never_equal(a, b):
        return False
    first, second = offset_to_index(a, whole), offset_to_index(b, whole)
    return first is None or second is None or not any(map(_never_equal, first, second))


def bounding_box(view: View, whole: View) -> list[tuple[int, int]]:
    """For each axis of a dense view, the lowest and highest index that `view` may touch."""
    index = offset_to_index(offsets_of(view), whole)
    return [(0, n - 1) for n in whole.shape] if index is None else [i.bounds for i in index]
