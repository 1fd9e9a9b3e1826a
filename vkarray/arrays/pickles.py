"""Pickles of arrays, and the names in pickles that earlier releases wrote."""

from __future__ import annotations

import contextlib
import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import settings
from ..errors import DeviceError, FallbackWarning, warn_at_user
from .array import VkArray
from .convert import device_of, from_host
from .registry import ROUTINES

PICKLE_VERSION = 1

# A pickle names a function or a class by its module. These are the modules that a release had, and where their
# public contents are now.
_MOVED = {
    "control": ["namespace.control"],
    "inspection": ["namespace.inspection"],
    "routines.algebra": [f"routines.linalg.{name}" for name in ("aliases", "matrix_power_multi_dot", "trace_cross")],
    "routines.factorisations": ["routines.linalg.cholesky_qr", "routines.linalg.solve_inv_det"],
    "routines.formulas": ["routines.math.emath"],
    "routines.norms": ["routines.linalg.norm"],
    "routines.ranks": ["routines.linalg.lstsq_pinv_rank_cond"],
    "routines.sets": ["routines.sorting.unique"],
    "routines.spectra": ["routines.linalg.eigh_svd"],
}


def _reduce(array: VkArray) -> tuple[Any, ...]:
    layout = array._base.layout
    storage = array.storage if layout.pinned or not (layout.texture or layout.spared) else None
    return unpickle, (PICKLE_VERSION, np.asarray(array), storage, array._scalar)


def _on_default_device(host: NDArray[Any], storage: str | None) -> VkArray:
    device = device_of()
    device.stream.require_usable()  # Without this, a small array would open and fail only when it is read.
    try:
        return from_host(host, device, storage)
    except ValueError:  # The texture does not fit this device.
        return from_host(host, device, "buffer")


def unpickle(version: int, host: NDArray[Any], storage: str | None, scalar: bool) -> Any:
    """Stored pickles name this function, as `vkarray._unpickle`. They open on the default device, or else in NumPy.

    A process pool unpickles its tasks and results outside any handler, and waits for ever if that raises.
    """
    if version > PICKLE_VERSION:
        raise ValueError(f"this pickle has format {version}, but this vkarray reads up to {PICKLE_VERSION}; upgrade it")
    try:
        array = _on_default_device(host, storage)
    except (DeviceError, MemoryError) as error:
        if settings.fallback() != "allow":
            with contextlib.suppress(FallbackWarning):  # A filter may have made it an error.
                warn_at_user(f"a pickled VkArray was opened as an ndarray: {error}", FallbackWarning)
        return host[()] if scalar else host
    array._scalar = scalar
    return array


unpickle.__module__, unpickle.__qualname__ = "vkarray", "_unpickle"
ROUTINES[np.ndarray.__reduce__] = _reduce


def _moved(old: str, name: str) -> Any:
    for new in () if name.startswith("_") else _MOVED[old]:
        if hasattr(module := importlib.import_module(f"vkarray.{new}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'vkarray.{old}' has no attribute {name!r}")


for _old in _MOVED:
    sys.modules[f"vkarray.{_old}"] = _module = ModuleType(f"vkarray.{_old}")
    vars(_module)["__getattr__"] = partial(_moved, _old)
