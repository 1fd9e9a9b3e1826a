"""Channel-padded textures: (N, C, H, W) is N * ceil(C / 4) quads of H x W texels.

Lower ranks take leading ones, and higher ranks fold their leading axes into N.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .linear import Linear, combine
from .views import Shape, dense

CHANNEL_AXIS = -3


class Texel(NamedTuple):
    """The element is component `channel % 4` at (x, y) of quad `first_quad + channel // 4`."""

    x: Linear
    y: Linear
    first_quad: Linear
    channel: Linear


def nchw(shape: Shape) -> tuple[int, int, int, int]:
    *batch, channels, height, width = (1, 1, 1, *shape)
    return math.prod(batch), channels, height, width


def quads(channels: int) -> int:
    return -(-channels // 4)


def image_size(shape: Shape, itemsize: int) -> tuple[int, int, int]:
    """Layers, height and width. A quad of wide elements takes a layer for each 32-bit word."""
    batch, channels, height, width = nchw(shape)
    return batch * quads(channels) * max(1, itemsize // 4), height, width


def suits_texture(shape: Shape, itemsize: int) -> bool:
    """The rule of `auto`, limits aside: an image-like shape, on which padding adds at most a third."""
    channels = nchw(shape)[1]
    return len(shape) in (3, 4) and itemsize <= 4 and 3 * quads(channels) <= channels


def index_to_texel(index: Sequence[Linear], shape: Shape) -> Texel:
    channel, y, x = (Linear(), Linear(), Linear(), *index)[CHANNEL_AXIS:]
    per_batch = quads(nchw(shape)[1])
    weights = [stride * per_batch for stride in dense(shape[:CHANNEL_AXIS]).strides]
    return Texel(x, y, combine(index[:CHANNEL_AXIS], weights), channel)
