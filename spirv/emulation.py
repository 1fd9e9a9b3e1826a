"""Which function of `spirv.soft` stands for each float64 instruction, on a target that has none."""

from __future__ import annotations

from collections.abc import Callable

from . import soft
from .spec import Glsl, Op
from .types import BOOL, F32, F64, I32, I64, U32, U64, Type
from .values import Value, fma, select

# Long enough to be functions of the module, so that it holds each once.
_CALLED: dict[str, Callable[..., Value]] = {
    Op.FAdd.name: soft.add,
    Op.FSub.name: soft.subtract,
    Op.FMul.name: soft.multiply,
    Op.FDiv.name: soft.divide,
    Glsl.Fma.name: soft.multiply_add,
    Glsl.Sqrt.name: soft.square_root,
    Glsl.Floor.name: soft.floor,
    Glsl.Ceil.name: soft.ceiling,
    Glsl.Trunc.name: soft.truncate,
    Glsl.RoundEven.name: soft.round_to_even,
}
_INLINE: dict[str, Callable[..., Value]] = {
    Op.FNegate.name: soft.negate,
    Glsl.FAbs.name: soft.magnitude,
    Op.IsNan.name: soft.is_nan,
    Op.IsInf.name: soft.is_infinite,
    Op.FOrdEqual.name: soft.equal,
    Op.FUnordNotEqual.name: lambda x, y: ~soft.equal(x, y),
    Op.FOrdLessThan.name: soft.less,
    Op.FOrdLessThanEqual.name: soft.less_or_equal,
    Op.FOrdGreaterThan.name: lambda x, y: soft.less(y, x),
    Op.FOrdGreaterThanEqual.name: lambda x, y: soft.less_or_equal(y, x),
    Glsl.FMin.name: lambda x, y: select(soft.less(y, x), y, x),
    Glsl.FMax.name: lambda x, y: select(soft.less(x, y), y, x),
}


def apply(op: Op | Glsl, *operands: Value) -> Value:
    bits = [x.bitcast(U64) for x in operands]
    result = operands[0].k.call(_CALLED[op.name], *bits) if op.name in _CALLED else _INLINE[op.name](*bits)
    return result if result.type is BOOL else result.bitcast(F64)


def fused_fma(x: Value, y: Value, z: Value) -> Value:
    """x * y + z with one rounding, for a type that the target `fuses`."""
    if not x.k.target.emulates(x.type):
        return fma(x, y, z)
    return x.k.call(soft.fused_multiply_add, *(operand.bitcast(U64) for operand in (x, y, z))).bitcast(F64)


def convert(x: Value, to: Type) -> Value:
    """To or from F64."""
    call = x.k.call
    if x.type is F32:
        return call(soft.from_single, x.bitcast(U32)).bitcast(F64)
    if to is F64:
        return call(soft.from_signed if x.type.kind == "i" else soft.from_unsigned, x.to(U64)).bitcast(F64)
    if to is F32:
        return call(soft.to_single, x.bitcast(U64)).bitcast(F32)
    whole = call(soft.to_unsigned if to is U64 else soft.to_signed, x.bitcast(U64))
    if to is I32:  # On x86, what is out of range becomes the lowest number.
        return select(whole + (1 << 31) >> 32 == 0, whole.to(I32), -(1 << 31))
    return whole.bitcast(I64) if to is I64 else whole.to(to)
