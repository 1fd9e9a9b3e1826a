"""A prologue is an expression that a scan or FFT computes where it would load its input, which is then never stored."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache  # noqa: TID251
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from spirv import Complex, Kernel, Value, minimum

from ..common.access import Buffer
from ..common.elements import DType, Element
from ..common.launch import Later, Prepared, Reader, picker
from ..common.tiles import real
from .body import Body, Context
from .kernel_keys import Encoder, KernelKey, packed
from .program import Kind, Program, variables
from .schedule import in_order
from .tiling import Access

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory

_MOST_TRAFFIC = 1.25  # In sizes of the result. Beyond this, storing it pays if it is read again.


class Expression:
    """The elements that a program would store, in their order in memory, `run` at a time."""

    def __init__(self, program: Program, run: int) -> None:
        terms, (store,) = program.terms(), program.stores
        tiling = in_order(program, terms, run)
        encoder = Encoder(program, terms, tiling, 0)
        self.key, self._numbers = encoder.key, packed(encoder.numbers, encoder.key.wide)
        self._reads, self._scalars = picker([slot.number for slot in encoder.reads]), picker(encoder.scalars)
        loads = {Access(term.data, term.indices) for term in terms if term.kind is Kind.LOAD}
        fastest = tiling.kept[0].axis
        self.is_quick = (
            not self.key.wide
            and all(v.kind in (Kind.AXIS, Kind.CLAMP) for load in loads for v in variables(load.indices))
            and all(load.pitch(fastest) <= 1 for load in loads)
            and sum(load.nbytes for load in loads) <= _MOST_TRAFFIC * store.slot.size * store.slot.dtype.itemsize
        )

    def bind(self, memories: Sequence[Memory | None], scalars: Sequence[bytes]) -> Prologue:
        """The arguments are the tables that the program's slots and scalars are numbered in."""
        read = self._reads(memories)
        addresses = [memory.block.address for memory in read]
        return Prologue(self, b"".join([*addresses, bytes(8), *self._scalars(scalars), self._numbers]), read)


class Prologue(NamedTuple):
    """What stands for the memory of an input that is not stored."""

    expression: Expression
    parameters: bytes  # The inputs' addresses, an unused one for the result, the scalars and the numbers.
    memories: Sequence[Memory]


Source: TypeAlias = "Memory | Prologue"


class WithPrologue:
    """A `Prepared` launch whose first buffer may be a prologue. For a complex one, that may yield pairs of reals."""

    def __init__(
        self, device: Device, body: Callable[..., None], groups: int, *arguments: object, group_size: int = 0
    ) -> None:
        at, first = next((i, x) for i, x in enumerate(arguments) if isinstance(x, Later))

        @lru_cache(16)  # It is part of one entry of a registered cache, and goes with that.
        def variant(expression: Expression | None) -> Prepared:
            source = _PrologueReader(first.dtype, expression.key) if expression else first
            return Prepared(device, body, groups, *arguments[:at], source, *arguments[at + 1 :], group_size=group_size)

        self._variant = variant

    def __call__(self, source: Source, *memories: Memory) -> None:
        if isinstance(source, Prologue):
            self._variant(source.expression).with_reader(source.parameters, source.memories, *memories)
        else:
            self._variant(None)(source, *memories)


@dataclass(frozen=True)
class _PrologueReader(Reader):
    dtype: DType
    key: KernelKey

    @property
    def words(self) -> int:
        return self.key.words

    def open(self, k: Kernel, first_word: int) -> Buffer:
        context = Context(k, self.key, first_word)
        return _Computed(context, self.dtype, k.value(context.index_type, 0))


class _Computed(Buffer):
    """A buffer that is computed as it is read, in whole vectors. Past its end, it repeats the last one."""

    def __init__(self, context: Context, dtype: DType, start: Value) -> None:
        self._context, self.dtype, self._start = context, dtype, start

    def shifted(self, offset: Value) -> Buffer:
        return _Computed(self._context, self.dtype, self._start + offset.to(self._start.type))

    def load_run(self, offset: Value | int, count: int) -> list[Element]:
        context, key, elements = self._context, self._context.key, list[Element]()
        ((store, _),), width = key.stores, key.vector.width
        parts = self.dtype.itemsize // store.dtype.itemsize
        first = self._start + (offset.to(self._start.type) if isinstance(offset, Value) else offset)
        first = first if parts == width else first * parts // width
        for step in range(count * parts // width):
            counter = minimum(first + step, context.number(key.kept.total) - 1)
            body = Body(context, context.steps(counter, key.kept)[0])
            body.compute([store])
            elements += [body.args(store, component)[0] for component in body.components]
        return elements if parts == 1 else [Complex(*map(real, pair)) for pair in zip(elements[::2], elements[1::2])]
