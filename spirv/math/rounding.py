"""Rounding to whole numbers. Each is exact, and passes infinities and NaN through.

Vulkan lets the built-ins lose the sign of a zero result, so it is copied from the argument.
"""

from ..spec import Glsl
from ..values import Value, extended
from .bits import copysign


def floor(x: Value) -> Value:
    """Round towards minus infinity."""
    return copysign(extended(Glsl.Floor, x), x)


def ceil(x: Value) -> Value:
    """Round towards plus infinity."""
    return copysign(extended(Glsl.Ceil, x), x)


def trunc(x: Value) -> Value:
    """Round towards zero."""
    return copysign(extended(Glsl.Trunc, x), x)


def rint(x: Value) -> Value:
    """Round to nearest, and halves to even."""
    return copysign(extended(Glsl.RoundEven, x), x)
