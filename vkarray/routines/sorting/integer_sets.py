"""Sets of integers from a small range, as tables. They spare `unique` and `isin` a sort."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ... import thresholds
from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, contiguous
from ...graph import Algorithm, new_layout
from ...graph.ranges import limits, range_of
from ...kernels.common.tiles import WORD
from ...kernels.sort.bitmap import mark
from ...layout.views import dense
from ..creation.common import positions
from ..indexing.bounds import extremes
from ..indexing.take import take_unchecked

_SPARSEST = 8  # Integers in the range, for each element that the table serves.
_WIDEST = 1 << 31


class IntegerSet(NamedTuple):
    """Bit `n` is set if `low + n` is a member. None is above `high`."""

    bits: VkArray
    low: int
    high: int

    def offsets(self, x: VkArray) -> Any:
        return cast(x, np.int64) - self.low

    def flags(self) -> Any:
        """Whether each integer from `low` to `high` is a member."""
        return self._has(positions(self.bits, self.high - self.low + 1))

    def contains(self, x: Any) -> Any:
        return (x >= self.low) & (x <= self.high) & self._has(self.offsets(x))

    def _has(self, offsets: VkArray) -> Any:
        narrow: Any = cast(offsets, WORD)
        return take_unchecked(self.bits, np.minimum(narrow >> 5, len(self.bits) - 1), 0) >> (narrow & 31) & 1 != 0


def small_range(members: VkArray, uses: int) -> tuple[int, int] | None:
    """Bounds for the members, if a table repays so many uses. It waits for the device, unless the graph proves some."""
    if members.dtype.kind not in "biu" or uses < thresholds.WORTH_A_TABLE:
        return None
    widest = min(_SPARSEST * uses, _WIDEST)
    low, high = (range_of(members._base.node) if members._key else None) or limits(members.dtype)
    if high - low >= widest:
        ((low, high),) = extremes([members])
    # A uint64 that int64 cannot hold seems negative there.
    if high - low >= widest or (members.dtype.kind == "u" and not 0 <= low <= high < 1 << 63):
        return None
    return low, high


def integer_set(members: VkArray, low: int, high: int) -> IntegerSet:
    layout = new_layout(members.device, WORD, dense(((high - low) // 32 + 1,)), "buffer")
    operands = [contiguous(members, (members.size,)), contiguous(new_array(members, (1,), np.int64, low))]
    return IntegerSet(computed(Algorithm(mark), operands, layout, layout.view), low, high)
