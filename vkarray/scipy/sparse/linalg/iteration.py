"""The loop of a solver that tests for convergence on the device, and whose iterate stays as it is from then on.

So the host need look only now and then. If the operators are matrices, it does not even record the iterations: a
stretch of them is replayed from its trace. A trace has one result, so the whole state then lies in one array.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from .... import graph
from ....arrays import VkArray, new_array
from ....arrays.repeats.replay import repeated
from ....kernels.sparse.products import SHARED_TILE
from ..patterns import Array
from ..rows import row_product
from .operators import LinearOperator, MatrixOperator, Product
from .systems import System, keeping_dtype, unchanged

State: TypeAlias = tuple[Array, ...]
Recipe: TypeAlias = tuple[Any, ...]  # One of `_PRODUCTS` by name, and its arguments but the vector.

RUNNING = 1  # Any other status is the `info` to return.
_BETWEEN_LOOKS = 6  # Iterations.
_ALIGNMENT = 4  # Elements.
_PRODUCTS: dict[str, Callable[..., Array]] = {
    "identity": unchanged, "diagonal": np.multiply, "dense": np.matmul, "rows": row_product,
}  # fmt: skip


class Given(NamedTuple):
    multiply: Product
    precondition: Product
    tolerance: Array
    first_residual: Array


class Method:
    """A state is the iterate, the residual, `vectors` that start at 0, `scalars` that start at 1, and a status."""

    vectors: ClassVar[int]
    scalars: ClassVar[int]
    stretch: ClassVar[int]  # As many iterations as fit in a trace.

    @staticmethod
    def step(state: State, given: Given) -> State:
        raise NotImplementedError


def _recipe(operator: LinearOperator | None) -> Recipe | None:
    if not isinstance(operator, MatrixOperator):
        return ("identity",) if operator is None else None
    if isinstance(operator.A, VkArray):
        return "dense", operator.A
    pattern, data = rows = operator.A._rows()
    if rows.is_diagonal:
        return "diagonal", data
    return ("rows", data, pattern.major, pattern.tiles(SHARED_TILE), SHARED_TILE, pattern.minor) if data.size else None


def _stride(n: int) -> int:
    return n + -n % _ALIGNMENT


def _unpacked(method: type[Method], packed: Array, n: int) -> State:
    vectors = [packed[i * _stride(n) :][:n] for i in range(2 + method.vectors)]
    return *vectors, *(packed[i, ...] for i in range(-1 - method.scalars, 0))


def _packed(method: type[Method], state: State) -> Array:
    x = state[0]
    packed = new_array(x, ((2 + method.vectors) * _stride(x.size) + method.scalars + 1,), x.dtype)
    for place, part in zip(_unpacked(method, packed, x.size), state):
        place[...] = part
    return packed


def _stretch(method: type[Method], count: int, packed: Array, recipes: list[Recipe], *constants: Array) -> Array:
    multiply, precondition = (keeping_dtype(partial(_PRODUCTS[name], *operands)) for name, *operands in recipes)
    given = Given(multiply, precondition, *constants)
    state = _unpacked(method, packed, given.first_residual.size)
    for _ in range(count):
        state = method.step(state, given)
    return _packed(method, state)


def solve(method: type[Method], problem: System, callback: Callable[[Array], Any] | None) -> tuple[Array, int]:
    b = problem.b
    if not problem.b_norm:
        return b.copy(), 0
    tolerance = new_array(b, (), b.real.dtype, problem.tolerance)  # As an array, a new one needs no new trace.
    given = Given(problem.multiply, problem.precondition, tolerance, problem.residual)
    scalars = (new_array(b, (), b.dtype, value) for value in (*[1] * method.scalars, RUNNING))
    state: State = (problem.x, problem.residual, *[np.zeros_like(b)] * method.vectors, *scalars)
    # A callback could change a matrix, whose indices must then be checked again.
    recipes = [None] if callback else [*map(_recipe, problem.operators)]
    packed, look = repeated(_packed, method, state) if all(recipes) else None, 1 if callback else _BETWEEN_LOOKS
    for done in range(0, problem.maxiter, look):
        stop = min(done + look, problem.maxiter)
        if packed is None:
            for _ in range(done, stop):
                state = method.step(state, given)
                graph.evaluate([x._base for x in state])
        else:
            for start in range(done, stop, method.stretch):
                count = min(method.stretch, stop - start)
                packed = repeated(_stretch, method, count, packed, recipes, tolerance, problem.residual)
                graph.evaluate([packed._base])
            state = packed[: b.size], packed[-1:]
        if (status := int(state[-1].item().real)) != RUNNING:
            return state[0].copy(), status
        if callback:
            callback(state[0])
    return state[0].copy(), problem.maxiter
