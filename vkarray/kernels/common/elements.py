"""How an element of each dtype is held in registers and in memory.

In registers, 8- and 16-bit integers are extended to 32 bits, and a float16 is its bit pattern in a U32,
so that no optional device feature is needed and moving one keeps every bit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from spirv import BOOL, F32, F64, I32, I64, U32, U64, Complex, Kernel, Type, Value, compose, select, vector

DType: TypeAlias = np.dtype[Any]
Element: TypeAlias = Value | Complex

_REGISTERS = {
    "?": BOOL,
    "i1": I32, "i2": I32, "i4": I32, "i8": I64,
    "u1": U32, "u2": U32, "u4": U32, "u8": U64,
    "f2": U32, "f4": F32, "f8": F64,
    "c8": F32, "c16": F64,
}  # fmt: skip
# The type of one register; a complex element has two.
REGISTER: dict[DType, Type] = {np.dtype(code): type for code, type in _REGISTERS.items()}
DTYPES = tuple(REGISTER)


def word_count(dtype: DType) -> int:
    return max(1, dtype.itemsize // 4)


def parts(x: Element) -> tuple[Value, ...]:
    return (x.real, x.imag) if isinstance(x, Complex) else (x,)


def join(values: Sequence[Value]) -> Element:
    return Complex(*values) if len(values) == 2 else values[0]


def partwise(function: Callable[..., Value], *elements: Element) -> Element:
    return join([function(*values) for values in zip(*map(parts, elements))])


def choose(condition: Value, x: Element, y: Element) -> Element:
    return partwise(lambda a, b: select(condition, a, b), x, y)


def wrap(x: Value, dtype: DType) -> Value:
    """Bring a 32-bit result back into the range of a narrower integer dtype."""
    spare = 32 - 8 * dtype.itemsize
    if spare <= 0:
        return x
    return (x << spare) >> spare if dtype.kind == "i" else x & (0xFFFFFFFF >> spare)


def decode(words: Sequence[Value], dtype: DType) -> Element:
    """The element with these bits, low word first. Bits above a narrow element are ignored."""
    type = REGISTER[dtype]
    if type is BOOL:
        return words[0] & 0xFF != 0
    if dtype.itemsize < 4:
        return wrap(words[0].bitcast(type), dtype)
    step = type.bits // 32
    return join([compose(words[i : i + step]).bitcast(type) for i in range(0, len(words), step)])


def encode(x: Element, dtype: DType) -> list[Value]:
    """The bits of an element, low word first, with zeros above a narrow one."""
    words = []
    for part in parts(x):
        if dtype.itemsize < 4:
            words.append(part.to(U32) & (1 << 8 * dtype.itemsize) - 1)
        else:
            bits = part.bitcast(vector(U32, part.type.bits // 32))
            words += [bits[i] for i in range(bits.type.components)]
    return words


def to_words(number: object, dtype: DType) -> bytes:
    """A host number as launch parameters."""
    converted = number.astype(dtype) if isinstance(number, np.generic) else np.asarray(number, dtype)
    return converted.tobytes().ljust(4, b"\0")


def constant(k: Kernel, number: object, dtype: DType) -> Element:
    return decode([k.value(U32, int(word)) for word in np.frombuffer(to_words(number, dtype), "<u4")], dtype)


def parameter(k: Kernel, word: int, dtype: DType) -> Element:
    return decode([k.parameter(U32, word + i) for i in range(word_count(dtype))], dtype)


class Local:
    """A variable that holds one element."""

    def __init__(self, initial: Element) -> None:
        self._pointers = [part.k.variable(part) for part in parts(initial)]

    def load(self) -> Element:
        return join([pointer.load() for pointer in self._pointers])

    def store(self, x: Element) -> None:
        for pointer, part in zip(self._pointers, parts(x)):
            pointer.store(part)


class Shared:
    """An array of elements common to a workgroup. Each takes at least four bytes."""

    def __init__(self, k: Kernel, dtype: DType, length: int) -> None:
        self.dtype = dtype
        self._arrays = [k.shared(U32, length) for _ in range(word_count(dtype))]

    def __getitem__(self, index: Value | int) -> Element:
        return decode([array[index] for array in self._arrays], self.dtype)

    def __setitem__(self, index: Value | int, x: Element) -> None:
        for array, word in zip(self._arrays, encode(x, self.dtype)):
            array[index] = word
