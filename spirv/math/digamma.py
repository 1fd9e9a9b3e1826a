"""The derivative of the logarithm of the gamma function."""

import math

from ..types import U32
from ..values import Value, fma, minimum, select
from .approximate import horner, reciprocal
from .division import divide
from .logarithm import log
from .rounding import floor, rint
from .tables.gamma import COTANGENT, DIGAMMA_LARGE, DIGAMMA_ROOT, DIGAMMA_SMALL, STIRLING_START


def digamma(x: Value) -> Value:
    """Below zero it is digamma(1 - x) - pi / tan(pi * x), whose terms cancel near its roots. Poles there give NaN."""
    result = x.k.variable(_of_positive(select(x < 0, 1 - x, x)))
    with x.k.when(x < 0):
        r = x - rint(x)
        cotangent = divide(fma(r, -2, 1) * fma(r, 2, 1) * horner(r * r, COTANGENT[x.type]), r)
        result.store(select(r == 0, math.nan, result.load() - cotangent))
    return result.load()


def _of_positive(x: Value) -> Value:
    result, small = x.k.variable(x), x < STIRLING_START[x.type]
    with x.k.when(small):
        result.store(_by_recurrence(x))
    with x.k.when(~small):
        inverse = reciprocal(minimum(x, 2.0**60))
        result.store(log(x) - inverse * fma(inverse, horner(inverse * inverse, DIGAMMA_LARGE[x.type]), 0.5))
    return result.load()


def _by_recurrence(x: Value) -> Value:
    """digamma(x + 1) = digamma(x) + 1 / x leads to 1 + r, where the root is factored out."""
    whole, (root, root_low) = floor(x), DIGAMMA_ROOT[x.type]
    r, steps = x - whole, x.k.variable(x.like(0))
    with x.k.loop(1, whole.to(U32)) as step:
        steps.store(steps.load() + reciprocal(x - step.to(x.type)))
    with x.k.when(x < 1):
        steps.store(divide(x.like(-1), x))
    return fma((r - root) - root_low, horner(r - 0.5, DIGAMMA_SMALL[x.type]), steps.load())
