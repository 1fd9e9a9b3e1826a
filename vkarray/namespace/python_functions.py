"""Where single elements and raw memory meet Python."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import VkArray
from ..arrays.convert import holds_arrays
from ..arrays.fallback.door import run_on_host
from ..routines import load_save_print


def isscalar(element: Any) -> bool:
    """As NumPy's, and true of the 0-D arrays that stand for its scalars."""
    return element._scalar if isinstance(element, VkArray) else np.isscalar(element)


def nditer(op: Any, flags: Any = None, op_flags: Any = None, *args: Any, **kwargs: Any) -> Any:
    """As NumPy's, over a download. It refuses to write to a VkArray, which would never see the changes."""
    operands = op if isinstance(op, list | tuple) else [op]
    by_operand = op_flags if op_flags and not isinstance(op_flags[0], str) else [op_flags or ()] * len(operands)
    if any(isinstance(x, VkArray) and {"readwrite", "writeonly"} & set(own) for x, own in zip(operands, by_operand)):
        raise TypeError("nditer cannot write to a VkArray; assign to a[index] for each index of np.ndindex(a.shape)")
    return np.nditer(op, flags, op_flags, *args, **kwargs)


nditer.__module__ = "vkarray"  # Pickle finds it there.


def frombuffer(buffer: Any, *args: Any, device: Any = None, storage: str | None = None, **kwargs: Any) -> Any:
    """As NumPy's. Memory that can change stays on the host, as an ndarray, unless the call asks for a device."""
    placed = device is not None or storage is not None or isinstance(buffer, VkArray)
    if placed or isinstance(memoryview(buffer).obj, bytes):
        return load_save_print.frombuffer(buffer, *args, device=device, storage=storage, **kwargs)
    return np.frombuffer(buffer, *args, **kwargs)


class vectorize(np.vectorize):
    """As NumPy's. Python cannot run on the device, so a call on VkArrays is a fallback."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = super().__call__
        if not holds_arrays((*args, *kwargs.values())):
            return load_save_print.uploaded(call(*args, **kwargs))

        def vectorize(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:  # The door reports it by this name.
            return call(*args, **kwargs)

        return run_on_host(vectorize, (args, kwargs), {}, "it calls Python for each element")
