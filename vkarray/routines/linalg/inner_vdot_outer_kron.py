"""Products of vectors, and Kronecker's product."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import arrays, deliver, implements
from .matmul_dot_tensordot import contract_axes, promoted, reshaped, sum_of_products


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    a, b = promoted(a, b)
    return deliver(contract_axes(a, b, [-1], [-1], "inner") if a.ndim and b.ndim else a * b)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    a, b = promoted(a, b)
    return deliver(sum_of_products(a.conj(), reshaped(b, a.shape), None))


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = arrays(a, b)
    return np.multiply(a.reshape(-1, 1), b.reshape(1, -1), out)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = arrays(a, b)
    rank = max(a.ndim, b.ndim)
    pairs = list(zip(*((1,) * (rank - x.ndim) + x.shape for x in (a, b))))
    blocks = a.reshape([n for m, _ in pairs for n in (m, 1)]) * b.reshape([n for _, m in pairs for n in (1, m)])
    return reshaped(blocks, tuple(m * n for m, n in pairs))
