"""Counting labels, and summing weights by label. Labels are 1-D integers from zero up to the number of bins.

One that equals that number falls in no bin.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spirv import U32, Value

from ... import thresholds
from ...layout.views import View
from ..common.elements import DType
from ..common.launch import In, Launcher
from ..common.tiles import WORD, index_dtype
from ..common.walks import Strided
from ..ops import OPS, Call
from .accumulate import accumulate
from .cells import deposit
from .forms import Form, Pass


def counting_groups(launcher: Launcher, count: int, per_turn: int, most_turns: int = 0) -> int:
    """Enough workgroups to fill the device, but no more, since each has its bins to clear and to hand on."""
    turns = -(-count // per_turn)
    fewest = -(-turns // (most_turns or thresholds.COUNTING_TURNS))
    return max(min(-(-turns // 2), 8 if launcher.software else 768), fewest)


@dataclass(frozen=True)
class _Count(Form):
    """A cell that is an int64, of which a count may need only the low word."""

    needed: int

    @property
    def passes(self) -> list[Pass]:
        return [Pass("add", 0, self.needed)]

    @property
    def words(self) -> int:
        return 2

    def split(self, x: Value, settled: Value | None) -> list[Value]:
        return [x.k.value(U32, word) for word in (1, 0)[: self.needed]]


def count_labels(launcher: Launcher, labels: Strided, result: View) -> In:
    """How often each label occurs, as int64."""
    form = _Count(WORD, index_dtype(labels.view.size).itemsize // WORD.itemsize)
    return deposit(launcher, form, result.size, labels, None).seen_as(np.dtype(np.int64))


def weigh_labels(launcher: Launcher, labels: Strided, weights: Strided, result: View, dtype: DType) -> Strided:
    """The total weight of each label, in this real dtype."""
    totals = Strided.empty(launcher, result.shape, dtype)
    return accumulate(launcher, totals, labels, weights, Call(OPS["add"], (dtype, dtype), dtype), is_new=True)
