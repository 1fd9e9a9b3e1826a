"""Comparisons, extremes, logic and bit operations."""

from __future__ import annotations

import operator
from collections.abc import Callable

from spirv import BOOL, U32, U64, Value, bit_count, isinf, isnan, math, maximum, minimum, select

from .table import define


def _define_comparison(name: str, compare: Callable[[Value, Value], Value]) -> None:
    def of_integers(x: Value, y: Value) -> Value:
        if x.type is y.type:
            return compare(x.to(U32), y.to(U32)) if x.type is BOOL else compare(x, y)
        # int64 against uint64: a negative side decides alone.
        x_sign, y_sign = ((v >= 0).to(U32) for v in (x, y))
        return select(x_sign == y_sign, compare(x.to(U64), y.to(U64)), compare(x_sign, y_sign))

    define(name, biu=of_integers, f=compare)


_define_comparison("equal", operator.eq)
_define_comparison("not_equal", operator.ne)
_define_comparison("less", operator.lt)
_define_comparison("less_equal", operator.le)
_define_comparison("greater", operator.gt)
_define_comparison("greater_equal", operator.ge)


def _larger(x: Value, y: Value) -> Value:
    return select((x > y) | isnan(x), x, y)


def _smaller(x: Value, y: Value) -> Value:
    return select((x < y) | isnan(x), x, y)


define("maximum", 2, b=operator.or_, iu=maximum, f=_larger)
define("minimum", 2, b=operator.and_, iu=minimum, f=_smaller)
define("fmax", 2, b=operator.or_, iu=maximum, f=lambda x, y: select((x > y) | isnan(y), x, y))
define("fmin", 2, b=operator.and_, iu=minimum, f=lambda x, y: select((x < y) | isnan(y), x, y))
define(
    "clip",
    4,
    b=lambda x, low, high: (x | low) & high,
    iu=lambda x, low, high: minimum(maximum(x, low), high),
    f=lambda x, low, high: _smaller(_larger(x, low), high),
)

define("isnan", biu=lambda x: x.k.value(BOOL, False), f=isnan)
define("isinf", biu=lambda x: x.k.value(BOOL, False), f=isinf)
define("isfinite", biu=lambda x: x.k.value(BOOL, True), f=math.isfinite)
define("signbit", f=math.signbit)

# Operands of other dtypes are cast to bool first.
AND = define("logical_and", b=operator.and_)
define("logical_or", b=operator.or_)
define("logical_xor", b=operator.xor)
define("logical_not", b=operator.invert)

define("bitwise_and", biu=operator.and_)
define("bitwise_or", biu=operator.or_)
define("bitwise_xor", biu=operator.xor)
define("invert", biu=operator.invert)
define("bitwise_count", 3, iu=lambda x: bit_count(abs(x)))


def _shift(shift: Callable[[Value, Value | int], Value]) -> Callable[[Value, Value], Value]:
    def by_any_count(x: Value, count: Value) -> Value:
        """A count that is negative, or the width or more, pushes every bit out."""
        count, last = count.to(x.type.unsigned), x.type.bits - 1
        shifted = shift(x, minimum(count, last))
        return select(count > last, shift(shifted, 1), shifted)

    return by_any_count


define("left_shift", 3, iu=_shift(operator.lshift))
define("right_shift", 3, iu=_shift(operator.rshift))
