"""A compute shader under construction: its inputs, memory and structured control flow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from . import emulation
from .memory import Array, Image, Pointer
from .module import Module, instruction
from .spec import BuiltIn, Capability, Decoration, ExecutionMode, LoopControl, MemorySemantics, Op, Scope, StorageClass
from .types import BOOL, F32, F64, U32, U64, Type, vector
from .values import Operand, Value, compose

# Unless conversions are marked as exact too, drivers delete one that is followed by its inverse.
_ROUNDS = {Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FNegate, Op.ExtInst, Op.FConvert, Op.ConvertSToF, Op.ConvertUToF}


@dataclass(frozen=True)
class Target:
    """What a device promises. The defaults assume nothing but float64."""

    float64: bool = True  # If not, `spirv.soft` stands in.
    fused_fma: bool = False
    exact_divide_sqrt: tuple[int, ...] = ()  # Widths whose built-in division and square root round correctly.
    rounds_by_floor: tuple[int, ...] = ()  # Widths whose built-in Trunc and RoundEven are wrong.
    drops_zero_products: bool = False  # It takes x * 0.0 for 0.0, whatever x is.
    miscompiles_long_division: bool = False  # In some kernels, its UDiv and UMod of 64 bits give wrong results.
    via_metal: bool = False  # SPIRV-Cross translates its kernels to Metal's language, and gets some forms wrong.
    float_modes: tuple[ExecutionMode, ...] = ()  # Float controls to declare for every width in use.
    push_words: int = 32
    subgroup: int = 0  # Threads in every subgroup, if `spirv.subgroups` may be used.
    loop_limit: int = 0  # If any, the iterations in all after which it silently ends a subgroup's loops.

    def emulates(self, type: Type) -> bool:
        return type is F64 and not self.float64

    def fuses(self, type: Type) -> bool:
        """Whether it has a multiply-add that rounds once."""
        return self.fused_fma or self.emulates(type)


class Kernel:
    """Python's `if` and `for` run while building; `with k.when(...)` and `with k.loop(...)` run on the device.

    A value made inside a `with` block is not visible after it: carry it out in a `variable`.
    """

    # Values reach these through their kernel, since they are written in terms of values.
    emulate, convert_emulated = staticmethod(emulation.apply), staticmethod(emulation.convert)

    def __init__(self, target: Target, group_size: int, parameter_words: int = 0) -> None:
        self.target, self.group_size = target, group_size
        self.module = Module(target.float64)
        self._functions: dict[object, tuple[int, Type, int]] = {}
        self.called = 0  # The instructions that most drivers add to the body, by inlining its calls.
        self._known: dict[tuple[object, ...], Value] = {}
        self._builtins: dict[BuiltIn, int] = {}
        self._images = 0
        self.has_loops = False
        self._shares_buffers = False
        self._blocks: dict[tuple[Type, bool], int] = {}
        # SPIRV-Cross writes a marked product as fma(x, y, 0), which turns -0.0 into 0.0. An unmarked one is not fused
        # either, since each marked sum becomes a call of a function that Metal may not optimise.
        self._marked = _ROUNDS - {Op.FMul} if target.via_metal else _ROUNDS
        self.thread = self.builtin(BuiltIn.LocalInvocationIndex, U32)
        # One dimension allows as few as 65,535 workgroups, so a launch folds them into two.
        position = self.builtin(BuiltIn.WorkgroupId, vector(U32, 3))
        self.group = position[1] * self.builtin(BuiltIn.NumWorkgroups, vector(U32, 3))[0] + position[0]
        self._words = self._load_parameters(parameter_words)

    @property
    def instructions(self) -> int:
        """How many the body has so far."""
        body, count, start = self.module.body, 0, 0
        while start < len(body):
            count, start = count + 1, start + (body[start] >> 16)
        return count

    def emit(self, op: Op, *operands: int) -> None:
        self.module.body += instruction(op, *operands)

    def result(self, op: Op, type_id: int, *operands: int) -> int:
        result = self.module.new_id()
        self.module.body += instruction(op, type_id, result, *operands)
        return result

    def pure(self, op: Op, type: Type, *operands: int) -> Value:
        """An instruction that depends on its operands alone, so an earlier identical one can stand for it."""
        key = (op, type, operands)
        value = self._known.get(key)
        if value is None:
            value = self._known[key] = Value(self, type, self.result(op, self.module.type(type), *operands))
            if type.kind == "f" and op in self._marked:
                self.module.decorate(value.id, Decoration.NoContraction)
        return value

    def call(self, function: Callable[..., Value], *arguments: Value) -> Value:
        """`function(*arguments)`, whose code the module holds once. It may use nothing but them and constants."""
        module, key = self.module, (function, *(x.type for x in arguments))
        if key not in self._functions:
            caller = module.locals, module.body, self._known
            module.locals, module.body, self._known = [], [], {}
            parameters = [(x.type, module.new_id()) for x in arguments]
            result = function(*(Value(self, *parameter) for parameter in parameters))
            self._functions[key] = module.function(parameters, result.type, result.id), result.type, self.instructions
            module.locals, module.body, self._known = caller
        callee, type, length = self._functions[key]
        self.called += length
        return self.pure(Op.FunctionCall, type, callee, *(x.id for x in arguments))

    def value(self, type: Type, x: Operand) -> Value:
        """A Python number as a constant, or a value checked to have this type."""
        if not isinstance(x, Value):
            return Value(self, type, self.module.constant(type, x))
        if x.type is not type:
            raise TypeError(f"expected {type}, got {x.type}; convert with .to() or .bitcast()")
        return x

    def hidden_zero(self) -> Value:
        """A U32 that is zero, though no compiler can tell: launches are one workgroup deep."""
        return self.builtin(BuiltIn.NumWorkgroups, vector(U32, 3))[2] - 1

    def parameter(self, type: Type, word: int) -> Value:
        """The launch parameter that starts at this 32-bit word."""
        return compose(self._words[word : word + type.bits // 32]).bitcast(type)

    def builtin(self, builtin: BuiltIn, type: Type) -> Value:
        if builtin not in self._builtins:  # A module may declare each only once.
            self._builtins[builtin] = self.module.variable(StorageClass.Input, self.module.type(type))
            self.module.decorate(self._builtins[builtin], Decoration.BuiltIn, builtin)
        return Pointer(self, type, self._builtins[builtin], StorageClass.Input).load()

    def at(self, address: Value, type: Type) -> Pointer:
        """Device memory at a byte address that is aligned to the size of `type`."""
        module, storage, address = self.module, StorageClass.PhysicalStorageBuffer, self.value(U64, address)
        pointer_type = module.pointer(storage, module.type(type))
        if not self._shares_buffers and not self.target.via_metal:
            return Pointer(self, type, self.result(Op.ConvertUToPtr, pointer_type, address.id), storage)
        # Reach it as the member of a struct. A bare address cannot be decorated as coherent, and for an atomic on one,
        # the SPIRV-Cross of MoltenVK 1.4.1 and older writes code that does not compile.
        key = type, self._shares_buffers
        if key not in self._blocks:
            decorations = [Decoration.Coherent] if self._shares_buffers else []
            self._blocks[key] = module.pointer(storage, module.block([type], *decorations))
        block = self.result(Op.ConvertUToPtr, self._blocks[key], address.id)
        return Pointer(self, type, self.result(Op.AccessChain, pointer_type, block, module.constant(U32, 0)), storage)

    def share_buffers(self) -> None:
        """From here on, threads may pass data through buffers. Without this, each may read from a cache of its own."""
        self._shares_buffers = True

    def variable(self, initial: Value) -> Pointer:
        variable = self.module.variable(StorageClass.Function, self.module.type(initial.type))
        pointer = Pointer(self, initial.type, variable, StorageClass.Function)
        pointer.store(initial)
        return pointer

    def shared(self, type: Type, length: int) -> Array:
        """Uninitialised memory common to a workgroup."""
        return Array(self, type, length, StorageClass.Workgroup)

    def table(self, type: Type, entries: Sequence[float]) -> Array:
        """Constants to index at run time."""
        return Array(self, type, len(entries), StorageClass.Private, entries)

    def image(self, bits: int, *, written: bool) -> Image:
        """The next binding of descriptor set 0."""
        self._images += 1
        return Image(self, self._images - 1, bits, written)

    def barrier(self, *, buffers: bool = False) -> None:
        """Wait for the workgroup and see its writes to shared memory (and to `buffers`). All threads must get here."""
        semantics = MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory
        if buffers:
            if not self._shares_buffers:
                raise ValueError("a barrier orders only those accesses to buffers that follow share_buffers()")
            semantics |= MemorySemantics.UniformMemory
        self.emit(
            Op.ControlBarrier, *(self.value(U32, int(x)).id for x in (Scope.Workgroup, Scope.Workgroup, semantics))
        )

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        body, merge = self.module.new_id(), self.module.new_id()
        self.emit(Op.SelectionMerge, merge, 0)
        self.emit(Op.BranchConditional, self.value(BOOL, condition).id, body, merge)
        with self._block(body, merge):
            yield
        self.emit(Op.Label, merge)

    @contextmanager
    def loop_while(self, condition: Callable[[], Value], *, unroll: int = 1) -> Iterator[None]:
        header, test, body, latch, merge = (self.module.new_id() for _ in range(5))
        self.has_loops = True
        self.emit(Op.Branch, header)
        self.emit(Op.Label, header)
        self.emit(Op.LoopMerge, merge, latch, *((LoopControl.PartialCount, unroll) if unroll > 1 else (0,)))
        self.emit(Op.Branch, test)
        with self._block(test, latch):
            self.emit(Op.BranchConditional, self.value(BOOL, condition()).id, body, merge)
            self.emit(Op.Label, body)
            yield
        with self._block(latch, header):
            pass
        self.emit(Op.Label, merge)

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: Value | int = 1, *, unroll: int = 1) -> Iterator[Value]:
        """Count upwards, like `range`. With no value among the bounds, the counter is a U32."""
        type = next((x.type for x in (start, stop, step) if isinstance(x, Value)), U32)
        counter = self.variable(self.value(type, start))
        with self.loop_while(lambda: counter.load() < stop, unroll=unroll):
            index = counter.load()
            yield index
            counter.store(index + step)

    def encode(self) -> bytes:
        module = self.module
        size = (ExecutionMode.LocalSize, self.group_size, 1, 1)
        module.execution_modes += instruction(Op.ExecutionMode, module.main, *size)
        for mode in self.target.float_modes:
            for type in (F32, F64):
                if type in module.types:
                    module.capabilities.add(Capability[mode.name])
                    module.execution_modes += instruction(Op.ExecutionMode, module.main, mode, type.bits)
        return module.encode()

    @contextmanager
    def _block(self, label: int, successor: int) -> Iterator[None]:
        outside = len(self._known)
        self.emit(Op.Label, label)
        yield
        self.emit(Op.Branch, successor)
        # What was computed inside does not dominate what follows.
        while len(self._known) > outside:
            self._known.popitem()

    def _load_parameters(self, count: int) -> list[Value]:
        """Push constants. If they overflow, their last two words give the address of the rest."""
        module, pushed = self.module, min(count, self.target.push_words)
        if not count:
            return []
        variable = module.variable(StorageClass.PushConstant, module.block([U32] * pushed))
        member_type = module.pointer(StorageClass.PushConstant, module.type(U32))
        words = []
        for member in range(pushed):
            pointer = self.result(Op.AccessChain, member_type, variable, module.constant(U32, member))
            words.append(Pointer(self, U32, pointer, StorageClass.PushConstant).load())
        if count > pushed:
            rest = compose(words[-2:]).bitcast(U64)
            del words[-2:]
            for quad in range(0, count - len(words), 4):
                loaded = self.at(rest + 4 * quad, vector(U32, 4)).load()
                words += [loaded[component] for component in range(4)]
        return words
