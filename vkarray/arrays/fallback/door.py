"""The fallback door. Every call that the device refuses and NumPy makes is counted, warned of or forbidden here."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from ... import profiling, settings
from ...errors import FallbackError, FallbackWarning, warn_at_user
from ...kernels.common.elements import DTYPES
from ..array import VkArray
from ..convert import device_of, from_host
from ..host import downloaded
from ..registry import DOOR, ROUTINES
from ..trees import leaves, map_leaves
from .counterparts import WRITERS, counterpart
from .host_copies import HostCopies, is_writeable

_warned: set[str] = set()


def run_on_host(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    reason: str,
    routine: Callable[..., Any] | None = None,
) -> Any:
    """Download the arguments, call NumPy, and upload the results and any arguments that it changed.

    `routine` is what would have served the call on the device. Its parameters tell where results are to go.
    """
    name = _name(function, args)
    _announce(name, reason)
    named = _named(routine, args, kwargs) if routine else {}
    placement = {key: named[key] for key in ("device", "storage") if key in named}
    kwargs = {key: x for key, x in kwargs.items() if key not in placement}
    outs = leaves(named.get("out", kwargs.get("out")))
    written = {*map(id, outs), *map(id, args[: function in WRITERS])}

    def is_array(x: object) -> bool:
        return isinstance(x, VkArray) and (not x._scalar or id(x) in written)

    arrays = [x for x in leaves((args, kwargs)) if isinstance(x, VkArray)]
    copies = HostCopies(filter(is_array, arrays))
    host_args, host_kwargs = map_leaves(lambda x: copies[x] if is_array(x) else downloaded(x), (args, kwargs))
    with profiling.span("fallback", name=name), np.errstate(all="ignore") if routine else nullcontext():
        result = counterpart(function)(*host_args, **host_kwargs)
    copies.write_back()
    results = _Results(copies, arrays, **placement)
    return map_leaves(lambda x: x if any(x is out for out in outs) else results.on_device(x), result)


def report_made_on_host(name: str, reason: str) -> None:
    """For a refused call whose result stays in NumPy, so that only NumPy's success shows it to have been valid."""
    with profiling.span("fallback", name=name):
        _announce(name, reason)


class _Results:
    """Puts what NumPy returns where a routine's results would be."""

    def __init__(
        self, copies: HostCopies, arguments: list[VkArray], device: Any = None, storage: str | None = None
    ) -> None:
        self._copies, self._storage, self._chosen_device = copies, storage, device
        self._device = device_of(*arguments, device=device)
        self._layouts = [x._base.layout for x in arguments]
        self._uploads: dict[int, VkArray] = {}

    def on_device(self, x: Any) -> Any:
        if isinstance(x, np.generic):
            return self._upload(np.asarray(x))._as_scalar() if x.dtype in DTYPES else x
        if not isinstance(x, np.ndarray):
            return x
        original = self._copies.original(x)
        if original is not None and self._is_in_place(original):
            return original
        if original is None and self._copies.overlaps(x):
            x.flags.writeable = False  # A write to this view would never reach the array that it was taken from.
        if type(x) is not np.ndarray or x.dtype not in DTYPES:
            return x
        if id(x) not in self._uploads:
            self._uploads[id(x)] = self._upload(x)
            self._uploads[id(x)]._writeable = original is not None or is_writeable(x)
        return self._uploads[id(x)]

    def _is_in_place(self, x: VkArray) -> bool:
        return self._storage in (None, x.storage) and (self._chosen_device is None or x.device is self._device)

    def _upload(self, host: Any) -> VkArray:
        if self._storage or not self._layouts:
            return from_host(host, self._device, self._storage)
        if not any(layout.texture or layout.pinned or layout.spared for layout in self._layouts):
            return from_host(host, self._device, "buffer")
        try:
            return from_host(host, self._device, "texture" if any(x.pinned for x in self._layouts) else None)
        except ValueError:  # It does not fit a texture.
            return from_host(host, self._device, "buffer")


def _named(routine: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments that the routine has a name for, whether or not it takes all the others."""
    parameters = inspect.signature(routine).parameters
    positional = [name for name, x in parameters.items() if x.kind <= x.POSITIONAL_OR_KEYWORD]
    return {**dict(zip(positional, args)), **{name: x for name, x in kwargs.items() if name in parameters}}


def _name(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    owner = getattr(function, "__objclass__", None)
    if owner is np.ufunc:
        return f"{args[0].__name__}.{function.__name__}".removesuffix(".__call__")
    if owner is np.flatiter:
        return f"flat.{function.__name__}"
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


ROUTINES[DOOR] = run_on_host
