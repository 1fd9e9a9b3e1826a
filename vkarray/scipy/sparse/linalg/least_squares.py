"""Paige and Saunders's LSQR.

Its bidiagonalisation does not depend on its rotations or stopping tests. So the device runs several steps ahead, the
host works through their scalars together, and only the steps up to the stop reach the solution.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....arrays import as_array, cast, new_array
from ....arrays.repeats.replay import repeated
from ....errors import NoKernel
from ...serving import serves
from ..patterns import Array
from .arnoldi import normalised
from .operators import LinearOperator, aslinearoperator
from .systems import floating, norm

_BETWEEN_LOOKS = 8
_EPS = float(np.finfo(float).eps)


class _Step(NamedTuple):
    """In the paper's names. The solution moves by `phi / rho` times `w`."""

    w: Array
    added_to_norm: float  # The squares of the new entries of the bidiagonal matrix.
    rho: float
    theta: float
    phi: float
    phibar: float
    psi: float
    arnorm: float


def _less(product: Array, factor: Array, vector: Array) -> Array:
    return product - factor * vector


def _unit(vector: Array) -> tuple[Array, Array]:
    length = repeated(norm, vector)
    return repeated(normalised, vector, length), length


def _steps(
    A: LinearOperator, u: Array, v: Array, alpha: Array, phibar: float, damp: float
) -> Iterator[tuple[_Step, float]]:
    """Each with the norm of its `w`. They end when the bidiagonalisation does."""
    w, rhobar = v, float(alpha)
    last_alpha = rhobar
    while rhobar:
        vectors, lengths, steps = list[Array](), list[Array](), list[_Step]()
        for _ in range(_BETWEEN_LOOKS):
            u, beta = _unit(repeated(_less, A.matvec(v), alpha, u))
            v, alpha = _unit(repeated(_less, A.rmatvec(u), beta, v))
            vectors.append(v)
            lengths += beta, alpha
        for vector, (below, beside) in zip(vectors, np.stack(lengths).reshape(-1, 2).tolist()):
            psi = 0.0
            if damp > 0:  # One rotation takes out the damping, and the next what is below the diagonal.
                damped = math.hypot(rhobar, damp)
                psi, phibar, rhobar = damp / damped * phibar, rhobar / damped * phibar, damped
            rho = math.hypot(rhobar, below)
            cos, sin = rhobar / rho, below / rho
            theta, rhobar, phi, phibar = sin * beside, -cos * beside, cos * phibar, sin * phibar
            added = last_alpha**2 + below**2 + damp**2 if below else 0.0
            steps.append(_Step(w, added, rho, theta, phi, phibar, psi, beside * abs(sin * phi)))
            w, last_alpha = vector - theta / rho * w, beside
            if not rhobar:
                break
        yield from zip(steps, np.stack([repeated(norm, step.w) for step in steps]).tolist())


class _SolutionNorm:
    """Estimates it by rotations from the right, which make the upper bidiagonal factor a lower one."""

    def __init__(self) -> None:
        self.settled, self._cos, self._sin, self._z = 0.0, -1.0, 0.0, 0.0  # The first is a sum of squares.

    def after(self, step: _Step) -> float:
        diagonal, target = -self._cos * step.rho, step.phi - self._sin * step.rho * self._z
        estimate, gamma = math.hypot(math.sqrt(self.settled), target / diagonal), math.hypot(diagonal, step.theta)
        self._cos, self._sin, self._z = diagonal / gamma, step.theta / gamma, target / gamma
        self.settled += self._z * self._z
        return estimate


@serves("sparse.linalg")
def lsqr(
    A: Any, b: Any, damp: float = 0.0, atol: float = 1e-6, btol: float = 1e-6, conlim: float = 1e8,
    iter_lim: int | None = None, show: bool = False, calc_var: bool = False, x0: Any = None,
) -> tuple[Any, ...]:  # fmt: skip
    """Minimise `|A @ x - b|^2 + damp^2 |x - x0|^2`. The results are SciPy's ten."""
    if show:
        raise NoKernel("only SciPy prints a log of the iterations")
    A, b, damp = aslinearoperator(A), as_array(b), float(damp)
    b = np.atleast_1d(b.squeeze())
    if b.shape != A.shape[:1]:
        raise ValueError(f"b has shape {b.shape}, but the matrix has {A.shape[0]} rows")
    b = cast(b, np.result_type(floating(A.dtype), floating(b.dtype)))
    limit, variances = 2 * A.shape[1] if iter_lim is None else iter_lim, new_array(b, A.shape[1:], float)
    x: Array = variances.copy() if x0 is None else as_array(x0, b).copy()
    u, beta = _unit(b if x0 is None else b - A.matvec(x))
    v, alpha = _unit(A.rmatvec(u))
    b_norm, r2norm, arnorm = np.stack([repeated(norm, b), beta, alpha * beta]).tolist()
    stop, count, r1norm, anorm, acond, xnorm = 0, 0, r2norm, 0.0, 0.0, 0.0
    if not arnorm or limit <= 0:
        return x, stop, count, r1norm, r2norm, anorm, acond, arnorm, xnorm, variances

    solution_norm, inverse_norm, damped_residual = _SolutionNorm(), 0.0, 0.0
    for count, (step, w_norm) in enumerate(_steps(A, u, v, alpha, r2norm, damp), 1):
        x = x + step.phi / step.rho * step.w
        if calc_var:
            variances = variances + (step.w / step.rho) ** 2
        anorm, arnorm = math.sqrt(anorm * anorm + step.added_to_norm), step.arnorm
        inverse_norm, damped_residual = (
            math.hypot(inverse_norm, w_norm / step.rho),
            math.hypot(damped_residual, step.psi),
        )
        xnorm, acond, r2norm = solution_norm.after(step), anorm * inverse_norm, math.hypot(step.phibar, damped_residual)
        undamped = r2norm * r2norm - damp * damp * solution_norm.settled
        r1norm = math.copysign(math.sqrt(abs(undamped)), undamped) if damp > 0 else r2norm
        residual, reach = (r2norm / b_norm, anorm * xnorm / b_norm) if b_norm else (math.inf, math.inf)
        gradient, conditioning = arnorm / (anorm * r2norm + _EPS), 1 / (acond + _EPS)
        reasons = [  # By SciPy's numbers, from 1.
            residual <= btol + atol * reach, gradient <= atol, conlim > 0 and conditioning <= 1 / conlim,
            1 + residual / (1 + reach) <= 1, 1 + gradient <= 1, 1 + conditioning <= 1, count >= limit,
        ]  # fmt: skip
        if any(reasons):
            stop = reasons.index(True) + 1
            break
    return x, stop, count, r1norm, r2norm, anorm, acond, arnorm, xnorm, variances
