"""Constants of the exponentials and the hyperbolic functions."""

from collections.abc import Iterator

from mpmath import mp

from spirv.math.bits import Format

from .fitting import Constant, nearest, odd_polynomial, polynomial, split


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    yield Constant("LOG2_E", "1 / log(2)", nearest(1 / mp.ln2, form))
    yield Constant(
        "LN2",
        "log(2) as two positive parts; the first times any exponent is exact",
        split(mp.ln2, form, spare_bits=form.bias.bit_length() + 1),
    )
    reach = mp.ln2 / 2 * 1.001  # The multiple of log(2) is chosen from a rounded product.
    yield polynomial(
        "EXP",
        "expm1(r) = r + r**2 * p(r) for |r| <= log(2) / 2",
        form,
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        (-reach, reach),
        terms=5 if single else 10,
    )
    switch = 0.625
    yield Constant("TANH_SWITCH", "Where tanh changes method", switch)
    yield odd_polynomial("TANH", mp.tanh, form, switch, "TANH_SWITCH", terms=5 if single else 11)
    yield odd_polynomial("SINH", mp.sinh, form, 1, "1", terms=3 if single else 7)
    yield polynomial(
        "EXP2",
        "2**f = 1 + f * p(f) for |f| <= 1 / 2",
        form,
        lambda f: mp.expm1(f * mp.ln2) / f,
        lambda f: f / 2**f,
        (-0.5, 0.5),
        terms=6 if single else 11,
    )
