"""Specs for kernels that are written by hand, such as products, sorts, scans, FFTs, scatters and factorisations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .. import thresholds
from ..kernels.common.elements import DType
from ..layout.views import View
from .layouts import Layout
from .specs import NodeSpec

Operand: TypeAlias = tuple[DType, View] | None

_MOST_BYTES_PER_ELEMENT = 128  # Twice what any algorithm needs for its operands, results and scratch.


class Algorithm(NamedTuple):
    """`launch(launcher, *operands, *options)` lists launches, and returns the buffer of each result.

    It gets each operand as a `Strided` in a buffer, or as None. It is run when a plan is made, and sees no data.
    """

    launch: Callable[..., Any]
    overwrites: tuple[int, ...] = ()  # Operands that it spoils, or returns. One that is needed later is copied first.
    prologue: int = 0  # If not zero, it can compute its first operand, which is dense, so many elements at a time.
    epilogue: int = 0  # If not zero, it can pass its results on to a map, so many at a time.
    # If given, it can store just some spans of each row of its result, which it takes as further options. This tells
    # from the view of its first operand whether they are few enough for that to pay. See `narrowing.py`.
    narrows: Callable[[View, Sequence[View]], bool] | None = None
    takes_numbers: bool = False  # Its node's last operand is a scalar, which its kernels take as `Numbers`.


class Custom(NodeSpec):
    """The result of an algorithm. If that has several `results`, each is a `Part` of a node that is never stored.

    Sizes among the `options` are best given as views, which templates can follow. `below` is such a size.
    """

    def __init__(
        self, layout: Layout, algorithm: Algorithm, operands: tuple[Operand, ...], options: tuple[Any, ...],
        results: int, below: View | None,
    ) -> None:  # fmt: skip
        views = tuple([operand[1] for operand in operands if operand])
        super().__init__(layout, algorithm.launch.__name__, 32, views)
        self.algorithm, self.operands, self.options, self.results = algorithm, operands, options, results
        self.arity += algorithm.takes_numbers
        self.below = below  # If given, the elements are indices into a view of this size.
        self.is_stored, self.overwrites = True, algorithm.overwrites
        self.narrows = algorithm.narrows is not None
        self.is_long = layout.size >= thresholds.LARGE_RESULT and not self.overwrites
        sizes = [view.size for n, view in enumerate(views) if n not in self.overwrites]
        most = layout.device.pool.capacity // _MOST_BYTES_PER_ELEMENT
        self.may_not_fit = any(size > most for size in (sizes if self.overwrites else [layout.size, *sizes]))
        self.places = [(number, None, 0) for number in range(len(views))]
        self.made_from(layout, algorithm, operands, options, results, below)


class Part(NodeSpec):
    """One of the results of its operand."""

    def __init__(self, layout: Layout, number: int) -> None:
        super().__init__(layout, "part", 1, (layout.view,))
        self.number, self.is_stored, self.places = number, True, [(0, None, 0)]
        self.made_from(layout, number)
