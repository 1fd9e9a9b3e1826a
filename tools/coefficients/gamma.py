"""Constants of gamma, gammaln and digamma."""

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
    yield from _of_digamma(form, start)


def _of_digamma(form: Format, start: float) -> Iterator[Constant]:
    single = form.type.bits == 32
    root = mp.findroot(mp.digamma, 1.46) - 1

    def slope(t: mpf) -> mpf:
        return mp.digamma(t + 1.5) / (t + 0.5 - root)

    def cotangent(z: mpf) -> mpf:
        return mp.pi * mp.sqrt(z) * mp.cot(mp.pi * mp.sqrt(z)) / (1 - 4 * z)

    yield Constant("DIGAMMA_ROOT", "The r in (0, 1) at which digamma(1 + r) is zero, as two parts", split(root, form))
    yield polynomial(
        "DIGAMMA_SMALL",
        "digamma(1 + r) = (r - DIGAMMA_ROOT) * p(r - 1/2) for 0 <= r <= 1",
        form,
        slope,
        lambda t: 1 / slope(t),
        (-0.5, 0.5),
        terms=11 if single else 22,
    )
    yield polynomial(
        "DIGAMMA_LARGE",
        "digamma(x) = log(x) - 1 / (2 * x) - p(1 / x**2) / x**2 for x >= STIRLING_START",
        form,
        lambda z: (-mp.log(z) / 2 - mp.sqrt(z) / 2 - mp.digamma(1 / mp.sqrt(z))) / z,
        lambda z: z,
        (0, start**-2),
        terms=2 if single else 6,
    )
    yield polynomial(
        "COTANGENT",
        "pi / tan(pi * r) = (1 - 4 * r**2) * p(r**2) / r for |r| <= 1/2",
        form,
        cotangent,
        lambda z: 1 / cotangent(z),
        (0, 0.25),
        terms=7 if single else 15,
    )
