"""Constants of erf, erfc and erfcx."""

from collections.abc import Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, polynomial


def _first_below(bound: mpf) -> float:
    """The least multiple of 1/16 at which erfc is below `bound`."""
    return next(i / 16 for i in range(1024) if mp.erfc(i / 16) < bound)


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    yield polynomial(
        "ERF_SMALL",
        "erf(x) = x + x * p(x**2) for |x| <= 1",
        form,
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        (0, 1),
        terms=7 if single else 12,
    )
    saturation = _first_below(form.roundoff / 2)
    yield Constant("ERF_LIMIT", "From here on, erf rounds to 1", saturation)
    yield polynomial(
        "ERF_LARGE",
        "erf(x) = 1 - exp(p(x - 1)) for 1 <= x <= ERF_LIMIT",
        form,
        lambda t: mp.log(mp.erfc(1 + t)),
        lambda t: mp.erfc(1 + t),
        (0, saturation - 1),
        terms=7 if single else 19,
    )
    underflow = _first_below(mpf(form.smallest_normal) * form.roundoff)
    pivot = 2.0 if single else 4.0
    yield Constant("ERFC_LIMIT", "From here on, erfc rounds to 0", underflow)
    yield Constant("ERFC_PIVOT", "The x that q = (x - ERFC_PIVOT) / (x + ERFC_PIVOT) maps to 0", pivot)

    def flattened(q: mpf) -> mpf:
        x = pivot * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x**2) * mp.erfc(x)

    yield polynomial(
        "ERFC",
        "erfc(x) = exp(-x**2) * (1 + p(q)) / (1 + 2 * x) for 0 <= x <= ERFC_LIMIT",
        form,
        lambda q: flattened(q) - 1,
        lambda q: 1 / flattened(q),
        (-1, mpf(underflow - pivot) / (underflow + pivot)),
        terms=10 if single else 23,
    )
    yield polynomial(
        "ERFCX",
        "erfcx(x) = p(1 / x**2) / x for x >= ERFC_LIMIT",
        form,
        lambda z: mp.hyperu(0.5, 0.5, 1 / z) / mp.sqrt(mp.pi * z),
        lambda z: mp.sqrt(mp.pi),
        (0, underflow**-2),
        terms=4 if single else 6,
    )
