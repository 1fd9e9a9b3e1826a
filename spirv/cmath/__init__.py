"""Functions of `Complex` values, with the branch cuts and special values of the array API standard.

No intermediate overflows or underflows unless the result does. Errors are by norm: the distance from the exact
result, in units in the last place (ULP) of that result's modulus.
"""

from .arithmetic import absolute, divide, reciprocal, sign, sqrt
from .classes import isfinite, isinf, isnan
from .exponential import exp, exp2, expm1
from .hyperbolic import cos, cosh, sin, sinh, tan, tanh
from .inverses import acos, acosh, asin, asinh, atan, atanh
from .logarithm import log, log1p, log2, log10
from .power import pow

__all__ = [
    "absolute", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "divide", "exp", "exp2", "expm1",
    "isfinite", "isinf", "isnan", "log", "log1p", "log2", "log10", "pow", "reciprocal", "sign", "sin", "sinh", "sqrt",
    "tan", "tanh",
]  # fmt: skip
