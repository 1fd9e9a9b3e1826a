"""The tables of NumPy's ziggurats, found by having it draw from words that are made to order."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...caches import cached
from ...kernels.streams.pcg import MULTIPLIER
from ...kernels.streams.ziggurat import LAYERS

_INVERSE = pow(MULTIPLIER, -1, 2**128)


def aim(bit_generator: np.random.PCG64, word: int) -> None:
    """Make this its next output. That of a state whose upper half is zero is the lower half."""
    state: Any = {"state": (word - 1) * _INVERSE % 2**128, "inc": 1}
    bit_generator.state = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}


@cached(2)
def layer_table(is_normal: bool) -> NDArray[np.float64]:
    """As the kernel takes it. Layer 0 is the base with the tail, and the others widen from the top down."""
    bit_generator = np.random.PCG64(0)
    generator, units = np.random.Generator(bit_generator), np.empty(LAYERS)
    for layer in range(LAYERS):  # A mantissa of 1 gives the unit itself.
        aim(bit_generator, 1 << 9 | layer if is_normal else 1 << 11 | layer << 3)
        units[layer] = generator.standard_normal() if is_normal else generator.standard_exponential()
    edges = units * 2.0 ** (52 if is_normal else 53)
    sure = np.roll(edges, 1) / units
    heights = np.exp(-0.5 * edges**2 if is_normal else -edges)
    sure[1], heights[0] = 0, 1  # Nothing lies on the top layer, and it reaches the peak.
    return np.concatenate([units, np.floor(sure), heights, edges[-1:]])
