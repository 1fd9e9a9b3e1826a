"""The values of a B-spline at given coordinates, or at those of a grid that is scaled, turned or sheared."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import add, mul
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from spirv import BOOL, F64, I32, Kernel, Value, fma, isnan, maximum, minimum, select
from spirv.math import floor

from ...layout.views import View
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import REGISTER, DType, Element
from ..common.launch import In, Launcher, Numbers, Record
from ..common.tiles import real
from ..common.walks import Indexer, Strided, locate
from .edges import Line, Mode
from .prefilter import DOUBLE

# Where an element of the result comes from. Each axis of the source has these numbers:
#   given:  none, since its coordinates are in an array;
#   scaled: a, b and c, for (index + a) * b + c;
#   affine: an offset, and a factor for each index.
Mapping: TypeAlias = Literal["given", "scaled", "affine"]

_TILE_WIDTH = 8  # A row of the result may run down a column of the source, so a subgroup takes a patch and not a row.
_UNROLLED_TAPS, _UNROLLED_EMULATED_TAPS = 64, 8
_FAR = 8  # Samples past an end, from where all taps are outside.


class _Axis(NamedTuple):
    length: Value
    stride: Value


class _Tap(NamedTuple):
    offset: Value
    weight: Value
    is_inside: Value


def resample(
    launcher: Launcher, source: Strided, coordinates: Strided | None, result: View, dtype: DType, mapping: Mapping,
    kept: tuple[int, ...], order: int, mode: int,
) -> In:  # fmt: skip
    """The node's numbers are the value outside, the source's padding, and then those of the mapping.

    Along the `kept` axes, which source and result have in common, nothing is interpolated.
    """
    view, shape, out = source.view, result.shape, launcher.allocate(result.size, dtype)
    index = Indexer(view, result, *([coordinates.view] if coordinates else []))
    axes = [
        Record(_Axis, (np.int32(length), *index(stride)))
        for axis, (length, stride) in enumerate(zip(view.shape, view.strides))
        if axis not in kept
    ]
    every = range(len(shape))
    planes = View(view.offset, shape, tuple(view.strides[axis] if axis in kept else 0 for axis in every))
    if coordinates:
        places = [coordinates.view.indexed([axis, *[slice(None)] * len(shape)]) for axis in range(len(axes))]
    else:
        places = [View(0, shape, tuple(int(axis == own) for axis in every)) for own in every if own not in kept]
    numbers = Numbers(2 + len(axes) * {"given": 0, "scaled": 3, "affine": 1 + len(places)}[mapping], DOUBLE)

    threads = launcher.limits.group_size
    is_tiled = mapping == "affine" and 2 * _TILE_WIDTH <= shape[-1] <= result.size * _TILE_WIDTH // threads
    columns, width = (shape[-1], _TILE_WIDTH) if is_tiled else (threads, threads)
    across, down = -(-columns // width), -(-result.size // (columns * (threads // width)))
    launcher.launch(
        _resample, across * down, source.read, coordinates and coordinates.read, out, mapping, order,
        mode == Mode.GRID_CONSTANT, np.int32(mode), numbers, Record(_listed, tuple(axes)), len(places),
        *index(across, columns, width.bit_length() - 1), *index.walk(result, planes, *places),
        nbytes=result.size * (dtype.itemsize + (order + 1) ** len(axes) * source.dtype.itemsize),
    )  # fmt: skip
    return In(*out)


def _listed(*axes: _Axis) -> Sequence[_Axis]:
    return axes


def _resample(
    k: Kernel, source: Buffer, coordinates: Buffer | None, out: Buffer, mapping: Mapping, order: int,
    fills_taps: bool, mode: Value, numbers: list[Value], axes: Sequence[_Axis], place_count: int,
    across: Value, columns: Value, log_width: Value, *walk: Value,
) -> None:  # fmt: skip
    outside, padding, *terms = numbers
    group, thread = k.group.to(columns.type), k.thread.to(columns.type)
    row = (group // across * k.group_size + thread) >> log_width
    column = (group % across << log_width) + (thread & (thread.like(1) << log_width) - 1)
    counter = row * columns + column
    with k.when((column < columns) & (counter < walk[0])):
        _, start, *places = locate(counter, walk, 2 + place_count)
        if coordinates:
            point = [real(cast(coordinates[place], coordinates.dtype, DOUBLE)) for place in places]
        else:
            point = _mapped([place.to(F64) for place in places], mapping, terms)
        lines, has_value = [Line(axis.length, mode) for axis in axes], k.variable(k.value(BOOL, True))
        moved = [k.variable(x + padding) for x in point]
        for x, line in zip(moved, lines):
            with k.when(~((x.load() >= 0) & (x.load() <= (line.length - 1).to(F64)))):
                within, exists = line.brought_back(x.load())
                x.store(within)
                has_value.store(has_value.load() & exists)
        value = k.variable(outside)
        with k.when(has_value.load()):
            taps = [_taps(x.load(), line, axis.stride, order) for x, line, axis in zip(moved, lines, axes)]
            value.store(_Samples(source, outside if fills_taps else None).total(start, taps))
        out[counter] = _rounded(value.load(), out.dtype)


def _mapped(indices: Sequence[Value], mapping: Mapping, terms: Sequence[Value]) -> list[Value]:
    """Rounded step by step as in SciPy, since the last bit decides whether a point on an edge is inside."""
    each = 3 if mapping == "scaled" else 1 + len(indices)
    rows = [terms[i : i + each] for i in range(0, len(terms), each)]
    if mapping == "scaled":
        return [(index + before) * factor + after for index, (before, factor, after) in zip(indices, rows)]
    return [reduce(add, map(mul, indices, factors), offset) for offset, *factors in rows]


def _weights(fraction: Value, order: int) -> list[Value]:
    """The polynomial pieces of the B-spline, from its expansion in truncated powers."""
    if order == 1:  # The sum is exactly one.
        return [1 - fraction, 1 - (1 - fraction)]

    def coefficient(piece: int, power: int) -> float:
        knots = ((-1) ** i * math.comb(order + 1, i) * (piece - i) ** (order - power) for i in range(piece + 1))
        return sum(knots) * math.comb(order, power) / math.factorial(order)

    weights = []
    for piece in range(order, -1, -1):
        weights.append(fraction.like(coefficient(piece, order)))
        for power in reversed(range(order)):
            weights[-1] = fma(weights[-1], fraction, coefficient(piece, power))
    return weights


def _taps(x: Value, line: Line, stride: Value, order: int) -> list[_Tap]:
    """Their offsets are within the line whatever `x` is."""
    k, shifted = x.k, x if order % 2 else x + 0.5
    whole, limit = floor(shifted), (line.length + _FAR).to(F64)
    first = select(whole > -_FAR, minimum(whole, limit), -_FAR).to(I32) - order // 2
    indices = [k.variable(first + i) for i in range(order + 1)]
    with k.when((first < 0) | (first + order >= line.length)):
        for index in indices:
            index.store(line.sample(index.load()))
    return [
        _Tap(index.load().to(stride.type) * stride, weight, index.load() == first + i)
        for i, (index, weight) in enumerate(zip(indices, _weights(shifted - whole, order)))
    ]


class _Samples(NamedTuple):
    source: Buffer
    outside: Value | None  # If given, it takes the place of those that are not in the source.

    def total(self, start: Value, taps: Sequence[Sequence[_Tap]], is_inside: Value | None = None) -> Value:
        """The weighted sum over every choice of one tap from each axis."""
        k, (own, *others) = start.k, taps
        is_inside = k.value(BOOL, True) if is_inside is None else is_inside
        is_unrolled = len(own) ** len(taps) <= (_UNROLLED_TAPS if k.target.float64 else _UNROLLED_EMULATED_TAPS)
        if is_unrolled and len(own) <= 2:  # Term by term as in SciPy, so that halves round to the same integers.
            return reduce(add, (self._term(start, chosen, is_inside) for chosen in product(*taps)))

        def added(total: Value, tap: _Tap) -> Value:
            offset, inside = start + tap.offset, is_inside & tap.is_inside
            return fma(self.total(offset, others, inside) if others else self._at(offset, inside), tap.weight, total)

        if is_unrolled:
            return reduce(added, own, k.value(F64, 0))
        total = k.variable(k.value(F64, 0))
        with k.loop(0, len(own)) as turn:
            tap = own[0]
            for i, other in enumerate(own[1:], 1):
                tap = _Tap(*(select(turn == i, new, old) for new, old in zip(other, tap)))
            total.store(added(total.load(), tap))
        return total.load()

    def _term(self, offset: Value, chosen: Sequence[_Tap], is_inside: Value) -> Value:
        for tap in chosen:
            offset, is_inside = offset + tap.offset, is_inside & tap.is_inside
        return reduce(mul, (tap.weight for tap in chosen), self._at(offset, is_inside))

    def _at(self, offset: Value, is_inside: Value) -> Value:
        x = real(cast(self.source[offset], self.source.dtype, DOUBLE))
        return x if self.outside is None else select(is_inside, x, self.outside)


def _rounded(x: Value, dtype: DType) -> Element:
    """Integers round halves away from zero, and saturate. Booleans are truncated."""
    if dtype.kind in "bf":
        return abs(x) >= 1 if dtype.kind == "b" else cast(x, DOUBLE, dtype)
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    moved = select(isnan(x), 0, x + select(x > 0, x.like(0.5), -0.5))
    below_top = math.nextafter(most + 1, 0)
    whole = minimum(maximum(moved, least), below_top).to(REGISTER[dtype])
    return select(moved > below_top, most, whole)
