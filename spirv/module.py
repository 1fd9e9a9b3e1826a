"""A SPIR-V module: ids, the sections of the logical layout, and their encoding as words."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterator, Sequence

from .spec import (
    MAGIC,
    VERSION,
    AddressingModel,
    Capability,
    Decoration,
    ExecutionModel,
    FunctionControl,
    MemoryModel,
    Op,
    StorageClass,
)
from .types import F64, I64, U8, U16, U64, Type, vector

_NEEDS = {
    F64: Capability.Float64,
    I64: Capability.Int64,
    U64: Capability.Int64,
    U8: Capability.StorageBuffer8BitAccess,
    U16: Capability.StorageBuffer16BitAccess,
}


def instruction(op: Op, *operands: int) -> tuple[int, ...]:
    return ((len(operands) + 1) << 16 | op, *operands)


def string(text: str) -> tuple[int, ...]:
    data = text.encode()
    data += bytes(4 - len(data) % 4)
    return struct.unpack(f"<{len(data) // 4}I", data)


def capabilities_of(code: bytes) -> Iterator[int]:
    """Those of an encoded module, which come right after its header."""
    words, start = memoryview(code).cast("I"), 5
    while words[start] & 0xFFFF == Op.Capability:
        yield words[start + 1]
        start += 2


class Module:
    """A module with a compute entry point called `main`. Without `float64`, an F64 is kept as its bits, in a U64."""

    def __init__(self, float64: bool = True) -> None:
        self._float64 = float64
        self.glsl, self.main, self._bound = 1, 2, 3
        self.capabilities = {Capability.Shader, Capability.PhysicalStorageBufferAddresses}
        self.version, self.memory_model = VERSION, MemoryModel.GLSL450
        self.extensions: set[str] = set()
        self.execution_modes: list[int] = []
        self.annotations: list[int] = []
        self.locals: list[int] = []
        self.body: list[int] = []
        self.types: dict[Type, int] = {}
        self._declarations: list[int] = []
        self._declared: dict[tuple[int, ...], int] = {}
        self._interface: list[int] = []
        self._functions: list[int] = []

    def new_id(self) -> int:
        self._bound += 1
        return self._bound - 1

    def declare_type(self, op: Op, *operands: int) -> int:
        key = (op, *operands)
        if key not in self._declared:
            self._declared[key] = self.new_id()
            self._declarations += instruction(op, self._declared[key], *operands)
        return self._declared[key]

    def declare_constant(self, op: Op, type_id: int, *operands: int) -> int:
        key = (op, type_id, *operands)
        if key not in self._declared:
            self._declared[key] = self.new_id()
            self._declarations += instruction(op, type_id, self._declared[key], *operands)
        return self._declared[key]

    def type(self, t: Type) -> int:
        if t not in self.types:
            if not self._float64 and t.scalar is F64:
                return self.type(vector(U64, t.components))
            if t.components > 1:
                self.types[t] = self.declare_type(Op.TypeVector, self.type(t.scalar), t.components)
            elif t.kind == "b":
                self.types[t] = self.declare_type(Op.TypeBool)
            elif t.kind == "f":
                self.types[t] = self.declare_type(Op.TypeFloat, t.bits)
            else:
                self.types[t] = self.declare_type(Op.TypeInt, t.bits, t.kind == "i")
            if t in _NEEDS:
                self.capabilities.add(_NEEDS[t])
        return self.types[t]

    def block(self, members: Sequence[Type], *decorations: Decoration) -> int:
        """A new type for memory outside the shader: a struct without gaps, whose members have these decorations."""
        block, offset = self.new_id(), 0
        declaration = instruction(Op.TypeStruct, block, *map(self.type, members))
        self._declarations += declaration
        self.decorate(block, Decoration.Block)
        for index, member in enumerate(members):
            self.annotations += instruction(Op.MemberDecorate, block, index, Decoration.Offset, offset)
            for decoration in decorations:
                self.annotations += instruction(Op.MemberDecorate, block, index, decoration)
            offset += member.nbytes
        return block

    def pointer(self, storage: StorageClass, type_id: int) -> int:
        return self.declare_type(Op.TypePointer, storage, type_id)

    def constant(self, t: Type, number: float) -> int:
        if t.kind == "b":
            return self.declare_constant(Op.ConstantTrue if number else Op.ConstantFalse, self.type(t))
        return self.declare_constant(Op.Constant, self.type(t), *t.words(number))

    def variable(self, storage: StorageClass, type_id: int, *initializer: int) -> int:
        variable = self.new_id()
        words = instruction(Op.Variable, self.pointer(storage, type_id), variable, storage, *initializer)
        if storage == StorageClass.Function:
            self.locals += words
        else:
            self._declarations += words
            self._interface.append(variable)
        return variable

    def decorate(self, target: int, *decoration: int) -> None:
        self.annotations += instruction(Op.Decorate, target, *decoration)

    def function(self, parameters: Sequence[tuple[Type, int]], returns: Type, result: int) -> int:
        """Make a function of `locals` and `body`, which use these parameters, by their types and ids."""
        function, result_type = self.new_id(), self.type(returns)
        signature = self.declare_type(Op.TypeFunction, result_type, *(self.type(t) for t, _ in parameters))
        # NVIDIA's compiler heeds this, and is then several times quicker, for code that is about as fast.
        self._functions += instruction(Op.Function, result_type, function, FunctionControl.DontInline, signature)
        for t, parameter in parameters:
            self._functions += instruction(Op.FunctionParameter, self.type(t), parameter)
        self._functions += (*instruction(Op.Label, self.new_id()), *self.locals, *self.body)
        self._functions += instruction(Op.ReturnValue, result) + instruction(Op.FunctionEnd)
        return function

    def encode(self) -> bytes:
        void = self.declare_type(Op.TypeVoid)
        signature = self.declare_type(Op.TypeFunction, void)
        entry_block = self.new_id()
        sections = (
            (MAGIC, self.version, 0, self._bound, 0),
            *(instruction(Op.Capability, capability) for capability in sorted(self.capabilities)),
            *(instruction(Op.Extension, *string(name)) for name in sorted(self.extensions)),
            instruction(Op.ExtInstImport, self.glsl, *string("GLSL.std.450")),
            instruction(Op.MemoryModel, AddressingModel.PhysicalStorageBuffer64, self.memory_model),
            instruction(Op.EntryPoint, ExecutionModel.GLCompute, self.main, *string("main"), *self._interface),
            self.execution_modes,
            self.annotations,
            self._declarations,
            self._functions,
            instruction(Op.Function, void, self.main, 0, signature),
            instruction(Op.Label, entry_block),
            self.locals,
            self.body,
            instruction(Op.Return),
            instruction(Op.FunctionEnd),
        )
        words = array("I")
        for section in sections:
            words.extend(section)
        return words.tobytes()
