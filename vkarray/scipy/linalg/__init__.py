"""Factorisations and solvers, as in `scipy.linalg`."""

from numpy.linalg import LinAlgError as LinAlgError

from ..serving import other_names as _other_names
from .banded import solve_banded
from .decompositions import eig, eigh, eigvals, eigvalsh, lstsq, norm, pinv, qr, svd, svdvals
from .elimination import lu, lu_factor, lu_solve
from .exponential import expm
from .systems import det, inv, solve
from .triangular import cho_factor, cho_solve, cholesky, solve_triangular

__all__ = [
    "cho_factor", "cho_solve", "cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "expm", "inv", "lstsq", "lu",
    "lu_factor", "lu_solve", "norm", "pinv", "qr", "solve", "solve_banded", "solve_triangular", "svd", "svdvals",
]  # fmt: skip

__getattr__ = _other_names("linalg")
