"""Restarted GMRES, with the preconditioner on the left."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....arrays.repeats.replay import repeated
from ....errors import warn_at_user
from ...serving import serves
from ..patterns import Array
from .arnoldi import Basis
from .systems import norm, system

_BETWEEN_LOOKS = 10


class _Projection:
    """The small least-squares problem of one cycle, which plane rotations keep triangular."""

    def __init__(self, length: float) -> None:
        self._rotations: list[tuple[float, Any]] = []
        self._columns: list[list[Any]] = []
        self._target: list[Any] = [length]

    def add(self, column: list[Any]) -> float:
        """Take a column of the Hessenberg matrix. Returns the norm of the least residual."""
        for i, (cos, sin) in enumerate(self._rotations):
            upper, lower = column[i : i + 2]
            column[i : i + 2] = cos * upper + sin * lower, cos * lower - sin.conjugate() * upper
        diagonal, below = column[-2], column.pop().real
        length, phase = math.hypot(abs(diagonal), below), diagonal / abs(diagonal) if diagonal else 1.0
        cos, sin = (abs(diagonal) / length, phase * below / length) if length else (1.0, 0.0)
        self._rotations.append((cos, sin))
        self._columns.append([*column[:-1], phase * length])
        self._target[-1:] = cos * self._target[-1], -sin.conjugate() * self._target[-1]
        return float(abs(self._target[-1]))

    def solution(self) -> NDArray[Any]:
        y = self._target[:-1]
        for j, column in reversed([*enumerate(self._columns)]):
            y[j] = y[j] / column[j] if column[j] else 0.0
            y[:j] = [earlier - y[j] * entry for earlier, entry in zip(y[:j], column)]
        return np.array(y)


def _cycle(basis: Basis, steps: int, stride: int, eps: float) -> Iterator[tuple[_Projection, float, bool]]:
    """After each step: the problem so far, its residual, and whether the space has stopped growing."""
    for start in range(0, steps, stride):
        stop = min(start + stride, steps)
        found = basis.extend(start, stop)
        if not start:
            projection = _Projection(float(found[0, 0].real))
        for j in range(start + 1, stop + 1):
            column = found[j, : j + 1].tolist()
            if is_exhausted := abs(column[-1]) <= eps * math.hypot(*map(abs, column)):
                column[-1] = 0.0
            yield projection, projection.add(column), is_exhausted


@serves("sparse.linalg")
def gmres(
    A: Any, b: Any, x0: Any = None, *, rtol: float = 1e-5, atol: float = 0.0, restart: int | None = None,
    maxiter: int | None = None, M: Any = None, callback: Callable[[Any], Any] | None = None,
    callback_type: str | None = None,
) -> tuple[Array, int]:  # fmt: skip
    """Solve `A @ x = b` for any square `A`, by the least residual in a Krylov space."""
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type must be 'x', 'pr_norm' or 'legacy', not {callback_type!r}")
    if any(count is not None and count <= 0 for count in (restart, maxiter)):
        raise ValueError(f"restart and maxiter must be above 0, but they are {restart} and {maxiter}")
    if callback and callback_type is None:
        warn_at_user("SciPy will change the default callback_type of gmres, so give one", DeprecationWarning)
    multiply, precondition, b, x, r, b_norm, tolerance, limit, _ = system(A, b, x0, M, rtol, atol, maxiter)
    if not b_norm:
        return b.copy(), 0
    r_norm, scale = np.stack([repeated(norm, r), repeated(norm, precondition(b))]).tolist()
    if r_norm < tolerance:
        return x, 0

    size, eps = min(20 if restart is None else restart, b.size), float(np.finfo(b.dtype).eps)
    basis = Basis(lambda v: precondition(multiply(v)), size, b)
    # A cycle sees only the preconditioned residual. Its aim for that follows how the true one has fared.
    caution, aim = 1.0, scale * min(1.0, tolerance / b_norm)
    report = callback if callback_type != "x" else None
    steps_left = limit if report and callback_type != "pr_norm" else limit * size
    for _ in range(limit):
        basis.put(0, precondition(r))
        cycle = _cycle(basis, min(size, steps_left), 1 if report else _BETWEEN_LOOKS, eps)
        for projection, estimate, is_exhausted in cycle:  # noqa: B007
            steps_left -= 1
            if report:
                report(estimate / b_norm)
            if estimate <= aim or is_exhausted:
                break
        x = x + basis.combined(projection.solution())
        r = b - multiply(x)
        r_norm = float(repeated(norm, r))
        if callback and not report:
            callback(x)
        if r_norm <= tolerance or is_exhausted or not steps_left:
            break
        caution = max(eps, caution / 4) if estimate <= aim else min(1.0, 1.5 * caution)
        aim = estimate * min(caution, tolerance / r_norm)
    return x, 0 if r_norm <= tolerance else limit
