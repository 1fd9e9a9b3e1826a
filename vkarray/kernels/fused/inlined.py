"""A map inside a kernel that is written by hand.

As a *prologue*, it is computed where the kernel would load its input. As an *epilogue*, it takes each result where the
kernel would store that. Either way, the array between them is never in memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirv import Complex, Kernel, Value, minimum

from ..common.access import Buffer
from ..common.elements import DType, Element
from ..common.launch import Parameter
from ..common.tiles import real
from .body import Body, Context
from .kernel_keys import Encoder, KernelKey
from .program import Kind, Program, Slot, variables
from .schedule import in_order
from .tiling import Access


class _Code(NamedTuple):
    key: KernelKey
    fed: int | None  # In an epilogue, the instruction that stands for the kernel's result.

    @property
    def words(self) -> int:
        return self.key.words

    def open(self, k: Kernel, first_word: int, dtype: DType) -> Buffer:
        context = Context(k, self.key, first_word)
        return _Computed(context, self.fed, dtype, k.value(context.index_type, 0))


class Expression(NamedTuple):
    """What takes the place of one slot in a kernel's launches."""

    code: _Code
    parameters: Sequence[Parameter]
    reads: Sequence[int]
    writes: Sequence[int]


def express(program: Program, run: int, fed: Slot | None = None) -> Expression | None:
    """A map with one store, `run` elements at a time in their order in memory. None unless that is quick.

    It is a prologue, or else the epilogue of a kernel whose results it would load from `fed`.
    """
    terms, (store,) = program.terms(), program.stores
    if store.slot.texture or any(term.kind is Kind.LOAD and term.data.texture for term in terms):
        return None
    tiling = in_order(program, terms, run)
    encoder = Encoder(program, terms, tiling, 0)
    key, fastest = encoder.key, tiling.kept[0].axis
    loads = [Access(term.data, term.indices) for term in terms if term.kind is Kind.LOAD]
    is_regular = all(v.kind in (Kind.AXIS, Kind.CLAMP) for load in loads for v in variables(load.indices))
    if key.wide or not is_regular or any(load.pitch(fastest) > 1 for load in loads):
        return None
    reads = [slot.number for slot in encoder.reads if slot != fed]
    if fed is None:
        return Expression(_Code(key, None), encoder.parameters(without=store.slot), reads, [])
    word = 2 * encoder.buffers.index(fed)
    (given,) = (n for n, x in enumerate(key.instructions) if x.kind is Kind.LOAD and x.data.location == word)
    return Expression(_Code(key, given), encoder.parameters(without=fed), reads, [store.slot.number])


class _Computed(Buffer):
    """It is read or written in whole vectors. Past its end, a load repeats the last one."""

    def __init__(self, context: Context, fed: int | None, dtype: DType, start: Value) -> None:
        self._context, self._fed, self.dtype, self._start = context, fed, dtype, start
        ((self._store, _),) = context.key.stores

    def shifted(self, offset: Value) -> Buffer:
        return _Computed(self._context, self._fed, self.dtype, self._start + offset.to(self._start.type))

    def load_run(self, offset: Value | int, count: int) -> list[Element]:
        """A kernel may take pairs of reals for complex numbers."""
        parts, elements = self.dtype.itemsize // self._store.dtype.itemsize, list[Element]()
        for body in self._steps(offset, count, parts):
            body.compute([self._store])
            elements += [body.args(self._store, component)[0] for component in body.components]
        return elements if parts == 1 else [Complex(*map(real, pair)) for pair in zip(elements[::2], elements[1::2])]

    def store_run(self, offset: Value | int, run: Sequence[Element]) -> None:
        assert self._fed is not None, "a prologue is only read"
        results = iter(run)
        for body in self._steps(offset, len(run), 1):
            body.results[self._fed] = [next(results) for _ in body.components]
            body.compute([self._store])
            body.store(self._store)

    def _steps(self, offset: Value | int, count: int, parts: int) -> Iterator[Body]:
        context, key, width = self._context, self._context.key, self._context.key.vector.width
        first = self._start + (offset.to(self._start.type) if isinstance(offset, Value) else offset)
        first = first if parts == width else first * parts // width
        for step in range(count * parts // width):
            counter = minimum(first + step, context.number(key.kept.total) - 1)
            yield Body(context, context.steps(counter, key.kept)[0])
