"""Cheap nodes as expressions, for a scan or FFT to compute in place of loading its input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...kernels.common.elements import DType
from ...kernels.fused.inlined import Expression, express
from ...kernels.fused.program import Kind, Term
from ...kernels.fused.tiling import Access
from ..fusions import Fusion, Site
from .dataflow import Dataflow


def prologue(
    flow: Dataflow, n: int, run: int, is_loaded: Callable[[int], bool], is_read_again: bool
) -> tuple[Expression, list[int]] | None:
    """A node's elements in their order in memory, `run` at a time, and the nodes that are loaded for that."""
    layout, loaded = flow.layouts[n], list[int]()
    fusion = Fusion(layout.view, 0, len(flow.specs))
    term = _Inlined(flow, is_loaded, loaded, [n]).element(0, Site(fusion, False, fusion.position))
    fusion.store(n, layout, fusion.position, term)
    loads = {Access(term.data, term.indices) for term in fusion.program.terms() if term.kind is Kind.LOAD}
    if is_read_again and 4 * sum(load.nbytes for load in loads) > 5 * layout.nbytes:  # Then storing it pays.
        return None
    expression = express(fusion.program, run)
    return expression and (expression, loaded)


class _Inlined(NamedTuple):
    """Operands that are computed where they are wanted. Their low cost bounds the depth."""

    flow: Dataflow
    is_loaded: Callable[[int], bool]
    loaded: list[int]
    numbers: Sequence[int]

    def element(self, operand: int, site: Site) -> Term:
        n, flow = self.numbers[operand], self.flow
        site, spec = site.at(site.fusion.unclamped(site.position, flow.layouts[n].view)), flow.specs[n]
        if spec and not self.is_loaded(n):
            return spec.element(site, self._replace(numbers=flow.operands[n]))
        self.loaded.append(n)
        return site.fusion.load(flow.home(n), flow.layouts[n], site.position)

    def scalar(self, operand: int, dtype: DType) -> Term:
        return Term(Kind.SCALAR, dtype, data=~self.numbers[operand])
