"""Functions of `Complex` values, with the branch cuts and special values of the array API standard.

No intermediate overflows or underflows unless the result does. Errors are by norm: the distance from the exact
result, in units in the last place (ULP) of that result's modulus.
"""

from .arithmetic import absolute, divide, reciprocal, sign, sqrt
from .classes import isfinite, isinf, isnan

__all__ = [
    "absolute", "divide", "isfinite", "isinf", "isnan", "reciprocal", "sign", "sqrt",
]  # fmt: skip
