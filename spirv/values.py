"""Typed values, and the operations that are single instructions.

Both sides of an operator have one type; a Python number takes the type of the other side.
Floating-point arithmetic is marked NoContraction, so every operation rounds once, as written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from .spec import Glsl, Op
from .types import BOOL, F32, F64, U32, U64, Type, vector

if TYPE_CHECKING:
    from .kernel import Kernel

Operand: TypeAlias = "Value | float"
_Method: TypeAlias = "Callable[[Value, Operand], Value]"


def _operator(*, compares: bool = False, **ops: Op) -> _Method:
    """A binary operator. Each keyword lists the kinds of type that its instruction serves."""
    by_kind = {kind: op for kinds, op in ops.items() for kind in kinds}

    def method(x: Value, y: Operand) -> Value:
        if not isinstance(y, Value | int | float):
            return NotImplemented
        if x.type.kind not in by_kind:
            raise TypeError(f"{next(iter(ops.values())).name} has no counterpart for {x.type}")
        return _applied(by_kind[x.type.kind], BOOL if compares else x.type, x, x.like(y))

    return method


def _applied(op: Op | Glsl, type: Type, *operands: Value) -> Value:
    k = operands[0].k
    if k.target.emulates(operands[0].type):
        return k.emulate(op, *operands)
    ids = [x.id for x in operands]
    return k.pure(op, type, *ids) if isinstance(op, Op) else k.pure(Op.ExtInst, type, k.module.glsl, op, *ids)


def _reflected(method: _Method) -> _Method:
    return lambda x, y: method(x.like(y), x)


class Value:
    """The result of an instruction in kernel `k`."""

    __slots__ = ("id", "k", "type")

    def __init__(self, k: Kernel, type: Type, id: int) -> None:
        self.k, self.type, self.id = k, type, id

    def __bool__(self) -> bool:
        raise TypeError("a device value is unknown while building; use select(), k.when(), & and |")

    def like(self, other: Operand) -> Value:
        """`other` as a value of this one's type."""
        return self.k.value(self.type, other)

    __add__ = _operator(iu=Op.IAdd, f=Op.FAdd)
    __sub__ = _operator(iu=Op.ISub, f=Op.FSub)
    __mul__ = _operator(iu=Op.IMul, f=Op.FMul)
    # The device's own division, which Vulkan allows to be 2.5 ULP off.
    __truediv__ = _operator(f=Op.FDiv)
    # Unsigned only: Vulkan leaves the remainder of negative operands undefined.
    _quotient, _remainder = _operator(u=Op.UDiv), _operator(u=Op.UMod)
    __and__ = _operator(iu=Op.BitwiseAnd, b=Op.LogicalAnd)
    __or__ = _operator(iu=Op.BitwiseOr, b=Op.LogicalOr)
    __xor__ = _operator(iu=Op.BitwiseXor, b=Op.LogicalNotEqual)
    __radd__, __rsub__, __rmul__ = _reflected(__add__), _reflected(__sub__), _reflected(__mul__)
    __rtruediv__, __rand__, __ror__ = _reflected(__truediv__), _reflected(__and__), _reflected(__or__)

    __lt__ = _operator(compares=True, i=Op.SLessThan, u=Op.ULessThan, f=Op.FOrdLessThan)
    __le__ = _operator(compares=True, i=Op.SLessThanEqual, u=Op.ULessThanEqual, f=Op.FOrdLessThanEqual)
    __gt__ = _operator(compares=True, i=Op.SGreaterThan, u=Op.UGreaterThan, f=Op.FOrdGreaterThan)
    __ge__ = _operator(compares=True, i=Op.SGreaterThanEqual, u=Op.UGreaterThanEqual, f=Op.FOrdGreaterThanEqual)
    __eq__ = _operator(compares=True, iu=Op.IEqual, f=Op.FOrdEqual, b=Op.LogicalEqual)  # type: ignore[assignment]
    __ne__ = _operator(  # type: ignore[assignment]
        compares=True, iu=Op.INotEqual, f=Op.FUnordNotEqual, b=Op.LogicalNotEqual
    )

    def __floordiv__(self, divisor: Operand) -> Value:
        by_hand = self.type is U64 and self.k.target.miscompiles_long_division
        return _long_quotient(self, self.like(divisor)) if by_hand else self._quotient(divisor)

    def __mod__(self, divisor: Operand) -> Value:
        by_hand = self.type is U64 and self.k.target.miscompiles_long_division
        return self - self // divisor * divisor if by_hand else self._remainder(divisor)

    def __neg__(self) -> Value:
        return _applied(Op.FNegate if self.type.kind == "f" else Op.SNegate, self.type, self)

    def __invert__(self) -> Value:
        return self.k.pure(Op.LogicalNot if self.type is BOOL else Op.Not, self.type, self.id)

    def __abs__(self) -> Value:
        return self if self.type.kind == "u" else extended(Glsl.FAbs if self.type.kind == "f" else Glsl.SAbs, self)

    def __lshift__(self, count: Value | int) -> Value:
        """Undefined unless 0 <= count < bits. The count may have any integer type."""
        return self._shift(Op.ShiftLeftLogical, count)

    def __rshift__(self, count: Value | int) -> Value:
        """Arithmetic on signed types and logical on unsigned ones; counts as for `<<`."""
        return self._shift(Op.ShiftRightArithmetic if self.type.kind == "i" else Op.ShiftRightLogical, count)

    def _shift(self, op: Op, count: Value | int) -> Value:
        count = count.to(U32) if isinstance(count, Value) else self.k.value(U32, count)
        return self.k.pure(op, self.type, self.id, count.id)

    def __getitem__(self, component: Value | int) -> Value:
        if isinstance(component, Value):
            return self.k.pure(Op.VectorExtractDynamic, self.type.scalar, self.id, component.id)
        if not 0 <= component < self.type.components:
            raise IndexError(f"{self.type} has no component {component}")
        return (
            self
            if self.type.components == 1
            else self.k.pure(Op.CompositeExtract, self.type.scalar, self.id, component)
        )

    def bitcast(self, to: Type) -> Value:
        if to.nbytes != self.type.nbytes:
            raise TypeError(f"cannot reinterpret {self.type} as {to}")
        k = self.k
        is_held_alike = k.module.type(to) == k.module.type(self.type)
        return Value(k, to, self.id) if is_held_alike else k.pure(Op.Bitcast, to, self.id)

    def to(self, to: Type) -> Value:
        """Convert as C does. A float outside an integer type's range gives an undefined value."""
        source = self.type
        if to is source:
            return self
        if to is BOOL:
            return self != 0
        if source is BOOL:
            return select(self, self.k.value(to, 1), 0)
        if F64 in (source, to) and self.k.target.emulates(F64):
            return self.k.convert_emulated(self, to)
        if source.kind == "f":
            op = {"f": Op.FConvert, "i": Op.ConvertFToS, "u": Op.ConvertFToU}[to.kind]
        elif to.kind == "f":
            op = Op.ConvertSToF if source.kind == "i" else Op.ConvertUToF
        elif source.bits == to.bits:
            op = Op.Bitcast
        elif source.kind == "i" and to.bits == 64:
            # lavapipe 22.3 gets the comparison of a widened OpSConvert with a constant wrong.
            sign = 1 << source.bits - 1
            return ((self.bitcast(source.unsigned) ^ sign).to(to.unsigned) - sign).bitcast(to)
        elif source.kind == "i":
            op = Op.SConvert
        else:
            return self.k.pure(Op.UConvert, to.unsigned, self.id).bitcast(to)
        return self.k.pure(op, to, self.id)


def _unify(*operands: Operand) -> list[Value]:
    model = next((x for x in operands if isinstance(x, Value)), None)
    if model is None:
        raise TypeError("one operand must be a Value, to give the others their type")
    return [model.like(x) for x in operands]


def extended(op: Glsl, *operands: Operand) -> Value:
    """A GLSL.std.450 instruction whose operands and result have one type."""
    values = _unify(*operands)
    return _applied(op, values[0].type, *values)


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    x, y = _unify(if_true, if_false)
    return x.k.pure(Op.Select, x.type, x.k.value(BOOL, condition).id, x.id, y.id)


def compose(components: Sequence[Operand]) -> Value:
    values = _unify(*components)
    if len(values) == 1:
        return values[0]
    return values[0].k.pure(Op.CompositeConstruct, vector(values[0].type, len(values)), *(x.id for x in values))


def minimum(x: Operand, y: Operand) -> Value:
    """The smaller operand; either one if there is a NaN."""
    x, y = _unify(x, y)
    return extended({"f": Glsl.FMin, "i": Glsl.SMin, "u": Glsl.UMin}[x.type.kind], x, y)


def maximum(x: Operand, y: Operand) -> Value:
    """The larger operand; either one if there is a NaN."""
    x, y = _unify(x, y)
    return extended({"f": Glsl.FMax, "i": Glsl.SMax, "u": Glsl.UMax}[x.type.kind], x, y)


def fma(x: Operand, y: Operand, z: Operand) -> Value:
    """x * y + z, rounded once where a device's own is fused, and possibly twice elsewhere."""
    return extended(Glsl.Fma, x, y, z)


def isnan(x: Value) -> Value:
    return _applied(Op.IsNan, BOOL, x)


def isinf(x: Value) -> Value:
    return _applied(Op.IsInf, BOOL, x)


def multiply_high(x: Value, y: Operand) -> Value:
    """The upper half of the product of two unsigned integers."""
    y = x.like(y)
    if x.type is U32:
        return ((x.to(U64) * y.to(U64)) >> 32).to(U32)
    (x_low, x_high), (y_low, y_high) = ((n & 0xFFFFFFFF, n >> 32) for n in (x, y))
    first = x_high * y_low + (x_low * y_low >> 32)
    second = x_low * y_high + (first & 0xFFFFFFFF)
    return x_high * y_high + (first >> 32) + (second >> 32)


def _long_quotient(x: Value, divisor: Value) -> Value:
    """Of U64s, by a fixed-point reciprocal (Rodeheffer, "Software Integer Division", 2008)."""
    # The estimate must not exceed 2**64 / divisor, though the device's division may be 2.5 ULP too large.
    reciprocal = ((2.0**64 - 2.0**44) / divisor.to(F32)).to(U64)
    for _ in range(2):  # Newton's steps take its 19 good bits past 64.
        reciprocal += multiply_high(reciprocal, -divisor * reciprocal)
    quotient = multiply_high(x, reciprocal)
    left = x - quotient * divisor
    for _ in range(2):  # The truncations leave it up to two short.
        short = left >= divisor
        quotient, left = quotient + short.to(U64), select(short, left - divisor, left)
    return quotient


def bit_count(x: Value) -> Value:
    """The number of set bits, as a U32."""
    if x.type.bits == 64:  # Vulkan counts in 32-bit operands only.
        return bit_count(x.to(U32)) + bit_count((x >> 32).to(U32))
    return x.k.pure(Op.BitCount, U32, x.to(U32).id)
