"""`numpy.linalg`, and the array API standard's `linalg` extension."""

from typing import Any as _Any

import numpy as _np
from numpy.linalg import LinAlgError

from . import routines as _routines  # noqa: F401
from .arrays import as_array as _as_array
from .arrays import cast as _cast
from .arrays.registry import exports as _exports

_FROM_NUMPY = _exports(_np.linalg)
globals().update(_FROM_NUMPY)

__all__ = ["LinAlgError", "eig", "eigvals"]
__all__ += sorted(_FROM_NUMPY)


def eig(x: _Any, /) -> _Any:
    """Eigenvalues and eigenvectors from the host's LAPACK, as a fallback. Unlike NumPy's, they are always complex."""
    result = _np.linalg.eig(_as_array(x))
    return type(result)(*map(_complex, result))


def eigvals(x: _Any, /) -> _Any:
    """Eigenvalues from the host's LAPACK, as a fallback. Unlike NumPy's, they are always complex."""
    return _complex(_np.linalg.eigvals(_as_array(x)))


def _complex(x: _Any) -> _Any:
    return _cast(x, _np.promote_types(x.dtype, _np.complex64))
