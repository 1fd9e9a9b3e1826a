"""The transforms of `scipy.fft` and of its forerunner `scipy.fftpack`, as a script calls them."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

import numpy as np

from ..arrays import VkArray
from .lending import Function
from .narrowing import NeedsNumPy

_COMPLEX = {"fft", "fft2", "fftn", "ifft", "ifft2", "ifftn"}
_TRIGONOMETRIC = {"dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"}
# They can work in place. The others of `fftpack` pack their results in a way of their own.
SAME_SIZED = _COMPLEX | _TRIGONOMETRIC
_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}


def transform(function: Function, *, is_fftpack: bool) -> Function:
    """The routine for one of `SAME_SIZED`, which takes the function's own arguments."""
    name, signature = function.__name__, inspect.signature(function)
    # To `fftpack`, such an inverse is the forward transform of another type, and is scaled as that.
    is_forward = is_fftpack and name in _TRIGONOMETRIC and name[0] == "i"
    ours = getattr(importlib.import_module("vkarray.scipy.fft"), name[1:] if is_forward else name)

    def routine(*args: Any, **kwargs: Any) -> Any:
        options = signature.bind(*args, **kwargs).arguments
        x, overwrites = options.pop("x"), options.pop("overwrite_x", False)
        if is_forward:
            options["type"] = _INVERSE_TYPES[options.get("type", 2)]
        if (shape := options.pop("shape", None)) is not None:
            if options.get("axes") is None and np.size(shape) != np.ndim(x):
                raise NeedsNumPy
            options["s"] = shape
        y = ours(x, **options)
        return _in_place(x, y) if overwrites and y.dtype == getattr(x, "dtype", None) else y

    return routine


def _in_place(x: Any, y: VkArray) -> VkArray:
    """SciPy leaves the result in an input of its dtype, and some scripts count on that."""
    if type(x) is not VkArray or x.shape != y.shape:
        raise NeedsNumPy
    x[...] = y
    return x
