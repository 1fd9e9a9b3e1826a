"""Constants of gamma and gammaln."""

from collections.abc import Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, polynomial, split


def _stirling_remainder(z: mpf) -> mpf:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    slope = 1 - mp.euler
    yield Constant("SLOPE_AT_TWO", "1 - Euler's constant, as two parts", split(slope, form))
    yield polynomial(
        "NEAR_TWO",
        "log(gamma(2 + r)) = r * (SLOPE_AT_TWO + r * p(r)) for |r| <= 1/2",
        form,
        lambda r: (mp.loggamma(2 + r) / r - slope) / r,
        lambda r: r**2 / mp.loggamma(2 + r),
        (-0.5, 0.5),
        terms=9 if single else 18,
    )
    start = 8.0
    yield Constant("STIRLING_START", "From here on, Stirling's series is used", start)
    yield Constant("STIRLING_OFFSET", "(log(2 * pi) - 1) / 2 as two parts", split((mp.log(2 * mp.pi) - 1) / 2, form))
    yield polynomial(
        "STIRLING",
        "log(gamma(x)) = (x - 1/2) * (log(x) - 1) + STIRLING_OFFSET + p(1 / x**2) / x for x >= STIRLING_START",
        form,
        _stirling_remainder,
        mp.sqrt,
        (0, start**-2),
        terms=3 if single else 6,
    )
