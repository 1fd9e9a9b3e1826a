"""The complex loops of NumPy's ufuncs."""

from __future__ import annotations

import operator
from collections.abc import Callable

from spirv import Complex, Value, cmath, isnan, math

from . import arithmetic, logic  # noqa: F401  # First, so that the real loops keep costs of their own.
from .table import define

Order = Callable[[Value, Value], Value]


def _flip_sign(x: Value) -> Value:
    return (x.bitcast(x.type.unsigned) ^ 1 << x.type.bits - 1).bitcast(x.type)


def _lexicographic(strictly: Order, on_a_tie: Order) -> Callable[[Complex, Complex], Value]:
    """Real parts decide, and then imaginary ones. A NaN anywhere makes it false."""

    def compare(z: Complex, w: Complex) -> Value:
        decided = strictly(z.real, w.real) & ~(isnan(z.imag) | isnan(w.imag))
        return decided | ((z.real == w.real) & on_a_tie(z.imag, w.imag))

    return compare


def _first_if(keep: Callable[[Complex, Complex], Value]) -> Callable[[Complex, Complex], Complex]:
    return lambda z, w: w.unless(keep(z, w), z.real, z.imag)


def _clip(z: Complex, low: Complex, high: Complex) -> Complex:
    """Unlike `maximum` and `minimum`, NumPy's clip passes over a bound's imaginary NaN when real parts decide."""
    for bound, inside in ((low, operator.gt), (high, operator.lt)):
        kept = cmath.isnan(z) | inside(z.real, bound.real) | ((z.real == bound.real) & inside(z.imag, bound.imag))
        z = bound.unless(kept, z.real, z.imag)
    return z


_at_least, _at_most = _lexicographic(operator.gt, operator.ge), _lexicographic(operator.lt, operator.le)

define("equal", 3, c=lambda z, w: (z.real == w.real) & (z.imag == w.imag))
define("not_equal", 3, c=lambda z, w: (z.real != w.real) | (z.imag != w.imag))
define("less", 6, c=_lexicographic(operator.lt, operator.lt))
define("less_equal", 6, c=_at_most)
define("greater", 6, c=_lexicographic(operator.gt, operator.gt))
define("greater_equal", 6, c=_at_least)

define("maximum", 10, c=_first_if(lambda z, w: cmath.isnan(z) | _at_least(z, w)))
define("minimum", 10, c=_first_if(lambda z, w: cmath.isnan(z) | _at_most(z, w)))
define("fmax", 10, c=_first_if(lambda z, w: cmath.isnan(w) | _at_least(z, w)))
define("fmin", 10, c=_first_if(lambda z, w: cmath.isnan(w) | _at_most(z, w)))
define("clip", 16, c=_clip)

define("isnan", 3, c=cmath.isnan)
define("isinf", 3, c=cmath.isinf)
define("isfinite", 3, c=cmath.isfinite)

define("negative", 2, c=lambda z: z.partwise(_flip_sign))
define("conjugate", 1, c=lambda z: Complex(z.real, _flip_sign(z.imag)))
define("rint", 4, c=lambda z: z.partwise(math.rint))
define("absolute", 12, c=cmath.absolute)
define("sign", 45, c=cmath.sign)
define("divide", 50, c=cmath.divide)
define("reciprocal", 40, c=cmath.reciprocal)
define("sqrt", 50, c=cmath.sqrt)
