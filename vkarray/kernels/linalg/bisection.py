"""Eigenvalues of real symmetric tridiagonal matrices, by counting those below a trial value (Sturm's sequence).

The search is among the floats themselves, as integer keys in the same order, and fixes one digit of a key in each
round. So it ends after a known number of rounds, and finds a small eigenvalue to as many digits as the counts allow.
With a zero diagonal that is nearly all of them (Demmel and Kahan, 1990), which singular values rely on.
"""

from __future__ import annotations

import numpy as np

from spirv import U32, Kernel, Type, Value, minimum, select
from spirv import math as real
from spirv.math.bits import FORMATS

from ... import thresholds
from ..common.elements import REGISTER
from .scalars import real_part
from .stacks import Matrix, Stack, on_stacks, run

_WIDEST_DIGIT = 6  # Bits. A thread tries each digit but zero.
_BEYOND = 2.0**64  # Every eigenvalue.
_MOST_TURNS = 1 << 15  # Of one thread, in one dispatch.


@on_stacks
def largest_eigenvalues(diagonal: Stack, beside: Stack, count: int) -> Stack:
    """So many of them, rising. Each operand has one row, and no entry may be far above 1."""
    n, bits, total = diagonal.columns, 8 * diagonal.dtype.itemsize, diagonal.number * count
    busy = thresholds.BUSY_SOFTWARE_THREADS if diagonal.device.software else thresholds.BUSY_THREADS
    # Wider digits take fewer rounds but more work in all, so they are for threads that would be idle.
    digit = min(max((busy // 4 // total).bit_length() - 1, 1), _WIDEST_DIGIT)
    groups = -(-total // (diagonal.device.limits.group_size // (2**digit - 1)))
    values, keys = diagonal.new(1, count), diagonal.new(1, count, np.dtype(f"u{bits // 8}"))
    rounds, at_once = -(-bits // digit), max(_MOST_TURNS // n, 1)
    for first in range(0, rounds, at_once):
        stop = min(first + at_once, rounds)
        sizes, passes = (n, count, total, digit, first, stop), count * (stop - first) * (2**digit - 1) // 8 + 1
        run(_search, groups, diagonal, beside, values.out, keys.out, *sizes, passes=passes)
    return values


def _search(k: Kernel, diagonal: Matrix, beside: Matrix, values: Matrix, keys: Matrix, *sizes: Value) -> None:
    n, count, total, digit, first, stop = sizes
    type, unsigned = REGISTER[values.dtype], REGISTER[keys.dtype]
    size = (digit.like(1) << digit) - 1
    teams, team, own = size.like(k.group_size) // size, k.thread // size, k.thread % size + 1
    number = k.group * teams + team
    leads = (own == 1) & (team < teams) & (number < total)
    member, place = minimum(number, total - 1) // count, minimum(number, total - 1) % count
    diagonal, beside, values, keys = (x.member(member) for x in (diagonal, beside, values, keys))

    key, digits = k.variable(k.value(unsigned, 0)), k.shared(U32, k.group_size)
    with k.when((first > 0) & (team < teams) & (number < total)):
        key.store(real_part(keys.load(0, place)))
    with k.loop(first, stop) as round_:
        left = type.bits - round_ * digit
        shift = left - minimum(left, digit)
        digits[k.thread] = 0
        k.barrier()
        below = _count_below(k, diagonal, beside, n, _float_of(key.load() | own.to(unsigned) << shift, type))
        # The largest digit that passes keeps the results in order, even if rounding makes the counts waver.
        with k.when((below <= n - count + place) & (own >> (left - shift) == 0)):
            digits.at(team).atomic_max(own)
        k.barrier()
        key.store(key.load() | digits[team].to(unsigned) << shift)
        k.barrier()
    with k.when(leads):
        found = _float_of(key.load(), type)
        keys.store(0, place, key.load())
        values.store(0, place, select(abs(found) <= FORMATS[type].smallest_normal, 0, found))


def _float_of(key: Value, type: Type) -> Value:
    sign = 1 << type.bits - 1
    negative, beyond = key < sign, key.k.value(type, _BEYOND).bitcast(key.type)
    size = minimum(select(negative, ~key, key) & sign - 1, beyond)
    return select(negative, size | sign, size).bitcast(type)


def _count_below(k: Kernel, diagonal: Matrix, beside: Matrix, n: Value, x: Value) -> Value:
    """The negative pivots of the matrix less x. One that overflows does no harm: the next divides by it."""
    tiny = FORMATS[x.type].smallest_normal
    pivot, count = k.variable(real_part(diagonal.load(0, 0)) - x), k.variable(n.like(0))
    with k.loop(1, n, unroll=1 if k.target.emulates(x.type) else 4) as i:
        last, coupling = pivot.load(), real_part(beside.load(0, i - 1))
        count.store(count.load() + (last <= -tiny).to(U32))
        # The square of the coupling might underflow.
        ratio = real.divide(coupling, select(abs(last) < tiny, tiny, last))
        pivot.store(real_part(diagonal.load(0, i)) - x - coupling * ratio)
    return count.load() + (pivot.load() <= -tiny).to(U32)
