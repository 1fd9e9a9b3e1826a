"""Cheap pending values and strided views, as expressions for a kernel that is not fused to compute for itself."""

from __future__ import annotations

from typing import NamedTuple

from .. import thresholds
from ..caches import cached
from ..kernels.common.elements import DType
from ..kernels.common.launch import Picker, picker
from ..kernels.fused.program import Kind, Term
from ..kernels.fused.prologues import Expression, Feed
from ..layout.views import View, dense
from .backlog import LOCK, backlog
from .fusions import Group, Site, slot_of
from .layouts import Layout, new_layout
from .nodes import CHEAP, Value, Window
from .plans.keys import Node, Outline, describe
from .record import map_form
from .specs import Map, copy_call


def feed(window: Window, dtype: DType, run: int) -> Feed | None:
    """The window's elements in C order, to be read `run` at a time. None if they are stored so, or had better be."""
    base, view = window
    if view.size < thresholds.WORTH_INLINING:
        return None
    with LOCK:
        backlog.settle()
        if base.value.cost > CHEAP or (base.value.memory and _is_plain(base.layout, view, dtype)):
            return None
        form = _reading(base.layout, view, dtype)
        values = [Value(form.layout, form, [base.value])]
        outline, operands = describe(values, [], riders=False)
        found = _express(outline._replace(held=b""), run)
        return found and found[0].bind([value.memory for value in values], found[1](operands))


def _is_plain(layout: Layout, view: View, dtype: DType) -> bool:
    return dtype is layout.dtype and not view.offset and view.c_contiguous


@cached(256)
def _reading(layout: Layout, view: View, dtype: DType) -> Map:
    return map_form(copy_call(dtype), new_layout(layout.device, dtype, dense(view.shape), "buffer"), (layout, view))


@cached(256)
def _express(outline: Outline, run: int) -> tuple[Expression, Picker] | None:
    """The expression, and how to pick its scalars from the outline's operands."""
    if any(form.folded if form else layout.texture for form, layout in zip(outline.forms, outline.layouts)):
        return None
    layout = outline.layouts[0]
    group = Group(layout.view, 0, 0)
    term = _Inlined(outline.nodes(), outline.layouts, (0,)).element(0, Site(group, False, group.position))
    group.store(0, layout, group.position, term, inner=False)
    expression = Expression(group.program, run)
    return (expression, picker(outline.scalars())) if expression.is_quick else None


class _Inlined(NamedTuple):
    """Operands that are all computed where they are wanted. Their low cost bounds the depth."""

    nodes: list[Node]
    layouts: tuple[Layout, ...]
    numbers: tuple[int, ...]

    def element(self, operand: int, site: Site) -> Term:
        number = self.numbers[operand]
        (form, operands), layout = self.nodes[number], self.layouts[number]
        site = site.at(site.group.unclamped(site.position, layout.view))
        if form:
            return form.element(site, self._replace(numbers=operands))
        return Term(Kind.LOAD, layout.dtype, (), [site.position], slot_of(number, layout))

    def scalar(self, operand: int, dtype: DType) -> Term:
        return Term(Kind.SCALAR, dtype, data=~self.numbers[operand])
