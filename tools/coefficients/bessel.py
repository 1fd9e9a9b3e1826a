"""Constants of i0, i1, j0 and j1."""

from collections.abc import Iterator
from functools import cache

from mpmath import mp, mpc, mpf

from spirv.math.bits import Format

from .fitting import Constant, polynomial

_I_SWITCH, _J_SWITCH = 8.0, 3.5


def constants(form: Format) -> Iterator[Constant]:
    yield Constant("I_SWITCH", "Where i0 and i1 change method", _I_SWITCH)
    for order in (0, 1):
        yield from _growing(form, order)
    yield Constant("J_SWITCH", "Where j0 and j1 change method", _J_SWITCH)
    for order in (0, 1):
        yield from _oscillating(form, order)


def _growing(form: Format, order: int) -> Iterator[Constant]:
    single = form.type.bits == 32

    def series(z: mpf) -> mpf:
        return mp.besseli(order, 2 * mp.sqrt(z)) / mp.sqrt(z) ** order

    def flattened(t: mpf) -> mpf:
        x = 1 / (t + 0.5 / _I_SWITCH)
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x)

    yield polynomial(
        f"I{order}_SMALL",
        f"i{order}(x){' / (x / 2)' * order} = 1 + z * p(z), with z = x**2 / 4, for |x| <= I_SWITCH",
        form,
        lambda z: (series(z) - 1) / z,
        lambda z: z / series(z),
        (0, _I_SWITCH**2 / 4),
        terms=9 if single else 14,
    )
    yield polynomial(
        f"I{order}_LARGE",
        f"i{order}(x) = exp(x) / sqrt(x) * p(1 / x - 0.5 / I_SWITCH) for I_SWITCH <= x <= 1000",
        form,
        flattened,
        lambda t: 1 / flattened(t),
        (mpf(1) / 1000 - 0.5 / _I_SWITCH, 0.5 / _I_SWITCH),
        terms=6 if single else 22,
    )


@cache
def _amplitude(order: int, t: mpf) -> mpc:
    """Hankel's function, less its oscillation and its decay."""
    x = 1 / (t + 0.5 / _J_SWITCH)
    with mp.workprec(100):  # It is slow to compute.
        return mp.hankel1(order, x) * mp.expj(-x) * mp.sqrt(x)


def _oscillating(form: Format, order: int) -> Iterator[Constant]:
    single, middle, reach = form.type.bits == 32, _J_SWITCH**2 / 2, 0.5 / _J_SWITCH
    yield polynomial(
        f"J{order}_SMALL",
        f"j{order}(x){' / x' * order} = {0.5**order:g} + x**2 * p(x**2 - J_SWITCH**2 / 2) for |x| <= J_SWITCH",
        form,
        lambda t: (mp.besselj(order, mp.sqrt(z := t + middle)) / mp.sqrt(z) ** order - 0.5**order) / z,
        lambda t: (t + middle) * (1 + t + middle) ** (0.25 + order / 2),
        (-middle, middle),
        terms=7 if single else 12,
    )
    parts = {"COS": lambda t: _amplitude(order, t).real, "SIN": lambda t: -_amplitude(order, t).imag}
    for name, part in parts.items():
        yield polynomial(
            f"J{order}_{name}",
            f"In j{order}(x) * sqrt(x), {name.lower()}(x) has the factor p(1 / x - 0.5 / J_SWITCH) for x >= J_SWITCH",
            form,
            part,
            lambda t: mpf(1),
            (-reach, reach),
            terms=8 if single else 22,
        )
