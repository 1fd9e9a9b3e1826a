"""Two-sided Jacobi sweeps over matrices that fit in shared memory, for eigenvalues and singular values alike.

Rotations from both sides take A to `left.conj().T @ A @ right`, which tends to a diagonal matrix; the two sides are
the same for a Hermitian A. They stay unitary whatever the rank. The pairs of a step are those of Brent and Luk's
systolic array: a thread always holds the same 2 x 2 block, and rows and columns move on between steps.
"""

from __future__ import annotations

import math
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from spirv import BOOL, U32, Kernel, Pointer, Value, maximum, minimum, select

from ..common.elements import REGISTER, DType, Element, Shared, choose, constant
from .rotations import Block, Rotation, hermitian_rotation, peak, polar, singular_rotations, turn_columns
from .scalars import real_part

if TYPE_CHECKING:
    from ...device.logical import Device

NARROWEST = 4  # Smaller matrices are padded.
_CORNERS = list(product((0, 1), repeat=2))


def thread_count(device: Device, dtype: DType, hermitian: bool) -> int:
    """The largest workgroup whose blocks, rotations and bookkeeping fit in shared memory."""
    per_thread = dtype.itemsize * (10 if hermitian else 14) + 8
    fitting = (n for n in (256, 128) if n <= device.limits.group_size and n * per_thread <= device.limits.shared_bytes)
    return next(fitting, 64)


def widest(device: Device, dtype: DType, hermitian: bool) -> int:
    """The side of the largest matrix that one workgroup can take."""
    return 2 * math.isqrt(thread_count(device, dtype, hermitian))


def sort_key(diagonal: Element, hermitian: bool) -> Value:
    """Eigenvalues rise, and singular values fall."""
    return real_part(diagonal) if hermitian else -polar(diagonal)[0]


class Tolerance(NamedTuple):
    """Which pairs need no rotation."""

    absolute: Value | float  # Those coupled by less than this,
    relative: float  # or by less than this share of both diagonal entries.
    # Nearly equal values that are closer than this wait for a later sweep. Their rotation is wide however weak their
    # coupling, and would stir entries not yet visited into those just cleared: convergence would be only linear.
    cluster: Value | float


class _SharedRotations:
    def __init__(self, k: Kernel, dtype: DType, length: int) -> None:
        self._cosines, self._sines = k.shared(REGISTER[dtype], length), Shared(k, dtype, length)

    def __getitem__(self, index: Value) -> Rotation:
        return Rotation(self._cosines[index], self._sines[index])

    def __setitem__(self, index: Value, rotation: Rotation) -> None:
        self._cosines[index], self._sines[index] = rotation


class Jacobi:
    """As many matrices of side `2 * half` as a workgroup has threads for. Index i is paired with i + half.

    Threads are numbered by their block's distance from the diagonal first, so those that find rotations sit together.
    """

    def __init__(self, k: Kernel, dtype: DType, hermitian: bool, half: Value) -> None:
        self._k, self._hermitian, self._half = k, hermitian, half
        self.capacity = half.like(k.group_size) // (half * half)
        self._pairs = self.capacity * half
        distance, self._pair = k.thread // self._pairs, k.thread % self._pairs
        self.active, self.on_diagonal = distance < half, distance == 0
        self.matrix, self._i = self._pair // half, self._pair % half
        self._j = (self._i + distance) % half
        # The row and column of each element of this thread's block.
        self.places = [(self._i + r * half, self._j + c * half) for r, c in _CORNERS]
        self._own = [k.thread + corner * k.group_size for corner in range(4)]
        self._next = [
            select(self.active, self._slot(self._successor(row), self._successor(column)), own)
            for (row, column), own in zip(self.places, self._own)
        ]
        sides = 1 if hermitian else 2
        self._rotations = [_SharedRotations(k, dtype, 2 * k.group_size // NARROWEST) for _ in range(sides)]
        self._shared = [Shared(k, dtype, 4 * k.group_size) for _ in range(1 + sides)]
        self.rotated = k.variable(k.value(BOOL, False))  # Whether this thread found a rotation in the last sweep.
        self._zero = constant(k, 0, dtype)
        self._identity = [choose(row == column, constant(k, 1, dtype), self._zero) for row, column in self.places]

    def start(self, block: Block) -> None:
        matrix, *vectors = self._shared
        for slot, x, one in zip(self._own, block, self._identity):
            matrix[slot] = x
            for shared in vectors:
                shared[slot] = one

    def blocks(self) -> list[Block]:
        """This thread's block of the matrix, of the left vectors and, unless they are the same, of the right ones."""
        return [[shared[slot] for slot in self._own] for shared in self._shared]

    def diagonal(self, index: Value) -> Element:
        """Any diagonal entry of this thread's matrix, after a sweep."""
        return self._shared[0][self._slot(index, index)]

    def replace_diagonal(self, entries: list[Element]) -> None:
        """For `diagonal` to give. Each thread has those of its two columns. It has barriers."""
        self._k.barrier()
        with self._k.when(self.on_diagonal):
            self._shared[0][self._own[0]], self._shared[0][self._own[3]] = entries
        self._k.barrier()

    def sweep(self, tolerance: Tolerance) -> None:
        """Visit every pair once, which brings all rows and columns back to their places. It has barriers."""
        k = self._k
        self.rotated.store(False)
        with k.loop(0, 2 * self._half - 1):
            solved = k.variable(k.value(BOOL, False))
            with k.when(self.on_diagonal):
                self._post_rotations(tolerance, solved)
            blocks = self.blocks()  # Only now, so that they take no registers while rotations are found.
            k.barrier()
            turns = [rotations[self._pair - self._i + self._j] for rotations in self._rotations]
            matrix, *vectors = turn_columns([turns[-1], *turns], blocks)
            matrix = self._rotations[0][self._pair].of_rows(matrix)
            # What rounding leaves there is as large as the tolerance, and would be rotated for ever.
            matrix[1:3] = [choose(solved.load(), self._zero, x) for x in matrix[1:3]]
            for shared, block in zip(self._shared, [matrix, *vectors]):
                for slot, x in zip(self._next, block):
                    shared[slot] = x
            k.barrier()

    def _post_rotations(self, tolerance: Tolerance, solved: Pointer) -> None:
        """Share the rotations for a block on the diagonal, and note in `solved` if they clear its other entries."""
        for rotations in self._rotations:
            rotations[self._pair] = Rotation(real_part(self._zero), self._zero)
        a, b, c, d = block = [self._shared[0][slot] for slot in self._own]
        coupling, smaller = peak(b, c), minimum(peak(a), peak(d))
        cluster = minimum(smaller * 0.25, tolerance.cluster)
        wanted = (coupling > tolerance.absolute) & (coupling > smaller * tolerance.relative)
        if self._hermitian:
            wanted &= maximum(coupling, abs(real_part(a) - real_part(d))) > cluster
        with self._k.when(wanted):
            if self._hermitian:
                self._rotations[0][self._pair], exact = hermitian_rotation(real_part(a), b, real_part(d)), wanted
            else:
                self._rotations[0][self._pair], self._rotations[1][self._pair], exact = singular_rotations(
                    block, cluster
                )
            solved.store(exact)
            self.rotated.store(True)

    def _successor(self, index: Value) -> Value:
        """Index 0 stays. The others go round a ring, up through the first half and down through the second."""
        half = self._half
        rising = select(index == 0, 0, select(index == half - 1, 2 * half - 1, index + 1))
        return select(index < half, rising, select(index == half, 1, index - 1))

    def _slot(self, row: Value, column: Value) -> Value:
        """Where an element of this thread's matrix lies in shared memory."""
        half = self._half
        r, c = (row >= half).to(U32), (column >= half).to(U32)
        i, j = row - r * half, column - c * half
        thread = select(j < i, j + half - i, j - i) * self._pairs + self.matrix * half + i
        return (2 * r + c) * self._k.group_size + thread
