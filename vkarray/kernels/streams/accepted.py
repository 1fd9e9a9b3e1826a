"""Finding the first so many attempts that a rejection sampler accepts, with sizes that do not depend on the data."""

from __future__ import annotations

import numpy as np

from spirv import I64, Kernel, Value

from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.launch import In, Launcher, Out
from ..common.tiles import real
from ..common.walks import Strided
from ..indexing.compact import count_tiles, keep, tile_count


def first_accepted(launcher: Launcher, mask: Strided, wanted: View) -> In:
    """The offsets of the first n true elements, and then the last of those again, or -1 if there are fewer.

    The result is as long as the mask, which is longer than n. The rest of it is undefined.
    """
    tiles, ends = tile_count(launcher.device, mask.view.size), count_tiles(launcher, mask)
    offsets = keep(launcher, mask, Strided(ends.slot, ends.dtype, dense((tiles,))), None, mask.view)
    launcher.launch(_report, 1, ends, np.uint32(tiles - 1), Out(*offsets), np.uint32(wanted.size), nbytes=16)
    return offsets


def _report(k: Kernel, ends: Buffer, last_tile: Value, offsets: Buffer, wanted: Value) -> None:
    with k.when(k.thread == 0):
        total, last = real(ends[last_tile]), k.variable(k.value(I64, -1))
        with k.when(total >= wanted.to(total.type)):
            last.store(real(offsets[wanted - 1]))
        offsets[wanted] = last.load()
