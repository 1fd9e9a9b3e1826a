"""Conversions between dtypes, rounded as NumPy rounds them."""

from __future__ import annotations

import numpy as np

from spirv import F32, F64, I32, I64, U32, U64, Complex, Value, maximum, minimum, select

from .elements import REGISTER, DType, Element, parts, wrap

HALF = np.dtype(np.float16)


def widen_half(bits: Value) -> Value:
    """A float16 as the F32 of equal value."""
    magnitude = bits & 0x7FFF
    rebiased = (magnitude << 13) + select(magnitude >= 0x7C00, bits.like((255 - 31) << 23), (127 - 15) << 23)
    subnormal = (magnitude.to(F32) * 2.0**-24).bitcast(U32)
    return (select(magnitude < 0x400, subnormal, rebiased) | (bits & 0x8000) << 16).bitcast(F32)


def round_to_half(x: Value) -> Value:
    """The bits of the nearest float16. Integer code, because drivers truncate, flush, or round float64 twice."""
    if x.type is F64:
        wide = x.bitcast(U64)
        bits, fraction, bias = (wide >> 32).to(U32) | (wide.to(U32) != 0).to(U32), 20, 1023
    else:
        bits, fraction, bias = x.bitcast(U32), 23, 127
    magnitude = bits & 0x7FFFFFFF
    exponent, one = magnitude >> fraction, bits.like(1)
    normal = exponent >= bias - 14
    unrounded = select(normal, magnitude - ((bias - 15) << fraction), magnitude & (1 << fraction) - 1 | 1 << fraction)
    dropped = select(normal, fraction - 10, minimum((fraction - 10 + bias - 14) - exponent, 31))
    rounded = (unrounded + (one << dropped - 1) - 1 + (unrounded >> dropped & 1)) >> dropped
    nan = magnitude > (2 * bias + 1) << fraction
    payload = maximum(magnitude >> fraction - 10 & 0x3FF, 1)
    return select(nan, 0x7C00 | payload, minimum(rounded, 0x7C00)) | bits >> 16 & 0x8000


def _is_nonzero(x: Value) -> Value:
    # By its bits, since a device may compare a subnormal as zero.
    return x.bitcast(x.type.unsigned) << 1 != 0 if x.type.kind == "f" else x != 0


def _float_to_integer(x: Value, to: DType) -> Value:
    """Values a little out of range wrap, as they do in NumPy on x86."""
    type = REGISTER[to]
    if type is U64:
        return select(x < 0, x.to(I64).to(U64), x.to(U64))
    return wrap(x.to(I32 if to.itemsize < 4 or type is I32 else I64).to(type), to)


def cast(x: Element, source: DType, to: DType) -> Element:
    if source == to:
        return x
    real, *imag = parts(x)
    if source == HALF:
        real = widen_half(real)
    type = REGISTER[to]
    if source.kind in "biu" and to.kind in "fc" and real.k.target.drops_zero_products:
        real ^= real.k.hidden_zero().to(real.type)  # The driver can see that `i - i` and `x > x` are zero.
    if to.kind == "b":
        return _is_nonzero(real) | _is_nonzero(imag[0]) if imag else _is_nonzero(real)
    if to.kind == "c":
        zero = real.k.hidden_zero().to(type) if real.k.target.drops_zero_products else real.k.value(type, 0)
        return Complex(real.to(type), imag[0].to(type) if imag else zero)
    if to == HALF:  # Integers that an F32 would round are infinite as float16 anyway.
        return round_to_half(real if real.type.kind == "f" else real.to(F32))
    if to.kind == "f":
        return real.to(type)
    return _float_to_integer(real, to) if real.type.kind == "f" else wrap(real.to(type), to)
