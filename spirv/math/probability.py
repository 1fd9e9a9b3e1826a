"""The normal and logistic distribution functions, their inverses, and the terms of an entropy."""

import math

from ..values import Value, fma, isnan, select
from .approximate import horner, quotient, reciprocal
from .bits import copysign, format_of, within
from .division import divide, sqrt
from .double_word import constant
from .error_function import erfc
from .exponential import exp
from .logarithm import log, log1p
from .tables.probability import ERFINV_CENTRE, ERFINV_SWITCH, ERFINV_TAIL, SQRT_HALF


def ndtr(x: Value) -> Value:
    """erfc(-x / sqrt(2)) / 2. The lower tail magnifies the rounding of that argument, so it is undone."""
    t = constant(x, SQRT_HALF[x.type]) * -x
    tail = erfc(t.high) * 0.5
    # There, the slope of log(erfc(t)) is close to -2 * t.
    return select((t.high > 0.5) & (tail > 0), tail * fma(t.high * -2, t.low, 1), tail)


def erfinv(y: Value) -> Value:
    """The inverse of erf. As in SciPy, both zeros give +0."""
    return select(y == 0, 0, _inverse_erf(y, 1 - abs(y)))


def ndtri(p: Value) -> Value:
    """The inverse of `ndtr`, sqrt(2) * erfinv(2 * p - 1)."""
    high, low = SQRT_HALF[p.type]
    x = _inverse_erf(fma(p, 2, -1), _nearer_end(p) * 2)
    return fma(x, 2 * high, x * (2 * low))


def expit(x: Value) -> Value:
    """1 / (1 + exp(-x)), from an exponential that cannot overflow."""
    decay = exp(-abs(x))
    return quotient(select(x < 0, decay, 1), decay + 1)


def logit(p: Value) -> Value:
    """log(p / (1 - p)), as +-log1p((1 - 2 * q) / q) for the distance q to the nearer end, so that nothing cancels."""
    q = _nearer_end(p)
    size = p.k.variable(log1p(divide(fma(q, -2, 1), q)))
    with p.k.when(q < format_of(p).smallest_normal):  # The quotient may overflow.
        size.store(-log(q))
    return copysign(size.load(), p - 0.5)


def xlogy(x: Value, y: Value) -> Value:
    """x * log(y), but zero where `x` is zero and `y` is a number."""
    return select((x == 0) & ~isnan(y), 0, x * log(y))


def xlog1py(x: Value, y: Value) -> Value:
    """x * log1p(y), but zero where `x` is zero and `y` is a number."""
    return select((x == 0) & ~isnan(y), 0, x * log1p(y))


def entr(x: Value) -> Value:
    """-x * log(x), with its limit at zero, and -inf below."""
    return select(x == 0, 0, select(x < 0, -math.inf, -(x * log(x))))


def rel_entr(x: Value, y: Value) -> Value:
    """x * log(x / y), with its limit where `x` is zero, and inf outside its domain."""
    is_close = (x < y * 2) & (y < x * 2)  # Then the difference is exact.
    ratio = divide(select(is_close, x - y, x), y)
    logarithm = x.k.variable(select(is_close, log1p(ratio), log(ratio)))
    with x.k.when(~is_close & ~within(ratio, format_of(x).smallest_normal, math.inf)):
        logarithm.store(log(x) - log(y))
    edge = select((x == 0) & (y >= 0), x.like(0), math.inf)
    return select(isnan(x) | isnan(y), math.nan, select((x > 0) & (y > 0), x * logarithm.load(), edge))


def _nearer_end(p: Value) -> Value:
    """min(p, 1 - p), which is exact."""
    return select(p > 0.5, 1 - p, p)


def _inverse_erf(y: Value, complement: Value) -> Value:
    """erfinv(y), given 1 - |y| to full precision. Giles's method: polynomials in w = -log(1 - y**2) and its root."""
    w, switch = -log(complement * (2 - complement)), ERFINV_SWITCH[y.type]
    result = y.k.variable(y * horner(w - switch**2 / 2, ERFINV_CENTRE[y.type]))
    with y.k.when(w > switch**2):
        root = sqrt(w)
        size = fma(root, horner(reciprocal(root) - 0.5 / switch, ERFINV_TAIL[y.type]), root)
        result.store(copysign(select(w == math.inf, w, size), y))
    return result.load()
