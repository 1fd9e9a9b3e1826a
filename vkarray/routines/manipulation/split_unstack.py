"""Splitting an array into views."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ...arrays import VkArray, as_array, implements
from .common import along
from .reshape_ravel_squeeze_expand_dims import ndim
from .transpose_swapaxes_moveaxis import moveaxis


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[VkArray]:
    ary = as_array(ary)
    length = ary.shape[axis]
    if np.ndim(indices_or_sections):
        cuts = [0, *np.asarray(indices_or_sections).tolist(), length]
    elif (sections := int(indices_or_sections)) > 0:
        each, longer = divmod(length, sections)
        cuts = [i * each + min(i, longer) for i in range(sections + 1)]
    else:
        raise ValueError("number sections must be larger than 0.")
    return [along(ary, axis, slice(start, stop)) for start, stop in itertools.pairwise(cuts)]


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[VkArray]:
    ary = as_array(ary)
    if not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _with_rank(ary: Any, least: int, name: str) -> VkArray:
    array = as_array(ary)
    if array.ndim < least:
        raise ValueError(f"{name} only works on arrays of {least} or more dimensions")
    return array


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> list[VkArray]:
    ary = _with_rank(ary, 1, "hsplit")
    return split(ary, indices_or_sections, min(1, ary.ndim - 1))


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> list[VkArray]:
    return split(_with_rank(ary, 2, "vsplit"), indices_or_sections, 0)


@implements(np.dsplit)
def dsplit(ary: Any, indices_or_sections: Any) -> list[VkArray]:
    return split(_with_rank(ary, 3, "dsplit"), indices_or_sections, 2)


@implements(np.unstack)
def unstack(x: Any, /, *, axis: int = 0) -> tuple[VkArray, ...]:
    if not ndim(x):
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(x, axis, 0))
