"""Constants of the complex exp2 and pow."""

from collections.abc import Iterator

from mpmath import mp, mpf

from spirv.math.bits import Format

from .fitting import Constant, expansion, polynomial
from .trigonometric import window_words


def constants(form: Format) -> Iterator[Constant]:
    single = form.type.bits == 32
    yield Constant("BITS_TO_NATS", "log(2) as two parts", expansion(mp.ln2, form, 2))
    yield Constant(
        "BITS_TO_QUARTERS",
        "The bits of log(2) * 2 / pi, laid out as TWO_OVER_PI_WORDS are",
        window_words(lambda: mp.ln2 * 2 / mp.pi, form),
    )
    steps = 16
    angles = [expansion(mp.atan(mpf(i) / steps), form, 2) for i in range(steps + 1)]
    high, low = zip(*angles)
    yield Constant("ATAN_STEPS", "atan(t) for evenly spaced t from 0 to 1", high)
    yield Constant("ATAN_STEPS_LOW", "What ATAN_STEPS leave out", low)
    yield polynomial(
        "ATAN_STEP",
        "atan(u) = u + u**3 * p(u**2) within half a step",
        form,
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        (0, (0.501 / steps) ** 2),
        terms=2 if single else 5,
    )
