"""NumPy's sort order, as unsigned integers. They come from an element's bits, so subnormals count on every device."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from spirv import U32, Complex, Value, isnan, select
from spirv.math.bits import iszero

from ..common.elements import DType, Element, parts
from ..ops.table import define

# One U32 or U64, or two for a complex element, the less significant first.
Key: TypeAlias = list[Value]


def key_dtypes(dtype: DType) -> list[DType]:
    count = 2 if dtype.kind == "c" else 1
    return [np.dtype(np.uint64 if dtype.itemsize == 8 * count else np.uint32)] * count


def sort_key(x: Element, dtype: DType, descending: Value | None = None) -> Key:
    """Keys have as many bits as `dtype`. Both zeros get one key, and every NaN the last, in either direction."""
    width = 8 * dtype.itemsize // len(parts(x))
    sign, full = 1 << width - 1, (1 << width) - 1

    def directed(key: Value) -> Value:
        return key if descending is None else key ^ select(descending, key.like(full), 0)

    def of_float(part: Value) -> Value:
        bits = part.bitcast(part.type.unsigned)
        if width == 16:
            magnitude, infinity = bits & sign - 1, int(np.float16(np.inf).view(np.uint16))
            ordered = select(bits >= sign, sign - magnitude, sign + magnitude)
            return select(magnitude > infinity, full, directed(ordered))
        # The same in fewer instructions, which bound sorts and searches: negate if the sign is set, or else set it.
        negative = (part.bitcast(part.type.signed) >> width - 1).bitcast(bits.type)
        return select(isnan(part), full, directed((bits ^ (negative | sign)) - negative))

    if dtype.kind == "c":
        real, imag = map(of_float, parts(x))
        # After the numbers come x + nan*j in the order of x, then nan + y*j in the order of y, then nan + nan*j.
        return [select(imag == full, real, imag), select((imag == full) & (real != full), full - 1, real)]
    (value,) = parts(x)
    if dtype.kind == "f":
        return [of_float(value)]
    bits = value.to(U32 if width <= 32 else value.type.unsigned)
    return [directed(bits + sign if dtype.kind == "i" else bits)]


def precedes(a: Key, b: Key, ties: Value) -> Value:
    """Whether `a` comes before `b`; `ties` is the answer for equal keys."""
    for x, y in zip(a, b):
        ties = (x < y) | ((x == y) & ties)
    return ties


def _equal_floats(x: Value, y: Value) -> Value:
    return (x.bitcast(x.type.unsigned) == y.bitcast(y.type.unsigned)) & ~isnan(x) | iszero(x) & iszero(y)


def _equal_complex(x: Complex, y: Complex) -> Value:
    return _equal_floats(x.real, y.real) & _equal_floats(x.imag, y.imag)


EQUAL_BY_BITS = define("equal_by_bits", 8, f=_equal_floats, c=_equal_complex)
