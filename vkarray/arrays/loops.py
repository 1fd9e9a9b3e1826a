"""Which operations make up a ufunc's loop for given dtypes. NumPy chooses the dtypes."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ..caches import cached
from ..errors import NoKernel
from ..kernels.common.elements import DTYPES, DType
from ..kernels.ops import OPS, Call
from .convert import supported

CLIP: np.ufunc = np._core.umath.clip  # type: ignore[attr-defined]
_LOGICAL = {np.logical_and, np.logical_or, np.logical_xor, np.logical_not}


def _is_known(ufunc: np.ufunc) -> bool:
    """A name alone proves nothing, since anyone can make a ufunc."""
    homes = (np, sys.modules.get("scipy.special"))
    return ufunc is CLIP or any(getattr(home, ufunc.__name__, None) is ufunc for home in homes)


def calls_for(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> tuple[Call, ...]:
    """One call for each output of the loop with these input and output dtypes."""
    if any(dtype not in DTYPES for dtype in dtypes):
        raise NoKernel(f"there is no kernel for {', '.join(map(str, dtypes))}")
    dtypes = tuple(supported(bool if ufunc in _LOGICAL else dtype) for dtype in dtypes)
    names = [ufunc.__name__] if ufunc.nout == 1 else [f"{ufunc.__name__}.{i}" for i in range(ufunc.nout)]
    if not _is_known(ufunc) or names[0] not in OPS or dtypes[0].kind not in OPS[names[0]].by_kind:
        raise NoKernel(f"there is no kernel for {dtypes[0]}")
    return tuple(Call(OPS[name], dtypes[: ufunc.nin], output) for name, output in zip(names, dtypes[ufunc.nin :]))


@cached(4096)
def resolve(ufunc: np.ufunc, kinds: tuple[Any, ...], signature: Any, casting: Any) -> tuple[Call, ...]:
    """`kinds` has, for inputs and outputs, a dtype, the type of a Python number, or None."""
    fixed = {} if signature is None else {"signature": signature}
    if all(kind is int for kind in kinds[: ufunc.nin]):
        kinds = (np.dtype(int),) * ufunc.nin + kinds[ufunc.nin :]  # NumPy would compare these as objects.
    return calls_for(ufunc, ufunc.resolve_dtypes(kinds, casting=casting, **fixed))
