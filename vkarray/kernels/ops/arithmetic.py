"""Arithmetic and rounding, with NumPy's rules for integers."""

from __future__ import annotations

import operator
from collections.abc import Callable

from spirv import U32, Value, isinf, isnan, math, maximum, select
from spirv.math.bits import flip_sign, iszero, magnitude

from .table import define


def _same(x: Value) -> Value:
    return x


def _sign(x: Value) -> Value:
    return (x > 0).to(x.type) - (x < 0).to(x.type)


def _size(x: Value) -> Value:
    """The magnitude of an integer, unsigned so that the most negative one has one too."""
    return abs(x).to(x.type.unsigned)


def _integer_divmod(x: Value, y: Value) -> tuple[Value, Value, Value]:
    """Floored quotient, its remainder, and the truncated remainder. Division by zero gives zeros."""
    # Unsigned, because signed division traps or differs between drivers at the edges.
    dividend, divisor = _size(x), maximum(_size(y), 1)
    quotient = dividend // divisor
    left = (dividend - quotient * divisor).to(x.type)
    floored = select(y == 0, 0, quotient.to(x.type))
    if x.type.kind == "u":
        return floored, left, left
    opposite, left = x ^ y < 0, select(x < 0, -left, left)
    past = opposite & (left != 0)
    return select(opposite, -floored, floored) - past.to(x.type), select(past, left + y, left), left


def _float_divmod(x: Value, y: Value) -> tuple[Value, Value]:
    """Python's rule: the remainder is exact, and the quotient is the integer that goes with it."""
    left = math.fmod(x, y)
    past = ~iszero(left) & (math.signbit(left) != math.signbit(y))
    nearly = math.divide(x - left, y)
    nearly = select(past, nearly - 1, nearly)
    floored, ratio = math.floor(nearly), math.divide(x, y)
    floored = select(nearly - floored > 0.5, floored + 1, floored)
    quotient = select(nearly == 0, math.copysign(x.like(0), ratio), floored)
    return select(iszero(y), ratio, quotient), select(past, left + y, math.copysign(left, y))


def _float_floor_divide(x: Value, y: Value) -> Value:
    # With an infinite operand the array API standard asks for the plain ratio, unlike Python and NumPy.
    return select(isinf(x) | isinf(y), math.divide(x, y), _float_divmod(x, y)[0])


def _fraction(x: Value) -> Value:
    whole = math.trunc(x)
    return math.copysign(select(isinf(x), 0, select(whole == 0, x, x - whole)), x)


def _part(function: Callable[[Value, Value], tuple[Value, ...]], index: int) -> Callable[[Value, Value], Value]:
    return lambda x, y: function(x, y)[index]


def _integer_power(x: Value, exponent: Value) -> Value:
    """By squaring. Negative exponents were refused before the kernel."""
    k = x.k
    result, square, bits = k.variable(x.like(1)), k.variable(x), k.variable(exponent.to(x.type.unsigned))
    with k.loop_while(lambda: bits.load() != 0):
        result.store(select(bits.load() & 1 != 0, result.load() * square.load(), result.load()))
        square.store(square.load() * square.load())
        bits.store(bits.load() >> 1)
    return result.load()


def _euclid(a: Value, b: Value, goes_on: Callable[[Value, Value], Value]) -> tuple[Value, Value]:
    larger, smaller = a.k.variable(a), a.k.variable(b)
    with a.k.loop_while(lambda: (smaller.load() != 0) & goes_on(larger.load(), smaller.load())):
        left = larger.load() % smaller.load()
        larger.store(smaller.load())
        smaller.store(left)
    return larger.load(), smaller.load()


def _gcd(x: Value, y: Value) -> Value:
    """Euclid's algorithm, which takes at most 92 steps on 64 bits. Those on 32 are several times as quick."""
    a, b = _size(x), _size(y)
    if a.type.nbytes == 8:
        a, b = _euclid(a, b, lambda a, b: (a | b) >> 32 != 0)
    found, _ = _euclid(a.to(U32), b.to(U32), lambda a, b: b != 0)
    return select(b == 0, a, found.to(a.type)).to(x.type)


def _lcm(x: Value, y: Value) -> Value:
    return (_size(x) // maximum(_gcd(x, y).to(x.type.unsigned), 1) * _size(y)).to(x.type)


define("add", b=operator.or_, iufc=operator.add)
define("subtract", iufc=operator.sub)
define("multiply", b=operator.and_, iufc=operator.mul)
define("divide", 8, f=math.divide)
define("floor_divide", 200, iu=_part(_integer_divmod, 0), f=_float_floor_divide)
define("remainder", 200, iu=_part(_integer_divmod, 1), f=_part(_float_divmod, 1))
define("divmod.0", 200, iu=_part(_integer_divmod, 0), f=_part(_float_divmod, 0))
define("divmod.1", 200, iu=_part(_integer_divmod, 1), f=_part(_float_divmod, 1))
define("fmod", 200, iu=_part(_integer_divmod, 2), f=math.fmod)
define("power", 70, iu=_integer_power, f=math.pow)
define("float_power", 70, f=math.pow)
define("gcd", 200, iu=_gcd)
define("lcm", 200, iu=_lcm)
define("square", iufc=lambda x: x * x)
define("cube", 2, iuf=lambda x: x * x * x)
define("fourth power", 2, iuf=lambda x: (x * x) * (x * x))
define("sqrt", 8, f=math.sqrt)
define("reciprocal", 8, iu=lambda x: select(abs(x) == 1, x, 0), f=lambda x: math.divide(x.like(1), x))

define("positive", iufce=_same)
define("conjugate", iufe=_same)
define("negative", iu=operator.neg, f=flip_sign, e=lambda x: x ^ 0x8000)
define("absolute", b=_same, iu=abs, f=magnitude, e=lambda x: x & 0x7FFF)
define("fabs", f=magnitude, e=lambda x: x & 0x7FFF)
define("sign", 3, iu=_sign, f=lambda x: select(isnan(x), x, _sign(x)))
define("copysign", f=math.copysign, e=lambda x, y: x & 0x7FFF | y & 0x8000)
define("heaviside", 4, f=lambda x, y: select(isnan(x), x, select(x == 0, y, (x > 0).to(x.type))))

define("floor", biu=_same, f=math.floor)
define("ceil", biu=_same, f=math.ceil)
define("trunc", biu=_same, f=math.trunc)
define("rint", f=math.rint)
define("modf.0", 6, f=_fraction)
define("modf.1", f=math.trunc)
