"""The fallback door: the only place where NumPy computes a result in the device's stead."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import profiling, settings
from ..errors import FallbackError, FallbackWarning, warn_at_user
from ..kernels.elements import DTYPES
from .array import VkArray
from .convert import assign, device_of, from_host

_warned: set[str] = set()


def run_on_host(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], reason: str) -> Any:
    """Download the arguments, call NumPy, and upload the results and any arguments that it changed."""
    name = _name(function, args)
    _announce(name, reason)
    copies: dict[int, tuple[VkArray, NDArray[Any], bytes]] = {}

    def to_host(x: object) -> object:
        if not isinstance(x, VkArray):
            return x
        if id(x) not in copies:
            host = np.asarray(x)
            host.flags.writeable = x._writeable
            copies[id(x)] = x, host, host.tobytes()
        return copies[id(x)][1]

    placement = {key: kwargs.pop(key, None) for key in ("device", "storage")}
    with profiling.span("fallback", name=name):
        result = function(*map_leaves(to_host, args), **map_leaves(to_host, kwargs))
    for x, host, before in copies.values():
        if host.tobytes() != before:
            assign(x, host)
    originals = {id(host): x for x, host, _ in copies.values()}
    device = device_of(*originals.values(), device=placement["device"])

    def to_device(x: Any) -> object:
        if id(x) in originals:
            return originals[id(x)]
        if not (type(x) is np.ndarray or isinstance(x, np.generic)) or x.dtype not in DTYPES:
            return x
        array = from_host(np.asarray(x), device, placement["storage"])
        return array._as_scalar() if isinstance(x, np.generic) else array

    return map_leaves(to_device, result)


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to everything in nested lists, tuples and dicts."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    if not isinstance(tree, list | tuple):
        return function(tree)
    items = [map_leaves(function, item) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def _name(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    if getattr(function, "__objclass__", None) is np.ufunc:
        return f"{args[0].__name__}.{function.__name__}".removesuffix(".__call__")
    module = getattr(function, "__module__", None) or ""
    return f"{module}.{function.__name__}".removeprefix("numpy.") if module.startswith("numpy") else function.__name__


def _announce(name: str, reason: str) -> None:
    policy = settings.fallback()
    if policy == "error":
        raise FallbackError(f"{name} cannot run on the device ({reason}), and VKARRAY_FALLBACK=error forbids the host")
    for profile in profiling.active:
        profile.fallbacks.append(name)
    if policy == "warn" and name not in _warned:
        _warned.add(name)
        warn_at_user(f"{name} ran on the host ({reason}); set VKARRAY_FALLBACK=allow to accept that", FallbackWarning)
