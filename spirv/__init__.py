"""A typed builder of SPIR-V compute shaders. `spirv.math` holds the elementary functions."""

from .complex import Complex
from .kernel import Kernel, Target
from .memory import Array, Image, Pointer
from .types import BOOL, F32, F64, I32, I64, U8, U16, U32, U64, Type, vector
from .values import Operand, Value, bit_count, compose, fma, isinf, isnan, maximum, minimum, multiply_high, select

__all__ = [
    "BOOL", "F32", "F64", "I32", "I64", "U8", "U16", "U32", "U64",
    "Array", "Complex", "Image", "Kernel", "Operand", "Pointer", "Target", "Type", "Value",
    "bit_count", "compose", "fma", "isinf", "isnan", "maximum", "minimum", "multiply_high", "select", "vector",
]  # fmt: skip
