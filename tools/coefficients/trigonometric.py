"""Constants of the trigonometric functions and their inverses."""

from collections.abc import Callable, Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, expansion, nearest, odd_polynomial, polynomial

_HUGE_EXPONENT = {32: 17, 64: 40}


def window_words(constant: Callable[[], mpf], form: Format) -> tuple[int, ...]:
    """Enough bits of a constant for a window three floats wide to slide over every huge exponent."""
    count = (form.bias + 1) // 32 + 3 * form.type.bits // 32
    leading_zeros = form.precision + 1 - _HUGE_EXPONENT[form.type.bits]
    with mp.workprec(32 * count + 64):
        digits = int(mp.ldexp(constant(), 32 * count - leading_zeros))
    return tuple(digits >> 32 * i & 0xFFFFFFFF for i in reversed(range(count)))


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    yield Constant("TWO_OVER_PI", "2 / pi", nearest(2 / mp.pi, form))
    yield Constant("HALF_PI", "pi / 2 as three parts", expansion(mp.pi / 2, form, 3))
    limit_exponent = _HUGE_EXPONENT[form.type.bits]
    yield Constant("HUGE_EXPONENT", "From this power of two on, three parts of pi / 2 are too few", limit_exponent)
    yield Constant(
        "TWO_OVER_PI_WORDS",
        "The bits of 2 / pi, high word first. The first bit stands for 2**(precision - HUGE_EXPONENT)",
        window_words(lambda: 2 / mp.pi, form),
    )
    # The multiple of pi / 2 is chosen from a rounded product.
    reach = mp.pi / 4 + 2 * mpf(2) ** limit_exponent * form.roundoff
    yield odd_polynomial("SIN", mp.sin, form, reach, "pi / 4", terms=3 if single else 6)
    yield polynomial(
        "COS",
        "cos(x) = 1 + x**2 * p(x**2) for |x| <= pi / 4",
        form,
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (0, reach**2),
        terms=4 if single else 7,
    )
    yield odd_polynomial("TAN", mp.tan, form, reach, "pi / 4", terms=6 if single else 14)
    yield odd_polynomial("ASIN", mp.asin, form, mpf(0.5), "1 / 2", terms=5 if single else 12)
    yield odd_polynomial("ATAN", mp.atan, form, mpf(1), "1", terms=8 if single else 20)
