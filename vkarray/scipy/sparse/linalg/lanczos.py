"""Some eigenpairs of a Hermitian operator, by Lanczos's method with thick restarts (Wu and Simon).

A Krylov space has just one vector of each eigenspace, and further copies of a repeated eigenvalue enter it only by
rounding. So when the wanted pairs have converged, the search goes on from a new random vector, until one adds nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....arrays import as_array, cast
from ....errors import NoKernel
from ....random import default_rng
from ...serving import from_scipy, serves
from ..patterns import Array
from .arnoldi import Basis
from .operators import LinearOperator, Product, aslinearoperator
from .systems import floating

_WHICH = ("LM", "SM", "LA", "SA", "BE")
_STALLED = 4  # In roundings of the projection, below which the estimates of residuals do not fall.
_NOISE = 16  # In roundings of a product. If no more of it is new, the basis spans an invariant subspace.
_RISK = 1e-3  # Roughly the chance that the search from a new vector overlooks a copy.
_ROOM = 4  # Vectors that this search needs beside the wanted ones.
_SAFE_EXPONENT = 20


class _RitzPairs:
    """The eigenpairs of the projection, in ascending order. `ranking` has their places, the most wanted first."""

    def __init__(self, projected: NDArray[Any], left_over: float, k: int, which: str, tol: float, eps: float) -> None:
        self.values, self.weights = values, weights = np.linalg.eigh(projected)
        places, norm = np.arange(len(values)), abs(values).max()
        from_ends = np.minimum(2 * places + 1, 2 * places[::-1])
        keys = {"LM": -abs(values), "SM": abs(values), "LA": -values, "SA": values, "BE": from_ends}
        self.ranking = np.argsort(keys[which], kind="stable")
        self.wanted = np.sort(self.ranking[:k])
        self._residuals = left_over * abs(weights[-1])
        self._allowed = np.maximum(tol * np.maximum(abs(values), eps ** (2 / 3)), _STALLED * eps * norm)  # As ARPACK.
        self.converged = self.wanted[(self._residuals <= self._allowed)[self.wanted]]
        self._resolution = max(self._allowed[self.wanted].max(), eps**0.75 * norm)
        self._scores = abs(values) if which in ("LM", "SM") else values
        self._runners_up = self.ranking[k : k + (2 if which == "BE" else 1)]
        # A further copy of one of these would displace the last wanted value.
        self.leaders = self.wanted[
            abs(self._scores[self.wanted] - self._scores[self.ranking[k - 1]]) > self._resolution
        ]

    def agree_with(self, other: _RitzPairs) -> bool:
        ours, theirs = (np.sort(x._scores[x.wanted]) for x in (self, other))
        return bool(abs(ours - theirs).max() <= self._resolution)

    def rule_out_copies(self) -> bool:
        """Whether the next pairs have nearly converged. A copy of a leader would have grown faster than they."""
        gaps = abs(self._scores[self._runners_up, None] - self._scores[self.leaders]).min(axis=1)
        return bool((self._residuals[self._runners_up] <= np.maximum(_RISK * gaps, self._resolution)).all())


def _not_converged(message: str, values: Array, vectors: Array) -> Exception:
    try:
        return from_scipy("sparse.linalg", "").ArpackNoConvergence(message, values, vectors)  # type: ignore[no-any-return]
    except ImportError:
        return RuntimeError(message)  # The base of SciPy's exception.


def _fill(basis: Basis, projected: NDArray[Any], start: int, randoms: Iterator[Array]) -> float:
    """Complete the basis, and the lower triangle of the projection. Returns the length of what is left over."""
    size, like = len(projected), basis.vectors
    while True:
        found = basis.extend(start, size)
        if not np.isfinite(found).all():
            raise RuntimeError("eigsh: the operator or v0 holds infinities or NaN")
        for j in range(start, size):
            projected[j, : j + 1], length = found[j + 1, : j + 1].conj(), float(found[j + 1, j + 1].real)
            if length <= _NOISE * np.finfo(like.dtype).eps * np.linalg.norm(projected[j]):
                basis.put(start := j + 1, next(randoms))
                length = 0.0
                break
        if j == size - 1:
            return length


def _search(
    basis: Basis, randoms: Iterator[Array], limit: int, analyse: Callable[[NDArray[Any], float], _RitzPairs]
) -> _RitzPairs:
    """Restart from the best Ritz vectors, until the wanted ones are found or the limit is reached."""
    size, n = len(basis.vectors) - 1, basis.vectors.shape[1]
    projected, kept, found = np.zeros((size, size), np.result_type(basis.vectors.dtype, float)), 0, None
    for restarts_left in reversed(range(limit)):
        pairs = analyse(projected, _fill(basis, projected, kept, randoms))
        k = len(pairs.wanted)
        has_converged = len(pairs.converged) == k
        is_news = has_converged and not (found and pairs.agree_with(found))
        may_lack_copies = pairs.leaders.size and k + _ROOM <= size < n and (is_news or not pairs.rule_out_copies())
        if not restarts_left or (has_converged and not may_lack_copies):
            break
        best = pairs.ranking[: (kept := k if is_news else k + (size - k) // 2)]
        basis.vectors[:kept] = basis.combined(pairs.weights[:, best].T)
        projected[:] = 0
        projected[:kept, :kept] = np.diag(pairs.values[best])
        if is_news:
            found = pairs
            basis.put(kept, next(randoms))
        else:
            basis.vectors[kept] = basis.vectors[size]
    return pairs


def _randoms(rng: Any, n: int, dtype: Any) -> Iterator[Array]:
    generator = default_rng(0 if rng is None else int(np.random.default_rng(rng).integers(1 << 62)))
    while True:
        yield cast(generator.uniform(-1, 1, n), dtype)


def _in_range(operator: LinearOperator, v: Array) -> tuple[Product, float]:
    """Its product, divided by a scale if the squares in a norm could otherwise overflow or vanish; and that scale."""

    def product(x: Array) -> Array:
        return cast(operator.matvec(x), v.dtype)

    _, exponent = math.frexp(float(abs(product(v)).max()))
    if abs(exponent) <= _SAFE_EXPONENT:
        return product, 1.0
    scale = math.ldexp(0.5, exponent)
    return lambda x: product(x) / scale, scale


@serves("sparse.linalg")
def eigsh(
    A: Any, k: int = 6, M: Any = None, sigma: Any = None, which: str = "LM", v0: Any = None, ncv: int | None = None,
    maxiter: int | None = None, tol: float = 0, return_eigenvectors: bool = True, Minv: Any = None, OPinv: Any = None,
    mode: str = "normal", rng: Any = None,
) -> Any:  # fmt: skip
    """`k` eigenvalues, with their vectors as columns. Waits once for each restart."""
    if any(x is not None for x in (M, sigma, Minv, OPinv)) or mode != "normal":
        raise NoKernel("there is no kernel for a shifted or generalised eigenproblem")
    operator = aslinearoperator(A)
    (n, columns), dtype = operator.shape, floating(operator.dtype)
    if n != columns or k <= 0:
        raise ValueError(f"eigsh needs a square matrix and k above 0, not shape {operator.shape} and k = {k}")
    if k >= n:
        raise NoKernel("all eigenvalues are asked for")
    if which not in _WHICH or (which == "BE" and dtype.kind == "c"):
        raise ValueError(f"which must be one of {', '.join(_WHICH)}, the last only for a real matrix, not {which!r}")
    size, limit = min(max(2 * k + 1, 20) if ncv is None else ncv, n), 10 * n if maxiter is None else maxiter
    if size <= k or limit <= 0:
        raise ValueError(f"ncv must be above k, and maxiter above 0, but they are {size} and {limit}")
    randoms = _randoms(rng, n, dtype)
    random = start = next(randoms)
    if v0 is not None:
        start = as_array(v0, random, dtype)
        if start.shape not in ((n,), (n, 1)) or not start.any():
            raise ValueError(f"v0 must be a vector of {n} elements that are not all zero")
        start = start.reshape(n) / abs(start).max()

    (product, scale), eps = _in_range(operator, random), float(np.finfo(dtype).eps)
    basis = Basis(product, size, start)
    basis.put(0, start)
    pairs = _search(basis, randoms, limit, partial(_RitzPairs, k=k, which=which, tol=tol, eps=eps))
    values, converged = pairs.values * scale, pairs.converged
    if len(converged) == k and not return_eigenvectors:
        return as_array(values[converged if which == "BE" else pairs.ranking[:k][::-1]], start, start.real.dtype)
    if len(converged) == k and dtype.kind == "c":
        converged = pairs.ranking[:k]  # SciPy leaves these to `eigs`, which puts the most wanted first.
    result = as_array(values[converged], start, start.real.dtype), basis.combined(pairs.weights[:, converged].T).T
    if len(converged) < k:
        raise _not_converged(f"only {len(converged)} of {k} eigenvectors converged in {limit} restarts", *result)
    return result
