"""Elementary functions of F32 and F64 values, with the special cases of C99 Annex F.

The float32 functions use no float64. Errors are in units in the last place (ULP).
"""

from .bits import copysign, isfinite, signbit
from .division import divide, sqrt
from .error_function import erf, erfc
from .exponential import exp, exp2, expm1, tanh
from .hyperbolic import acosh, asinh, atanh, cosh, sinh
from .inverse_trigonometric import acos, asin, atan, atan2
from .log_sum import logaddexp, logaddexp2
from .logarithm import log, log1p, log2, log10
from .power import pow
from .remainder import fmod
from .roots import cbrt, hypot
from .rounding import ceil, floor, rint, trunc
from .scaling import frexp, ldexp
from .trigonometric import cos, sin, sincos, tan

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "expm1",
    "floor",
    "fmod",
    "frexp",
    "hypot",
    "isfinite",
    "ldexp",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "pow",
    "rint",
    "signbit",
    "sin",
    "sincos",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "trunc",
]  # fmt: skip
