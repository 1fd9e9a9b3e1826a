"""Elementary functions of F32 and F64 values, with the special cases of C99 Annex F.

The float32 functions use neither float64 nor 64-bit integers. Errors are in units in the last place (ULP).
"""

from .bits import copysign, isfinite, signbit
from .division import divide, sqrt
from .error_function import erf, erfc
from .exponential import exp, expm1, tanh
from .logarithm import log, log1p
from .power import pow
from .remainder import fmod
from .rounding import ceil, floor, rint, trunc
from .scaling import frexp, ldexp

__all__ = [
    "ceil", "copysign", "divide", "erf", "erfc", "exp", "expm1", "floor", "fmod", "frexp", "isfinite", "ldexp",
    "log", "log1p", "pow", "rint", "signbit", "sqrt", "tanh", "trunc",
]  # fmt: skip
