"""Eigenvalues and eigenvectors of general matrices. Like NumPy, these compute in double precision whatever they get."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ...arrays import VkArray, as_array, cast, implements, new_array
from ...arrays.algorithms import computed_together, contiguous, layout_for
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.linalg.eig.decompose import Found, decompose_nonsymmetric
from ...kernels.linalg.eig.workspace import LARGEST
from .common import common_dtype, flag_layout, require_square

_MAY_BE_REAL = np.linalg.eigvals([[1.0]]).dtype.kind == "f"  # From NumPy 2.5 on, results are always complex.


class EigResult(NamedTuple):
    eigenvalues: VkArray
    eigenvectors: VkArray


@implements(np.linalg.eig)
def eig(a: Any) -> EigResult:
    return EigResult(*_decompose(as_array(a), with_vectors=True))


@implements(np.linalg.eigvals)
def eigvals(a: Any) -> VkArray:
    return _decompose(as_array(a), with_vectors=False)[0]


def _decompose(a: VkArray, *, with_vectors: bool) -> list[VkArray]:
    require_square(a)
    dtype, n = common_dtype(a), a.shape[-1]
    shapes = [a.shape[:-1], a.shape][: 1 + with_vectors]
    if not a.size:
        return [
            new_array(a, shape, dtype if _MAY_BE_REAL else np.promote_types(dtype, np.complex64)) for shape in shapes
        ]
    if n > LARGEST:
        raise NoKernel(f"the eigenvalues of a general matrix of over {LARGEST} rows are quicker to find in LAPACK")
    matrices = contiguous(a, (math.prod(a.shape[:-2]), n, n), np.promote_types(dtype, np.float64))
    layouts = [flag_layout(a), *(layout_for([a], shape, np.complex128) for shape in shapes)]
    flag, *results = computed_together(Algorithm(decompose_nonsymmetric), [matrices], layouts, with_vectors)
    found = Found(int(flag))
    if Found.NOT_FINITE in found:
        raise LinAlgError("Array must not contain infs or NaNs")
    if Found.NOT_CONVERGED in found:
        raise LinAlgError("Eigenvalues did not converge")
    if _MAY_BE_REAL and dtype.kind == "f" and Found.NOT_REAL not in found:
        return [x.real.astype(dtype) for x in results]
    return [cast(x, np.promote_types(dtype, np.complex64)) for x in results]
