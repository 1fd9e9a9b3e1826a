"""A script's calls of SciPy's functions that `vkarray.scipy` makes in their stead."""

from __future__ import annotations

import importlib
import inspect
import math
import re
import sys
from functools import partial
from itertools import takewhile, zip_longest
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import VkArray, as_array
from ..caches import cached
from . import placement, precision, sizes
from .array import ScriptArray
from .attempts import ready_call, refusing
from .lending import Args, Function, Kwargs
from .matrices import device_copy, is_sparse, sparse_size
from .narrowing import NeedsNumPy
from .placement import is_suited
from .sparse_products import sparse_product
from .syntax import REAL_TRANSFORMS
from .transforms import SAME_SIZED, transform

# Not `sparse`, whose results the script must get as SciPy's own objects.
_MODULES = {"fft", "interpolate", "linalg", "ndimage", "signal", "sparse.linalg", "spatial.distance", "special"}
_PAIRWISE = {"cdist", "pdist"}
# What SciPy's functions of these names make of a NaN or an infinity is an accident of their methods, or an error.
_OWN_WAY_WITH_NAN = re.compile(
    r"(maximum|median|minimum|percentile|rank|savgol|uniform)_filter|grey_|_tophat|morphological_|medfilt|detrend"
    r"|signal\.(oaconvolve|convolve|correlate)$"
)


@cached(1024)
def _routine(function: Function, module: str) -> Function | None:
    """`module` is where the function is defined, such as scipy.ndimage._filters."""
    public, name = ".".join(takewhile(lambda part: part[0] != "_", module.split("."))), function.__name__
    if public not in sys.modules or vars(sys.modules[public]).get(name) is not function:
        return None
    if public in ("scipy.fft", "scipy.fftpack") and name in SAME_SIZED:
        return refusing(transform(function, is_fftpack=public == "scipy.fftpack"))
    if public.removeprefix("scipy.") not in _MODULES:
        return None
    ours = importlib.import_module(f"vkarray.{public}")
    if name not in ours.__all__ or name == "aslinearoperator":
        return None
    routine = getattr(ours, name)
    if (public, name) == ("scipy.linalg", "norm"):
        return refusing(partial(_norm, routine))
    return refusing(partial(_solve, routine) if public.endswith("sparse.linalg") else _where_alike(routine))


def _are_finite(*operands: Any) -> bool:
    return all(np.isfinite(x).all() for x in operands if getattr(x, "dtype", np.dtype(float)).kind in "fc")


def _where_alike(routine: Function) -> Function:
    """Only SciPy makes a call in which the script could see a difference that the routine is allowed."""
    names = list(inspect.signature(routine).parameters)
    needs_finite = _OWN_WAY_WITH_NAN.search(f"{routine.__module__}.{routine.__name__}")

    def checked(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(names, args)) | kwargs
        if any(x for name, x in given.items() if name.startswith("overwrite_")):
            raise NeedsNumPy
        if needs_finite and (np.isnan(given.get("cval", 0)) or not _are_finite(given[names[0]], given.get("in2", 0))):
            raise NeedsNumPy
        return routine(*args, **kwargs)

    return checked


def _norm(routine: Function, a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:
    """The norms that SciPy leaves to BLAS and LAPACK come as Python's floats."""
    a = as_array(a)
    result = routine(a, ord, axis, keepdims, **options)
    orders = (None, 2) if a.ndim == 1 else (1, np.inf) if a.ndim == 2 and a.flags.forc else ()
    return float(result) if a.dtype.char in "fdFD" and axis is None and not keepdims and ord in orders else result


def _solve(solver: Function, /, *args: Any, **kwargs: Any) -> Any:
    def convert(x: Any) -> Any:
        return device_copy(x, at_once=True) if is_sparse(x) else x

    return solver(*map(convert, args), **{name: convert(x) for name, x in kwargs.items()})


def _size(x: Any) -> int:
    if type(x) is tuple or type(x) is list:
        return _size(x[0]) if x else 0
    return int(x.size if type(x) is ScriptArray or type(x) is ndarray else 0)


def _of_function(function: Function, module: str, args: Args, kwargs: Kwargs) -> Function | None:
    given = (*args, *kwargs.values())
    size = max(map(_size, given), default=0)
    if "sparse" in module:
        size = max([size, *(sparse_size(x) for x in given if is_sparse(x))])
        given = tuple([x for x in given if not is_sparse(x)])
    elif function.__name__ in _PAIRWISE and (points := [len(x) for x in args[:2] if _size(x) > 1]):
        size = max(size, points[0] * points[-1])
    elif module.startswith("scipy.fft.") and function.__name__.startswith("irfft") and args:
        size = max(size, sizes.signal(args, kwargs))
    routine = _routine(function, module) if size >= placement.threshold and is_suited(given, {}) else None
    return routine and ready_call(function, routine, args, kwargs, size)


def real_transform(function: Any, args: Args, kwargs: Kwargs) -> tuple[Function, Args] | None:
    """For a step: what takes either a VkArray or an ndarray in the stead of `scipy.fft.rfft` or one of its kin."""
    members = vars(sys.modules["scipy.fft"]) if "scipy.fft" in sys.modules else {}
    if not any(members.get(name, members) is function for name in REAL_TRANSFORMS):
        return None

    def either(x: Any, /, *others: Any, **options: Any) -> Any:
        routine = _routine(function, function.__module__) if type(x) is VkArray else None
        return (routine or function)(x, *others, **options)

    return (either, args) if args and type(args[0]) not in (list, tuple) else None


def _of_interpolator(interpolator: Any, args: Args, kwargs: Kwargs) -> Function | None:
    def routine(xi: Any, method: str | None = None) -> Any:
        values = placement.known_upload(routine, interpolator.values)
        options = method or interpolator.method, interpolator.bounds_error, interpolator.fill_value
        return importlib.import_module("vkarray.scipy.interpolate").interpn(interpolator.grid, values, xi, *options)

    xi = args[0] if args else kwargs.get("xi")
    parts = [x for x in (xi if type(xi) is tuple else (xi,)) if type(x) is ScriptArray or type(x) is ndarray]
    # That of their broadcast, which is left to refuse shapes that do not fit.
    size = math.prod(map(max, zip_longest(*(x.shape[::-1] for x in parts), fillvalue=1)))
    if size < placement.threshold or type(interpolator.values) is not ndarray or not is_suited(args, kwargs):
        return None
    return ready_call(interpolator.__call__, refusing(routine), args, kwargs, size)


def served(function: Any, args: Args, kwargs: Kwargs) -> Function | None:
    """The call, ready to be made on the device, if it is one of SciPy's on large arrays and has a routine."""
    module = getattr(function, "__module__", None)
    if type(module) is not str or not module.startswith("scipy."):
        return None
    if type(function) is FunctionType and function.__name__.startswith(("issparse", "isspmatrix")):
        return partial(function, *args, **kwargs)  # It looks at the class alone, and needs no loan.
    if precision.enabled:
        return None
    if type(function) is MethodType:
        is_product = function.__name__ == "dot" and len(args) == 1 and not kwargs
        return sparse_product(function.__self__, args[0]) if is_product else None
    if type(function).__name__ == "RegularGridInterpolator":
        return _of_interpolator(function, args, kwargs)
    # The transforms are objects of a compiled class, which picks their backend.
    is_function = type(function) is FunctionType or (module.startswith("scipy.fft.") and type(function) is not type)
    return _of_function(function, module, args, kwargs) if is_function and hasattr(function, "__name__") else None
