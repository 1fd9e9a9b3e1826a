"""The complex loops of NumPy's ufuncs."""

from __future__ import annotations

import operator
from collections.abc import Callable

from spirv import Complex, Value, cmath, isnan, math
from spirv.math.bits import flip_sign

from . import arithmetic, logic  # noqa: F401  # First, so that the real loops keep costs of their own.
from .table import define

Order = Callable[[Value, Value], Value]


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

define("negative", 2, c=lambda z: z.partwise(flip_sign))
define("conjugate", 1, c=lambda z: Complex(z.real, flip_sign(z.imag)))
define("rint", 4, c=lambda z: z.partwise(math.rint))
define("absolute", 12, c=cmath.absolute)
define("sign", 45, c=cmath.sign)
define("divide", 50, c=cmath.divide)
define("reciprocal", 40, c=cmath.reciprocal)
define("sqrt", 50, c=cmath.sqrt)

define("exp", 70, c=cmath.exp)
define("exp2", 90, c=cmath.exp2)
define("expm1", 110, c=cmath.expm1)
define("log", 130, c=cmath.log)
define("log2", 135, c=cmath.log2)
define("log10", 135, c=cmath.log10)
define("log1p", 150, c=cmath.log1p)
define("power", 400, c=cmath.pow)
define("float_power", 400, c=cmath.pow)

define("sin", 80, c=cmath.sin)
define("cos", 80, c=cmath.cos)
define("tan", 120, c=cmath.tan)
define("sinh", 80, c=cmath.sinh)
define("cosh", 80, c=cmath.cosh)
define("tanh", 120, c=cmath.tanh)
define("arcsin", 220, c=cmath.asin)
define("arccos", 220, c=cmath.acos)
define("arctan", 140, c=cmath.atan)
define("arcsinh", 220, c=cmath.asinh)
define("arccosh", 220, c=cmath.acosh)
define("arctanh", 140, c=cmath.atanh)
