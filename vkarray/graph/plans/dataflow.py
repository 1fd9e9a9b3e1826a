"""The graph that is planned: a key's nodes, with traces opened, and with the copies and order that overwriting needs.

A node never changes, but a write would rather work in its first operand's memory. Everything else that reads that
operand must then come first, or else the write gets a copy.
"""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum
from graphlib import TopologicalSorter
from itertools import count, islice

from ...layout.linear import may_meet, offsets_of
from ...layout.views import View, dense
from ..algorithms import Custom
from ..layouts import Layout, as_buffer
from ..specs import Map, NodeSpec, Patch, Write, copy_call
from ..traces import Trace
from .graph_keys import GraphKey, is_cheaper_than_a_copy


class Interest(IntEnum):
    """Who needs a node, besides its consumers in the graph."""

    NONE = 0
    SHARED = 1  # Other pending nodes.
    HELD = 2
    ROOT = 3


class Dataflow:
    """Nodes go by their numbers, and those of the key come first. Operand ~n is the scalar numbered n."""

    def __init__(self, key: GraphKey, in_buffers: bool = False) -> None:
        scalars = count()
        links = (~next(scalars) if n is None else n for n in key.operands)
        self.specs = [kind if isinstance(kind, NodeSpec) else None for kind in key.kinds]
        self.layouts = [kind.layout if isinstance(kind, NodeSpec) else kind for kind in key.kinds]
        self.operands = [[*islice(links, spec.arity if spec else 0)] for spec in self.specs]
        self.interests = [Interest.HELD if held else Interest(n in key.shared) for n, held in enumerate(key.held)]
        for n in key.roots:
            self.interests[n] = Interest.ROOT
        self.real, self.scalars, self.device = len(key.kinds), next(scalars), self.layouts[0].device
        self.owners = [*range(self.real)]  # For each node, the one of the key that it is, or is a step of.
        # To be kept if they are needed later, even where nothing in this plan reads them.
        self.unrepeatable = {n for n, spec in enumerate(self.specs) if spec and spec.is_stored}
        self.forced: set[int] = set()  # To be stored, whatever reads them.
        self.earlier: defaultdict[int, list[int]] = defaultdict(list)  # What must be stored before a node overwrites.
        self.alone: set[int] = set()  # Writes that may not share a kernel with another.
        self._readers: defaultdict[int, list[int]] = defaultdict(list)  # All that must be planned after such a node.
        self.staged: set[int] = set()  # Copies of the sources of writes, each for a kernel of its own.

        for n, spec in enumerate(self.specs[:]):
            if isinstance(spec, Trace):
                self._open(n, spec)
        if in_buffers:
            self.layouts = [as_buffer(layout) if spec else layout for spec, layout in zip(self.specs, self.layouts)]
        self._share_conversions()
        if any(spec and (spec.overwrites or type(spec) is Patch) for spec in self.specs):
            for n in self.order():
                self._make_way(n)

    def inputs(self, n: int) -> list[int]:
        return [m for m in self.operands[n] if m >= 0]

    def order(self) -> list[int]:
        """Each node after its inputs, and after the other readers of what it overwrites."""
        graph = {n: self.inputs(n) + self._readers.get(n, []) for n in range(len(self.specs))}
        return [*TopologicalSorter(graph).static_order()]

    def home(self, n: int) -> int:
        """The node whose memory it is in, if it is stored. Writes pass that on."""
        while type(self.specs[n]) is Write:
            n = self.operands[n][0]
        return n

    def keep_apart(self, writes: list[int]) -> None:
        """These share a kernel that reads what it writes. Part them or, if there is one, store its source first."""
        if len(writes) > 1:
            self.alone.update(writes)
            return
        (n,), spec = writes, self.specs[writes[0]]
        assert isinstance(spec, Write) and self.operands[n][1] not in self.staged, "a write from a copy cannot race"
        staged = self._copy(n, 1, as_buffer(self.layouts[self.operands[n][1]], dense(spec.source.shape)), spec.source)
        self.specs[n] = Write(spec.layout, spec.region, self.layouts[staged].view)
        self.forced.add(staged)
        self.staged.add(staged)

    def _add(self, spec: NodeSpec, operands: list[int], owner: int) -> int:
        self.specs.append(spec)
        self.layouts.append(spec.layout)
        self.operands.append(operands)
        self.interests.append(Interest.NONE)
        self.owners.append(self.owners[owner])
        return len(self.specs) - 1

    def _copy(self, n: int, operand: int, layout: Layout, view: View) -> int:
        copy = self._add(Map(layout, copy_call(layout.dtype), (view,)), [self.operands[n][operand]], n)
        self.operands[n][operand] = copy
        return copy

    def _open(self, n: int, trace: Trace) -> None:
        table = self.operands[n]
        for spec, picks in zip(trace.steps[:-1], trace.links):
            table.append(self._add(spec, [table[i] for i in picks], n))
        self.specs[n], self.operands[n] = trace.steps[-1], [table[i] for i in trace.links[-1]]

    def _share_conversions(self) -> None:
        """A texture that several products or sorts read is copied to a buffer once."""
        known: defaultdict[int, list[int]] = defaultdict(list)
        for spec, operands in zip(self.specs, self.operands):
            for i, n in enumerate(operands) if isinstance(spec, Custom) and not spec.overwrites else ():
                if n >= 0 and (view := self._copied(n)) and not self.interests[n]:
                    copies, layout = known[self.operands[n][0]], self.layouts[n]
                    same = (m for m in copies if self.layouts[m].is_like(layout) and self._copied(m) == view)
                    operands[i] = next(same, n)
                    copies.append(operands[i])

    def _copied(self, n: int) -> View | None:
        spec = self.specs[n]
        return spec.copied if isinstance(spec, Map) and spec.call.output == spec.layout.dtype else None

    def _make_way(self, n: int) -> None:
        spec = self.specs[n]
        if type(spec) is Patch and self._is_quicker_in_place(n, spec):
            spec = self.specs[n] = Write(spec.layout, spec.region, spec.source)
        for operand in spec.overwrites if spec else ():
            old = self.operands[n][operand]
            readers, cut = self._other_readers(n, old)
            extra = sum(self.layouts[m].nbytes for m in cut if not self.is_stored_anyway(m))
            if self._may_overwrite(n, old) and old not in cut and is_cheaper_than_a_copy(extra, self.layouts[old]):
                self._readers[n] += readers
                self.earlier[n] += cut
                self.forced.update(cut)
                self.unrepeatable.update(self.owners[m] for m in cut)
            else:
                layout = self.layouts[n if isinstance(spec, Write) else old]
                self._copy(n, operand, layout, layout.view)

    def _may_overwrite(self, n: int, old: int) -> bool:
        spec = self.specs[n]
        if isinstance(spec, Custom):  # One with several results is never stored, so a later reader would repeat it.
            fits = self.operands[n].count(old) == 1 and not (spec.results > 1 and self.interests[n])
        else:
            fits = self.layouts[old].is_like(self.layouts[n])
        return fits and not self.interests[old]

    def is_stored_anyway(self, n: int) -> bool:
        spec = self.specs[n]
        return spec is None or spec.is_stored or self.interests[n] == Interest.ROOT or n in self.forced

    def _other_readers(self, n: int, old: int) -> tuple[list[int], list[int]]:
        """The nodes that depend on `old` but not on `n`; and those of them, and of `old`, that are needed after `n`."""
        before, after, needed = {old: None}, {n}, set[int]()
        for m in self.order():
            inputs = self.inputs(m)
            if m != n and not after.isdisjoint(inputs + self._readers.get(m, [])):
                after.add(m)
                needed.update(inputs)
            elif m != n and any(x in before for x in inputs):
                before[m] = None
        return [*before][1:], [m for m in before if m in needed or (m != old and self.interests[m])]

    def _is_quicker_in_place(self, n: int, patch: Patch) -> bool:
        """A patch that fuses with nothing, and is no stencil, need not pass over the rest of its base."""
        old, whole = self.operands[n][0], patch.layout.view
        consumers = [m for m, operands in enumerate(self.operands) if n in operands]
        is_last = not consumers or any(type(self.specs[m]) is Write and self.operands[m][0] == n for m in consumers)
        if self.layouts[n].texture or not (is_last and self.is_stored_anyway(old) and self._may_overwrite(n, old)):
            return False
        for m, spec in enumerate(self.specs):
            for i, operand in enumerate(self.operands[m]):
                if spec and operand == old and (m, i) != (n, 0):
                    view = spec.views[i] if isinstance(spec, Map) else None
                    if view is None:
                        return False
                    if view.bounds != patch.region.bounds and may_meet(
                        offsets_of(view), offsets_of(patch.region), whole
                    ):
                        return False
        return not self._other_readers(n, old)[1]
