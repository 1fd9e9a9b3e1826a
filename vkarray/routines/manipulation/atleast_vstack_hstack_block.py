"""Raising the rank of arrays, and stacking them along the customary axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arrays import VkArray, arrays, as_array, implements
from .common import side_by_side
from .concatenate_stack import concatenate

# By an array's rank, the subscript that raises it to the least that is wanted.
_TO_1D = {0: np.s_[None]}
_TO_2D = {0: np.s_[None, None], 1: np.s_[None, :]}
_TO_3D = {0: np.s_[None, None, None], 1: np.s_[None, :, None], 2: np.s_[:, :, None]}
_TO_COLUMN = {0: np.s_[None, None], 1: np.s_[:, None]}


def _raised(pieces: Sequence[Any], keys: dict[int, Any], convert: Callable[..., list[Any]] = arrays) -> list[VkArray]:
    if not hasattr(pieces, "__getitem__"):
        raise TypeError('arrays to stack must be passed as a "sequence" type such as list or tuple.')
    return [x[keys[x.ndim]] if x.ndim in keys else x for x in convert(*pieces)]


def _at_least(keys: dict[int, Any]) -> Callable[..., Any]:
    def at_least(*arys: Any) -> VkArray | tuple[VkArray, ...]:
        raised = _raised(arys, keys, side_by_side)
        return raised[0] if len(raised) == 1 else tuple(raised)

    return at_least


atleast_1d = implements(np.atleast_1d)(_at_least(_TO_1D))
atleast_2d = implements(np.atleast_2d)(_at_least(_TO_2D))
atleast_3d = implements(np.atleast_3d)(_at_least(_TO_3D))


@implements(np.vstack)
def vstack(tup: Sequence[Any], *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return concatenate(_raised(tup, _TO_2D), 0, dtype=dtype, casting=casting)


@implements(np.hstack)
def hstack(tup: Sequence[Any], *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    pieces = _raised(tup, _TO_1D)
    return concatenate(pieces, 0 if pieces and pieces[0].ndim == 1 else 1, dtype=dtype, casting=casting)


@implements(np.dstack)
def dstack(tup: Sequence[Any]) -> Any:
    return concatenate(_raised(tup, _TO_3D), 2)


@implements(np.column_stack)
def column_stack(tup: Sequence[Any]) -> Any:
    return concatenate(_raised(tup, _TO_COLUMN), 1)


def _depth(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("only lists can arrange blocks; np.block does not turn a tuple into an array")
    if not isinstance(blocks, list):
        return 0
    depths = set(map(_depth, blocks))
    if len(depths) != 1:
        raise ValueError(f"List depths are mismatched: {sorted(depths)}" if depths else "a list of blocks is empty")
    return depths.pop() + 1


def _leaves(blocks: Any) -> list[Any]:
    return [leaf for item in blocks for leaf in _leaves(item)] if isinstance(blocks, list) else [blocks]


@implements(np.block)
def block(arrays: Any) -> Any:
    depth, leaves = _depth(arrays), _leaves(arrays)
    like = next((x for x in leaves if isinstance(x, VkArray)), None)
    rank = max(depth, *map(np.ndim, leaves))

    def joined(blocks: Any, depth: int) -> Any:
        if depth:
            return concatenate([joined(item, depth - 1) for item in blocks], -depth)
        return as_array(blocks, like)[(*[None] * (rank - np.ndim(blocks)), ...)]

    return joined(arrays, depth) if depth else joined(arrays, 0).copy("K")
