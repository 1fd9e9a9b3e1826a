"""Places that hold values: pointers, arrays and storage images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .spec import Decoration, ImageFormat, MemoryAccess, Op, Scope, StorageClass
from .types import I32, U32, Type, vector
from .values import Operand, Value, compose

if TYPE_CHECKING:
    from .kernel import Kernel

_FORMATS = {8: ImageFormat.Rgba8ui, 16: ImageFormat.Rgba16ui, 32: ImageFormat.Rgba32ui}


class Pointer:
    def __init__(self, k: Kernel, type: Type, id: int, storage: StorageClass) -> None:
        self.k, self.type, self.id, self.storage = k, type, id, storage
        by_address = storage == StorageClass.PhysicalStorageBuffer
        self._access = (MemoryAccess.Aligned, type.nbytes) if by_address else ()

    def load(self) -> Value:
        k = self.k
        loaded = Value(k, self.type, k.result(Op.Load, k.module.type(self.type), self.id, *self._access))
        may_move = k.target.via_metal and self.storage == StorageClass.PhysicalStorageBuffer
        return _pinned(loaded) if may_move else loaded

    def store(self, x: Operand) -> None:
        self.k.emit(Op.Store, self.id, self.k.value(self.type, x).id, *self._access)

    def atomic_add(self, x: Operand) -> Value:
        """On a U32 in shared or device memory. Returns what was there, and orders no other access."""
        return self._atomic(Op.AtomicIAdd, x)

    def atomic_min(self, x: Operand) -> Value:
        return self._atomic(Op.AtomicUMin, x)

    def atomic_max(self, x: Operand) -> Value:
        return self._atomic(Op.AtomicUMax, x)

    def atomic_or(self, x: Operand) -> Value:
        return self._atomic(Op.AtomicOr, x)

    def atomic_xor(self, x: Operand) -> Value:
        return self._atomic(Op.AtomicXor, x)

    def atomic_exchange(self, x: Operand) -> Value:
        return self._atomic(Op.AtomicExchange, x)

    def _atomic(self, op: Op, x: Operand) -> Value:
        k, relaxed = self.k, 0
        scope = Scope.Workgroup if self.storage == StorageClass.Workgroup else Scope.Device
        operands = (k.value(U32, operand).id for operand in (int(scope), relaxed, x))
        return Value(k, U32, k.result(op, k.module.type(self.type), self.id, *operands))


def _pinned(loaded: Value) -> Value:
    """The same value, passed through a variable, so that its load stays where it is.

    SPIRV-Cross writes a load by address where its value is used, even if that is after a store, an atomic or a barrier.
    Marking it Volatile is no cure, since the SPIRV-Cross of MoltenVK 1.4.1 and older ignores that.
    """
    k, type = loaded.k, loaded.type
    if type.bits >= 32:
        return k.variable(loaded).load()
    # Variables of 8 or 16 bits are an optional device feature.
    widened = k.pure(Op.UConvert, vector(U32, type.components), loaded.id)
    return k.pure(Op.UConvert, type, k.variable(widened).load().id)


class Array:
    """A fixed-length array. Indices are not checked."""

    def __init__(
        self, k: Kernel, type: Type, length: int, storage: StorageClass, entries: Sequence[float] = ()
    ) -> None:
        self.k, self.type, self.length, self._storage = k, type, length, storage
        module = k.module
        array_type = module.declare_type(Op.TypeArray, module.type(type), module.constant(U32, length))
        constants = [module.constant(type, entry) for entry in entries]
        initializer = [module.declare_constant(Op.ConstantComposite, array_type, *constants)] if constants else []
        self._id = module.variable(storage, array_type, *initializer)

    def at(self, index: Value | int) -> Pointer:
        k = self.k
        index = index if isinstance(index, Value) else k.value(U32, index)
        pointer_type = k.module.pointer(self._storage, k.module.type(self.type))
        return Pointer(k, self.type, k.result(Op.AccessChain, pointer_type, self._id, index.id), self._storage)

    def __getitem__(self, index: Value | int) -> Value:
        return self.at(index).load()

    def __setitem__(self, index: Value | int, x: Operand) -> None:
        self.at(index).store(x)


class Image:
    """A 2-D array storage image with four unsigned components of `bits` bits in each texel."""

    def __init__(self, k: Kernel, binding: int, bits: int, written: bool) -> None:
        self.k, module = k, k.module
        two_d, no_depth, arrayed, one_sample, storage = 1, 0, 1, 0, 2
        self._type = module.declare_type(
            Op.TypeImage, module.type(U32), two_d, no_depth, arrayed, one_sample, storage, _FORMATS[bits]
        )
        self._variable = module.variable(StorageClass.UniformConstant, self._type)
        module.decorate(self._variable, Decoration.DescriptorSet, 0)
        module.decorate(self._variable, Decoration.Binding, binding)
        if not written:
            module.decorate(self._variable, Decoration.NonWritable)

    def read(self, x: Value, y: Value, layer: Value) -> Value:
        k, texel = self.k, vector(U32, 4)
        return Value(k, texel, k.result(Op.ImageRead, k.module.type(texel), *self._locate(x, y, layer)))

    def write(self, x: Value, y: Value, layer: Value, components: Sequence[Operand]) -> None:
        texel = compose([self.k.value(U32, component) for component in components])
        self.k.emit(Op.ImageWrite, *self._locate(x, y, layer), texel.id)

    def _locate(self, *coordinates: Value) -> tuple[int, int]:
        return self.k.result(Op.Load, self._type, self._variable), compose([c.to(I32) for c in coordinates]).id
