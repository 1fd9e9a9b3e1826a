"""What a fused kernel computes: terms over a nest of loops, with all sizes and strides still as numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple

from spirv import Target

from ...layout.linear import Linear, Variable
from ...layout.views import Shape
from ..common.elements import DType
from ..ops.table import Footprint


class Kind(StrEnum):
    # Unsigned integers of the kernel's index type, which may appear in a `Linear`.
    AXIS = auto()  # A loop counter.
    CLAMP = auto()  # indices[0] where that is below the extent; otherwise some value that is.
    WRAP = auto()  # indices[0] modulo the extent, where it is below twice that; otherwise some value below the extent.
    QUOTIENT = auto()  # indices[0] // data.
    LOOKUP = auto()  # The int64 args[0] as an index: counted from the end if negative, and clamped.
    # Elements.
    INSIDE = auto()  # 0 <= indices[0] < data.
    POSITION = auto()  # indices[0] as an int64.
    SCALAR = auto()  # The launch's scalar number `data`.
    LOAD = auto()  # From the `Slot` in data, at an offset or a `Texel`.
    CAST = auto()
    APPLY = auto()  # data(*args).
    FOLD = auto()  # The state of `Reducer` data over the reduced axes, from the element args[0] at indices[0].
    MERGE = auto()  # The same, from the states in args.
    STATE = auto()  # Part `data` of the state args[0].
    RESULT = auto()  # What the state args[0] comes to.
    ALIAS = auto()  # args[0], which may be given later.


class Slot(NamedTuple):
    """Memory that a launch is given, by its number in the caller's table."""

    number: int
    dtype: DType
    texture: bool
    size: int

    def __hash__(self) -> int:
        return self.number  # The size may be a symbol.


class Term(Variable):
    __slots__ = ("args", "data", "dtype", "indices", "kind")

    def __init__(
        self,
        kind: Kind,
        dtype: Any = None,
        args: Iterable[Term] = (),
        indices: Iterable[Linear] = (),
        data: Any = None,
        extent: int = 0,
    ) -> None:
        super().__init__(extent)
        self.kind, self.dtype, self.args, self.indices, self.data = kind, dtype, tuple(args), tuple(indices), data

    @property
    def cost(self) -> int:
        if self.kind in (Kind.APPLY, Kind.FOLD, Kind.MERGE):
            return int(self.data.cost)
        return 0 if self.kind in (Kind.ALIAS, Kind.SCALAR, Kind.AXIS) else 3

    def footprint(self, target: Target) -> Footprint:
        if self.kind in (Kind.APPLY, Kind.FOLD, Kind.MERGE):
            return self.data.footprint(target)  # type: ignore[no-any-return]
        return Footprint(3 * self.cost)


class Store(NamedTuple):
    slot: Slot
    indices: tuple[Linear, ...]
    term: Term
    inner: bool = False  # Made for every index of the reduced axes too.


class Order(NamedTuple):
    """All that decides the order in which one pass of a reduction combines its elements. See `Tiling`.

    Axes go by their places among the reduced ones.
    """

    digits: tuple[tuple[Any, ...], ...]  # Each is an axis, an extent, a weight, and whether it is a side of a tile.
    run: int  # The steps that one thread takes.
    threads_per_row: int = 1
    splits: int = 1
    vector_axis: int | None = None
    vector_width: int = 1
    spread: bool = False

    @classmethod
    def in_sequence(cls, shape: Shape) -> Order:
        """One element after another, in C order."""
        return cls(tuple((axis, n, 1, False) for axis, n in enumerate(shape))[::-1], math.prod(shape))

    @property
    def axes(self) -> list[int]:
        """The fastest first."""
        return [axis for axis, _, _, side in self.digits if not side]

    def may_merge(self, fastest_extent: int) -> bool:
        """Whether joining neighbouring axes leaves the order as it is."""
        whole_steps = (
            self.vector_axis in (None, self.axes[0]) and not self.spread and fastest_extent % self.vector_width == 0
        )
        return whole_steps and len(self.axes) == len(self.digits)


@dataclass
class Program:
    """For each index of the kept axes: fold over the reduced axes, then make the stores."""

    kept: list[Term]
    reduced: list[Term] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    channel: Term | None = None  # The axis along which stored textures share texels.
    split: Term | None = None  # A kept axis that tells which part of the reduced axes to fold.
    orders: tuple[Order, ...] = ()  # One for each pass, if the results depend on the order of folding.
    resident: bool = False  # Each row stays in registers, so its elements may depend on its folds. Needs one order.

    def terms(self, roots: Iterable[Term] | None = None) -> list[Term]:
        """All that the roots (by default, the stores) depend on, each after its own inputs."""
        if roots is None:
            roots = [term for store in self.stores for term in (*variables(store.indices), store.term)]
        ordered: dict[Term, None] = {}
        stack = [iter(roots)]
        path: list[Term] = []
        while stack:
            term = next(stack[-1], None)
            if term is None:
                stack.pop()
                if path:
                    ordered[path.pop()] = None
            elif term not in ordered:
                path.append(term)
                stack.append(iter((*variables(term.indices), *term.args)))
        return list(ordered)


def variables(indices: Iterable[Linear]) -> Iterator[Term]:
    return (variable for index in indices for variable, _ in index.terms if isinstance(variable, Term))


def new_axis(extent: int) -> Term:
    return Term(Kind.AXIS, extent=extent)
