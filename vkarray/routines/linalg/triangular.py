"""Triangular systems, by substitution."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray
from ...arrays.algorithms import computed, layout_for
from ...graph import Algorithm
from ...kernels.linalg.triangular import solve_triangular
from .common import stack


def substituted(a: VkArray, b: VkArray, *, lower: bool, unit: bool = False) -> Any:
    """The solution of `a @ x = b`, from one triangle of `a`. It does not wait, so a zero pivot is no error.

    Both are stacks of one inexact dtype. `b` is not empty, and the stack of `a` broadcasts to its own.
    """
    stretched: Any = np.broadcast_to(a, (*b.shape[:-1], b.shape[-2]))
    operands, layout = [stack(b, b.dtype, spoilt=True), stack(stretched, b.dtype)], layout_for([a, b], b.shape, b.dtype)
    return computed(Algorithm(solve_triangular, overwrites=(0,)), operands, layout, lower, unit)
