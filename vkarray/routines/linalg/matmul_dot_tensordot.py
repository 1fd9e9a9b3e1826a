"""Matrix products, and the other sums of products that reduce to one."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from ... import graph, thresholds
from ...arrays import VkArray, arrays, cast, deliver, implements, new_array, supported
from ...arrays.algorithms import computed, layout_for, strided
from ...arrays.ufuncs import call
from ...graph.nodes import CHEAP
from ...graph.specs import LONGEST_UNROLLED
from ...kernels.common.elements import DType
from ...kernels.matmul.products import (
    is_worth_mirroring,
    partial_products,
    split_product,
    symmetric_products,
    transposed,
)
from ...kernels.ops import Call
from ...kernels.ops.moves import COPY
from ...kernels.ops.table import define
from ...layout.views import MOST_AXES, broadcast_shapes, dense
from ..manipulation.broadcast import broadcast_to
from ..manipulation.transpose_swapaxes_moveaxis import moveaxis
from ..math.sum_prod_max_min import reduce

_STORED_COPY = define("stored_copy", CHEAP + 1, **COPY.by_kind)  # Its cost keeps it from being fused into its readers.


def summing_dtype(dtype: DType) -> DType:
    return supported(np.float32) if dtype == np.float16 else dtype


def sum_of_products(a: VkArray, b: VkArray, axis: int | None) -> VkArray:
    """One fused kernel, which stores no products. The operands have one dtype, and broadcast together."""
    wide = summing_dtype(a.dtype)
    return cast(reduce(np.add, call(np.multiply, cast(a, wide), cast(b, wide)), axis, wide), a.dtype)


def _by_rows(b: VkArray) -> VkArray:
    """Neighbouring threads of a fused product read along the rows of `b`, several times faster if those are dense."""
    if b._view.strides[-1] in (0, 1):
        return b
    layout = graph.new_layout(b.device, b.dtype, dense(b.shape), "buffer")
    return VkArray(graph.apply(Call(_STORED_COPY, (b.dtype,), b.dtype), [b._read()], layout))


def matrix_product(a: VkArray, b: VkArray) -> VkArray:
    """`a @ b` in C order, for stacks of matrices that have one dtype and matching inner axes."""
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    alike = a.shape[:-2] == b.shape[:-2]
    batch = a.shape[:-2] if alike else broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if 0 in (*batch, rows, inner, columns):
        return new_array(a, (*batch, rows, columns), a.dtype)
    if len(batch) + 2 == MOST_AXES:  # A product is formed with one axis more than its result has.
        a, b = (broadcast_to(x, (*batch, *x.shape[-2:])).reshape(-1, *x.shape[-2:]) for x in (a, b))
        return matrix_product(a, b).reshape(*batch, rows, columns)
    if inner <= LONGEST_UNROLLED and 2 < columns <= rows and rows * columns >= thresholds.MANY_RESULTS:
        b = _by_rows(b)
    if inner <= LONGEST_UNROLLED or min(rows, columns) <= 2 or rows * columns <= thresholds.FEW_RESULTS:
        result = sum_of_products(a[..., None], b[..., None, :, :], -2)
        return result if result._view.c_contiguous else result.copy()
    if a._base is b._base and is_worth_mirroring(a.dtype, a._view) and b._view == transposed(a._view):
        launch: Callable[..., Any] = symmetric_products
        operands = [(_, of_a)] = [strided(a)]
        split = split_product(a.device, a.dtype, of_a, transposed(of_a), symmetric=True)
        epilogue = 0  # It would be compiled twice.
    else:
        (left, of_a), (right, of_b) = strided(a), strided(b)
        if not alike:
            of_a, of_b = (view.broadcast((*batch, *view.shape[-2:])) for view in (of_a, of_b))
        launch, operands = partial_products, [(left, of_a), (right, of_b)]
        split = split_product(a.device, a.dtype, of_a, of_b)
        epilogue = 0 if split.tile.unit else split.run
    if split.parts == 1:
        algorithm = graph.Algorithm(launch, epilogue=epilogue)
        return computed(algorithm, operands, layout_for((a, b), (*batch, rows, columns), a.dtype))
    layout = layout_for((a, b), (split.parts, *batch, rows, columns), split.dtype)
    return cast(reduce(np.add, computed(graph.Algorithm(launch), operands, layout), 0, split.dtype), a.dtype)


def contract(a: VkArray, b: VkArray, batch: int, inner: int) -> VkArray:
    """From axes (*batch, *rows, *inner) and (*batch, *inner, *columns), the sums (*batch, *rows, *columns)."""
    shared, rows, columns = a.shape[:batch], a.shape[batch : a.ndim - inner], b.shape[batch + inner :]
    length = math.prod(a.shape[a.ndim - inner :])
    product = matrix_product(
        a.reshape(*shared, math.prod(rows), length), b.reshape(*shared, length, math.prod(columns))
    )
    return reshaped(product, (*shared, *rows, *columns))


def reshaped(result: VkArray, shape: tuple[int, ...]) -> VkArray:
    return result if result.shape == shape else result.reshape(shape)


def promoted(*operands: Any) -> list[VkArray]:
    """Python numbers count as float64 and int64 here, as they do in NumPy outside ufuncs."""
    members = arrays(*operands)
    dtype = np.result_type(*(x.dtype for x in members))
    return [cast(x, dtype) for x in members]


def _core_axes(ufunc: np.ufunc, ranks: list[int], axes: Any, axis: Any, keepdims: bool) -> list[Any]:
    """Where the core axes are in both operands and in the result, which have this many."""
    if (axis is not None or keepdims) and ufunc is not np.vecdot:
        raise TypeError(f"{ufunc.__name__} takes neither axis nor keepdims, since its signature is {ufunc.signature}")
    if axes is None:
        return [(axis,) * rank if axis is not None else tuple(range(-rank, 0)) for rank in ranks]
    if not isinstance(axes, list):
        raise TypeError("axes should be a list")
    if len(axes) == 2 and ufunc is np.vecdot:
        axes = [*axes, (-1,) * ranks[2]]
    if len(axes) != 3:
        raise ValueError("axes should be a list with an entry for all 3 inputs and outputs")
    entries = [entry if isinstance(entry, tuple) else (operator.index(entry),) for entry in axes]
    if [len(entry) for entry in entries] != ranks:
        raise np.exceptions.AxisError(f"{ufunc.__name__}: axes {axes} do not fit operands with {ranks} core dimensions")
    return entries


def _core_last(x: VkArray, core: Sequence[int]) -> VkArray:
    last = tuple(range(-len(core), 0))
    return x if core == last else moveaxis(x, core, last)


def _generalized(
    ufunc: np.ufunc,
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    axes: Any = None,
    axis: Any = None,
    keepdims: bool = False,
    casting: Any = "same_kind",
    order: str = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
    signature: Any = None,
) -> Any:
    """`matmul`, `matvec`, `vecmat` and `vecdot`, which differ in which operands are vectors."""
    (a, b), out = arrays(x1, x2), out[0] if isinstance(out, tuple) else None if out is ... else out
    if dtype is not None:
        signature = (None, None, np.dtype(dtype))
    fixed: Any = {} if signature is None else {"signature": signature}
    loop = ufunc.resolve_dtypes((a.dtype, b.dtype, None if out is None else out.dtype), casting=casting, **fixed)[0]
    has_rows = a.ndim > 1 if ufunc is np.matmul else ufunc is np.matvec
    has_columns = b.ndim > 1 if ufunc is np.matmul else ufunc is np.vecmat
    ranks = [1 + has_rows, 1 + has_columns, has_rows + has_columns + bool(keepdims)]
    cores = _core_axes(ufunc, ranks, axes, axis, keepdims)
    if a.ndim < ranks[0] or b.ndim < ranks[1]:
        raise ValueError(
            f"{ufunc.__name__}: shapes {a.shape} and {b.shape} do not have enough dimensions for {ufunc.signature}"
        )
    a, b = (cast(_core_last(x, core), loop) for x, core in zip((a, b), cores))
    if a.shape[-1] != b.shape[-ranks[1]]:
        raise ValueError(
            f"{ufunc.__name__}: shapes {a.shape} and {b.shape} have a mismatch in their core dimension "
            f"(size {b.shape[-ranks[1]]} is different from {a.shape[-1]})"
        )
    if ufunc in (np.vecdot, np.vecmat):
        a = a.conj()

    if has_rows and has_columns:
        result = matrix_product(a, b)
    elif has_rows or has_columns:
        result = matrix_product(a, b[..., None])[..., 0] if has_rows else matrix_product(a[..., None, :], b)[..., 0, :]
    else:
        result = sum_of_products(a, b, -1)
        result = result[..., None] if keepdims else result

    if out is not None:  # It may have more of the broadcast axes than the operands, but not other core axes.
        shape = _core_last(out, cores[2]).shape if out.ndim >= ranks[2] else ()
        if shape[len(shape) - ranks[2] :] != result.shape[result.ndim - ranks[2] :]:
            raise ValueError(f"{ufunc.__name__}: out has shape {out.shape}, but the result has shape {result.shape}")
        result = result._with_view(result._view.broadcast(shape))
    if cores[2] != tuple(range(-ranks[2], 0)):
        result = moveaxis(result, range(-ranks[2], 0), cores[2])
    return deliver(result.copy("F") if order == "F" else result, out)


for _ufunc in (np.matmul, np.matvec, np.vecmat, np.vecdot):
    implements(_ufunc)(partial(_generalized, _ufunc))


def contract_axes(a: VkArray, b: VkArray, a_axes: Sequence[int], b_axes: Sequence[int], name: str) -> VkArray:
    if [a.shape[axis] for axis in a_axes] != [b.shape[axis] for axis in b_axes]:
        raise ValueError(f"{name}: shapes {a.shape} and {b.shape} are not aligned along axes {a_axes} and {b_axes}")
    a_axes, b_axes = normalize_axis_tuple(a_axes, a.ndim), normalize_axis_tuple(b_axes, b.ndim)
    if a.ndim == b.ndim == len(a_axes):
        return sum_of_products(a, b if a_axes == b_axes else moveaxis(b, b_axes, a_axes), None)
    a = a.transpose([*(axis for axis in range(a.ndim) if axis not in a_axes), *a_axes])
    b = b.transpose([*b_axes, *(axis for axis in range(b.ndim) if axis not in b_axes)])
    return contract(a, b, 0, len(a_axes))


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> VkArray:
    if np.iterable(axes):
        a_axes, b_axes = (list(side) if np.iterable(side) else [side] for side in axes)
    else:
        a_axes, b_axes = list(range(-axes, 0)), list(range(axes))
    a, b = promoted(a, b)
    result = contract_axes(a, b, a_axes, b_axes, "tensordot")
    result._scalar = False
    return result


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = promoted(a, b)
    result = contract_axes(a, b, [-1], [max(0, b.ndim - 2)], "dot") if a.ndim and b.ndim else a * b
    if isinstance(out, np.ndarray | VkArray) and (out.dtype != result.dtype or not out.flags.c_contiguous):
        raise ValueError(f"dot: out must be a C-contiguous array of {result.dtype}")
    return deliver(result, out)
