"""The fused kernels: a map, a reduction with a map on either side, and reductions of rows that stay in registers."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import ExitStack, nullcontext

from spirv import Kernel, Target, Value, minimum, select

from .body import Body, Context
from .folds import Folds
from .kernel_keys import Folding, Instruction, KernelKey, Space


def generate(key: KernelKey, target: Target, group_size: int) -> bytes:
    k = Kernel(target, group_size, key.words)
    context = Context(k, key)
    if key.folding:
        (_resident_rows if key.folding.resident else _reduction)(context, key.folding)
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


def _reduction(context: Context, folding: Folding) -> None:
    """The threads of a row each fold a share of it, then merge their states."""
    k, index_type, folds = context.k, context.index_type, Folds(context, folding)
    kept, exists = context.steps(folds.row, context.key.kept)
    start, stop = folds.place_in_row.to(index_type), context.number(folding.space.total)
    if folding.split:
        part, length = kept[folding.split[0]], context.number(folding.split[1])
        start, stop = start + part * length, minimum(stop, (part + 1) * length)
    (phase,) = folds.phases

    def take_steps(counters: list[Value]) -> None:
        places = [context.steps(counter, folding.space) for counter in counters]
        with k.when(places[0][1]) if folding.space.limits else nullcontext():  # Tiles come one at a time.
            bodies = [Body(context, kept | reduced) for reduced, _ in places]
            for body in bodies:
                body.results |= constant.results
                body.compute(phase.values())
            for body in bodies:
                folds.accumulate(phase, body)
                _make_stores(body, inner=True)

    with k.when(exists):
        constant, stride, counter = Body(context, kept), folds.threads_per_row.to(index_type), k.variable(start)
        constant.compute_invariants(phase.values())
        for count in dict.fromkeys((folding.batch, 1)):
            with k.loop_while(lambda: counter.load() + stride * (count - 1) < stop):  # noqa: B023
                first = counter.load()
                take_steps([first + stride * i for i in range(count)])
                counter.store(first + stride * count)

    folds.merge(phase, broadcast=False)
    with k.when(exists & (folds.place_in_row == 0)):
        body = Body(context, kept)
        body.results |= folds.states(phase)
        _make_stores(body, inner=False)


def _resident_rows(context: Context, folding: Folding) -> None:
    """Each element is loaded and computed once. Between the phases, all threads of a row learn what it folded to."""
    k, index_type, folds = context.k, context.index_type, Folds(context, folding)

    def steps_or_first(counter: Value, space: Space) -> tuple[dict[int, Value], Value]:
        """Values must outlast barriers, so a thread without such a step works on the first, and drops the result."""
        steps, exists = context.steps(counter, space)
        return {axis: select(exists, step, k.value(index_type, 0)) for axis, step in steps.items()}, exists

    kept, row_exists = steps_or_first(folds.row, context.key.kept)
    counters = [folds.place_in_row + folds.threads_per_row * i for i in range(folding.resident)]
    places = [steps_or_first(counter.to(index_type), folding.space) for counter in counters]
    row, bodies = Body(context, kept), [(Body(context, kept | reduced), exists) for reduced, exists in places]

    def compute(consumers: Collection[Instruction]) -> None:
        row.compute_invariants(consumers)
        for body, _ in bodies:
            body.results |= row.results
            body.compute(consumers)

    for phase in folds.phases:
        compute(phase.values())
        for body, exists in bodies:
            with k.when(exists):
                folds.accumulate(phase, body)
        folds.merge(phase, broadcast=True)
        row.results |= folds.states(phase)
    compute([store for store, inner in context.key.stores if inner])
    with k.when(row_exists):
        for body, exists in bodies:
            with k.when(exists):
                _make_stores(body, inner=True)
        with k.when(folds.place_in_row == 0):
            _make_stores(row, inner=False)
