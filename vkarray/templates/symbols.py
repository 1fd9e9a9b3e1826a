"""Integers that record what is done with them, so that work on one set of sizes can be repeated for another.

Ordinary code runs on symbols as it does on integers. Each symbol has its value, so every branch is taken as usual, but
arithmetic is written on a tape, and each comparison becomes a guard. Wherever all guards hold, the code would take the
same branches, and so reach the tape's results. This is concolic execution, as tracing compilers use it.

Nothing can learn a symbol's value without a guard: `int()` and `range()` fix it, and what cannot be followed raises.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

_ARITHMETIC = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "<<": operator.lshift, ">>": operator.rshift,
}  # fmt: skip


class Untraceable(Exception):
    """A symbol went where a tape cannot follow, such as into a hash table or into NumPy."""


class Tape:
    def __init__(self) -> None:
        self.inputs: list[Symbol] = []
        self.entries: list[Symbol | Guard] = []
        self._known: dict[str, Any] = {}  # By source, so that nothing is computed or checked twice.

    def input(self, value: int) -> Symbol:
        self.inputs.append(symbol := Symbol(self, value, "", (), -math.inf, math.inf))
        return symbol

    def derive(self, value: int, source: str, operands: tuple[Any, ...], low: float, high: float) -> Any:
        """`source` has a `{}` for each operand. The result lies in [low, high] wherever the guards so far hold."""
        if low == high:
            return value
        text = source.format(*operands)
        if text not in self._known:
            self._known[text] = Symbol(self, value, source, operands, low, high)
        return resolved(self._known[text])

    def guard(self, source: str, *operands: Any) -> None:
        text = source.format(*operands)
        if text not in self._known:
            self._known[text] = True
            self.entries.append(Guard(source, operands))


class Guard:
    __slots__ = ("operands", "source")

    def __init__(self, source: str, operands: tuple[Any, ...]) -> None:
        self.source, self.operands = source, operands


def resolved(x: Any) -> Any:
    """The integer, or the earliest symbol, that guards have made `x` equal to."""
    while type(x) is Symbol and x.same is not None:
        x = x.same
    return x


def has_symbols(x: Any) -> bool:
    """In nested tuples."""
    return any(map(has_symbols, x)) if isinstance(x, tuple) else type(x) is Symbol


def ask(predicate: Callable[..., bool], *arguments: Any) -> bool:
    """Call what a tape cannot follow, such as a driver. It must always answer alike, and templates ask it again."""
    arguments = tuple(map(resolved, arguments))
    outcome = predicate(*map(_value, arguments))
    if tape := next((x.tape for x in arguments if type(x) is Symbol), None):
        tape.guard(f"{{}}({'{}, ' * len(arguments)}) is {outcome}", predicate, *arguments)
    return outcome


def _value(x: Any) -> int:
    return x.value if type(x) is Symbol else x


def _range(x: Any) -> tuple[float, float]:
    return (x.low, x.high) if type(x) is Symbol else (x, x)


def _integer(x: Any) -> Any:
    if type(x) is Symbol:
        return resolved(x)
    if not isinstance(x, int):
        raise Untraceable(f"a size met a {type(x).__name__}")
    return int(x)


def _bounds(sign: str, a: Any, b: Any) -> tuple[float, float]:
    """Interval arithmetic. Loose bounds only cost a guard that could have been spared."""
    (a_low, a_high), (b_low, b_high) = _range(a), _range(b)
    if sign == "+":
        return a_low + b_low, a_high + b_high
    if sign == "-":
        return a_low - b_high, a_high - b_low
    if sign == "*":
        corners = [x * y if x and y else 0 for x in (a_low, a_high) for y in (b_low, b_high)]
        return min(corners), max(corners)
    if sign == "%" and b_low > 0:
        return 0, b_high - 1
    if sign == "//" and b_low > 0 and a_low >= 0:
        return (0 if b_high == math.inf else a_low // b_high), (a_high if a_high == math.inf else a_high // b_low)
    return -math.inf, math.inf


def _compute(sign: str, a: Any, b: Any) -> Any:
    a, b = _integer(a), _integer(b)
    if sign in ("//", "%") and not b:  # This also guards against a zero.
        raise ZeroDivisionError("integer division or modulo by zero")
    value = _ARITHMETIC[sign](_value(a), _value(b))
    if sign in "+*" and (type(a) is int or (type(b) is Symbol and b.serial < a.serial)):
        a, b = b, a
    if type(b) is int:
        if type(a) is int or (sign, b) in (("*", 0), ("%", 1)):
            return value
        if (sign, b) in (("+", 0), ("-", 0), ("*", 1), ("//", 1)):
            return a
    elif (a is b and sign in ("-", "//", "%")) or (type(a) is int and not a and sign in ("//", "%")):
        return value
    if sign == "%" and type(a) is Symbol and a.low >= 0 and a.high < _range(b)[0]:
        return a
    tape = a.tape if type(a) is Symbol else b.tape
    return tape.derive(value, f"{{}} {sign} {{}}", (a, b), *_bounds(sign, a, b))


def _less(a: Any, b: Any) -> bool:
    a, b = _integer(a), _integer(b)
    outcome = _value(a) < _value(b)
    low, high = (a, b) if outcome else (b, a)  # What holds is `low + outcome <= high`.
    if a is b or _range(low)[1] + outcome <= _range(high)[0]:
        return outcome
    if type(low) is int:
        high.narrow(low + outcome, high.high)
    elif type(high) is int:
        low.narrow(low.low, high - outcome)
    else:
        low.tape.guard("{} < {}" if outcome else "{} <= {}", low, high)
    return outcome


def _equal(a: Any, b: Any) -> bool:
    if b is None or isinstance(b, str | tuple):
        return False
    a, b = _integer(a), _integer(b)
    outcome = _value(a) == _value(b)
    if type(a) is int or (type(b) is Symbol and a.serial < b.serial):
        a, b = b, a
    if a is b or type(a) is int or a.high < _range(b)[0] or a.low > _range(b)[1]:
        return outcome
    if outcome and type(b) is int:
        a.narrow(b, b)
    elif outcome:
        a.tape.guard("{} == {}", a, b)
        a.same = b
    elif type(b) is int and b in (a.low, a.high):
        a.narrow(a.low + (b == a.low), a.high - (b == a.high))
    else:
        a.tape.guard("{} != {}", a, b)
    return outcome


def _operators(sign: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return (lambda a, b: _compute(sign, a, b)), (lambda b, a: _compute(sign, a, b))


class Symbol:
    """Comparisons with plain integers narrow its range, which is then checked once, right where it is computed."""

    __slots__ = ("high", "implied", "low", "operands", "same", "serial", "source", "tape", "value")

    def __init__(self, tape: Tape, value: int, source: str, operands: tuple[Any, ...], low: float, high: float) -> None:
        self.tape, self.value, self.source, self.operands = tape, value, source, operands
        self.low, self.high = self.implied = low, high
        self.same: Symbol | int | None = None
        self.serial = len(tape.entries)
        tape.entries.append(self)

    def narrow(self, low: float, high: float) -> None:
        self.low, self.high = low, high
        if low == high:
            self.same = self.value

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __and__, __rand__ = _operators("&")
    __lshift__, __rlshift__ = _operators("<<")
    __rshift__, __rrshift__ = _operators(">>")

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __neg__(self) -> Any:
        if self.same is not None:
            return -resolved(self)
        if self.source == "-{}":  # Rounding up negates twice.
            return resolved(self.operands[0])
        return self.tape.derive(-self.value, "-{}", (self,), -self.high, -self.low)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def bit_length(self) -> Any:
        return self.tape.derive(self.value.bit_length(), "{}.bit_length()", (self,), 0, math.inf)

    def __lt__(self, other: Any) -> bool:
        return _less(self, other)

    def __gt__(self, other: Any) -> bool:
        return _less(other, self)

    def __le__(self, other: Any) -> bool:
        return not _less(other, self)

    def __ge__(self, other: Any) -> bool:
        return not _less(self, other)

    def __eq__(self, other: object) -> bool:
        return _equal(self, other)

    def __bool__(self) -> bool:
        return not _equal(self, 0)

    def __index__(self) -> int:
        _equal(self, self.value)
        return self.value

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Untraceable("a size was hashed, or given to NumPy")

    __hash__ = __array__ = __array_ufunc__ = _refuse

    def __repr__(self) -> str:
        return f"n{self.serial}"
