"""The array API standard's inspection namespace."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import device_of
from ..device import list_adapters, open_device
from ..kernels.common.elements import DType


class Info:
    """What `__array_namespace_info__()` returns. Dtypes are NumPy's, on every device."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Any:
        return device_of()

    def devices(self) -> tuple[Any, ...]:
        return tuple(open_device(adapter) for adapter in list_adapters() if not adapter.missing)

    def default_dtypes(self, *, device: Any = None) -> dict[str, DType]:
        device_of(device=device)
        return dict(np.__array_namespace_info__().default_dtypes())  # type: ignore[arg-type]

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, DType]:
        device_of(device=device)
        return dict(np.__array_namespace_info__().dtypes(kind=kind))
