"""Cosine and sine transforms of types 2 and 3, by Makhoul's method: one real Fourier transform of the same length.

The *samples* are the even elements of a line and then the odd ones backwards. If V is their spectrum, then
V[q] exp(-pi i q / 2n) has coefficient q for its real part, and the negative of coefficient n - q for its imaginary
part. Type 2 goes from samples to coefficients, and type 3 back. A sine transform negates the odd elements, and has
its coefficients in reverse.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import Complex, Kernel, Value, minimum, select

from ...caches import cached
from ..common.access import Buffer
from ..common.elements import DType
from ..common.launch import In, Launcher, Record
from ..common.tiles import real
from ..common.walks import Strided
from . import tables
from .butterflies import load, rotated, split_root, store, times, untangled
from .lines import Lines
from .plan import Tile
from .stockham import Group, row_pass, untangle_all
from .transforms import complex_transform, is_one_row_pass, is_summed, real_forward, real_inverse

if TYPE_CHECKING:
    from ...device.logical import Device


class CosineTransform(NamedTuple):
    """Along the middle axis of a dense, real (outer, length, inner) buffer."""

    type: int
    sine: bool
    scale: float
    weight: float  # A further factor of the coefficient that has no partner.


def cosine_transform(launcher: Launcher, x: Strided, job: CosineTransform) -> In:
    return _lines(launcher.device, x.dtype, x.view.shape, job).compute(launcher, x.read)


@cached(1024)
def _lines(device: Device, dtype: DType, shape: tuple[int, ...], job: CosineTransform) -> Lines:
    outer, n, inner = shape
    x = Lines(device, dtype, outer, n, inner, np.result_type(dtype, 1j))
    half, paired = n // 2, n % 2 == 0  # If it can be, the real transform is a complex one of pairs of samples.
    scale = job.scale * (2 if job.type == 2 and not paired else 1)  # Untangling doubles.
    circle, bits = tables.Table(x.precision, tables.split_circle, 4 * n), np.uint32(tables.fine_bits(4 * n))
    common = Record(
        _Form, (*x.indices(n, inner), np.bool_(job.sine), *map(x.factor, (scale, job.weight)), circle, bits)
    )
    if paired and not is_summed(x, n) and is_one_row_pass(x, half):
        return row_pass(_rows_of_type_2 if job.type == 2 else _rows_of_type_3, x, x, x, half, common)

    def each(body: Callable[..., None], source: Lines, result: Lines, points: int) -> Lines:
        count = outer * points * inner
        sizes = x.indices(count, points)
        return source.then(result, body, -(-count // device.limits.group_size), common, *sizes, paired)

    samples = x.resized(half, x.precision) if paired else x
    spectrum = x.resized(half + (not paired), x.precision)
    frequencies = (half // 2 if paired else half) + 1  # A thread that untangles one does so with its mirror too.
    if job.type == 2:
        y = each(_gather_samples, x, samples, samples.length)
        y = complex_transform(y, False) if paired else real_forward(y, 1)
        return each(_to_coefficients, y, x, frequencies)
    y = each(_from_coefficients, x, spectrum, frequencies)
    y = complex_transform(y, True) if paired else real_inverse(y, n, 1)
    return each(_scatter_samples, y, x, samples.length)


class _Form(NamedTuple):
    """What all lines have in common."""

    n: Value
    inner: Value
    sine: Value
    scale: Value
    weight: Value
    circle: Buffer
    fine_bits: Value

    def root(self, exponent: Value) -> Complex:
        """exp(-pi i exponent / 2n)."""
        return split_root(self.circle, self.fine_bits, exponent)


class _Line:
    """One line of the input or the result, as samples or as coefficients. What is stored is scaled."""

    def __init__(self, buffer: Buffer, start: Value, form: _Form, stride: Value | int = 1) -> None:
        self._buffer, self._start, self._form, self._stride = buffer, start, form, stride

    def _load(self, index: Value) -> Value:
        return real(self._buffer[self._start + index * self._stride])

    def _store(self, index: Value, x: Value) -> None:
        self._buffer[self._start + index * self._stride] = x * self._form.scale

    def _place_of_sample(self, j: Value) -> tuple[Value, Value]:
        """Its index, and whether it is negated."""
        n, is_odd = self._form.n, j + j >= self._form.n
        return select(is_odd, (n - j) * 2 - 1, j + j), is_odd & self._form.sine

    def sample(self, j: Value) -> Value:
        index, negated = self._place_of_sample(j)
        return select(negated, -(x := self._load(index)), x)

    def pair(self, p: Value) -> Complex:
        return Complex(self.sample(p + p), self.sample(p + p + 1))

    def store_sample(self, j: Value, x: Value) -> None:
        index, negated = self._place_of_sample(j)
        self._store(index, select(negated, -x, x))

    def store_pair(self, p: Value, z: Complex) -> None:
        self.store_sample(p + p, z.real)
        self.store_sample(p + p + 1, z.imag)

    def _place_of_coefficient(self, q: Value) -> Value:
        return select(self._form.sine, self._form.n - 1 - q, q)

    def frequency(self, q: Value, root: Complex) -> Complex:
        """V[q], for q <= n / 2, given the form's root of q."""
        n = self._form.n
        own, partner = (self._load(self._place_of_coefficient(i)) for i in (q, minimum(n - q, n - 1)))
        return times(Complex(own, -partner), root.conjugate()).unless(q == 0, own * self._form.weight, 0)

    def store_frequency(self, q: Value, root: Complex, z: Complex) -> None:
        n, turned = self._form.n, times(z, root)
        self._store(self._place_of_coefficient(q), select(q == 0, z.real * self._form.weight, turned.real))
        with q.k.when((q != 0) & (q + q != n)):
            self._store(self._place_of_coefficient(n - q), -turned.imag)


@contextmanager
def _each_point(
    k: Kernel, lines: Buffer, form: _Form, count: Value, points: Value, length: Value
) -> Iterator[tuple[_Line, Value, Callable[[Value], Value]]]:
    """A thread's line, its point, and the offsets of that line's points in another buffer, where it has `length`."""
    number, inner = k.group.to(count.type) * k.group_size + k.thread.to(count.type), form.inner
    with k.when(number < count):
        outer, column = number // inner // points, number % inner
        line = _Line(lines, outer * form.n * inner + column, form, inner)
        yield line, number // inner % points, lambda point: (outer * length + point) * inner + column


def _gather_samples(k: Kernel, x: Buffer, y: Buffer, form: _Form, count: Value, points: Value, paired: bool) -> None:
    with _each_point(k, x, form, count, points, points) as (line, p, at):
        y[at(p)] = line.pair(p) if paired else line.sample(p)


def _scatter_samples(k: Kernel, x: Buffer, y: Buffer, form: _Form, count: Value, points: Value, paired: bool) -> None:
    with _each_point(k, y, form, count, points, points) as (line, p, at):
        if paired:
            line.store_pair(p, load(x, at(p)))
        else:
            line.store_sample(p, real(x[at(p)]))


def _to_coefficients(k: Kernel, x: Buffer, y: Buffer, form: _Form, count: Value, points: Value, paired: bool) -> None:
    half = form.n >> 1
    with _each_point(k, y, form, count, points, half if paired else points) as (line, q, at):
        z = load(x, at(q))
        if not paired:
            line.store_frequency(q, form.root(q), z)
            return
        p, turn = half - q, form.root(q * 4)
        mirror = load(x, at(select(q == 0, q, p)))
        line.store_frequency(q, form.root(q), untangled(z, mirror, turn, inverse=False))
        with k.when(p != q):
            line.store_frequency(p, form.root(p), untangled(mirror, z, _mirrored(turn), inverse=False))


def _from_coefficients(k: Kernel, x: Buffer, y: Buffer, form: _Form, count: Value, points: Value, paired: bool) -> None:
    half = form.n >> 1
    with _each_point(k, x, form, count, points, half if paired else points) as (line, q, at):
        z = line.frequency(q, form.root(q))
        if not paired:
            store(y, at(q), z)
            return
        p, turn = half - q, form.root(q * 4)
        mirror = line.frequency(p, form.root(p))
        store(y, at(q), untangled(z, mirror, turn, inverse=True))
        with k.when((p != q) & (q != 0)):
            store(y, at(p), untangled(mirror, z, _mirrored(turn), inverse=True))


def _mirrored(root: Complex) -> Complex:
    """The root that lies as far before half a turn as this one lies after none."""
    return Complex(-root.real, root.imag)


def _highest_root(like: Value) -> Complex:
    """The form's root of n / 2."""
    return Complex(like.like(0.5**0.5), like.like(-(0.5**0.5)))


def _rows_of_type_2(k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, form: _Form) -> None:
    group, half = Group(k, tile, twiddles, count), tile.length
    form = form._replace(n=count.like(2 * half))
    steps = range(0, half, group.first.span)
    points = group.transform([[_Line(x, row * form.n, form).pair(b + i) for i in steps] for row, b in group.loading()])
    mirrors = group.exchange.mirror(points, group.last)
    for number, row, b in group.storing():
        own, line, root = points[number], _Line(y, row * form.n, form), form.root(b)
        spectrum = untangle_all(own, mirrors[number], form.root(b * 4), inverse=False)
        for i, z in zip(range(0, half, group.last.span), spectrum):
            line.store_frequency(b + i, rotated(root, i, 8 * half), z)
        with k.when(b == 0):
            highest = Complex((own[0].real - own[0].imag) * 2, form.scale.like(0))
            line.store_frequency(b.like(half), _highest_root(form.scale), highest)


def _rows_of_type_3(k: Kernel, x: Buffer, y: Buffer, tile: Tile, twiddles: Buffer, count: Value, form: _Form) -> None:
    group, half = Group(k, tile, twiddles, count), tile.length
    form = form._replace(n=count.like(2 * half))
    tasks = [(_Line(x, row * form.n, form), b, form.root(b)) for row, b in group.loading()]
    steps = range(0, half, group.first.span)
    points = [[line.frequency(b + i, rotated(root, i, 8 * half)) for i in steps] for line, b, root in tasks]
    line, b, _ = tasks[0]
    highest = line.frequency(b.like(half), _highest_root(form.scale))
    mirrors = group.exchange.mirror(points, group.first)
    mirrors[0][0] = mirrors[0][0].unless(b == 0, highest.real, 0)
    points = [
        untangle_all(own, opposite, form.root(b * 4), inverse=True)
        for own, opposite, (_, b, _) in zip(points, mirrors, tasks)
    ]
    points = group.transform([[z.swapped() for z in own] for own in points])
    for number, row, b in group.storing():
        for i, z in zip(range(0, half, group.last.span), points[number]):
            _Line(y, row * form.n, form).store_pair(b + i, z.swapped())
