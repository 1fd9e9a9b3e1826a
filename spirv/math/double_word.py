"""Longer calculations on pairs, which may meet infinities: the high part then stays right, whatever the low one is."""

from ..values import Value, select
from .approximate import reciprocal
from .bits import isfinite, within
from .logarithm import log_pair
from .pairs import Pair, fast_two_sum, two_sum


def constant(like: Value, parts: tuple[float, ...]) -> Pair:
    return Pair(*map(like.like, parts))


def add(x: Pair, y: Pair) -> Pair:
    total = two_sum(x.high, y.high)
    return Pair(total.high, total.low + (x.low + y.low))


def choose(condition: Value, x: Pair, y: Pair) -> Pair:
    return Pair(select(condition, x.high, y.high), select(condition, x.low, y.low))


def settled(x: Pair) -> Pair:
    """The same number with its high part correctly rounded. A low part that overflow has spoilt is left out."""
    total = fast_two_sum(x.high, x.low)
    return choose(isfinite(x.low) & (x.low != 0), total, Pair(x.high, x.low.like(0)))


def log(x: Pair) -> Pair:
    """The logarithm of a pair whose low part is a few ULP at most, with about ten bits to spare.

    Beyond 2**100 and below 2**-100, the low part is left out.
    """
    leading = log_pair(x.high)
    correction = select(within(x.high, 2.0**-100, 2.0**100), x.low * reciprocal(x.high), 0)
    return settled(Pair(leading.high, leading.low + correction))
