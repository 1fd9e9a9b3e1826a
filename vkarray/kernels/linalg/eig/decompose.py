"""The stages, from a stack of matrices to its eigenvalues and eigenvectors."""

from __future__ import annotations

from enum import IntFlag

import numpy as np

from spirv import U32, select

from ...common.access import Buffer
from ...common.launch import Launcher, Out
from ...common.walks import Strided
from ..stacks import Stack, new_flag
from .balancing import load_balanced
from .hessenberg import reduce_to_hessenberg
from .pairs import standardise
from .sizes import NOT_FINITE, is_nothing, two_to
from .sweeps import iterate
from .vectors import eigenvalue, substitute, transform
from .workspace import Note, Team, Workspace, stage

_COMPLEX = np.dtype(np.complex128)


class Found(IntFlag):
    """What is true of some matrix in the stack."""

    NOT_FINITE = 1
    NOT_CONVERGED = 2
    NOT_REAL = 4  # It has an eigenvalue that is not.


def decompose_nonsymmetric(launcher: Launcher, matrices: Strided, with_vectors: bool) -> list[Out]:
    """For a dense stack of float64 or complex128: a word of `Found`, and the complex values and perhaps vectors."""
    count, n, _ = matrices.view.shape
    space = Workspace(launcher, count, n, matrices.dtype, with_vectors)
    load_balanced(space, matrices.read)
    reduce_to_hessenberg(space)
    iterate(space)
    if matrices.dtype.kind == "f":
        standardise(space)
    flag = new_flag(Stack.of(launcher, matrices))
    results = [Out(flag.slot, flag.dtype), launcher.allocate(count * n, _COMPLEX)]
    space.run(_report, *results)
    if with_vectors:
        solutions, vectors = space.allocate(n * n, _COMPLEX), launcher.allocate(count * n * n, _COMPLEX)
        space.run(substitute, solutions)
        space.run(transform, solutions, vectors)
        results.append(vectors)
    return results


@stage
def _report(team: Team, flag: Buffer, results: Buffer) -> None:
    k, values, scale = team.k, team.dense(results, 1), team.note(Note.EXPONENT)
    nothing = k.value(U32, 0)
    failure = select(team.note(Note.UNSOLVED) > 0, int(Found.NOT_CONVERGED), nothing)
    found = k.variable(select(scale == NOT_FINITE, int(Found.NOT_FINITE), failure))
    with team.each(0, team.n) as j:
        value = eigenvalue(team, j)
        values[0, j] = value.scaled(two_to(scale))
        found.store(found.load() | select(is_nothing(value.imag), nothing, int(Found.NOT_REAL)))
    with k.when(found.load() != 0):
        k.at(flag.address, U32).atomic_or(found.load())
