"""The folds of a fused kernel: each thread's states, and their merging among the threads of a row."""

from __future__ import annotations

from contextlib import nullcontext
from functools import reduce
from typing import TypeAlias

from spirv import U32, Kernel, Value

from ..common.elements import Local, choose, decode, encode, word_count
from ..common.subgroups import Team
from ..ops.reducers import Reducer, State
from .body import Body, Context, inputs
from .kernel_keys import Folding, Instruction
from .program import Kind

_SHARED_WORDS = 16  # For each thread: with 256 threads, the 16 KiB that every device has.

Phase: TypeAlias = dict[int, Instruction]  # Folds that do not depend on one another, by number.


class _Accumulator:
    def __init__(self, k: Kernel, reducer: Reducer) -> None:
        self.reducer = reducer
        self.words = sum(map(word_count, reducer.state_dtypes))
        self._parts = [Local(x) for x in reducer.empty(k)]

    def load(self) -> State:
        return [part.load() for part in self._parts]

    def store(self, state: State) -> None:
        for part, x in zip(self._parts, state):
            part.store(x)

    def add(self, state: State, valid: Value | None = None) -> None:
        before = self.load()
        after = self.reducer.combine(before, state)
        self.store(after if valid is None else [choose(valid, new, old) for new, old in zip(after, before)])


def _phases(instructions: tuple[Instruction, ...]) -> list[Phase]:
    phases: dict[int, Phase] = {}
    needed: list[int] = []  # How many phases must have ended before each instruction has a value.
    for number, instruction in enumerate(instructions):
        needed.append(max((needed[n] for n in inputs(instruction)), default=0))
        if instruction.kind in (Kind.FOLD, Kind.MERGE):
            phases.setdefault(needed[-1], {})[number] = instruction
            needed[-1] += 1
    return [*phases.values()]


class Folds:
    """A row is an index of the kept axes. This thread works on the one with the counter `row`."""

    def __init__(self, context: Context, folding: Folding) -> None:
        k, key, index_type = context.k, context.key, context.index_type
        shift = k.value(U32, 0) if folding.shift is None else k.parameter(U32, folding.shift)
        self.threads_per_row, rows = k.value(U32, 1) << shift, k.value(U32, k.group_size) >> shift
        # Neighbours in a subgroup merge their states without shared memory or barriers, and in the same order.
        self._team = team = Team(k) if folding.adjacent and k.target.subgroup else None
        self._thread = thread = team.index * team.width + team.invocation if team else k.thread
        if folding.adjacent:
            row, self.place_in_row = thread >> shift, thread & self.threads_per_row - 1
        else:
            row, self.place_in_row = k.thread & rows - 1, k.thread >> (k.group_size.bit_length() - 1) - shift
        self.row = k.group.to(index_type) * rows.to(index_type) + row.to(index_type)
        self._k, self._pitch = k, k.value(U32, 1) if folding.adjacent else rows

        self.phases = _phases(key.instructions)
        self._accumulators = {
            number: [_Accumulator(k, fold.data) for _ in range(key.vector.width if fold.varies else 1)]
            for phase in self.phases
            for number, fold in phase.items()
        }
        words = max((sum(a.words for a in self._of(phase)) for phase in self.phases), default=0)
        shares = folding.shift is not None and words
        self._shared = k.shared(U32, min(_SHARED_WORDS, words) * k.group_size) if shares else None

    def _of(self, phase: Phase) -> list[_Accumulator]:
        return [a for number in phase for a in self._accumulators[number]]

    def states(self, phase: Phase) -> dict[int, list[State]]:
        return {number: [a.load() for a in self._accumulators[number]] for number in phase}

    def accumulate(self, phase: Phase, body: Body) -> None:
        for number, fold in phase.items():
            _accumulate(body, fold, self._accumulators[number])

    def merge(self, phase: Phase, *, broadcast: bool) -> None:
        """Give each row's total to its first thread, by a fixed tree, or to all. Every thread must reach this."""
        k, shared, place, accumulators = self._k, self._shared, self.place_in_row, self._of(phase)
        if shared is None:
            return

        def post(batch: list[_Accumulator]) -> None:
            words = [w for a in batch for x, t in zip(a.load(), a.reducer.state_dtypes) for w in encode(x, t)]
            for plane, word in enumerate(words):
                shared[self._thread + plane * k.group_size] = word

        def posted(batch: list[_Accumulator], thread: Value) -> list[tuple[_Accumulator, State]]:
            words = (shared[thread + plane * k.group_size] for plane in range(_SHARED_WORDS))
            return [
                (a, [decode([next(words) for _ in range(word_count(t))], t) for t in a.reducer.state_dtypes])
                for a in batch
            ]

        team, near = self._team, self._team.width if self._team else 1
        per_pass = _SHARED_WORDS // max(a.words for a in accumulators)
        for first in range(0, len(accumulators), per_pass):
            batch, width = accumulators[first : first + per_pass], k.variable(self.threads_per_row >> 1)
            with k.loop_while(lambda: width.load() >= near):  # noqa: B023
                half = width.load()
                # A thread posts its state once, in the round in which it drops out, so a round needs one barrier.
                with k.when(place - half < half):
                    post(batch)
                k.barrier()
                with k.when(place < half):
                    for a, state in posted(batch, self._thread + half * self._pitch):
                        a.add(state)
                width.store(half >> 1)
            if team:
                self._merge_in_subgroup(team, batch, broadcast)
            with k.when(self.threads_per_row > near) if team else nullcontext():
                if broadcast:  # The tree never uses the first thread's place, and its barriers precede the next post.
                    with k.when(place == 0):
                        post(batch)
                    k.barrier()
                    for a, state in posted(batch, self._thread - place * self._pitch):
                        a.store(state)
                elif first + per_pass < len(accumulators):
                    k.barrier()

    def _merge_in_subgroup(self, team: Team, accumulators: list[_Accumulator], broadcast: bool) -> None:
        """The last rounds of the tree. Threads that have dropped out compute along, and are not asked again."""

        def shuffled(a: _Accumulator, invocation: Value) -> State:
            return [team.shuffle(x, dtype, invocation) for x, dtype in zip(a.load(), a.reducer.state_dtypes)]

        for half in (team.width >> level for level in range(1, team.width.bit_length())):
            with self._k.when(self.threads_per_row > half):
                for a in accumulators:
                    a.add(shuffled(a, team.invocation + half))
        for a in accumulators if broadcast else ():
            a.store(shuffled(a, team.invocation - self.place_in_row))


def _accumulate(body: Body, fold: Instruction, accumulators: list[_Accumulator]) -> None:
    def state(component: int) -> State:
        if fold.kind is Kind.MERGE:
            return body.args(fold, component)
        return fold.data.single(*body.args(fold, component), next(iter(body.indices(fold, component)), None))  # type: ignore[no-any-return]

    if len(accumulators) > 1:
        for component, accumulator in enumerate(accumulators):
            accumulator.add(state(component))
    elif body.valid[-1] is None:
        # Components are combined among themselves first, which shortens the chain of roundings.
        accumulators[0].add(reduce(fold.data.combine, map(state, body.components)))
    else:
        for component in body.components:
            accumulators[0].add(state(component), body.valid[component])
