"""A script's calls of SciPy that `vkarray.scipy` makes in its stead. Whatever that refuses is still SciPy's."""

from __future__ import annotations

import importlib
import inspect
import operator
import re
import sys
from functools import partial
from itertools import takewhile
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import as_array
from ..arrays.registry import guard
from ..caches import cached
from ..errors import DeviceError, NoKernel
from . import placement, precision
from .array import ScriptArray
from .lending import Args, Function, Kwargs
from .matrices import device_copy, is_sparse
from .narrowing import NeedsNumPy
from .placement import is_suited, on_device
from .transforms import SAME_SIZED, transform

# Not `sparse`, whose results the script must get as SciPy's own objects.
_MODULES = {"fft", "interpolate", "linalg", "ndimage", "signal", "sparse.linalg", "spatial.distance", "special"}
_PAIRWISE = {"cdist", "pdist"}
_SCALES = {int, float, complex, np.float64, np.complex128}
_COST = 20  # Of an element, in additions, for the head start.
_ENTRIES = 8  # Of a sparse matrix, which take SciPy about as long as one element of a large array takes NumPy.
# What SciPy's functions of these names make of a NaN or an infinity is an accident of their methods, or an error.
_OWN_WAY_WITH_NAN = re.compile(
    r"(maximum|median|minimum|percentile|rank|savgol|uniform)_filter|grey_|_tophat|morphological_|medfilt|detrend"
)
# SciPy makes such a call again, and so raises its own exception.
_REFUSALS = (ArithmeticError, LookupError, NoKernel, RuntimeError, TypeError, ValueError)


def _refusing(routine: Function) -> Function:
    """Inside a guard, a refusal unwinds to here and never reaches the fallback door."""

    def attempt(*args: Any, **kwargs: Any) -> Any:
        try:
            return routine(*args, **kwargs)
        except _REFUSALS as error:
            if isinstance(error, DeviceError):
                raise
        raise NeedsNumPy

    return guard(attempt, attempt)


@cached(1024)
def _routine(function: Function, module: str) -> Function | None:
    """`module` is where the function is defined, such as scipy.ndimage._filters."""
    public, name = ".".join(takewhile(lambda part: part[0] != "_", module.split("."))), function.__name__
    if public not in sys.modules or vars(sys.modules[public]).get(name) is not function:
        return None
    if public in ("scipy.fft", "scipy.fftpack") and name in SAME_SIZED:
        return _refusing(transform(function, is_fftpack=public == "scipy.fftpack"))
    if public.removeprefix("scipy.") not in _MODULES:
        return None
    ours = importlib.import_module(f"vkarray.{public}")
    if name not in ours.__all__ or name == "aslinearoperator":
        return None
    routine = getattr(ours, name)
    if (public, name) == ("scipy.linalg", "norm"):
        return _refusing(partial(_norm, routine))
    return _refusing(partial(_solve, routine) if public.endswith("sparse.linalg") else _where_alike(routine))


def _where_alike(routine: Function) -> Function:
    """Only SciPy makes a call in which the script could see a difference that the routine is allowed."""
    names = list(inspect.signature(routine).parameters)
    overwrites = {name: place for place, name in enumerate(names) if name.startswith("overwrite_")}
    needs_finite = _OWN_WAY_WITH_NAN.search(routine.__name__)

    def checked(*args: Any, **kwargs: Any) -> Any:
        if any(args[place] if place < len(args) else kwargs.get(name) for name, place in overwrites.items()):
            raise NeedsNumPy
        if needs_finite:
            x = args[0] if args else kwargs[names[0]]
            if np.result_type(x).kind in "fc" and not np.isfinite(x).all():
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


def _sparse_size(matrix: Any) -> int:
    """`nnz` would ask the matrix for an array, which could then have been changed."""
    return int(max(*matrix.shape, vars(matrix)["data"].size // _ENTRIES))


def _call(function: Function, routine: Function, args: Args, kwargs: Kwargs, size: int) -> Function:
    return partial(on_device, function, args, kwargs, routine=routine, size=_COST * size, writes=True)


def _of_function(function: Function, module: str, args: Args, kwargs: Kwargs) -> Function | None:
    given = (*args, *kwargs.values())
    size = max(map(_size, given), default=0)
    if "sparse" in module:
        size = max([size, *(_sparse_size(x) for x in given if is_sparse(x))])
        given = tuple([x for x in given if not is_sparse(x)])
    elif function.__name__ in _PAIRWISE and (points := [len(x) for x in args[:2] if _size(x) > 1]):
        size = max(size, points[0] * points[-1])
    routine = _routine(function, module) if size >= placement.threshold and is_suited(given, {}) else None
    return routine and _call(function, routine, args, kwargs, size)


class Factor:
    """A sparse matrix that is transposed or scaled on its way into a product.

    SciPy would make a new matrix each time, of which the device has no copy. `made` gives that one. Without a `scale`,
    it is the transpose.
    """

    def __init__(self, matrix: Any, made: Function, scale: complex | None = None) -> None:
        self.matrix, self.made, self.scale = matrix, made, scale


def scaled(function: Function, operands: Args) -> Factor | None:
    """`c * A`, `A * c`, `A / c` or `-A`, if to scale the product instead would only round differently."""
    matrix = operands[-1] if function is operator.mul and type(operands[0]) in _SCALES else operands[0]
    is_double = is_sparse(matrix) and vars(matrix)["data"].dtype in (np.float64, np.complex128)
    if not is_double or sum(type(x) not in _SCALES for x in operands) > 1:
        return None
    return Factor(matrix, partial(function, *operands), function(*[1 if x is matrix else x for x in operands]))


def unwrapped(x: Any) -> Any:
    return x.made() if type(x) is Factor else x


@_refusing
def _multiply(factor: Any, is_left: bool, matrix: Any, x: Any) -> Any:
    scale = factor.scale if type(factor) is Factor else None
    copy = device_copy(matrix, at_once=False)
    if copy is None:
        raise NeedsNumPy
    copy = copy.T if type(factor) is Factor and scale is None else copy
    result = copy @ x if is_left else copy.__rmatmul__(x)
    return result if scale is None else scale * result


def sparse_product(a: Any, b: Any, function: Function = operator.matmul) -> Function | None:
    """`a @ b` or `a * b` of a sparse matrix and an array, ready to be made on the device, if it belongs there."""
    is_left = type(a) is not ScriptArray and type(a) is not ndarray
    factor, x = (a, b) if is_left else (b, a)
    matrix = factor.matrix if type(factor) is Factor else factor
    if (type(x) is not ScriptArray and type(x) is not ndarray) or precision.enabled or not is_sparse(matrix):
        return None
    if not x.ndim or (function is operator.mul and not type(matrix).__name__.endswith("_matrix")):
        return None  # These multiply element by element.
    if (size := max(x.size, _sparse_size(matrix))) < placement.threshold or not is_suited((x,), {}):
        return None

    def sparse_matmul(matrix: Any, x: Any) -> Any:
        return function(unwrapped(factor), x) if is_left else function(x, unwrapped(factor))

    return _call(sparse_matmul, partial(_multiply, factor, is_left), (matrix, x), {}, size)


def _of_interpolator(interpolator: Any, args: Args, kwargs: Kwargs) -> Function | None:
    def routine(points: Any) -> Any:
        options = {name: getattr(interpolator, name) for name in ("method", "bounds_error", "fill_value")}
        values = placement.known_upload(routine, interpolator.values)
        return importlib.import_module("vkarray.scipy.interpolate").interpn(
            interpolator.grid, values, points, **options
        )

    is_plain = len(args) == 1 and not kwargs and type(interpolator.values) is ndarray and is_suited(args, {})
    if not is_plain or (size := _size(args[0])) < placement.threshold:
        return None
    return _call(interpolator.__call__, _refusing(routine), args, {}, size)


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
