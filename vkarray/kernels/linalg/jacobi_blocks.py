"""Jacobi sweeps over matrices too large for one workgroup.

Rows and columns are cut into bands, which meet in pairs as the players of a tournament do. In each round, one
dispatch sweeps the square where each pair crosses the diagonal, and gathers its rotations into a small matrix.
A second multiplies everything else by those matrices.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

from spirv import U32, Kernel, Value, minimum, select

from ..common.elements import REGISTER, Element, Local, Shared, choose
from ..common.rolled import each
from .jacobi import Jacobi, Tolerance, widest
from .scalars import conjugate, like, minus, multiply_add, plus, real_part
from .stacks import Matrix, Stack, on_stacks, run


@on_stacks
def sweep_blocks(work: Stack, tolerances: Stack, hermitian: bool) -> Stack:
    """One sweep, in place. `work` holds the matrices, then their left vectors, then any right ones.

    For each matrix, `tolerances` has the `absolute` and the `cluster` of its `Tolerance`.
    """
    side, count, n = widest(work.device, work.dtype, hermitian), tolerances.number, work.rows
    pairs, threads = -(-n // side), (side // 2) ** 2
    turns = work._replace(number=(work.number - count) * pairs).new(side, side)
    of_sweep, of_turn = (work.out, turns.out, tolerances, hermitian), (work.out, turns, hermitian)
    for round_ in range(2 * pairs - 1):
        run(_sweep_pairs, count * pairs, *of_sweep, count, n, pairs, round_, group_size=threads)
        run(_turn_tiles, work.number * pairs**2, *of_turn, count, n, pairs, round_, group_size=threads)
    return work


@dataclass(frozen=True, eq=False)
class _Round:
    side: int
    count: Value
    n: Value
    pairs: Value
    number: Value

    def index(self, pair: Value, within: Value) -> Value:
        """The row or column of the matrix for one of a pair's. The last band stays; the others go round a ring."""
        half, ring = self.side // 2, 2 * self.pairs - 1
        first, second = (self.number + pair) % ring, select(pair == 0, ring, (self.number + ring - pair) % ring)
        return select(within < half, first, second) * half + within % half

    def turn(self, turns: Matrix, which: Value | int, matrix: Value, pair: Value) -> Matrix:
        """A pair's left (0) or right (1) rotations, less the identity: small ones then add little rounding error."""
        return turns.member((self.count * which + matrix) * self.pairs + pair)

    def load(self, matrix: Matrix, row: Value, column: Value) -> Element:
        """Zero past the edges. Such rows and columns are never rotated."""
        nearest = matrix.load(minimum(row, self.n - 1), minimum(column, self.n - 1))
        return choose((row < self.n) & (column < self.n), nearest, matrix.zero)

    def store(self, matrix: Matrix, row: Value, column: Value, x: Element) -> None:
        with row.k.when((row < self.n) & (column < self.n)):
            matrix.store(row, column, x)


def _sweep_pairs(k: Kernel, work: Matrix, turns: Matrix, tolerances: Matrix, hermitian: bool, *numbers: Value) -> None:
    half = math.isqrt(k.group_size)
    round_ = _Round(2 * half, *numbers)
    number, pair = k.group // round_.pairs, k.group % round_.pairs
    jacobi, matrix = Jacobi(k, work.dtype, hermitian, k.value(U32, half)), work.member(number)
    places = [(round_.index(pair, row), round_.index(pair, column)) for row, column in jacobi.places]
    jacobi.start([round_.load(matrix, *place) for place in places])
    absolute, cluster = (real_part(tolerances.member(number).load(0, i)) for i in range(2))
    jacobi.sweep(Tolerance(absolute, 0, cluster))
    block, *vectors = jacobi.blocks()
    for place, x in zip(places, block):
        round_.store(matrix, *place, x)
    for which, block in enumerate(vectors):
        for (row, column), x in zip(jacobi.places, block):
            change = choose(row == column, minus(x, like(x, 1)), x)
            round_.turn(turns, which, number, pair).store(row, column, change)


def _update(variables: Sequence[Local], function: Callable[..., Element], *operands: Sequence[Element]) -> None:
    for variable, x in zip(variables, each(function, [variable.load() for variable in variables], *operands)):
        variable.store(x)


def _turn_tiles(k: Kernel, work: Matrix, turns: Matrix, hermitian: bool, *numbers: Value) -> None:
    """Each workgroup turns the columns of the tile where two pairs cross and, in the matrix itself, its rows too."""
    half = math.isqrt(k.group_size)
    round_ = _Round(side := 2 * half, *numbers)
    count, pairs = round_.count, round_.pairs
    stacked, down, across = k.group // (pairs * pairs), k.group // pairs % pairs, k.group % pairs
    plane, number, matrix = stacked // count, stacked % count, work.member(stacked)
    rows, columns = [k.thread // half + i for i in (0, half)], [k.thread % half + i for i in (0, half)]
    own = list(product(rows, columns))
    places = [(round_.index(down, row), round_.index(across, column)) for row, column in own]
    tile, turn = (Shared(k, work.dtype, side * side) for _ in range(2))
    unrolled = 1 if k.target.emulates(REGISTER[work.dtype]) else 2

    def multiply(totals: list[Local], change: Matrix, *, from_left: bool) -> None:
        for (row, column), total in zip(own, totals):
            tile[row * side + column], turn[row * side + column] = total.load(), change.load(row, column)
        k.barrier()
        sums = [Local(work.zero) for _ in own]
        with k.loop(0, side, unrolled) as start:
            for term in (start, start + 1)[:unrolled]:
                firsts = [conjugate(turn[term * side + r]) if from_left else tile[r * side + term] for r in rows]
                seconds = [(tile if from_left else turn)[term * side + column] for column in columns]
                _update(sums, lambda total, x, y: multiply_add(x, y, total), *zip(*product(firsts, seconds)))
        _update(totals, plus, [partial.load() for partial in sums])

    # The tiles on the matrix's diagonal were written by the sweep.
    with k.when((plane > 0) | (down != across)):
        totals = [Local(round_.load(matrix, *place)) for place in places]
        multiply(totals, round_.turn(turns, 0 if hermitian else (plane != 1).to(U32), number, across), from_left=False)
        with k.when(plane == 0):
            k.barrier()
            multiply(totals, round_.turn(turns, 0, number, down), from_left=True)
        for place, total in zip(places, totals):
            round_.store(matrix, *place, total.load())
