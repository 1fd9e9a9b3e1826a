"""`ufunc.reduce`, and the functions that are short for it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from ... import graph, thresholds
from ...arrays import VkArray, as_array, cast, deliver, implements, new_array, supported
from ...arrays.convert import as_mask
from ...arrays.loops import calls_for
from ...arrays.ufuncs import select
from ...caches import cached
from ...errors import NoKernel
from ...graph.specs import LONGEST_UNROLLED
from ...kernels.common.elements import DType
from ...kernels.ops.reducers import CompensatedSum, FloatExtreme, Reducer
from ...layout.views import Shape

NO_VALUE: Any = np._NoValue
_EXTREMES = {np.maximum, np.minimum, np.fmax, np.fmin}


def reduced_axes(a: VkArray, axis: Any) -> Shape:
    if axis is None or (not a.ndim and not isinstance(axis, tuple) and axis in (0, -1)):
        return tuple(range(a.ndim))
    if type(axis) is int:
        return (normalize_axis_index(axis, a.ndim),)
    return tuple(sorted(normalize_axis_tuple(axis, a.ndim)))


def limit_of(dtype: DType, *, highest: bool) -> complex:
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if highest else np.iinfo(dtype).min
    infinity = math.inf if highest else -math.inf
    return highest if dtype.kind == "b" else complex(infinity, infinity) if dtype.kind == "c" else infinity


@cached(1024)
def _identity(ufunc: np.ufunc, dtype: DType) -> Any:
    """What leaves every element as it is, if there is such a number."""
    if ufunc in (np.fmax, np.fmin) and dtype.kind in "fc":
        return math.nan
    if ufunc in _EXTREMES:
        return limit_of(dtype, highest=ufunc in (np.minimum, np.fmin))
    return None if ufunc.identity is None else np.array(ufunc.identity).astype(dtype).item()


@cached(1024)
def loop_dtype(ufunc: np.ufunc, source: DType, dtype: DType | None, out: DType | None) -> DType:
    dtypes = ufunc.resolve_dtypes((out, source, None), signature=(dtype, None, None), casting="unsafe", reduction=True)
    return calls_for(ufunc, dtypes)[0].output


@cached(1024)
def _reducer(ufunc: np.ufunc, dtype: DType, long: bool) -> Reducer:
    if dtype == np.float16 and (ufunc in (np.add, np.multiply) or (long and ufunc in _EXTREMES)):
        dtype = supported(np.float32)
    compensated = long and ufunc is np.add and dtype in (np.float32, np.complex64)
    chooses_zeros = long and ufunc in _EXTREMES and dtype.kind in "fc"
    kind = CompensatedSum if compensated else FloatExtreme if chooses_zeros else Reducer
    return kind(ufunc.__name__, dtype, _identity(ufunc, dtype))


def _summing_dtype(source: DType, loop: DType, length: int) -> DType:
    """Integers are added as integers where that gives the same sum: any order then does, and 32 bits are quickest."""
    if source.kind in "biu" and (loop.kind in "iu" or loop == np.float64):
        bound = length << 8 * source.itemsize
        if bound < 1 << 53 and (bound < 1 << 31 or loop.kind == "f"):
            return supported(np.int32 if bound < 1 << 31 else np.int64)
    return loop


def _in_order(ufunc: np.ufunc, a: VkArray, axes: Shape, dtype: DType, keepdims: bool, initial: Any) -> Any:
    """For an operation that cannot be reordered: the last of the running results."""
    if len(axes) > 1:
        raise ValueError(
            f"reduction operation '{ufunc.__name__}' is not reorderable, so at most one axis may be specified"
        )
    rows: Any = a.transpose(*axes, *(i for i in range(a.ndim) if i not in axes)) if axes else a[None]
    if initial is not None:
        rows = np.concatenate([np.full_like(rows, initial, dtype, shape=(1, *rows.shape[1:])), cast(rows, dtype)])
    last = ufunc.accumulate(rows, 0, dtype)[-1, ...]
    return (np.expand_dims(last, axes) if keepdims else last).copy("K")


def _last_running_product(a: VkArray, axes: Shape, dtype: DType, keepdims: bool, initial: Any) -> VkArray:
    """Whether NumPy's product ends at zero or infinity depends on the way there, which follows the order in memory."""
    kept = [axis for axis in range(a.ndim) if axis not in axes]
    factors = cast(a, dtype).transpose(*kept, *sorted(axes, key=lambda axis: -abs(a.strides[axis])))
    rows = factors.reshape(*factors.shape[: len(kept)], -1)
    last = cast(_in_order(np.multiply, rows, (len(kept),), np.result_type(dtype, np.float32), False, initial), dtype)
    return np.expand_dims(last, axes).copy("K") if keepdims else last  # type: ignore[return-value]


@implements(np.ufunc.reduce)
def reduce(
    ufunc: np.ufunc,
    array: Any,
    /,
    axis: Any = 0,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    a, out = as_array(array), out[0] if isinstance(out, tuple) else None if out is ... else out
    axes, keepdims = reduced_axes(a, axis), keepdims is not NO_VALUE and bool(keepdims)
    loop = loop_dtype(ufunc, a.dtype, None if dtype is None else np.dtype(dtype), None if out is None else out.dtype)
    if initial is not None and initial is not NO_VALUE and np.ndim(initial):
        raise ValueError("initial must be a number, not a sequence")
    from_identity = initial is NO_VALUE and ufunc.identity is not None
    initial, masked = None if initial is NO_VALUE else initial, where is not True and where is not NO_VALUE
    length, identity = math.prod(map(a.shape.__getitem__, axes)), _identity(ufunc, loop)
    if initial is None and not from_identity:
        if masked:
            raise ValueError(
                f"reduction operation '{ufunc.__name__}' does not have an identity, "
                "so to use a where mask one has to specify 'initial'"
            )
        if not length:
            raise ValueError(f"zero-size array to reduction operation {ufunc.__name__} which has no identity")
    if identity is None:
        if masked:
            raise NoKernel("there is no kernel for a masked reduction in order")
        return deliver(_in_order(ufunc, a, axes, loop, keepdims, initial), out)

    if masked:
        a = select(np.broadcast_to(as_mask(where, a), a.shape), cast(a, loop), identity, loop)
    rounded_product = ufunc is np.multiply and loop.kind in "fc" and a.size
    if rounded_product and (length > thresholds.SEQUENTIAL_PRODUCT or initial is not None):
        return deliver(_last_running_product(a, axes, loop, keepdims, initial), out)
    if length:
        working = _summing_dtype(a.dtype, loop, length) if ufunc is np.add else loop
        reducer = _reducer(ufunc, working, length > LONGEST_UNROLLED)
        result = VkArray(graph.reduce(reducer, cast(a, working)._read(), axes, keepdims, loop))
        if from_identity and ufunc is np.add and loop.kind in "fc" and length <= LONGEST_UNROLLED:
            result = result + 0  # An unrolled sum starts from its first term, so negative zeros would keep their sign.
    else:
        shape = [1 if axis in axes else n for axis, n in enumerate(a.shape) if keepdims or axis not in axes]
        result = new_array(a, tuple(shape), loop, identity)
    return deliver(result if initial is None else ufunc(as_array(initial, a, loop), result), out)


@implements(np.sum)
def sum_(
    a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False,
    initial: Any = NO_VALUE, where: Any = True,
) -> Any:  # fmt: skip
    return reduce(np.add, a, axis, dtype, out, keepdims, initial, where)


@implements(np.prod)
def prod(
    a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False,
    initial: Any = NO_VALUE, where: Any = True,
) -> Any:  # fmt: skip
    return reduce(np.multiply, a, axis, dtype, out, keepdims, initial, where)


@implements(np.max, np.amax)
def max_(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = NO_VALUE, where: Any = True
) -> Any:
    return reduce(np.maximum, a, axis, None, out, keepdims, initial, where)


@implements(np.min, np.amin)
def min_(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = NO_VALUE, where: Any = True
) -> Any:
    return reduce(np.minimum, a, axis, None, out, keepdims, initial, where)
