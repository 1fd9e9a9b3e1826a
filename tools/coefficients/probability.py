"""Constants of ndtr, ndtri and erfinv."""

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, polynomial, split


@cache
def _inverse_erf(w: mpf) -> mpf:
    """The x at which -log(1 - erf(x)**2) = w, by Newton's method on log(erfc), which is nearly a parabola."""
    complement = mp.exp(-w) / (1 + mp.sqrt(-mp.expm1(-w)))
    x = mp.sqrt(w) if w > 700 else -NormalDist().inv_cdf(float(complement / 2)) / mp.sqrt(2)
    while True:
        tail = mp.erfc(x)
        step = mp.log(tail / complement) * tail * mp.exp(x**2) * mp.sqrt(mp.pi) / 2
        x += step
        if abs(step) < x * 2**-45:  # What is left is about the square of this.
            return x


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    switch = 2.5

    def centre(t: mpf) -> mpf:
        w = t + switch**2 / 2
        return _inverse_erf(w) / mp.sqrt(-mp.expm1(-w))

    def tail(t: mpf) -> mpf:
        root = 1 / (t + 0.5 / switch)
        return _inverse_erf(root**2) / root - 1

    yield Constant("SQRT_HALF", "sqrt(1/2) as two parts", split(mp.sqrt(0.5), form))
    yield Constant("ERFINV_SWITCH", "The s = sqrt(-log(1 - y**2)) at which erfinv changes method", switch)
    yield polynomial(
        "ERFINV_CENTRE",
        "erfinv(y) = y * p(s**2 - ERFINV_SWITCH**2 / 2) for s <= ERFINV_SWITCH",
        form,
        centre,
        lambda t: 1 / centre(t),
        (-(switch**2) / 2, switch**2 / 2),
        terms=11 if single else 24,
    )
    furthest = mp.sqrt(-mp.log(mpf(form.smallest_normal) * form.roundoff))
    yield polynomial(
        "ERFINV_TAIL",
        "erfinv(y) = s + s * p(1 / s - 0.5 / ERFINV_SWITCH) for s >= ERFINV_SWITCH, while 1 - y is a float",
        form,
        tail,
        lambda t: mpf(1),
        (1 / furthest - 0.5 / switch, 0.5 / switch),
        terms=10 if single else 36,
    )
