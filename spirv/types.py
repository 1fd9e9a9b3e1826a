"""Scalar and vector types. There is one object per type, so they compare with `is`."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cache
from typing import Literal


@dataclass(frozen=True, eq=False)
class Type:
    kind: Literal["b", "i", "u", "f"]
    bits: int
    components: int = 1

    def __repr__(self) -> str:
        return f"{self.kind}{self.bits}" + (f"x{self.components}" if self.components > 1 else "")

    @property
    def nbytes(self) -> int:
        return self.bits * self.components // 8

    @property
    def scalar(self) -> Type:
        return _SCALARS[self.kind, self.bits]

    @property
    def unsigned(self) -> Type:
        return _SCALARS["u", self.bits]

    @property
    def signed(self) -> Type:
        return _SCALARS["i", self.bits]

    def words(self, number: float) -> tuple[int, ...]:
        """The literal that encodes `number`, low word first. Integers wrap and floats round to nearest."""
        if self.kind == "f":
            packed = struct.pack("<f" if self.bits == 32 else "<d", number)
        elif isinstance(number, int):
            packed = (number % (1 << self.bits)).to_bytes(self.nbytes, "little")
        else:
            raise TypeError(f"{number!r} is not a constant of type {self}")
        return struct.unpack(f"<{self.bits // 32}I", packed)


BOOL = Type("b", 1)
I32, I64 = Type("i", 32), Type("i", 64)
U32, U64 = Type("u", 32), Type("u", 64)
F32, F64 = Type("f", 32), Type("f", 64)
# For memory only: arithmetic on these is an optional device feature.
U8, U16 = Type("u", 8), Type("u", 16)

_SCALARS = {(t.kind, t.bits): t for t in (BOOL, I32, I64, U8, U16, U32, U64, F32, F64)}


@cache
def vector(scalar: Type, components: int) -> Type:
    return scalar if components == 1 else Type(scalar.kind, scalar.bits, components)
