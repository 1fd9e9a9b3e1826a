"""sin, cos and tan: polynomials in what is left of the angle after whole quarter turns."""

from ..values import Value, fma, select
from .approximate import odd_polynomial, quotient, series
from .bits import flip_sign, high_word, magnitude
from .quadrants import reduce_angle
from .tables.trigonometric import COS, SIN, TAN


def sincos(x: Value) -> tuple[Value, Value]:
    """(sin(x), cos(x)) for the price of one. Tested within 2 ULP."""
    r, n = reduce_angle(magnitude(x))
    square = r * r
    sine, cosine = odd_polynomial(r, SIN[x.type]), fma(square, series(square, COS[x.type]), 1)
    odd = n & 1 != 0
    return (
        flip_sign(select(odd, cosine, sine), high_word(x) ^ n << 30),
        flip_sign(select(odd, sine, cosine), (n + 1) << 30),
    )


def sin(x: Value) -> Value:
    return sincos(x)[0]


def cos(x: Value) -> Value:
    return sincos(x)[1]


def tan(x: Value) -> Value:
    """tan(r) in even quadrants and -1 / tan(r) in odd ones. Tested within 3.5 ULP."""
    r, n = reduce_angle(magnitude(x))
    tangent = odd_polynomial(r, TAN[x.type])
    return flip_sign(select(n & 1 != 0, quotient(x.like(-1), tangent), tangent), high_word(x))
