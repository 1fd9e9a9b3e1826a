"""Minimax polynomials and split constants, rounded to a floating-point format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import groupby

from mpmath import mp, mpf

from spirv.math.bits import Format

Function = Callable[[mpf], mpf]
Sample = tuple[Decimal, Decimal, Decimal]  # Point, value and weight. Decimals are many times faster than mpfs.

WORKING_BITS = 256
_SAMPLES = 400  # Even, so that none falls on the centre of an interval, where quotients tend to be 0 / 0.
_EXCHANGES = 30


@dataclass(frozen=True)
class Constant:
    name: str
    meaning: str
    value: float | tuple[float, ...]
    error: float | None = None  # For a polynomial: the largest weighted error, in multiples of the roundoff.


def nearest(x: mpf, form: Format) -> float:
    with mp.workprec(form.precision):
        return float(+x)


def split(x: mpf, form: Format, spare_bits: int = 0) -> tuple[float, float]:
    """`x` as the sum of two floats of its own sign. The first ends in `spare_bits` zeros."""
    high = mp.fadd(x, 0, prec=form.precision - spare_bits, rounding="d")
    return float(high), nearest(x - high, form)


def expansion(x: mpf, form: Format, count: int) -> tuple[float, ...]:
    """`x` as a sum of floats, each the nearest to what the earlier ones leave."""
    first = nearest(x, form)
    return (first, *expansion(x - first, form, count - 1)) if count > 1 else (first,)


def polynomial(
    name: str, meaning: str, form: Format, function: Function, weight: Function, span: tuple[mpf, mpf], terms: int
) -> Constant:
    """The polynomial p that minimises max |weight * (p - function)| over `span`, constant term first."""
    centre, radius = mpf(span[0] + span[1]) / 2, mpf(span[1] - span[0]) / 2
    points = [centre - radius * mp.cospi((i + mpf(0.5)) / _SAMPLES) for i in range(_SAMPLES)]
    samples = [tuple(Decimal(str(v)) for v in (x, function(x), abs(weight(x)))) for x in points]
    with localcontext(prec=mp.dps):
        coefficients = tuple(nearest(mpf(str(c)), form) for c in _remez(samples, terms))
        error = max(map(abs, _errors([Decimal(c) for c in coefficients], samples)))
    return Constant(name, meaning, coefficients, float(error) / form.roundoff)


def odd_polynomial(name: str, function: Function, form: Format, reach: mpf, reach_text: str, terms: int) -> Constant:
    """The p with the least relative error in function(x) = x + x**3 * p(x**2), for |x| <= reach."""
    return polynomial(
        name,
        f"{name.lower()}(x) = x + x**3 * p(x**2) for |x| <= {reach_text}",
        form,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, reach**2),
        terms,
    )


def _remez(samples: Sequence[Sample], terms: int) -> list[Decimal]:
    """Remez's exchange algorithm over a fixed set of samples."""
    # Slightly lopsided: on a symmetric reference, an even or odd function levels out at zero error.
    reference = [int((i + 0.3) * len(samples) / (terms + 0.8)) for i in range(terms + 1)]
    for _ in range(_EXCHANGES):
        chosen = [samples[i] for i in reference]
        system = [[x**n for n in range(terms)] + [(-1) ** row / w, y] for row, (x, y, w) in enumerate(chosen)]
        *coefficients, _ = _solve(system)
        peaks = _alternating_peaks(_errors(coefficients, samples), terms + 1)
        if peaks == reference:
            return coefficients
        reference = peaks
    raise ArithmeticError(f"the fit with {terms} terms did not settle in {_EXCHANGES} exchanges")


def _solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Gauss-Jordan elimination. Each row ends in its right-hand side."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [entry / rows[i][i] for entry in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def _errors(coefficients: Sequence[Decimal], samples: Sequence[Sample]) -> list[Decimal]:
    return [weight * (_evaluate(coefficients, x) - value) for x, value, weight in samples]


def _evaluate(coefficients: Sequence[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _alternating_peaks(errors: Sequence[Decimal], count: int) -> list[int]:
    """The positions of `count` extremes of alternating sign, the largest among them."""

    def size(i: int) -> Decimal:
        return abs(errors[i])

    peaks = [max(run, key=size) for _, run in groupby(range(len(errors)), lambda i: errors[i] > 0)]
    while len(peaks) > count:
        peaks.pop(0 if size(peaks[0]) < size(peaks[-1]) else -1)
    return peaks
