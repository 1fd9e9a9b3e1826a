"""Decides which nodes of a graph are stored, and which share a kernel.

Nodes are visited consumers first. Each has by then been asked for at some sites in its consumers' kernels; it is
either computed right there, or stored once and loaded.
"""

from __future__ import annotations

from collections import Counter
from enum import IntEnum
from graphlib import TopologicalSorter
from typing import NamedTuple

from ... import thresholds
from ...kernels.common.elements import DType
from ...kernels.common.launch import Picker, picker
from ...kernels.fused.launches import Launch, prepare
from ...kernels.fused.program import Kind, Slot, Store, Term
from ...layout.linear import may_meet
from ..fusions import Fusion, Site, slot_of
from ..nodes import CHEAP, LOAD_COST
from ..specs import Map, NodeSpec, Reduce, Write
from .graph_keys import GraphKey

_MOST_COPIES = 8  # Of an expression, in the code of one plan.
_MOST_SHARED = 8  # Nodes stored for the sake of pending readers alone.


class Interest(IntEnum):
    """Who needs a node, besides its consumers in the graph."""

    NONE = 0
    SHARED = 1  # Other pending nodes.
    HELD = 2
    ROOT = 3


class Output(NamedTuple):
    number: int
    donor: int | None  # The node whose memory it takes over.


class Step(NamedTuple):
    outputs: list[Output]
    scratch: list[tuple[int, int]]  # The number of a slot, and its bytes.
    launches: list[Launch]


class Plan(NamedTuple):
    steps: list[Step]
    slots: int
    inputs: list[int]  # The nodes that are stored already.
    scalars: Picker  # From the key's operands.
    touched: Picker  # From the nodes: each output and then its donor, starting at the end.


class _Operands(NamedTuple):
    planner: _Planner
    numbers: tuple[int, ...]

    def element(self, operand: int, site: Site) -> Term:
        number = self.numbers[operand]
        layout = self.planner.layouts[number]
        site = site.at(site.fusion.unclamped(site.position, layout.view))
        return self.planner.demands[number].setdefault(site, Term(Kind.ALIAS, layout.dtype))

    def scalar(self, operand: int, dtype: DType) -> Term:
        return Term(Kind.SCALAR, dtype, data=~self.numbers[operand])


def plan(key: GraphKey) -> Plan | None:
    """None if the root is a write that would overwrite elements while other threads read them."""
    return _Planner(key).plan()


class _Planner:
    def __init__(self, key: GraphKey) -> None:
        nodes = key.entries()
        interests = [Interest.HELD if held else Interest(n in key.shared) for n, held in enumerate(key.held)]
        for n in key.roots:
            interests[n] = Interest.ROOT
        self.nodes, self.interests, self.layouts = nodes, interests, key.layouts
        self._scalars = key.scalars()
        self.demands: list[dict[Site, Term]] = [{} for _ in nodes]
        self._device = self.layouts[0].device
        self._loop_limit = self._device.adapter.target.loop_limit
        self._inputs = {n: [m for m in operands if m >= 0] for n, (_, operands) in enumerate(nodes)}
        self._fusions: list[Fusion] = []
        self._scratch: list[Slot] = []
        self._shared = 0
        self._needed_later = [bool(interest) for interest in interests]
        # What one element costs, and the size of the largest stored node that it comes from.
        self._costs, self._sources = [LOAD_COST] * len(nodes), [layout.size for layout in self.layouts]
        self._reductions: dict[int, Reduce] = {}  # One that a node is, or follows from element by element.

    def plan(self) -> Plan | None:
        order = list(TopologicalSorter(self._inputs).static_order())
        for n in order:
            spec = self.nodes[n][0]
            if spec and spec.folded is None:
                self._costs[n] = spec.cost + spec.reads * sum(self._cost_to(n, m) for m in self._inputs[n])
                self._sources[n] = max((self._sources[m] for m in self._inputs[n]), default=0)
            self._note_reduction(n, spec)
        for n in reversed(order):
            if n in self._reductions and self.demands[n]:
                self._hoist(n, self._reductions[n])
            self._place(n)
        self._fusions.sort(key=lambda fusion: -fusion.stage)
        last_readers = {n: fusion for fusion in self._fusions for n in fusion.loads}
        if self._fusions[-1].in_place and self._write_races():
            return None
        steps = [self._step(fusion, [n for n in fusion.loads if last_readers[n] is fusion]) for fusion in self._fusions]
        touched = [n for step in steps for output in step.outputs for n in output if n is not None]
        inputs = [n for n, (spec, _) in enumerate(self.nodes) if not spec and self.layouts[n].size]
        return Plan(steps, len(self.nodes) + len(self._scratch), inputs, picker(self._scalars), picker(touched[::-1]))

    def _cost_to(self, consumer: int, n: int) -> int:
        """A node that is broadcast far will be stored if it is expensive, so its consumer only pays for a load."""
        broadcast = self.layouts[consumer].size >= max(16 * self.layouts[n].size, thresholds.WORTH_A_DISPATCH)
        return min(self._costs[n], LOAD_COST) if broadcast else self._costs[n]

    def _note_reduction(self, n: int, spec: NodeSpec | None) -> None:
        if type(spec) is Reduce and spec.folded:
            self._reductions[n] = spec
        for m in self._inputs[n] if type(spec) is Map else ():
            if m in self._reductions and self.layouts[m].size == self.layouts[n].size:
                self._reductions.setdefault(n, self._reductions[m])

    def _hoist(self, n: int, reduction: Reduce) -> None:
        """If a consumer spreads the node back over the rows that were reduced, let it compute it, once for each row."""
        (fusion, _, position), *others = earliest = self._earliest(n)
        layout, reduced = self.layouts[n], reduction.folded
        spreads = any(site.visits > layout.size for site in earliest)
        if not (reduced and spreads) or any(site.fusion is not fusion or site.position != position for site in others):
            return
        if not (fusion.has_rows(position, layout.size, reduced) and fusion.can_fold(reduced, reduction.orders)):
            return
        orders, more = fusion.program.orders or reduction.resident_orders, reduction.footprint
        in_registers = len(orders) == 1 and orders[0].run <= thresholds.LONGEST_RESIDENT_RUN
        has_room = in_registers and fusion.is_short_with(more, orders, resident=True)
        if not (has_room and fusion.loops_within(self._loop_limit, more, orders) and fusion.can_fold(reduced, orders)):
            return
        if fusion.folded is None:
            for demands in self.demands:
                for site in [site for site in demands if site.fusion is fusion]:
                    demands[site._replace(inner=True)] = demands.pop(site)
        fusion.keep_rows(position, layout.view, reduced, orders)
        alias = self.demands[n].pop(Site(fusion, True, position))
        if (outer := self.demands[n].setdefault(Site(fusion, False, position), alias)) is not alias:
            alias.args = (outer,)

    def _place(self, n: int) -> None:
        (spec, operands), demands, layout = self.nodes[n], self.demands[n], self.layouts[n]
        if spec:
            kept = self._worth_keeping(n)
            if kept or (demands and (spec.folded or self._repeats_work(n) or not self._fits_consumers(n, spec))):
                site = self._host(n, spec, stored=kept or len(demands) > 1) or self._new_site(n, spec)
                term = self._compute(spec, site, operands)
                alias = demands.pop(site, None)
                if alias:
                    alias.args = (term,)
                kept = kept or bool(demands)
                if kept:
                    site.fusion.store(
                        operands[0] if isinstance(spec, Write) else n, layout, site.position, term, site.inner
                    )
            else:
                while demands:
                    site, alias = demands.popitem()
                    alias.args = (self._compute(spec, site, operands),)
            if self._needed_later[n] and not kept:
                for m in self._inputs[n]:
                    self._needed_later[m] = True
        for site, alias in demands.items():
            alias.args = (site.fusion.load(n, layout, site.position, self._new_scratch),)

    def _compute(self, spec: NodeSpec, site: Site, operands: tuple[int, ...]) -> Term:
        fusion = site.fusion
        fusion.footprint += spec.footprint
        fusion.program.orders = fusion.program.orders or spec.orders
        return spec.element(site, _Operands(self, operands))

    def _fits_consumers(self, n: int, spec: NodeSpec) -> bool:
        """Whether its consumers' kernels have room to compute it. If not, it begins a kernel of its own."""
        if self._costs[n] <= CHEAP:
            return True
        # A long wait for the compiler is better than running out of memory for a node that is only ever reduced.
        storable = self.layouts[n].nbytes <= self._device.pool.capacity // 4
        for fusion, count in Counter(site.fusion for site in self.demands[n]).items():
            more = spec.footprint * count
            if (storable and not fusion.is_short_with(more)) or not fusion.loops_within(self._loop_limit, more):
                return False
        return True

    def _worth_keeping(self, n: int) -> bool:
        interest, spec, cheap = self.interests[n], self.nodes[n][0], self._costs[n] <= CHEAP
        if interest == Interest.ROOT or not self.demands[n]:
            return interest == Interest.ROOT
        if spec and spec.folded:
            return self._needed_later[n]
        if interest == Interest.SHARED and not cheap:
            self._shared += 1
            return self._shared <= _MOST_SHARED
        # Constants, ranges and outer products are smaller left pending.
        return interest == Interest.HELD and not (cheap and self._sources[n] < self.layouts[n].size)

    def _repeats_work(self, n: int) -> bool:
        visits, size, cost = sum(site.visits for site in self.demands[n]), self.layouts[n].size, self._costs[n]
        if cost > CHEAP:
            return visits >= 2 * size or len(self.demands[n]) > _MOST_COPIES
        return cost > 2 * LOAD_COST and visits >= max(16 * size, thresholds.WORTH_A_DISPATCH)

    def _accepts(self, site: Site, spec: NodeSpec, *, stored: bool = True) -> bool:
        if spec.folded and (site.inner or not site.fusion.can_fold(spec.folded, spec.orders)):
            return False
        fusion, more, orders = site.fusion, spec.footprint, spec.orders
        has_room = fusion.is_short_with(more, orders) and fusion.loops_within(self._loop_limit, more, orders)
        return has_room and (not stored or fusion.can_store(spec.layout, site.position, orders))

    def _earliest(self, n: int) -> list[Site]:
        stage = max((site.fusion.stage for site in self.demands[n]), default=0)
        return [site for site in self.demands[n] if site.fusion.stage == stage]

    def _host(self, n: int, spec: NodeSpec, *, stored: bool) -> Site | None:
        """The site of the earliest consumer, if that can store the node for all later ones."""
        earliest = self._earliest(n)
        covers = len(earliest) == 1 and earliest[0].covers(spec.layout.size)
        if covers and self._accepts(earliest[0], spec, stored=stored):
            return earliest[0]
        return None

    def _new_site(self, n: int, spec: NodeSpec) -> Site:
        """In a kernel that runs before all consumers: one of the same shape if there is one, or else its own."""
        stage = max((site.fusion.stage + 1 for site in self.demands[n]), default=0)
        view = spec.window if isinstance(spec, Write) else spec.layout.view
        for fusion in self._fusions:
            site = Site(fusion, False, fusion.position)
            if fusion.stage == stage and fusion.view == view and self._accepts(site, spec):
                return site
        fusion = Fusion(view, stage, self._device.limits.images)
        fusion.in_place = isinstance(spec, Write)
        self._fusions.append(fusion)
        return Site(fusion, False, fusion.position)

    def _write_races(self) -> bool:
        fusion, whole = self._fusions[-1], self.layouts[0].view
        reads = fusion.loads.get(self.nodes[0][1][0], ())
        return any(read != fusion.position and may_meet(read, fusion.position, whole) for read in reads)

    def _step(self, fusion: Fusion, read_last: list[int]) -> Step:
        first_scratch, outputs = len(self._scratch), []
        spent = [n for n in read_last if not self._needed_later[n]]
        for i, (n, position) in enumerate(fusion.stores.items()):
            if fusion.in_place and i == 0:
                outputs.append(Output(0, n))
                continue
            fitting = (m for m in spent if self.layouts[m] is self.layouts[n] and fusion.loads[m] == {position})
            # What a reduction stores after its loop, other threads may still be reading.
            elementwise = fusion.program.stores[i].inner or not fusion.folded
            donor = next(fitting, None) if elementwise and not (fusion.in_place or fusion.spills) else None
            if donor is not None:
                spent.remove(donor)
                fusion.program.stores[i] = fusion.program.stores[i]._replace(slot=slot_of(donor, self.layouts[n]))
            outputs.append(Output(n, donor))
        launches = [launch for n, slot in fusion.spills.items() for launch in self._spill(n, slot)]
        launches += prepare(fusion.program, self._device, self._new_scratch)
        scratch = [*fusion.spills.values(), *self._scratch[first_scratch:]]
        return Step(outputs, [(slot.number, slot.size * slot.dtype.itemsize) for slot in scratch], launches)

    def _spill(self, n: int, slot: Slot) -> list[Launch]:
        copy = Fusion(self.layouts[n].view, 0, 1)
        term = copy.load(n, self.layouts[n], copy.position, self._new_scratch)
        copy.program.stores.append(Store(slot, (copy.position,), term))
        return prepare(copy.program, self._device, self._new_scratch)

    def _new_scratch(self, dtype: DType, size: int) -> Slot:
        self._scratch.append(Slot(len(self.nodes) + len(self._scratch), dtype, False, size))
        return self._scratch[-1]
