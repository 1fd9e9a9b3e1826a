"""Conjugate gradients, plain and stabilised. Their scalars never leave the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....arrays.repeats.replay import repeated
from ...serving import serves
from ..patterns import Array
from .iteration import RUNNING, Given, Method, State, solve
from .systems import inner, norm, system

_RHO_VANISHED, _STEP_VANISHED = -10, -11


def _stopped_if(status: Array, condition: Array, info: int) -> Array:
    return np.where((status == RUNNING) & condition, info, status)


def _tested(status: Array, r: Array, tolerance: Array) -> Array:
    return _stopped_if(status, norm(r) < tolerance, 0)


def _plus(x: Array, step: Array, direction: Array, status: Array) -> Array:
    return np.where(status == RUNNING, x + step * direction, x)


def _minus(x: Array, step: Array, direction: Array, status: Array) -> Array:
    return np.where(status == RUNNING, x - step * direction, x)


def _direction(p: Array, z: Array, rho: Array, previous: Array, status: Array) -> Array:
    return np.where(status == RUNNING, p * (rho / previous) + z, p)


def _step(rho: Array, p: Array, q: Array) -> Array:
    return rho / inner(p, q)


class _Plain(Method):
    vectors, scalars, stretch = 1, 1, 3

    @staticmethod
    def step(state: State, given: Given) -> State:
        x, r, p, previous, status = state
        z = given.precondition(r)
        status, rho = repeated(_tested, status, r, given.tolerance), repeated(inner, r, z)
        p = repeated(_direction, p, z, rho, previous, status)
        q = given.multiply(p)
        alpha = repeated(_step, rho, p, q)
        return repeated(_plus, x, alpha, p, status), repeated(_minus, r, alpha, q, status), p, rho, status


def _tested_for_breakdown(status: Array, r: Array, tolerance: Array, rho: Array, omega: Array) -> Array:
    least = float(np.finfo(r.dtype).eps) ** 2
    status = _stopped_if(_tested(status, r, tolerance), abs(rho) < least, _RHO_VANISHED)
    return _stopped_if(status, abs(omega) < least, _STEP_VANISHED)


def _tested_for_zero(status: Array, divisor: Array) -> Array:
    return _stopped_if(status, divisor == 0, _STEP_VANISHED)


def _stabilised_direction(
    p: Array, r: Array, v: Array, rho: Array, previous: Array, alpha: Array, omega: Array, status: Array
) -> Array:
    return np.where(status == RUNNING, (p - omega * v) * (rho / previous * (alpha / omega)) + r, p)


def _smoothing_step(t: Array, s: Array) -> Array:
    return inner(t, s) / inner(t, t)


class _Stabilised(Method):
    vectors, scalars, stretch = 2, 3, 1

    @staticmethod
    def step(state: State, given: Given) -> State:
        x, r, p, v, previous, alpha, omega, status = state
        rho = repeated(inner, given.first_residual, r)
        status = repeated(_tested_for_breakdown, status, r, given.tolerance, rho, omega)
        p = repeated(_stabilised_direction, p, r, v, rho, previous, alpha, omega, status)
        z = given.precondition(p)
        v = given.multiply(z)
        divisor = repeated(inner, given.first_residual, v)
        status, alpha = repeated(_tested_for_zero, status, divisor), rho / divisor
        x, r = repeated(_plus, x, alpha, z, status), repeated(_minus, r, alpha, v, status)
        status, z = repeated(_tested, status, r, given.tolerance), given.precondition(r)
        t = given.multiply(z)
        omega = repeated(_smoothing_step, t, r)
        x, r = repeated(_plus, x, omega, z, status), repeated(_minus, r, omega, t, status)
        return x, r, p, v, rho, alpha, omega, status


@serves("sparse.linalg")
def cg(
    A: Any, b: Any, x0: Any = None, *, rtol: float = 1e-5, atol: float = 0.0, maxiter: int | None = None,
    M: Any = None, callback: Callable[[Array], Any] | None = None,
) -> tuple[Array, int]:  # fmt: skip
    """Solve `A @ x = b` for a Hermitian, positive definite `A`."""
    return solve(_Plain, system(A, b, x0, M, rtol, atol, maxiter), callback)


@serves("sparse.linalg")
def bicgstab(
    A: Any, b: Any, x0: Any = None, *, rtol: float = 1e-5, atol: float = 0.0, maxiter: int | None = None,
    M: Any = None, callback: Callable[[Array], Any] | None = None,
) -> tuple[Array, int]:  # fmt: skip
    """Solve `A @ x = b` for any square `A`."""
    return solve(_Stabilised, system(A, b, x0, M, rtol, atol, maxiter), callback)
