"""`numpy.linalg`, and the array API standard's `linalg` extension."""

from typing import Any as _Any

import numpy as _np
from numpy.linalg import LinAlgError

from .arrays import as_array as _as_array
from .arrays import cast as _cast
from .namespace.numbers_only import numbers_only as _numbers_only
from .namespace.numbers_only import served as _served

_FROM_NUMPY = _served(_np.linalg, __name__)
globals().update(_FROM_NUMPY)

__all__ = ["LinAlgError"]
__all__ += sorted(_FROM_NUMPY)


def _eig(x: _Any, /) -> _Any:
    """Eigenvalues and eigenvectors. They are always complex, as NumPy's are only from release 2.5 on."""
    result = _np.linalg.eig(_as_array(x))
    return type(result)(*map(_complex, result))


def _eigvals(x: _Any, /) -> _Any:
    """Eigenvalues. They are always complex, as NumPy's are only from release 2.5 on."""
    return _complex(_np.linalg.eigvals(_as_array(x)))


def _complex(x: _Any) -> _Any:
    return _cast(x, _np.promote_types(x.dtype, _np.complex64))


eig = _numbers_only(_eig, _np.linalg.eig, __name__)
eigvals = _numbers_only(_eigvals, _np.linalg.eigvals, __name__)
