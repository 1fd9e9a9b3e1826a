"""The code for one step of a thread: a kernel's instructions and stores, for each component of the thread's vector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from spirv import I64, U32, U64, Kernel, Value, minimum, multiply_high, select

from ..common.access import Buffer, Texture
from ..common.casts import cast
from ..common.elements import Element, choose, constant, parameter
from .kernel_keys import UNIT, Index, Instruction, KernelKey, Space
from .program import Kind


class Context:
    """What all steps of a kernel share."""

    def __init__(self, k: Kernel, key: KernelKey, first_word: int = 0) -> None:
        self.k, self.key, self.first_word = k, key, first_word
        self.index_type = U64 if key.wide else U32
        self.textures = [Texture(k, dtype, written=written) for dtype, written in key.images]

    def number(self, word: int) -> Value:
        return (
            self.k.value(self.index_type, -word)
            if word < 0
            else self.k.parameter(self.index_type, self.first_word + word)
        )

    def scaled(self, x: Value, word: int) -> Value:
        return x if word == UNIT else x * self.number(word)

    def quotient(self, x: Value, word: int) -> Value:
        if self.key.wide or word < 0:
            return x // self.number(word)
        return multiply_high(x + x, self.number(word + 1)) >> self.number(word + 2)

    def steps(self, counter: Value, space: Space) -> tuple[dict[int, Value], Value]:
        """The step along each axis that a counter stands for, and whether there is such a step."""
        exists, steps = counter < self.number(space.total), dict[int, Value]()
        for axis, divisor, weight in space.digits:
            digit = counter
            if divisor != UNIT:
                counter = self.quotient(digit, divisor)
                digit -= counter * self.number(divisor)
            steps[axis] = steps[axis] + self.scaled(digit, weight) if axis in steps else digit
        for axis, limit in space.limits:
            exists &= steps[axis] < self.number(limit)
        return steps, exists


def inputs(instruction: Instruction) -> tuple[int, ...]:
    return (*instruction.args, *(number for index in instruction.indices for number, _ in index.terms))


class Body:
    """Components past the end of their axis repeat its last index, so that their loads are safe; `valid` tells them."""

    def __init__(self, context: Context, steps: dict[int, Value]) -> None:
        self.context, self.k, self._instructions = context, context.k, context.key.instructions
        # By instruction: a result for each component, or a single one for all.
        self.results: dict[int, list[Any]] = {axis: [step] for axis, step in steps.items()}
        self._texels: dict[tuple[int, ...], list[Value]] = {}
        vector = context.key.vector
        self.components = range(vector.width if vector.axis in steps else 1)
        self.valid: list[Value | None] = [None for _ in self.components]
        if vector.axis in steps:
            step = steps[vector.axis]
            if vector.spacing is None:
                indices = [step * vector.width + component for component in self.components]
            else:
                indices = [step + context.number(vector.spacing) * component for component in self.components]
            if vector.extent is not None:
                extent = context.number(vector.extent)
                self.valid[1:] = [index < extent for index in indices[1:]]
                indices[1:] = [minimum(index, extent - 1) for index in indices[1:]]
            self.results[vector.axis] = indices

    def compute(self, consumers: Iterable[Instruction]) -> None:
        """Emit all that these instructions read."""
        for number in self._needed_by(consumers):
            self._emit(number)

    def compute_invariants(self, consumers: Iterable[Instruction]) -> None:
        """Emit as much of that as does not depend on axes without a step. Drivers move no load out of a loop."""
        for number in self._needed_by(consumers):
            instruction = self._instructions[number]
            if instruction.kind is not Kind.AXIS and all(n in self.results for n in inputs(instruction)):
                self._emit(number)

    def load_across(self, repeats: Sequence[Body]) -> None:
        """Make the loads that serve all of a thread's repeats at once. This is the first of them."""
        for number, load in enumerate(self._instructions):
            if load.kind is Kind.LOAD and load.data.across:
                components = self.components if load.varies else range(1)
                runs = [
                    self._buffer(load).load_run(self.indices(load, component)[0], len(repeats))
                    for component in components
                ]
                for body, elements in zip(repeats, zip(*runs)):
                    body.results[number] = list(elements)

    def _needed_by(self, consumers: Iterable[Instruction]) -> list[int]:
        needed, unvisited = set(), list(consumers)
        while unvisited:
            for number in inputs(unvisited.pop()):
                if number not in needed and number not in self.results:
                    needed.add(number)
                    unvisited.append(self._instructions[number])
        return sorted(needed)

    def _emit(self, number: int) -> None:
        instruction = self._instructions[number]
        components = self.components if instruction.varies else range(1)
        if instruction.kind is Kind.LOAD:
            self.results[number] = self._load(instruction, components)
        else:
            self.results[number] = [self._evaluate(instruction, component) for component in components]

    def args(self, instruction: Instruction, component: int) -> list[Any]:
        return [self._result(number, component) for number in instruction.args]

    def indices(self, instruction: Instruction, component: int) -> list[Value]:
        return [self._index(index, component) for index in instruction.indices]

    def store(self, store: Instruction) -> None:
        place, elements = store.data, [self.args(store, component)[0] for component in self.components]
        if place.texture and place.run:
            zero = constant(self.k, 0, store.dtype)
            padded = [x if valid is None else choose(valid, x, zero) for x, valid in zip(elements, self.valid)]
            self._store_one(store, 0, padded)
        elif place.run:
            complete = self.valid[-1]
            with self._when(complete):
                self._buffer(store).store_run(self.indices(store, 0)[0], elements)
            if complete is not None:
                with self.k.when(~complete):
                    self._store_each(store, elements[:-1])
        else:
            self._store_each(store, elements)

    def _store_each(self, store: Instruction, elements: list[Element]) -> None:
        for component, x in enumerate(elements):
            with self._when(self.valid[component]):
                self._store_one(store, component, [x])

    def _store_one(self, store: Instruction, component: int, elements: list[Element]) -> None:
        if store.data.texture:
            x, y, first_quad, channel = self.indices(store, component)
            self.context.textures[store.data.location].write(x, y, first_quad + (channel >> 2), elements)
        else:
            self._buffer(store)[self.indices(store, component)[0]] = elements[0]

    def _when(self, condition: Value | None) -> AbstractContextManager[None]:
        return nullcontext() if condition is None else self.k.when(condition)

    def _result(self, number: int, component: int) -> Any:
        results = self.results[number]
        return results[component] if len(results) > 1 else results[0]

    def _index(self, index: Index, component: int) -> Value:
        # What differs between components is added last, so that they share the rest.
        terms = sorted(index.terms, key=lambda term: self._instructions[term[0]].varies)
        total = self.context.number(index.constant)
        for number, coefficient in terms:
            total += self.context.scaled(self._result(number, component), coefficient)
        return total

    def _buffer(self, access: Instruction) -> Buffer:
        return Buffer(self.k.parameter(U64, self.context.first_word + access.data.location), access.dtype)

    def _load(self, load: Instruction, components: range) -> list[Element]:
        place = load.data
        if not place.texture:
            if place.run:  # The end of a cut-short run is still within the block, whose size is rounded up.
                return self._buffer(load).load_run(self.indices(load, 0)[0], len(components))
            return [self._buffer(load)[self.indices(load, component)[0]] for component in components]
        texture, elements = self.context.textures[place.location], []
        for component in components:
            if place.run:  # It lies in the texel of its first component and, if it straddles two, that of its last.
                position = place.first_component + component
                x, y, quad, channel = self.indices(load, 0 if position < 4 else components[-1])
                channel, position = channel if position < 4 else channel + place.first_component, position % 4
            else:
                x, y, quad, channel = self.indices(load, component)
                position = channel.to(U32) & 3 if place.first_component is None else place.first_component
            quad += channel >> 2
            key = (place.location, x.id, y.id, quad.id)
            if key not in self._texels:
                self._texels[key] = texture.read(x, y, quad)
            elements.append(texture.component(self._texels[key], position))
        return elements

    def _evaluate(self, instruction: Instruction, component: int) -> Any:
        args, indices, data = self.args(instruction, component), self.indices(instruction, component), instruction.data
        context = self.context
        match instruction.kind:
            case Kind.APPLY:
                return data(*args)
            case Kind.SCALAR:
                return parameter(self.k, context.first_word + data, instruction.dtype)
            case Kind.CAST:
                return cast(args[0], self._instructions[instruction.args[0]].dtype, instruction.dtype)
            case Kind.POSITION:
                return indices[0].to(I64)
            case Kind.INSIDE:
                return indices[0] < context.number(data)
            case Kind.CLAMP:
                return minimum(indices[0], context.number(data) - 1)
            case Kind.WRAP:
                extent = context.number(data)  # Indices are unsigned, so the difference is huge where it is not wanted.
                return minimum(minimum(indices[0], indices[0] - extent), extent - 1)
            case Kind.QUOTIENT:
                return context.quotient(indices[0], data)
            case Kind.LOOKUP:
                index, extent = args[0].to(context.index_type), context.number(data)
                return minimum(select(args[0] < 0, index + extent, index), extent - 1)
            case Kind.STATE:
                return args[0][data]
            case Kind.RESULT:
                return self._instructions[instruction.args[0]].data.result(args[0])
        raise AssertionError(f"{instruction.kind} is computed by the skeleton, not by a step")
