"""Sparse arrays and matrices in CSR, CSC and COO form, as in `scipy.sparse`."""

from ..serving import other_names as _other_names
from . import linalg
from .base import issparse
from .construction import (
    diags,
    diags_array,
    eye,
    eye_array,
    identity,
    isspmatrix,
    isspmatrix_coo,
    isspmatrix_csc,
    isspmatrix_csr,
    kron,
)
from .formats import coo_array, coo_matrix, csc_array, csc_matrix, csr_array, csr_matrix, sparray, spmatrix

__all__ = [
    "coo_array", "coo_matrix", "csc_array", "csc_matrix", "csr_array", "csr_matrix", "diags", "diags_array", "eye",
    "eye_array", "identity", "issparse", "isspmatrix", "isspmatrix_coo", "isspmatrix_csc", "isspmatrix_csr", "kron",
    "linalg", "sparray", "spmatrix",
]  # fmt: skip

__getattr__ = _other_names("sparse")
