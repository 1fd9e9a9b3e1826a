"""Constants of i0."""

from collections.abc import Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, polynomial


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    switch = 8.0

    def series(z: mpf) -> mpf:
        return mp.besseli(0, 2 * mp.sqrt(z))

    def flattened(t: mpf) -> mpf:
        x = 1 / (t + 0.5 / switch)
        return mp.besseli(0, x) * mp.exp(-x) * mp.sqrt(x)

    yield Constant("I0_SWITCH", "Where i0 changes method", switch)
    yield polynomial(
        "I0_SMALL",
        "i0(x) = 1 + z * p(z), with z = x**2 / 4, for |x| <= I0_SWITCH",
        form,
        lambda z: (series(z) - 1) / z,
        lambda z: z / series(z),
        (0, switch**2 / 4),
        terms=9 if single else 14,
    )
    yield polynomial(
        "I0_LARGE",
        "i0(x) = exp(x) / sqrt(x) * p(1 / x - 0.5 / I0_SWITCH) for I0_SWITCH <= x <= 1000",
        form,
        flattened,
        lambda t: 1 / flattened(t),
        (mpf(1) / 1000 - 0.5 / switch, 0.5 / switch),
        terms=6 if single else 22,
    )
