"""Sums of numbers that are held as their logarithms.

The last addition can cancel, so errors are tested in the ULP of its larger term where that exceeds the result.
"""

import math

from ..values import Value, fma, select
from .bits import scale
from .exponential import exp_pair
from .logarithm import log1p
from .pairs import Pair, fast_two_sum, two_sum
from .tables.exponential import LN2
from .tables.logarithm import NATS_TO_BITS


def logaddexp(x: Value, y: Value) -> Value:
    """log(e**x + e**y), as the larger operand plus log1p(e**-|x - y|). Tested within 2.5 ULP."""
    larger, gap = _order(x, y)
    return select(x == y, x + math.log(2), larger + log1p(scale(*exp_pair(gap))))


def logaddexp2(x: Value, y: Value) -> Value:
    """log2(2**x + 2**y), likewise. Tested within 3.5 ULP."""
    larger, gap = _order(x, y)
    ln2, ln2_low = map(x.like, LN2[x.type])
    nats = log1p(scale(*exp_pair(gap * fast_two_sum(ln2, ln2_low))))
    high, low = NATS_TO_BITS[x.type]
    return select(x == y, x + 1, larger + fma(nats, high, nats * low))


def _order(x: Value, y: Value) -> tuple[Value, Pair]:
    """The larger operand, and the smaller one less the larger. A NaN ends up in the difference."""
    larger, smaller = select(x > y, x, y), select(x > y, y, x)
    return larger, two_sum(smaller, -larger)
