"""The state in which each chunk of a linear recursion starts, from those in which the chunks end if they start at rest.

If A takes a state one sample on, then start[c + 1] = A ** length @ start[c] + end[c]. A workgroup scans a bundle of
neighbouring chunks by doubling, and the bundles are then the chunks of a shorter problem of the same kind.

A filter with poles close together has powers of A with large entries, whose products with a state nearly cancel. So the
powers have twice the working precision, and the sums are compensated (Ogita, Rump and Oishi, "Accurate sum and dot
product", 2005). Carrying a state then rounds it about as much as one step of the filter does.
"""

from __future__ import annotations

import numpy as np

from spirv import U32, Kernel, Value, minimum, select
from spirv.math.bits import isfinite
from spirv.math.pairs import two_product, two_sum

from ...layout.views import dense
from ..common.access import Buffer
from ..common.elements import REGISTER
from ..common.launch import In, Launcher
from ..common.tiles import real
from ..common.walks import Indexer, Strided

WIDEST_STATE = 32  # Real numbers. Even the smallest workgroup then has a thread for each, in four chunks.


def starting_states(
    launcher: Launcher, ends: In, lines: int, chunks: int, powers: Strided, doublings: int, *,
    initial: In | None = None, guesses: In | None = None,
) -> In:  # fmt: skip
    """States are dense, by line and then by chunk. A chunk has 2 ** `doublings` samples.

    The chunks came to their `ends` from rest, or from `guesses`. Those begin with each line's `initial` state already.

    `powers[i, column, row]` is an entry of A ** 2 ** i, as a high and a low part, for each 2 ** i below the length of a
    line. It is real, and takes a complex state as pairs of real numbers.
    """
    width, dtype = powers.view.shape[1], powers.dtype
    steps = min((launcher.limits.group_size // width).bit_length() - 1, (chunks - 1).bit_length())
    bundles, per_group = -(-chunks // (1 << steps)), launcher.limits.group_size // width >> steps
    index = Indexer(dense(((lines * bundles + per_group) << steps, width)))

    def scan(seeds: In | None, sums_up: bool) -> In:
        out = launcher.allocate(lines * (bundles if sums_up else chunks) * width, dtype)
        launcher.launch(
            _scan, -(-lines * bundles // per_group), powers.read,
            *((states or ends).seen_as(dtype) for states in (ends, seeds, guesses)), out,
            *map(np.bool, (seeds is not None, guesses is not None, sums_up)),
            *map(np.uint32, (width, doublings, steps)), *index(lines * bundles, bundles, chunks),
        )  # fmt: skip
        return In(*out)

    if bundles > 1:
        sums = scan(None, True)
        initial = starting_states(launcher, sums, lines, bundles, powers, doublings + steps, initial=initial)
    return scan(initial, False).seen_as(ends.dtype)


def _scan(
    k: Kernel, powers: Buffer, ends: Buffer, seeds: Buffer, guesses: Buffer, out: Buffer, is_seeded: Value,
    corrects: Value, sums_up: Value, width: Value, doublings: Value, steps: Value, all_bundles: Value, bundles: Value,
    chunks: Value,
) -> None:  # fmt: skip
    """A thread has one number of one chunk's state.

    If it `sums_up`, it stores the state in which each bundle ends, from rest. If not, it stores that in which each
    chunk starts, given the `seeds` with which the bundles do. If it `corrects` guesses, it carries their errors:
    each chunk adds the gap between its own end and the guess for the next.
    """
    index, size, per_group = chunks.type, width.like(1) << steps, width.like(k.group_size) // width >> steps
    slot, row = k.thread // width, k.thread % width
    place, bundle = slot & size - 1, k.group.to(index) * per_group.to(index) + (slot >> steps).to(index)
    is_used, bundle = (slot >> steps < per_group) & (bundle < all_bundles), minimum(bundle, all_bundles - 1)
    line, chunk = bundle // bundles, (bundle % bundles << steps) + place.to(index)

    def offset(state: Value) -> Value:
        return state * width.to(index) + row.to(index)

    def of_chunk(states: Buffer, number: Value) -> Value:
        return real(states[offset(line * chunks + minimum(number, chunks - 1))])

    # A chunk starts where the one before it ends. What a surplus thread loads reaches no result that is used.
    is_first, following = ~sums_up & (place == 0), chunk + sums_up.to(U32).to(index)
    end, guess = of_chunk(ends, following - 1), of_chunk(guesses, following)
    end = select(corrects, select(isfinite(end - guess), end - guess, 0), end)
    own = k.variable(select(is_first, select(is_seeded, real(seeds[offset(bundle)]), 0), end))
    states = k.shared(REGISTER[out.dtype], k.group_size)

    with k.loop(0, steps) as step:
        states[k.thread] = own.load()
        k.barrier()
        distance = step.like(1) << step
        with k.when(place >= distance):
            error = k.variable(end.like(0))
            with k.loop(0, width) as column:
                entry = ((doublings + step) * width + column) * width + row
                (high, low), x = map(real, powers.load_run(2 * entry, 2)), states[(slot - distance) * width + column]
                product = two_product(high, x)
                total = two_sum(own.load(), product.high)
                own.store(total.high)
                error.store(error.load() + (total.low + (product.low + low * x)))
            own.store(select(isfinite(error.load()), own.load() + error.load(), own.load()))
        k.barrier()

    with k.when(is_used & select(sums_up, place == size - 1, chunk < chunks)):
        state = select(corrects & ~sums_up, guess + own.load(), own.load())
        out[offset(select(sums_up, bundle, line * chunks + chunk))] = state
