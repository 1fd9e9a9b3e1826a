"""Eigenvalues and singular values of stacks of small matrices, from scaling to sorting, in one dispatch."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from spirv import BOOL, I32, U32, U64, Kernel, Value, maximum, minimum, select
from spirv.math.bits import FORMATS, high_word, magnitude, power_of_two

from ..common.access import Buffer
from ..common.elements import REGISTER, Element, Local, choose, constant, join, parts
from ..common.launch import Launcher, Out
from ..common.rolled import each
from ..common.walks import Strided
from .compact import scaled, times
from .jacobi import NARROWEST, Jacobi, Tolerance, thread_count
from .rotations import Block, negligible, polar
from .scalars import conjugate, like, real_part

_MOST_SWEEPS = 60


def decompose_small(launcher: Launcher, matrices: Strided, sides: int) -> list[Out]:
    """The values and vectors of a dense stack: as `eigh` gives from the lower triangles or, for two sides, as `svd`.

    The values are NaN for a matrix that is not finite, and for those of a workgroup that fails to converge.
    """
    (count, n, _), dtype = matrices.view.shape, matrices.dtype
    results = [launcher.allocate(count * n, np.finfo(dtype).dtype)]
    results += [launcher.allocate(count * n * n, dtype) for _ in range(sides)]
    half, threads = -(-max(n, NARROWEST) // 2), thread_count(launcher.device, dtype, hermitian=sides == 1)
    sizes = np.uint64(count), np.uint32(n), np.uint32(half)
    launcher.launch(_decompose, -(-count // (threads // half**2)), *sizes, matrices.read, *results, group_size=threads)
    return results


def _decompose(k: Kernel, count: Value, n: Value, half: Value, a: Buffer, values: Buffer, *vectors: Buffer) -> None:
    hermitian, type = len(vectors) == 1, REGISTER[a.dtype]
    jacobi = Jacobi(k, a.dtype, hermitian, half)
    number = k.group.to(U64) * jacobi.capacity.to(U64) + jacobi.matrix.to(U64)
    present = jacobi.active & (number < count)
    a, *factors = (buffer.shifted(number * (n * n).to(U64)) for buffer in (a, *vectors))
    inside = [present & (row < n) & (column < n) for row, column in jacobi.places]
    block = [_load(k, a, n, *place, wanted, hermitian) for place, wanted in zip(jacobi.places, inside)]
    finite, exponent = _measure(k, jacobi, block)
    block = list(each(lambda x: scaled(x, power_of_two(-exponent, type)), block))
    jacobi.start([choose(finite, x, constant(k, 0, a.dtype)) for x in block])
    sound = _converge(k, jacobi, Tolerance(negligible(real_part(block[0])), FORMATS[type].roundoff, 0)) & finite

    columns = [column for _, column in jacobi.places[:2]]
    diagonal, (_, left, *right) = [jacobi.diagonal(column) for column in columns], jacobi.blocks()
    if not hermitian:  # The phases move from the diagonal to the left vectors.
        phases = list(each(lambda x: polar(x)[1], diagonal))
        turned = list(each(times, [*left, *diagonal], [*phases, *phases, *map(conjugate, phases)]))
        left, diagonal = turned[:4], turned[4:]
    keys = [real_part(x) if hermitian else -abs(real_part(x)) for x in diagonal]
    ranks = [k.variable(k.value(U32, 0)) for _ in columns]
    jacobi.replace_diagonal([like(x, key) for x, key in zip(diagonal, keys)])
    with k.loop(0, n) as other:
        rival = real_part(jacobi.diagonal(other))
        for column, own, ahead in zip(columns, keys, ranks):
            ahead.store(ahead.load() + ((rival < own) | ((rival == own) & (other < column))).to(U32))

    restored = each(lambda key: (key if hermitian else -key) * power_of_two(exponent, type), keys)
    found = [select(sound, value, math.nan) for value in restored]
    for corner, (row, column) in enumerate(jacobi.places):
        with k.when(inside[corner]):
            rank = ranks[corner % 2].load()
            factors[0][row * n + rank] = left[corner]
            if not hermitian:
                factors[1][rank * n + row] = conjugate(right[0][corner])
            with k.when(row == column):
                values[number * n.to(U64) + rank.to(U64)] = found[corner % 2]


def _load(k: Kernel, a: Buffer, n: Value, row: Value, column: Value, wanted: Value, hermitian: bool) -> Element:
    element = Local(constant(k, 0, a.dtype))
    with k.when(wanted):
        element.store(a[maximum(row, column) * n + minimum(row, column) if hermitian else row * n + column])
    if not hermitian:
        return element.load()
    real, *imag = parts(element.load())
    return join([real, *(select(row == column, 0, select(row < column, -part, part)) for part in imag)])


def _measure(k: Kernel, jacobi: Jacobi, block: Block) -> tuple[Value, Value]:
    """Whether this thread's matrix is finite, and the exponent of its largest part, kept within the normal range."""
    form = FORMATS[real_part(block[0]).type]
    peaks = k.shared(U32, 4 * k.group_size // NARROWEST**2)
    with k.when(k.thread < peaks.length):
        peaks[k.thread] = 0
    k.barrier()
    peaks.at(jacobi.matrix).atomic_max(reduce(maximum, (high_word(magnitude(p)) for x in block for p in parts(x))))
    k.barrier()
    exponent = (peaks[jacobi.matrix] >> form.exponent_shift).to(I32) - form.bias
    return exponent <= form.bias, minimum(maximum(exponent, 1 - form.bias), form.bias - 1)


def _converge(k: Kernel, jacobi: Jacobi, tolerance: Tolerance) -> Value:
    """Sweep until no matrix of the workgroup needs a rotation; one that has finished does not change."""
    last_busy, sweeps, busy = k.shared(U32, 1), k.variable(k.value(U32, 0)), k.variable(k.value(BOOL, True))
    with k.when(k.thread == 0):
        last_busy[0] = 0
    with k.loop_while(lambda: busy.load() & (sweeps.load() < _MOST_SWEEPS)):
        sweeps.store(sweeps.load() + 1)
        jacobi.sweep(tolerance)
        with k.when(jacobi.rotated.load()):
            last_busy.at(0).atomic_max(sweeps.load())
        k.barrier()
        busy.store(last_busy[0] == sweeps.load())
    return ~busy.load()
