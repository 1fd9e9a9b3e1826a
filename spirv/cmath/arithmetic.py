"""The modulus, quotients and the square root."""

import math

from .. import math as real
from .. import values
from ..complex import Complex
from ..math.bits import format_of, within
from ..values import Value, fma, maximum, select
from .classes import isinf, isnan, iszero


def absolute(z: Complex) -> Value:
    """|z|. Iterations such as Mandelbrot's spend their time here, so all but extreme values take four steps."""
    form, k = format_of(z.real), z.real.k
    square = squared_modulus(z)
    radicand, unit = k.variable(square), k.variable(square.like(1))
    with k.when(~within(square, form.smallest_normal / form.roundoff, math.inf)):
        step = 2.0 ** (form.bias * 3 // 4)
        large = square > 1
        rescaled = squared_modulus(z.scaled(select(large, square.like(1 / step), step)))
        radicand.store(select(isinf(z), math.inf, rescaled))
        unit.store(select(large, square.like(step), 1 / step))
    return real.sqrt(radicand.load()) * unit.load()


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's method, which rounds as NumPy does, on operands moved in from the ends of the range."""
    (top, top_unit, _), (bottom, _, bottom_factor) = _moderate(z), _moderate(w)
    wide, ratio, length = _slope(bottom)
    a, b = top.real, top.imag
    turned = Complex(a * ratio + b, b * ratio - a).unless(wide, a + b * ratio, b - a * ratio)
    quotient = turned.scaled(real.divide(a.like(1), length)).scaled(top_unit * bottom_factor)
    return quotient.unless(iszero(w), z.real * math.inf, z.imag * math.inf)


def reciprocal(z: Complex) -> Complex:
    """1 / z by Smith's method. As in NumPy, and unlike `divide`, zero gives NaN in both parts."""
    moderate, _, factor = _moderate(z)
    wide, ratio, length = _slope(moderate)
    turned = Complex(ratio, ratio.like(-1)).unless(wide, 1, -ratio)
    return turned.partwise(lambda part: real.divide(part, length)).scaled(factor)


def sign(z: Complex) -> Complex:
    """z / |z|, and zero at zero. One infinite part gives the direction of its axis."""
    moderate, _, _ = _moderate(z)
    length = absolute(moderate)
    direction = moderate.partwise(lambda part: real.divide(part, length))
    x, y = (select(values.isinf(part), real.copysign(part.like(1), part), 0) for part in (z.real, z.imag))
    undefined = isnan(z) | (values.isinf(z.real) & values.isinf(z.imag))
    return direction.unless(isinf(z) | iszero(z), x, y).unless(undefined, math.nan, math.nan)


def sqrt(z: Complex) -> Complex:
    """The larger part is sqrt((|x| + |z|) / 2), and the other follows from their product, y / 2."""
    form = format_of(z.real)
    moderate, unit, _ = _moderate(z)
    root_unit = select(unit > 1, 4, select(unit < 1, unit.like(form.roundoff), 1))
    larger = real.sqrt((abs(moderate.real) + absolute(moderate)) * 0.5) * root_unit
    smaller = select(iszero(z), 0, real.divide(abs(z.imag), larger * 2))
    root = Complex(larger, smaller).unless(z.real < 0, smaller, larger)
    root = root.unless(values.isinf(z.imag), math.inf, math.inf)
    return Complex(root.real, real.copysign(root.imag, z.imag))


def squared_modulus(z: Complex) -> Value:
    """|z|**2, which may overflow or underflow."""
    return fma(z.real, z.real, z.imag * z.imag)


def larger_part(z: Complex) -> Value:
    """The larger magnitude of the two parts; either if there is a NaN."""
    return maximum(abs(z.real), abs(z.imag))


def _moderate(z: Complex) -> tuple[Complex, Value, Value]:
    """(z / unit, unit, 1 / unit). Sums and inverses of the first are normal numbers, and `unit` is mostly 1."""
    form, size = format_of(z.real), larger_part(z)
    huge, tiny = size > 2.0 ** (form.bias - 3), size < form.smallest_normal / form.roundoff
    unit = select(huge, 16, select(tiny, size.like(form.roundoff**2), 1))
    factor = select(huge, 1 / 16, select(tiny, size.like(form.roundoff**-2), 1))
    return z.scaled(factor), unit, factor


def _slope(z: Complex) -> tuple[Value, Value, Value]:
    """Whether the real part is the larger, the smaller part over the larger, and |z|**2 over the larger."""
    wide = abs(z.real) >= abs(z.imag)
    larger, smaller = select(wide, z.real, z.imag), select(wide, z.imag, z.real)
    ratio = real.divide(smaller, larger)
    return wide, ratio, larger + smaller * ratio
