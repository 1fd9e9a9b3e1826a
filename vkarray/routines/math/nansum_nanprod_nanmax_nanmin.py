"""Reductions that leave NaN out. None warns of a slice that is all NaN, since finding one would take a wait."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import implements
from .cumsum_cumprod import without_nan
from .sum_prod_max_min import prod, reduce, sum_


@implements(np.nansum)
def nansum(a: Any, *args: Any, **kwargs: Any) -> Any:
    return sum_(without_nan(a, 0), *args, **kwargs)


@implements(np.nanprod)
def nanprod(a: Any, *args: Any, **kwargs: Any) -> Any:
    return prod(without_nan(a, 1), *args, **kwargs)


@implements(np.nanmax)
def nanmax(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.fmax, a, axis, None, *args, **kwargs)


@implements(np.nanmin)
def nanmin(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
    return reduce(np.fmin, a, axis, None, *args, **kwargs)
