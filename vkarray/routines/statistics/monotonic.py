"""Which way the edges of bins run. Finding out waits for the device, once for each array of them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...arrays import VkArray
from ...arrays.repeats.replay import repeated


class Steps(NamedTuple):
    """What is true of some pair of neighbours, whether the first that differs rises, and whether all go one way."""

    rise: bool = False
    fall: bool = False
    differ: bool = False
    rise_first: bool = False
    strict: bool = True


def _summary(edges: Any) -> Any:
    rises, falls, differs = edges[:-1] < edges[1:], edges[:-1] > edges[1:], edges[:-1] != edges[1:]
    strict = rises.all() | falls.all()
    return np.stack([rises.any(), falls.any(), differs.any(), rises.argmax() == differs.argmax(), strict])


def steps_of(edges: Any) -> Steps:
    """For a 1-D array, on the host or the device."""
    if len(edges) < 2:
        return Steps()
    if not isinstance(edges, VkArray):
        return Steps(*_summary(edges).tolist())
    known = edges._base.node.facts.steps
    if not known or known[:2] != (edges._view, edges.dtype):
        known = edges._view, edges.dtype, Steps(*repeated(_summary, edges).tolist())
        edges._base.node.facts.steps = known
    return known[2]
