"""Running each call on ndarrays and on VkArrays, and comparing what comes out."""

import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from numpy.testing import overrides

import vkarray as vk

from .calls import CALLS, INPUTS, call_ufunc

_DATES = "It takes dates, which stay in NumPy."
REASONS = dict.fromkeys(("busday_count", "busday_offset", "datetime_as_string", "is_busday", "isnat"), _DATES)
TOLERANCE = 1e-11


class Inputs:
    """Fresh copies of `INPUTS`, each made when a call first asks for it."""

    def __init__(self, copy: Callable[[Any], Any]) -> None:
        self._copy, self.used = copy, {}

    def __getattr__(self, name: str) -> Any:
        if name not in self.used:
            self.used[name] = self._copy(INPUTS[name])
        return self.used[name]


def overridable() -> dict[str, Callable[..., Any]]:
    """The public names of `numpy`, `numpy.linalg` and `numpy.fft` that an array can take over."""
    modules = {"": np, "linalg.": np.linalg, "fft.": np.fft}
    functions = overrides.get_overridable_numpy_array_functions() | overrides.get_overridable_numpy_ufuncs()
    public = {prefix + name: vars(module).get(name) for prefix, module in modules.items() for name in module.__all__}
    return {name: member for name, member in sorted(public.items()) if callable(member) and member in functions}


def compare(got: Any, expected: Any) -> None:
    if isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            compare(*pair)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert got == expected, f"{got!r} is not {expected!r}"
    else:
        assert isinstance(got, vk.VkArray), "a result is not on the device"
        np.testing.assert_allclose(np.asarray(got), expected, TOLERANCE, TOLERANCE, strict=True)


def failure(function: Callable[..., Any], call: Callable[..., Any]) -> str | None:
    """What goes wrong when the call gets VkArrays and may not fall back, if anything does."""
    on_host, on_device = Inputs(np.array), Inputs(lambda x: vk.asarray(x, storage="buffer"))
    expected = call(function, on_host)
    try:
        with mock.patch.dict(os.environ, VKARRAY_FALLBACK="error"):
            compare(call(function, on_device), expected)
            compare(list(on_device.used.values()), list(on_host.used.values()))
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())}"
    return None


def call_of(name: str, function: Callable[..., Any]) -> Callable[..., Any] | None:
    return CALLS.get(name, call_ufunc if isinstance(function, np.ufunc) else None)


def survey() -> dict[str, str | None]:
    """For each name, its failure."""
    failures = {}
    for name, function in overridable().items():
        call = call_of(name, function)
        failures[name] = failure(function, call) if call else "There is no call of it in `tools/coverage/calls.py`."
    return failures
