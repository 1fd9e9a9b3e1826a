"""Arrays of records whose fields are numbers. The device holds their bytes, and computes with one field at a time."""

from __future__ import annotations

from collections import Counter

import numpy as np

from ..caches import cached
from ..kernels.common.elements import DTYPES, DType
from ..layout.views import View, dense


def _fields(dtype: DType) -> list[tuple[DType, int]]:
    return [(field[0].base, field[1]) for field in (dtype.fields or {}).values()]


def unit_of(dtype: DType) -> DType | None:
    """The dtype in which to hold such records: that of most fields. None unless each field is a view of numbers."""
    fields = _fields(dtype)
    if not fields or any(x not in DTYPES or offset % x.itemsize or dtype.itemsize % x.itemsize for x, offset in fields):
        return None
    # Booleans could not keep the bytes of other fields.
    commonest = Counter(np.dtype(np.uint8) if x.kind == "b" else x for x, _ in fields).most_common(1)[0][0]
    return DTYPES[DTYPES.index(commonest)]


@cached(256)
def field_of(view: View, dtype: DType, name: str, names: object) -> tuple[View, DType] | None:
    """The view and dtype of `records[name]`, if that is a field. A dtype's `names` can be changed in place."""
    if not dtype.fields or name not in dtype.fields:
        return None
    found = dtype.fields[name]
    field, inner = DTYPES[DTYPES.index(found[0].base)], dense(found[0].shape)
    step = dtype.itemsize // field.itemsize
    strides = tuple(stride * step for stride in view.strides) + inner.strides
    return View(view.offset * step + found[1] // field.itemsize, view.shape + inner.shape, strides), field
