"""Reductions of truth values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import implements
from ..math.sum_prod_max_min import reduce


@implements(np.any)
def any_(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return reduce(np.logical_or, a, axis, bool, out, keepdims, where=where)


@implements(np.all)
def all_(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return reduce(np.logical_and, a, axis, bool, out, keepdims, where=where)
