"""Jacobi sweeps over matrices too large for one workgroup.

Rows and columns are cut into bands, which meet in pairs as the players of a tournament do. In each round, one
dispatch sweeps the square where each pair crosses the diagonal, and gathers its rotations into a small matrix.
A second multiplies everything else by those matrices.
"""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spirv import U32, U64, Kernel, Value, select

from ..access import Buffer
from ..elements import Element, Local, Shared, choose, constant
from ..launch import In, Out, launch
from ..tiles import allocate, window
from .jacobi import Jacobi, Tolerance, widest
from .scalars import conjugate, like, minus, multiply_add, plus, real_part

if TYPE_CHECKING:
    from ...device.logical import Device


def sweep_blocks(device: Device, count: int, n: int, tolerances: In, work: Out, *, hermitian: bool) -> None:
    """One sweep, in place. `work` has the shape (2 or 3, count, n, n): matrices, left vectors, and any right ones.

    `tolerances` has the shape (2, count): the `absolute` and the `cluster` of each matrix's `Tolerance`.
    """
    side, sides = widest(device, work.dtype, hermitian), 1 if hermitian else 2
    pairs, threads = -(-n // side), (side // 2) ** 2
    turns = allocate(device, sides * count * pairs * side**2, work.dtype)
    for round_ in range(2 * pairs - 1):
        common = side, hermitian, work, *map(np.uint32, (count, n, pairs, round_))
        launch(device, _sweep_pairs, count * pairs, tolerances, turns, *common, group_size=threads)
        launch(device, _turn_tiles, (1 + sides) * count * pairs**2, In(*turns), *common, group_size=threads)


class _Round(NamedTuple):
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

    def matrix(self, work: Buffer, number: Value) -> Buffer:
        return window(work, number.to(U64) * (self.n * self.n).to(U64))

    def turn(self, turns: Buffer, which: Value | int, matrix: Value, pair: Value) -> Buffer:
        """A pair's left (0) or right (1) rotations, less the identity: small ones then add little rounding error."""
        return window(turns, ((self.count * which + matrix) * self.pairs + pair).to(U64) * self.side**2)

    def load(self, matrix: Buffer, row: Value, column: Value) -> Element:
        """Zero past the edges. Such rows and columns are never rotated."""
        inside = (row < self.n) & (column < self.n)
        return choose(inside, matrix[select(inside, row * self.n + column, 0)], constant(row.k, 0, matrix.dtype))

    def store(self, matrix: Buffer, row: Value, column: Value, x: Element) -> None:
        with row.k.when((row < self.n) & (column < self.n)):
            matrix[row * self.n + column] = x


def _sweep_pairs(
    k: Kernel, tolerances: Buffer, turns: Buffer, side: int, hermitian: bool, work: Buffer, *numbers: Value
) -> None:
    round_ = _Round(side, *numbers)
    number, pair = k.group // round_.pairs, k.group % round_.pairs
    jacobi, matrix = Jacobi(k, work.dtype, hermitian, k.value(U32, side // 2)), round_.matrix(work, number)
    places = [(round_.index(pair, row), round_.index(pair, column)) for row, column in jacobi.places]
    jacobi.start([round_.load(matrix, *place) for place in places])
    absolute, cluster = (real_part(tolerances[i]) for i in (number, round_.count + number))
    jacobi.sweep(Tolerance(absolute, 0, cluster))
    block, *vectors = jacobi.blocks()
    for place, x in zip(places, block):
        round_.store(matrix, *place, x)
    for which, block in enumerate(vectors):
        for (row, column), x in zip(jacobi.places, block):
            change = choose(row == column, minus(x, like(x, 1)), x)
            round_.turn(turns, which, number, pair)[row * side + column] = change


def _turn_tiles(k: Kernel, turns: Buffer, side: int, hermitian: bool, work: Buffer, *numbers: Value) -> None:
    """Each workgroup turns the columns of the tile where two pairs cross and, in the matrix itself, its rows too."""
    round_, half = _Round(side, *numbers), side // 2
    count, pairs = round_.count, round_.pairs
    stacked, down, across = k.group // (pairs * pairs), k.group // pairs % pairs, k.group % pairs
    plane, number, matrix = stacked // count, stacked % count, round_.matrix(work, stacked)
    rows, columns = [k.thread // half + i for i in (0, half)], [k.thread % half + i for i in (0, half)]
    slots = [row * side + column for row, column in product(rows, columns)]
    places = [(round_.index(down, row), round_.index(across, column)) for row, column in product(rows, columns)]
    tile, turn = (Shared(k, work.dtype, side * side) for _ in range(2))

    def multiply(totals: list[Local], change: Buffer, *, from_left: bool) -> None:
        for slot, total in zip(slots, totals):
            tile[slot], turn[slot] = total.load(), change[slot]
        k.barrier()
        sums = [Local(constant(k, 0, work.dtype)) for _ in slots]
        with k.loop(0, side, 2) as start:
            for term in (start, start + 1):
                firsts = [conjugate(turn[term * side + r]) if from_left else tile[r * side + term] for r in rows]
                seconds = [(tile if from_left else turn)[term * side + column] for column in columns]
                for partial, (x, y) in zip(sums, product(firsts, seconds)):
                    partial.store(multiply_add(x, y, partial.load()))
        for total, partial in zip(totals, sums):
            total.store(plus(total.load(), partial.load()))

    # The tiles on the matrix's diagonal were written by the sweep.
    with k.when((plane > 0) | (down != across)):
        totals = [Local(round_.load(matrix, *place)) for place in places]
        multiply(totals, round_.turn(turns, 0 if hermitian else (plane != 1).to(U32), number, across), from_left=False)
        with k.when(plane == 0):
            k.barrier()
            multiply(totals, round_.turn(turns, 0, number, down), from_left=True)
        for place, total in zip(places, totals):
            round_.store(matrix, *place, total.load())
