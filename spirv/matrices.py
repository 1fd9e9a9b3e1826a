"""Cooperative matrices (SPV_KHR_cooperative_matrix): small products that a subgroup computes together."""

from __future__ import annotations

from dataclasses import dataclass

from .kernel import Kernel
from .module import instruction
from .spec import (
    VERSION_1_6,
    BuiltIn,
    Capability,
    ExecutionMode,
    MatrixUse,
    MemoryAccess,
    MemoryModel,
    Op,
    Scope,
)
from .types import F32, U32, Type, vector
from .values import Value


@dataclass(frozen=True)
class MatrixUnit:
    """A device's product of float16 matrices, (rows, depth) by (depth, columns), which it adds to a float32 one."""

    rows: int
    columns: int
    depth: int
    subgroup_size: int
    float_modes: tuple[ExecutionMode, ...] = ()  # Float controls to declare for float16.


class Matrices:
    """Matrices, and the shared memory that they are read from and written to, which is indexed in 16-byte vectors.

    Matrices need Vulkan's memory model, in which a barrier orders only those accesses that are marked for it. So a
    kernel that uses them may share data in no other memory. A whole subgroup must make each call on a matrix alike.
    """

    def __init__(self, k: Kernel, unit: MatrixUnit, vectors: int) -> None:
        self._k, module = k, k.module
        # From this version on, subgroups are full without a flag on the pipeline.
        module.version, module.memory_model = VERSION_1_6, MemoryModel.Vulkan
        module.extensions.add("SPV_KHR_cooperative_matrix")
        module.capabilities |= {
            Capability.CooperativeMatrixKHR,
            Capability.Float16,
            Capability.GroupNonUniform,
            Capability.VulkanMemoryModel,
        }
        for mode in unit.float_modes:
            module.capabilities.add(Capability[mode.name])
            module.execution_modes += instruction(Op.ExecutionMode, module.main, mode, 16)
        self._factors = {
            MatrixUse.A: self._type(16, unit.rows, unit.depth, MatrixUse.A),
            MatrixUse.B: self._type(16, unit.depth, unit.columns, MatrixUse.B),
        }
        self._sums = {bits: self._type(bits, unit.rows, unit.columns, MatrixUse.Accumulator) for bits in (16, 32)}
        self._shared = k.shared(vector(U32, 4), vectors)
        scope = self._number(Scope.Workgroup)
        self._reading = MemoryAccess.NonPrivatePointer | MemoryAccess.MakePointerVisible, scope
        self._writing = MemoryAccess.NonPrivatePointer | MemoryAccess.MakePointerAvailable, scope
        self.subgroup = k.builtin(BuiltIn.SubgroupId, U32)

    def __getitem__(self, index: Value) -> Value:
        return self._value(Op.Load, self._shared.type, self._shared.at(index).id, *self._reading)

    def __setitem__(self, index: Value, x: Value) -> None:
        self._k.emit(Op.Store, self._shared.at(index).id, self._k.value(self._shared.type, x).id, *self._writing)

    def zeros(self) -> Value:
        module, type = self._k.module, self._sums[32]
        zero = module.constant(F32, 0)
        return Value(self._k, type, module.declare_constant(Op.ConstantComposite, module.type(type), zero))

    def load(self, use: MatrixUse, index: Value, pitch: int, *, column_major: bool) -> Value:
        """A factor whose rows, or columns, start `pitch` vectors apart."""
        place = self._shared.at(index).id, self._number(column_major), self._number(pitch)
        return self._value(Op.CooperativeMatrixLoadKHR, self._factors[use], *place, *self._reading)

    def multiply_add(self, a: Value, b: Value, total: Value) -> Value:
        return self._value(Op.CooperativeMatrixMulAddKHR, total.type, a.id, b.id, total.id)

    def store(self, total: Value, index: Value, pitch: int, bits: int) -> None:
        """Write a sum row by row, as floats of this width."""
        stored = total if bits == 32 else self._value(Op.FConvert, self._sums[bits], total.id)
        layout = self._number(False), self._number(pitch)
        self._k.emit(Op.CooperativeMatrixStoreKHR, self._shared.at(index).id, stored.id, *layout, *self._writing)

    def _type(self, bits: int, rows: int, columns: int, use: MatrixUse) -> Type:
        module, type = self._k.module, Type("f", bits, rows * columns)
        shape = map(self._number, (Scope.Subgroup, rows, columns, use))
        component = module.declare_type(Op.TypeFloat, bits)
        module.types[type] = module.declare_type(Op.TypeCooperativeMatrixKHR, component, *shape)
        return type

    def _number(self, number: int) -> int:
        return self._k.module.constant(U32, int(number))

    def _value(self, op: Op, type: Type, *operands: int) -> Value:
        return Value(self._k, type, self._k.result(op, self._k.module.type(type), *operands))
