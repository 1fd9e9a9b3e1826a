"""Cheap pending nodes and strided views, as expressions for a kernel that is not fused to compute for itself."""

from __future__ import annotations

from typing import NamedTuple

from .. import thresholds
from ..caches import cached
from ..kernels.common.elements import DType
from ..kernels.common.launch import Picker, picker
from ..kernels.fused.program import Kind, Term
from ..kernels.fused.prologues import Expression, Prologue
from ..layout.views import View, dense
from .backlog import LOCK, backlog
from .fusions import Fusion, Site, slot_of
from .layouts import Layout, new_layout
from .nodes import CHEAP, Node, Window
from .plans.graph_keys import Entry, GraphKey, key_of
from .record import map_spec
from .specs import Map, copy_call


def prologue(window: Window, dtype: DType, run: int) -> Prologue | None:
    """The window's elements in C order, to be read `run` at a time. None if they are stored so, or had better be."""
    base, view = window
    if view.size < thresholds.WORTH_INLINING:
        return None
    with LOCK:
        backlog.settle()
        if base.node.cost > CHEAP or (base.node.memory and _is_plain(base.layout, view, dtype)):
            return None
        spec = _reading(base.layout, view, dtype)
        nodes = [Node(spec.layout, spec, [base.node])]
        key, operands = key_of(nodes, [], co_outputs=False)
        found = _express(key._replace(held=b""), run)
        return found and found[0].bind([node.memory for node in nodes], found[1](operands))


def _is_plain(layout: Layout, view: View, dtype: DType) -> bool:
    return dtype is layout.dtype and not view.offset and view.c_contiguous


@cached(256)
def _reading(layout: Layout, view: View, dtype: DType) -> Map:
    return map_spec(copy_call(dtype), new_layout(layout.device, dtype, dense(view.shape), "buffer"), (layout, view))


@cached(256)
def _express(key: GraphKey, run: int) -> tuple[Expression, Picker] | None:
    """The expression, and how to pick its scalars from the key's operands."""
    if any(spec.folded if spec else layout.texture for spec, layout in zip(key.specs, key.layouts)):
        return None
    layout = key.layouts[0]
    fusion = Fusion(layout.view, 0, 0)
    term = _Inlined(key.entries(), key.layouts, (0,)).element(0, Site(fusion, False, fusion.position))
    fusion.store(0, layout, fusion.position, term, inner=False)
    expression = Expression(fusion.program, run)
    return (expression, picker(key.scalars())) if expression.is_quick else None


class _Inlined(NamedTuple):
    """Operands that are all computed where they are wanted. Their low cost bounds the depth."""

    nodes: list[Entry]
    layouts: tuple[Layout, ...]
    numbers: tuple[int, ...]

    def element(self, operand: int, site: Site) -> Term:
        number = self.numbers[operand]
        (spec, operands), layout = self.nodes[number], self.layouts[number]
        site = site.at(site.fusion.unclamped(site.position, layout.view))
        if spec:
            return spec.element(site, self._replace(numbers=operands))
        return Term(Kind.LOAD, layout.dtype, (), [site.position], slot_of(number, layout))

    def scalar(self, operand: int, dtype: DType) -> Term:
        return Term(Kind.SCALAR, dtype, data=~self.numbers[operand])
