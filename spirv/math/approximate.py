"""Cheap building blocks whose last bits the caller corrects or can spare."""

from collections.abc import Sequence

from .. import soft
from ..spec import Glsl
from ..types import F32, F64, U64
from ..values import Value, extended, fma
from .pairs import residual


def horner(x: Value, coefficients: Sequence[float]) -> Value:
    """The polynomial with these coefficients, constant term first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def series(x: Value, coefficients: Sequence[float]) -> Value:
    """`horner` for |x| <= 1, where the result is not far below the largest coefficient. Emulation is then cheap."""
    if x.k.target.emulates(x.type):
        return soft.series(x.bitcast(U64), coefficients).bitcast(F64)
    return horner(x, coefficients)


def odd_polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """x + x**3 * p(x**2), for |x| <= 1. It may lose the sign of a zero."""
    square = x * x
    return fma(square * series(square, coefficients), x, x)


def reciprocal(x: Value) -> Value:
    """1 / x within 2.5 ULP, for |x| in [2**-126, 2**126] whatever the type."""
    if x.type is F32 or x.k.target.emulates(F64):
        return 1 / x
    # float64 division is slow on GPUs. One third-order step takes a float32 seed to full precision.
    seed = reciprocal(x.to(F32)).to(F64)
    error = fma(-x, seed, 1)
    return fma(seed, fma(error, error, error), seed)


def quotient(x: Value, y: Value) -> Value:
    """x / y within a hair of half an ULP, for |y| in [2**-100, 2**100] and a result that is far from overflow."""
    if x.k.target.emulates(x.type):
        return x / y
    inverse = reciprocal(y)
    estimate = x * inverse
    return fma(residual(x, estimate, y), inverse, estimate)


def reciprocal_sqrt(x: Value) -> Value:
    """1 / sqrt(x) within 2 ULP, for `x` in [2**-126, 2**126] whatever the type."""
    if x.type is F32:
        return extended(Glsl.InverseSqrt, x)
    if x.k.target.emulates(F64):
        return 1 / extended(Glsl.Sqrt, x)
    seed = reciprocal_sqrt(x.to(F32)).to(F64)
    error = fma(-(x * seed), seed, 1)
    return fma(seed * error, fma(error, 3 / 8, 1 / 2), seed)
