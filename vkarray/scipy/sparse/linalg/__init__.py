"""Iterative solvers, as in `scipy.sparse.linalg`."""

from ...serving import other_names as _other_names
from .conjugate_gradients import bicgstab, cg
from .lanczos import eigsh
from .least_squares import lsqr
from .minimal_residuals import gmres
from .operators import LinearOperator, aslinearoperator

__all__ = ["LinearOperator", "aslinearoperator", "bicgstab", "cg", "eigsh", "gmres", "lsqr"]

__getattr__ = _other_names("sparse.linalg")
