"""The arithmetic of transforms, on values in registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

from spirv import Complex, Value, fma, minimum, select

from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import REGISTER, DType, parts
from .plan import PRIMES
from .tables import roots


def load(buffer: Buffer, offset: Value | int, precision: DType | None = None) -> Complex:
    """An element as a complex number. `precision` is the complex dtype to compute in, if not the buffer's own."""
    return Complex(*parts(cast(buffer[offset], buffer.dtype, precision or buffer.dtype)))


def store(buffer: Buffer, offset: Value | int, z: Complex) -> None:
    """Rounded to the buffer's dtype. A real buffer takes the real part."""
    z = z.partwise(lambda part: part.to(REGISTER[buffer.dtype]))
    buffer[offset] = z if buffer.dtype.kind == "c" else z.real


def from_half(read: Callable[[Value], Complex], point: Value, n: Value) -> Complex:
    """A point of the whole spectrum of n real numbers, of which `read` gives the first half."""
    z = read(minimum(point, n - point))
    imag = select(point + point > n, -z.imag, z.imag)
    return Complex(z.real, select((point == 0) | (point + point == n), z.imag.like(0), imag))


def times(z: Complex, w: Complex) -> Complex:
    return Complex(fma(z.real, w.real, -(z.imag * w.imag)), fma(z.real, w.imag, z.imag * w.real))


def rotated(z: Complex, exponent: int, n: int) -> Complex:
    """z * exp(-2 pi i exponent / n)."""
    if 4 * exponent % n:
        w = complex(roots(exponent, n))
        return times(z, Complex(z.real.like(w.real), z.real.like(w.imag)))
    for _ in range(4 * exponent // n % 4):
        z = Complex(z.imag, -z.real)
    return z


def split_root(table: Buffer, fine_bits: Value, exponent: Value) -> Complex:
    """An entry of `tables.split_circle`."""
    step = exponent.like(1) << fine_bits
    coarse = load(table, step + (exponent >> fine_bits))
    return coarse + times(coarse, load(table, exponent & step - 1))


class _Scaled:
    """z * factor. The multiplication waits to become part of a later addition, where it is free."""

    def __init__(self, z: Complex, factor: float = 1) -> None:
        self.z, self.factor = z, factor

    def plus(self, other: _Scaled, sign: int) -> _Scaled:
        return _Scaled(_add_scaled(self.z, other.z, sign * other.factor / self.factor), self.factor)

    def rotated(self, exponent: int, n: int) -> _Scaled:
        """After whole quarter turns, the rest is cos * (1 + i tan), with a tangent of at most 1."""
        quarters = (4 * exponent + n // 2) // n
        z, w = rotated(self.z, quarters, 4), roots(4 * exponent - quarters * n, 4 * n)
        if not w.imag:
            return _Scaled(z, self.factor)
        return _Scaled(_add_scaled(z, Complex(-z.imag, z.real), float(w.imag / w.real)), float(self.factor * w.real))

    def value(self) -> Complex:
        return self.z if self.factor == 1 else self.z.scaled(self.factor)


def butterfly(points: Sequence[Complex]) -> list[Complex]:
    """The forward transform of a few points, by Cooley and Tukey's splitting down to primes."""
    return [x.value() for x in _butterfly([_Scaled(z) for z in points])]


def _butterfly(points: Sequence[_Scaled]) -> list[_Scaled]:
    n = len(points)
    if n == 2:
        return [points[0].plus(points[1], sign) for sign in (1, -1)]
    if n in PRIMES:
        return [_Scaled(z) for z in _odd_butterfly([x.value() for x in points])]
    count = next(d for d in (4, *PRIMES) if n % d == 0 and d < n)
    parts = [_butterfly(points[j::count]) for j in range(count)]
    joined = [_butterfly([part[i].rotated(i * j, n) for j, part in enumerate(parts)]) for i in range(n // count)]
    return [outputs[j] for j in range(count) for outputs in joined]


def _odd_butterfly(points: Sequence[Complex]) -> list[Complex]:
    """Outputs i and n - i share their sums of cosines and of sines."""
    n, half = len(points), range(1, (len(points) + 1) // 2)
    sums, differences = [points[j] + points[-j] for j in half], [points[j] - points[-j] for j in half]
    outputs = [reduce(add, sums, points[0])] * n
    for i in half:
        factors = [complex(w) for w in roots([i * j for j in half], n)]
        even, odd = points[0], differences[0].scaled(-factors[0].imag)
        for z, w in zip(sums, factors):
            even = _add_scaled(even, z, w.real)
        for z, w in zip(differences[1:], factors[1:]):
            odd = _add_scaled(odd, z, -w.imag)
        outputs[i], outputs[-i] = even + rotated(odd, 1, 4), even - rotated(odd, 1, 4)
    return outputs


def _add_scaled(total: Complex, z: Complex, factor: float) -> Complex:
    if abs(factor) == 1:
        return total + z if factor == 1 else total - z
    return Complex(fma(z.real, factor, total.real), fma(z.imag, factor, total.imag))


def untangled(z: Complex, mirror: Complex, root: Complex, inverse: bool) -> Complex:
    """Between the spectrum of 2m real numbers, and that of the m complex ones which neighbours make in pairs.

    From points k and m - k of one, and exp(-pi i k / m), this gives twice point k of the other.
    """
    factor = rotated(root, 1, 4)
    return z + mirror.conjugate() + times(z - mirror.conjugate(), factor.conjugate() if inverse else factor)
