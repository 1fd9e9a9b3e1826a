"""The two fused kernels: a map, and a reduction with a map on either side of it."""

from __future__ import annotations

from contextlib import ExitStack, nullcontext
from functools import reduce

from spirv import U32, Kernel, Target, Value, minimum

from ..common.elements import Local, choose, decode, encode, word_count
from ..ops.reducers import Reducer, State
from .body import Body, Context
from .kernel_keys import Folding, Instruction, KernelKey
from .program import Kind

_SHARED_WORDS = 16  # For each thread: with 256 threads, the 16 KiB that every device has.


def generate(key: KernelKey, target: Target, group_size: int) -> bytes:
    k = Kernel(target, group_size, key.words)
    context = Context(k, key)
    if key.folding:
        _reduction(context, key.folding)
    else:
        _map(context)
    return k.encode()


def _map(context: Context) -> None:
    k, key, index_type = context.k, context.key, context.index_type
    count, axis = key.repeats
    first = k.group.to(index_type) * (k.group_size * (count if axis is None else 1)) + k.thread.to(index_type)
    if axis is not None:
        steps, exists = context.steps(first, key.kept)
        with k.when(exists):
            bodies = [Body(context, steps | {axis: steps[axis] * count + i}) for i in range(count)]
            bodies[0].load_across(bodies)
            _make_stores(*bodies, inner=False)
    else:
        with ExitStack() as nested:  # What a step computes stays in view of the next.
            for i in range(count):
                steps, exists = context.steps(first + i * k.group_size if i else first, key.kept)
                nested.enter_context(k.when(exists))
                _make_stores(Body(context, steps), inner=False)


def _make_stores(*bodies: Body, inner: bool) -> None:
    """Every load comes before the first store, so a kernel may overwrite the elements it reads."""
    stores = [store for store, is_inner in bodies[0].context.key.stores if is_inner == inner]
    for body in bodies:
        body.compute(stores)
    for body in bodies:
        for store in stores:
            body.store(store)


class _Accumulator:
    def __init__(self, k: Kernel, reducer: Reducer) -> None:
        self.reducer = reducer
        self.words = sum(map(word_count, reducer.state_dtypes))
        self._parts = [Local(x) for x in reducer.empty(k)]

    def load(self) -> State:
        return [part.load() for part in self._parts]

    def add(self, state: State, valid: Value | None = None) -> None:
        before = self.load()
        for part, old, new in zip(self._parts, before, self.reducer.combine(before, state)):
            part.store(new if valid is None else choose(valid, new, old))


def _reduction(context: Context, folding: Folding) -> None:
    """A row is an index of the kept axes. Its threads each fold a share of it, then merge their states."""
    k, key, index_type = context.k, context.key, context.index_type
    shift = k.value(U32, 0) if folding.shift is None else k.parameter(U32, folding.shift)
    threads_per_row, rows = k.value(U32, 1) << shift, k.value(U32, k.group_size) >> shift
    if folding.adjacent:
        row, place_in_row, thread_pitch = k.thread >> shift, k.thread & threads_per_row - 1, k.value(U32, 1)
    else:
        row, place_in_row, thread_pitch = k.thread & rows - 1, k.thread >> (k.group_size.bit_length() - 1) - shift, rows
    kept, exists = context.steps(k.group.to(index_type) * rows.to(index_type) + row.to(index_type), key.kept)

    start, stop = place_in_row.to(index_type), context.number(folding.space.total)
    if folding.split:
        part, length = kept[folding.split[0]], context.number(folding.split[1])
        start, stop = start + part * length, minimum(stop, (part + 1) * length)

    folds = {n: fold for n, fold in enumerate(key.instructions) if fold.kind in (Kind.FOLD, Kind.MERGE)}
    components_kept = key.vector.width if key.vector.axis in kept else 1
    accumulators = {n: [_Accumulator(k, fold.data) for _ in range(components_kept)] for n, fold in folds.items()}

    def take_steps(counters: list[Value]) -> None:
        places = [context.steps(counter, folding.space) for counter in counters]
        with k.when(places[0][1]) if folding.space.limits else nullcontext():  # Tiles come one at a time.
            bodies = [Body(context, kept | reduced) for reduced, _ in places]
            for body in bodies:
                body.results |= constant.results
                body.compute(folds.values())
            for body in bodies:
                for number, fold in folds.items():
                    _accumulate(body, fold, accumulators[number])
                _make_stores(body, inner=True)

    with k.when(exists):
        constant, stride, counter = Body(context, kept), threads_per_row.to(index_type), k.variable(start)
        constant.compute_invariants(folds.values())
        for count in dict.fromkeys((folding.batch, 1)):
            with k.loop_while(lambda: counter.load() + stride * (count - 1) < stop):  # noqa: B023
                first = counter.load()
                take_steps([first + stride * i for i in range(count)])
                counter.store(first + stride * count)

    if folding.shift is not None:
        _merge_across_threads(
            k, [a for each in accumulators.values() for a in each], place_in_row, threads_per_row, thread_pitch
        )
    with k.when(exists & (place_in_row == 0)):
        body = Body(context, kept)
        body.results |= {number: [a.load() for a in each] for number, each in accumulators.items()}
        _make_stores(body, inner=False)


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


def _merge_across_threads(
    k: Kernel, accumulators: list[_Accumulator], place_in_row: Value, threads_per_row: Value, pitch: Value
) -> None:
    """Leave each row's total with its first thread, by a fixed tree. Has barriers: every thread must reach it."""
    per_pass = _SHARED_WORDS // max(a.words for a in accumulators)
    planes = min(_SHARED_WORDS, sum(a.words for a in accumulators))
    shared = k.shared(U32, planes * k.group_size)
    for first in range(0, len(accumulators), per_pass):
        batch, width = accumulators[first : first + per_pass], k.variable(threads_per_row >> 1)
        with k.loop_while(lambda: width.load() > 0):  # noqa: B023
            half = width.load()
            # A thread posts its state once, in the round in which it drops out, so a round needs one barrier.
            with k.when(place_in_row - half < half):
                posted = [w for a in batch for x, t in zip(a.load(), a.reducer.state_dtypes) for w in encode(x, t)]
                for plane, word in enumerate(posted):
                    shared[k.thread + plane * k.group_size] = word
            k.barrier()
            with k.when(place_in_row < half):
                words = (shared[k.thread + half * pitch + plane * k.group_size] for plane in range(planes))
                for a in batch:
                    a.add([decode([next(words) for _ in range(word_count(t))], t) for t in a.reducer.state_dtypes])
            width.store(half >> 1)
        if first + per_pass < len(accumulators):
            k.barrier()
