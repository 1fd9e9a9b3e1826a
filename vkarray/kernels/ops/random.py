"""Random variates, as pure functions of an element's position, a key, a counter offset and their parameters."""

from __future__ import annotations

from collections.abc import Callable
from math import lgamma, log, tau

from spirv import BOOL, F64, I64, U32, Value, math, minimum, select
from spirv.math.approximate import horner

from .philox import Source, gaussian, log_unit, unit, up_to
from .table import Op, define

_ATTEMPTS = 64  # Each is accepted at least 7 times in 10, so that the chance of running out is below 2**-110.
_SEARCH_BELOW = 10  # Transformed rejection holds from this mean on.
_NEGLIGIBLE = 2.0**-60  # A search reaches this mass within 60 steps.
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_STIRLING_START = 10


def _variate(cost: int) -> Callable[[Callable[..., Value]], Op]:
    def register(function: Callable[..., Value]) -> Op:
        return define(f"random.{function.__name__}", cost, i=lambda *x: function(Source(*x[:3]), *x[3:]))

    return register


@_variate(70)
def integers(source: Source, low: Value, high: Value, excluded: Value) -> Value:
    """All are U64s that wrap. `excluded` is 1 if `high` is no possible result."""
    return low + up_to(source.block(), high - low - excluded)


@_variate(50)
def uniform(source: Source, low: Value, width: Value) -> Value:
    return low + width * unit(source.block().low, low.type)


@_variate(110)
def normal(source: Source, mean: Value, deviation: Value) -> Value:
    """Two neighbours share a block."""
    return _normal(source._replace(position=source.position >> 1), source.position, mean, deviation)


@_variate(110)
def normal_pair(source: Source, second: Value, mean: Value, deviation: Value) -> Value:
    """`normal`, for pairs that lie along an axis of their own. A thread that has both does most of the work once."""
    return _normal(source, second, mean, deviation)


@_variate(80)
def exponential(source: Source, scale: Value) -> Value:
    return scale * abs(log_unit(source.block().low, scale.type))


@_variate(400)
def gamma(source: Source, shape: Value, scale: Value) -> Value:
    boosted, log_factor = _boosted_gamma(source, shape)
    return scale * select(shape == 0, 0, boosted * math.exp(math.divide(log_factor, shape)))


@_variate(800)
def beta(source: Source, a: Value, b: Value) -> Value:
    """x / (x + y) for gamma variates. Their factors meet as logarithms, since both may underflow."""
    (x, log_x), (y, log_y) = _boosted_gamma(source, a), _boosted_gamma(source.skip(2 * _ATTEMPTS), b)
    least = minimum(minimum(a, b), 1)
    exponent = math.divide(log_y * math.divide(least, b) - log_x * math.divide(least, a), least)
    return math.divide(x, x + y * math.exp(exponent))


@_variate(400)
def poisson(source: Source, mean: Value) -> Value:
    """The constants are those of Hörmann's PTRS."""
    k, count = mean.k, mean.k.variable(mean)
    with k.when(mean < _SEARCH_BELOW):
        count.store(_search(source, math.exp(-mean), lambda i: mean / (i + 1)))
    with k.when(mean >= _SEARCH_BELOW):
        b = 0.931 + 2.53 * math.sqrt(mean)
        a, height = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4)
        count.store(_transformed_rejection(source, a, b, mean + 0.43, height, lambda i: _log_poisson(i, mean)))
    return count.load().to(I64)


@_variate(800)
def binomial(source: Source, trials: Value, chance: Value) -> Value:
    """Counts the rarer outcome. The constants are those of Hörmann's BTRS."""
    k, n, p = trials.k, trials.to(F64), minimum(chance, 1 - chance)
    mean, count = n * p, k.variable(n)

    def log_mass(i: Value) -> Value:
        """Up to a constant: two Poisson variates are binomial once their sum is given."""
        return _log_poisson(i, mean) + _log_poisson(n - i, n - mean)

    with k.when(mean < _SEARCH_BELOW):
        odds = p / (1 - p)
        count.store(_search(source, math.exp(n * math.log1p(-p)), lambda i: odds * (n - i) / (i + 1)))
    with k.when(mean >= _SEARCH_BELOW):
        deviation = math.sqrt(mean * (1 - p))
        b = 1.15 + 2.53 * deviation
        a, height = 0.0248 * b + 0.01 * p - 0.0873, (2.83 + 5.1 / b) * deviation
        peak = log_mass(math.floor((n + 1) * p))
        count.store(_transformed_rejection(source, a, b, mean + 0.5, height, lambda i: log_mass(i) - peak))
    rarer = minimum(count.load().to(I64), trials)
    return select(chance > 0.5, trials - rarer, rarer)


def _normal(source: Source, second: Value, mean: Value, deviation: Value) -> Value:
    return mean + deviation * gaussian(source.block(), mean.type, second)


def _first_accepted(default: Value, attempt: Callable[[Value], tuple[Value, Value]]) -> Value:
    """`attempt(number)` gives a candidate, and whether it is accepted."""
    k = default.k
    result, number, waiting = k.variable(default), k.variable(k.value(U32, 0)), k.variable(k.value(BOOL, True))
    with k.loop_while(lambda: waiting.load() & (number.load() < _ATTEMPTS)):
        candidate, accepted = attempt(number.load())
        result.store(select(accepted, candidate, default))
        waiting.store(~accepted)
        number.store(number.load() + 1)
    return result.load()


def _boosted_gamma(source: Source, shape: Value) -> tuple[Value, Value]:
    """(g, f) such that g * exp(f / shape) is a gamma variate, by Marsaglia and Tsang's method."""
    type, small = shape.type, shape < 1
    d = select(small, shape + 1, shape) - 1 / 3
    c = 1 / math.sqrt(9 * d)

    def attempt(number: Value) -> tuple[Value, Value]:
        x = gaussian(source.block(2 * number), type)
        root = 1 + c * x
        v = root * root * root
        rejected = log_unit(source.block(2 * number + 1).low, type) > 0.5 * x * x + d * (1 - v + math.log(v))
        return d * v, ~(rejected | (v <= 0))  # An infinite or NaN shape passes at once.

    log_factor = shape.k.variable(shape.like(0))
    with shape.k.when(small):
        log_factor.store(log_unit(source.block(1).high, type))
    return _first_accepted(d, attempt), log_factor.load()


def _search(source: Source, mass_of_zero: Value, ratio: Callable[[Value], Value]) -> Value:
    """Invert the distribution function, count by count. `ratio(i)` is the mass of i + 1 over that of i."""
    k = mass_of_zero.k
    left, mass, count = map(k.variable, (unit(source.block().low, F64), mass_of_zero, k.value(F64, 0)))
    with k.loop_while(lambda: (left.load() >= mass.load()) & (mass.load() > _NEGLIGIBLE)):
        left.store(left.load() - mass.load())
        mass.store(mass.load() * ratio(count.load()))
        count.store(count.load() + 1)
    return count.load()


def _transformed_rejection(
    source: Source, a: Value, b: Value, centre: Value, height: Value, log_mass: Callable[[Value], Value]
) -> Value:
    """Hörmann's method without its squeeze, which would seldom spare all threads of a subgroup the full test."""

    def attempt(number: Value) -> tuple[Value, Value]:
        block = source.block(number)
        u = unit(block.low, F64) - 0.5
        steepness = 1 / (0.5 - abs(u))
        count = math.floor((2 * a * steepness + b) * u + centre)
        level = math.log((1 - unit(block.high, F64)) * height / (a * steepness * steepness + b))
        return count, level < log_mass(count)

    return _first_accepted(math.floor(centre), attempt)


def _log_poisson(count: Value, mean: Value) -> Value:
    """log(mean**count * exp(-mean) / count!), with Stirling's formula arranged so that huge terms do not cancel."""
    x = count + 1
    inverse, excess = 1 / x, x - mean
    rest = inverse * horner(inverse * inverse, _STIRLING)
    for i in range(1, _STIRLING_START):
        rest = select(x == i, lgamma(i) - (i - 0.5) * log(i) + i - 0.5 * log(tau), rest)
    logarithm = excess - count * math.log1p(excess / mean) - 0.5 * math.log(tau * x) - rest
    return select(count < 0, -float("inf"), logarithm)
