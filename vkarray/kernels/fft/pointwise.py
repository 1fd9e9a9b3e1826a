"""Kernels with a thread to each element of the result. None is specialised on a length."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spirv import Complex, Kernel, Value, minimum, select

from ..common.access import Buffer
from ..common.elements import DType
from . import tables
from .butterflies import from_half, load, split_root, store, times, untangled
from .lines import Lines

_BLOCK = 16  # Terms are added in blocks, so that rounding errors grow more slowly than in one running sum.


class _Line:
    """The line of the input that a thread's element comes from."""

    def __init__(self, buffer: Buffer, start: Value, length: Value, stride: Value, precision: DType) -> None:
        self._buffer, self._start, self.length, self._stride, self._precision = buffer, start, length, stride, precision

    def __getitem__(self, point: Value) -> Complex:
        return load(self._buffer, self._start + point * self._stride, self._precision)

    def hermitian(self, point: Value, n: Value) -> Complex:
        return from_half(self.__getitem__, point, n)


def _compute(formula: Callable[..., Complex], x: Lines, length: int, dtype: DType, *arguments: object) -> Lines:
    """Lines whose points are `formula(line, point, *arguments)`, or its real part. Integers become values."""
    y = x.resized(length, dtype)
    larger = x if x.size > y.size else y
    values = [larger.indices(argument)[0] if type(argument) is int else argument for argument in arguments]
    sizes, groups = larger.indices(y.size, x.length, length, x.inner), -(-y.size // x.device.limits.group_size)
    return x.then(y, _each_point, groups, _Named(formula), x.precision, *sizes, *values)


class _Named(NamedTuple):
    """A function in a kernel's key, where its address must not show."""

    function: Callable[..., Complex]

    def __repr__(self) -> str:
        return self.function.__name__


def _each_point(
    k: Kernel,
    x: Buffer,
    y: Buffer,
    formula: _Named,
    precision: DType,
    size: Value,
    x_length: Value,
    y_length: Value,
    inner: Value,
    *arguments: object,
) -> None:
    offset = k.group.to(size.type) * k.group_size + k.thread.to(size.type)
    with k.when(offset < size):
        line = _Line(x, offset // inner // y_length * x_length * inner + offset % inner, x_length, inner, precision)
        store(y, offset, formula.function(line, offset // inner % y_length, *arguments))


def summed(x: Lines, n: int, length: int, dtype: DType, inverse: bool, scale: float) -> Lines:
    """The first `length` points of a transform of n, by its definition. A real result takes half a spectrum."""
    circle = tables.Table(x.precision, tables.circle, n)
    y = _compute(_sum, x, length, dtype, n, circle, dtype.kind == "f", np.bool_(inverse), x.factor(scale))
    return y.rereading()


def _sum(line: _Line, point: Value, n: Value, circle: Buffer, halved: bool, inverse: Value, scale: Value) -> Complex:
    k, zero = n.k, Complex(scale.like(0), scale.like(0))
    step = select(inverse, n - point, point)
    exponent, total = k.variable(n.like(0)), _Sum(zero)
    with k.loop(0, n, _BLOCK) as first:
        block = _Sum(zero)
        with k.loop(first, minimum(first + _BLOCK, n)) as j:
            z, e = line.hermitian(j, n) if halved else line[j], exponent.load()
            # Multiplying by 1 + 0j would turn an infinity into NaN.
            block.add(times(z, load(circle, e)).unless(e == 0, z.real, z.imag))
            exponent.store(select(e + step < n, e + step, e + step - n))
        total.add(block.value())
    return total.value().scaled(scale)


class _Sum:
    def __init__(self, start: Complex) -> None:
        self._real, self._imag = (part.k.variable(part) for part in (start.real, start.imag))

    def value(self) -> Complex:
        return Complex(self._real.load(), self._imag.load())

    def add(self, z: Complex) -> None:
        self._real.store(self._real.load() + z.real)
        self._imag.store(self._imag.load() + z.imag)


def transposed(x: Lines, rows: int, columns: int) -> Lines:
    """The same lines, with each consecutive (rows, columns) block of their memory transposed."""
    blocks = x._replace(outer=x.size // (rows * columns), length=rows * columns, inner=1)
    return x._replace(passes=_compute(_transpose, blocks, blocks.length, x.dtype, rows, columns).passes)


def _transpose(line: _Line, point: Value, rows: Value, columns: Value) -> Complex:
    return line[point % rows * columns + point // rows]


def untangle(x: Lines, inverse: bool) -> Lines:
    """`butterflies.untangled` for whole lines: from m points to m + 1 frequencies, or back."""
    half = x.length - inverse
    circle, bits = tables.Table(x.precision, tables.split_circle, 2 * half), np.uint32(tables.fine_bits(2 * half))
    return _compute(_untangle, x, half + (not inverse), x.dtype, half, circle, bits, inverse)


def _untangle(line: _Line, point: Value, half: Value, circle: Buffer, bits: Value, inverse: bool) -> Complex:
    z, mirror = (line.hermitian(p, half + half) if inverse else line[p % half] for p in (point, half - point))
    at_end = point == half  # Its root is exactly -1, and its frequency real.
    return untangled(z, mirror, split_root(circle, bits, point).unless(at_end, -1, 0), inverse)
