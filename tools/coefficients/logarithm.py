"""Constants of the logarithms and pow."""

from collections.abc import Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, expansion, polynomial, split


def _atanh_ratio(z: mpf) -> mpf:
    """atanh(s) / s, where z = s**2."""
    return mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    # The significand's range is cut at a high word, so it may start a little below sqrt(1/2).
    reach = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * 1.0001
    yield polynomial(
        "LOG",
        "2 * atanh(s) = 2 * s + s**3 * p(s**2) for |s| <= 3 - sqrt(8)",
        form,
        lambda z: 2 * (_atanh_ratio(z) - 1) / z,
        lambda z: z / 2,
        (0, reach**2),
        terms=3 if single else 7,
    )
    yield Constant("NATS_TO_BITS", "1 / log(2) as two parts", expansion(1 / mp.ln2, form, 2))
    yield Constant("NATS_TO_DIGITS", "1 / log(10) as two parts", expansion(1 / mp.ln10, form, 2))
    yield Constant(
        "LOG10_2",
        "log10(2) as two positive parts; the first times any exponent is exact",
        split(mp.log10(2), form, spare_bits=form.bias.bit_length() + 1),
    )
    yield Constant("TWELFTH", "1 / 12 as two parts", split(mpf(1) / 12, form))
    yield polynomial(
        "LOG_PAIR",
        "2 * atanh(u / 2) = u + u**3 / 12 + u**5 * p(u**2) for |u| <= 6 - sqrt(32)",
        form,
        lambda z: (_atanh_ratio(z / 4) - 1 - z / 12) / z**2,
        lambda z: z**2,
        (0, 4 * reach**2),
        terms=3 if single else 7,
    )
