"""Operations on the representation of a float: its exponent and its neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spirv import Value, math, maximum, select

from .table import define


class _Fields(NamedTuple):
    """Bit patterns of a float type."""

    fraction_bits: int
    sign: int
    infinity: int
    nan: int

    @classmethod
    def of(cls, nbytes: int) -> _Fields:
        fraction_bits, sign = np.finfo(f"f{nbytes}").nmant, 1 << 8 * nbytes - 1
        infinity = sign - (1 << fraction_bits)
        return cls(fraction_bits, sign, infinity, infinity | 1 << fraction_bits - 1)


_HALF = _Fields.of(2)


def _on_bits(function: Callable[..., Value]) -> Callable[..., Value]:
    def of_floats(*operands: Value) -> Value:
        type = operands[0].type
        return function(_Fields.of(type.nbytes), *(x.bitcast(type.unsigned) for x in operands)).bitcast(type)

    return of_floats


def _nextafter(form: _Fields, x: Value, y: Value) -> Value:
    x_size, y_size = x & form.sign - 1, y & form.sign - 1
    inwards = (x_size > y_size) | ((x ^ y) & form.sign != 0)
    moved = select(x_size == 0, y & form.sign | 1, select(inwards, x - 1, x + 1))
    result = select((x == y) | (x_size | y_size == 0), y, moved)
    return select(maximum(x_size, y_size) > form.infinity, form.nan, result)


def _gap_above(form: _Fields, size: Value) -> Value:
    """From a float whose sign bit is clear to the next."""
    exponent = maximum(size >> form.fraction_bits, 1)
    normal = exponent > form.fraction_bits
    tiny = size.like(1) << select(normal, 0, exponent - 1)
    gap = select(normal, (exponent - form.fraction_bits) << form.fraction_bits, tiny)
    return select(size >= form.infinity, form.nan, select(size == form.infinity - 1, form.infinity, gap))


def _spacing(form: _Fields, x: Value) -> Value:
    """The step away from zero, and upwards from either zero."""
    size = x & form.sign - 1
    return _gap_above(form, size) | select(size == 0, 0, x & form.sign)


def _half_spacing(x: Value) -> Value:
    """NumPy's float16 always steps upwards."""
    size = x & _HALF.sign - 1
    return _gap_above(_HALF, size - ((x > _HALF.sign) & (size < _HALF.infinity)).to(x.type))


define("nextafter", 12, f=_on_bits(_nextafter), e=lambda x, y: _nextafter(_HALF, x, y))
define("spacing", 15, f=_on_bits(_spacing), e=_half_spacing)
define("ldexp", 25, f=math.ldexp)
define("frexp.0", 15, f=lambda x: math.frexp(x)[0])
define("frexp.1", 15, f=lambda x: math.frexp(x)[1])
