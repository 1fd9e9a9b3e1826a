"""asin, acos, atan and atan2."""

from ..values import Value, fma, isnan, select
from .approximate import odd_polynomial, quotient, series
from .bits import copysign, iszero, magnitude, signbit
from .division import divide, sqrt
from .tables.trigonometric import ASIN, ATAN, HALF_PI

_STEEP = 2.0**60  # From here on, atan rounds to pi / 2.


def asin(x: Value) -> Value:
    """An odd polynomial up to 1/2, and pi / 2 - 2 * asin(sqrt((1 - |x|) / 2)) beyond. Tested within 2.5 ULP."""
    folded, head, tail = _asin_parts(abs(x))
    return copysign(select(folded, _complement(head * 2, tail * 2), head + tail), x)


def acos(x: Value) -> Value:
    """pi / 2 - asin(x), from parts that do not cancel. Tested within 2 ULP."""
    folded, head, tail = _asin_parts(x)
    complement = _complement(head, tail)
    return select(folded, select(x < 0, complement, head + tail) * 2, complement)


def atan(x: Value) -> Value:
    """An odd polynomial up to 1, and pi / 2 - atan(1 / |x|) beyond. Tested within 2 ULP."""
    size = abs(x)
    steep = size > 1
    angle = _atan_reduced(select(steep, quotient(x.like(1), select(size > _STEEP, _STEEP, size)), size))
    high, low, _ = HALF_PI[x.type]
    return copysign(select(steep, high - (angle - low), angle), x)


def atan2(y: Value, x: Value) -> Value:
    """The angle of the point (x, y), by reflection from the first octant. Tested within 2.5 ULP."""
    rise, run = magnitude(y), magnitude(x)
    rise_bits, run_bits = rise.bitcast(x.type.unsigned), run.bitcast(x.type.unsigned)
    steep = rise_bits > run_bits
    slope = divide(select(steep, run, rise), select(steep, rise, run))
    # C99 Annex F: 0 / 0 counts as 0, and inf / inf as 1.
    slope = select(iszero(y), 0, select(rise_bits == run_bits, 1, slope))
    angle = _atan_reduced(slope)
    angle = select(steep ^ signbit(x), -angle, angle)
    quarters = select(steep, 1, select(signbit(x), 2, x.like(0)))
    high, low, _ = HALF_PI[x.type]
    return select(isnan(x) | isnan(y), x + y, copysign(fma(quarters, high, fma(quarters, low, angle)), y))


def _asin_parts(x: Value) -> tuple[Value, Value, Value]:
    """(folded, head, tail): head + tail is asin(x), or asin(sqrt((1 - |x|) / 2)) where `folded`."""
    folded, gap = abs(x) > 0.5, fma(abs(x), -0.5, 0.5)
    head, square = select(folded, sqrt(gap), x), select(folded, gap, x * x)
    return folded, head, head * square * series(square, ASIN[x.type])


def _complement(head: Value, tail: Value) -> Value:
    """pi / 2 - (head + tail)."""
    high, low, _ = HALF_PI[head.type]
    return (high - head) - (tail - low)


def _atan_reduced(x: Value) -> Value:
    # Programs take 4 * atan(1) for pi, so that one value must be the nearest.
    return select(x == 1, HALF_PI[x.type][0] / 2, odd_polynomial(x, ATAN[x.type]))
