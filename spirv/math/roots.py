"""hypot and the cube root."""

import math

from ..spec import Glsl
from ..types import F32, F64, I32, U32
from ..values import Value, extended, fma, isinf, maximum, select
from .bits import copysign, format_of, isfinite, iszero, scale_normal, split
from .division import sqrt
from .pairs import residual, two_product


def hypot(x: Value, y: Value) -> Value:
    """The length of the vector (x, y), without overflow or underflow in the squares. Tested within 1.5 ULP."""
    bias = format_of(x).bias
    bound, factor = 2.0 ** (2 * bias // 5), 2.0 ** (3 * bias // 4)
    larger = maximum(abs(x), abs(y))
    huge, tiny = larger > bound, larger < 1 / bound
    into = select(huge, 1 / factor, select(tiny, factor, x.like(1)))
    back = select(huge, factor, select(tiny, 1 / factor, x.like(1)))
    a, b = x * into, y * into
    # C99 Annex F: an infinite side wins, even against NaN.
    return select(isinf(x) | isinf(y), math.inf, sqrt(a * a + b * b) * back)


def cbrt(x: Value) -> Value:
    """Newton's method from a float32 seed. Tested within 1 ULP, so the roots of cubes are exact."""
    significand, exponent = split(x)
    offset = format_of(x).bias  # Makes the exponent positive for an unsigned division.
    third = ((exponent + 3 * offset).to(U32) // 3).to(I32) - offset
    cube = scale_normal(significand, exponent - third * 3)  # In [1, 8).
    inverse_square = extended(Glsl.Exp2, extended(Glsl.Log2, cube.to(F32)) * (-2 / 3)).to(x.type)
    root, slope = cube * inverse_square, inverse_square * (1 / 3)
    for _ in range(2 if x.type is F64 else 0):
        root = fma(fma(-(root * root), root, cube), slope, root)
    square = two_product(root, root)
    root = fma(fma(-square.low, root, residual(cube, square.high, root)), slope, root)
    return select(isfinite(x) & ~iszero(x), copysign(scale_normal(root, third), x), x)
