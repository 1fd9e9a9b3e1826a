"""A program with its numbers taken out: the key of a kernel, and the launch parameters that put them back.

A field called a *word* is the position of a launch parameter. Addresses come first, then scalars, then numbers.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ... import thresholds
from ...caches import cached
from ...layout.linear import Linear, Variable
from ...templates import later
from ..common.elements import DType, word_count
from ..common.launch import Parameter
from .program import Kind, Program, Slot, Term, variables
from .tiling import Access, Digit, Tiling, require_exact_cover

UNIT = -1  # In place of a word, -n stands for the number n itself.


class Index(NamedTuple):
    constant: int
    terms: tuple[tuple[int, int], ...]  # An instruction, and the word of its coefficient.


class Place(NamedTuple):
    """Where a load or store goes."""

    texture: bool
    location: int  # The binding of an image, or the word of an address.
    run: bool  # A thread's vector is one aligned stretch of a buffer, or neighbouring channels of a texture.
    first_component: int | None  # Of the texel, if known. It has been taken off the channel index.
    across: bool = False  # For each component, a thread's repeats are one aligned stretch of a buffer.


class Instruction(NamedTuple):
    kind: Kind
    dtype: Any
    args: tuple[int, ...]
    indices: tuple[Index, ...]
    data: Any
    varies: bool  # Between the components of a thread's vector.


class Space(NamedTuple):
    """Loops run by one counter."""

    total: int
    digits: tuple[tuple[int, int, int], ...]  # An axis, the word of its divisor, and that of its weight.
    limits: tuple[tuple[int, int], ...]  # Tiled axes, and the words of their steps.


class Vector(NamedTuple):
    width: int
    axis: int
    extent: int | None  # Its word, if the last step may be cut short.
    spacing: int | None  # Its word, if components are not adjacent.


class Repeats(NamedTuple):
    steps: int
    axis: int | None  # If they are neighbours along it.


class Folding(NamedTuple):
    space: Space
    shift: int | None  # The word of log2(threads_per_row), if threads share a row.
    adjacent: bool
    batch: int
    resident: int
    split: tuple[int, int] | None  # The axis, and the word of the length of a part.


class KernelKey(NamedTuple):
    wide: bool  # Indices take 64 bits.
    words: int
    images: tuple[tuple[DType, bool], ...]  # And whether each is written.
    kept: Space
    folding: Folding | None
    vector: Vector
    repeats: Repeats
    instructions: tuple[Instruction, ...]
    stores: tuple[tuple[Instruction, bool], ...]  # And whether each is inner.


def magic(divisor: int) -> tuple[int, int]:
    """(m, s) for which n // divisor == (2 * n * m) >> (32 + s) for all n below 2**31 (Granlund and Montgomery)."""
    shift = (divisor - 1).bit_length()
    return (1 << 31 + shift) // divisor + 1, shift


@cached(256)
def _packer(count: int, wide: bool) -> Callable[..., bytes]:
    return struct.Struct(f"<{count}{'Q' if wide else 'I'}").pack


class Encoder:
    """Makes the `key` of a program, and lists what a launch has to pass."""

    def __init__(self, program: Program, terms: list[Term], tiling: Tiling, group_size: int) -> None:
        require_exact_cover(program, tiling)
        self._tiling = tiling
        written = {store.slot for store in program.stores}
        self.reads = list(dict.fromkeys(term.data for term in terms if term.kind is Kind.LOAD))
        slots: list[Slot] = list(dict.fromkeys([*self.reads, *(store.slot for store in program.stores)]))
        self.buffers = [slot for slot in slots if not slot.texture]
        self.images = [slot for slot in slots if slot.texture]
        scalars = {term.data: term.dtype for term in terms if term.kind is Kind.SCALAR}
        self.scalars: list[int] = sorted(scalars, key=lambda number: -word_count(scalars[number]))
        self._scalar_words, self._first_number = {}, 2 * len(self.buffers)
        for number in self.scalars:
            self._scalar_words[number] = self._first_number
            self._first_number += word_count(scalars[number])

        indices = [i for term in terms for i in term.indices] + [i for store in program.stores for i in store.indices]
        reached = [*(end for index in indices for end in index.bounds), tiling.rows * tiling.threads_per_row]
        limit = thresholds.NARROW_INDICES - (group_size << 16)  # Less the threads that only round a dispatch up.
        self._wide = not all(-limit < number < limit for number in (*reached, 2 * tiling.length))
        self._number_words = 2 if self._wide else 1
        self.numbers: list[int] = []
        self._indices: dict[tuple[Linear, object], Index] = {}
        self._coefficients: dict[Linear, tuple[tuple[int, int], ...]] = {}
        self._instructions = [
            Instruction(Kind.AXIS, None, (), (), None, a is tiling.vector_axis) for a in tiling.extents
        ]
        self._number_of: dict[Variable, int] = {axis: i for i, axis in enumerate(tiling.extents)}

        kept, folding, vector = self._space(tiling.kept), self._folding(program), self._vector()
        known: dict[Instruction, int] = {}
        for term in terms:
            if term.kind is Kind.ALIAS:
                self._number_of[term] = self._number_of[term.args[0]]
            elif term.kind is not Kind.AXIS:
                instruction = self._instruction(term)
                if instruction not in known:
                    known[instruction] = len(self._instructions)
                    self._instructions.append(instruction)
                self._number_of[term] = known[instruction]
        stores = tuple(
            (self._instruction(Term(Kind.LOAD, s.slot.dtype, [s.term], s.indices, s.slot)), s.inner)
            for s in program.stores
        )
        words = self._word()
        images = tuple((slot.dtype, slot in written) for slot in self.images)
        repeats = Repeats(tiling.repeats, self._number_of[tiling.repeat_axis] if tiling.repeat_axis else None)
        self.key = KernelKey(
            self._wide, words, images, kept, folding, vector, repeats, tuple(self._instructions), stores
        )

    def parameters(self, without: Slot | None = None) -> list[Parameter]:
        """Numbers are in two's complement. A buffer that the launch goes `without` gets no address."""
        modulus = 1 << 32 * self._number_words
        numbers = later(_packer(len(self.numbers), self._wide), *[n % modulus for n in self.numbers])
        addresses: list[Parameter] = [bytes(8) if slot == without else slot.number for slot in self.buffers]
        return [*addresses, *[~number for number in self.scalars], numbers]

    def _word(self, *numbers: int) -> int:
        word = self._first_number + len(self.numbers) * self._number_words
        self.numbers += numbers
        return word

    def _divisor(self, divisor: int) -> int:
        return self._word(divisor) if self._wide else self._word(divisor, *magic(divisor))

    def _space(self, digits: list[Digit]) -> Space:
        total, encoded, seen, limits = 1, [], set(), dict[Term, tuple[int, int]]()
        for digit in digits:
            total *= digit.extent
            tiled = digit.axis in seen
            seen.add(digit.axis)
            if digit.side:
                encoded.append((self._number_of[digit.axis], -digit.extent, -digit.weight))
            else:
                divisor = UNIT if digit is digits[-1] else self._divisor(digit.extent)
                encoded.append((self._number_of[digit.axis], divisor, self._word(digit.weight) if tiled else UNIT))
            if tiled and digit.axis not in limits:
                limits[digit.axis] = self._number_of[digit.axis], self._word(self._tiling.steps(digit.axis))
        return Space(self._word(total), tuple(encoded), tuple(limits.values()))

    def _folding(self, program: Program) -> Folding | None:
        tiling, split = self._tiling, program.split
        if not program.reduced:
            return None
        return Folding(
            self._space(tiling.reduced),
            self._word(tiling.threads_per_row.bit_length() - 1) if tiling.threads_per_row > 1 else None,
            tiling.threads_per_row > 1 and tiling.row_threads_adjacent,
            tiling.batch,
            tiling.resident,
            (self._number_of[split], self._word(-(-tiling.length // split.extent))) if split else None,
        )

    def _vector(self) -> Vector:
        tiling, axis = self._tiling, self._tiling.vector_axis
        if axis is None:
            return Vector(1, -1, None, None)
        extent = self._word(tiling.extents[axis]) if tiling.extents[axis] % tiling.vector_width else None
        spacing = self._word(tiling.steps(axis)) if tiling.spread else None
        return Vector(tiling.vector_width, self._number_of[axis], extent, spacing)

    def _index(self, linear: Linear, use: object) -> Index:
        """Equal indices share their parameters. But constants that are equal by chance would make another kernel."""
        known = linear, None if linear.terms else use
        if known not in self._indices:
            if (slope := Linear(0, linear.terms)) not in self._coefficients:
                terms = [(self._number_of[v], UNIT if c == 1 else self._word(c)) for v, c in linear.terms]
                self._coefficients[slope] = tuple(terms)
            self._indices[known] = Index(self._word(linear.constant), self._coefficients[slope])
        return self._indices[known]

    def _varies(self, term: Variable) -> bool:
        return self._instructions[self._number_of[term]].varies

    def _instruction(self, term: Term) -> Instruction:
        indices, data = [self._tiling.without_merged(index) for index in term.indices], term.data
        if term.kind is Kind.LOAD:
            data = self._place(Access(term.data, tuple(indices)))
            indices[-1] = indices[-1].shifted(-(data.first_component or 0))
        elif term.kind is Kind.SCALAR:
            data = self._scalar_words[term.data]
        elif term.kind is Kind.QUOTIENT:
            data = self._divisor(term.data)
        elif term.kind is Kind.INSIDE:
            data = self._word(term.data)
        elif term.kind in (Kind.CLAMP, Kind.WRAP, Kind.LOOKUP):
            data = self._word(term.extent)
        if term.kind in (Kind.FOLD, Kind.MERGE):
            varies = any(digit.axis is self._tiling.vector_axis for digit in self._tiling.kept)
        else:
            varies = any(map(self._varies, (*term.args, *variables(indices))))
        args = tuple(self._number_of[arg] for arg in term.args)
        slot = term.data.number if term.kind is Kind.LOAD else None
        encoded = tuple([self._index(index, (slot, i)) for i, index in enumerate(indices)])
        return Instruction(term.kind, term.dtype, args, encoded, data, varies)

    def _place(self, access: Access) -> Place:
        axis, width, slot = self._tiling.vector_axis, self._tiling.vector_width, access.slot
        # Only the vector axis itself may tell the components of a run apart.
        varying = [v for v in variables(access.indices) if self._varies(v)]
        plain = varying == [axis] and not self._tiling.spread
        if not slot.texture:
            run = plain and axis is not None and access.is_run(axis, width)
            along, direct = self._tiling.repeat_axis, all(v.kind is Kind.AXIS for v in variables(access.indices))
            across = bool(along and direct and access.is_run(along, self._tiling.repeats))
            return Place(False, 2 * self.buffers.index(slot), run, None, across)
        channel = access.indices[-1]
        run = plain and axis is not None and channel.coefficient(axis) == 1 and width == min(4, axis.extent)
        known = all(c % 4 == 0 or (run and v is axis) for v, c in channel.terms)
        return Place(True, self.images.index(slot), run and known, int(channel.constant % 4) if known else None)
