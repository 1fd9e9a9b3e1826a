"""Decides which nodes of a graph are stored, and which share a kernel.

Nodes are visited consumers first. Each has by then been asked for at some sites in its consumers' kernels; it is
either computed right there, or stored once and loaded.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from ... import thresholds
from ...kernels.common.elements import DType
from ...kernels.fused.program import Kind, Term
from ...layout.linear import Linear, may_meet
from ...layout.views import View
from ..algorithms import Custom, Part
from ..fusions import Fusion, Site
from ..nodes import CHEAP, LOAD_COST
from ..specs import Map, NodeSpec, Reduce, Write
from .dataflow import Dataflow, Interest
from .prologues import prologue
from .steps import CustomStep, Scratch, Step

_MOST_COPIES = 8  # Of an expression, in the code of one plan.
_MOST_SHARED = 8  # Nodes stored for the sake of pending readers alone.


class _Operands(NamedTuple):
    planner: Planner
    numbers: list[int]

    def element(self, operand: int, site: Site) -> Term:
        number = self.numbers[operand]
        layout = self.planner.layouts[number]
        site = site.at(site.fusion.unclamped(site.position, layout.view))
        return self.planner.demands[number].setdefault(site, Term(Kind.ALIAS, layout.dtype))

    def scalar(self, operand: int, dtype: DType) -> Term:
        return Term(Kind.SCALAR, dtype, data=~self.numbers[operand])


class Planner:
    def __init__(self, flow: Dataflow) -> None:
        self._flow, self._device, self.layouts = flow, flow.device, flow.layouts
        self.demands: list[dict[Site, Term]] = [{} for _ in flow.specs]
        self._waiting: list[list[Step]] = [[] for _ in flow.specs]  # Steps that need a node to be in memory first.
        self._loop_limit = self._device.adapter.target.loop_limit
        self.steps: list[Step] = []
        self.stored: set[int] = set()
        self.scratch = Scratch(len(flow.specs))
        self.needed_later = [bool(interest) for interest in flow.interests]
        self._shared = 0
        # What one element costs, and the size of the largest stored node that it comes from.
        self._costs, self._sources = [LOAD_COST] * len(flow.specs), [layout.size for layout in self.layouts]
        self._reductions: dict[int, Reduce] = {}  # One that a node is, or follows from element by element.

    def place_nodes(self) -> list[int] | None:
        """Put the steps in order. Returns the writes of a kernel that would overwrite what its other threads read."""
        flow, order = self._flow, self._flow.order()
        for n in order:
            spec = flow.specs[n]
            if spec and not spec.is_stored:
                self._costs[n] = spec.cost + spec.reads * sum(self._cost_to(n, m) for m in flow.inputs(n))
                self._sources[n] = max((self._sources[m] for m in flow.inputs(n)), default=0)
            self._note_reduction(n, spec)
        for n in reversed(order):
            if n in self._reductions and self.demands[n] and not self._waiting[n] and n not in flow.forced:
                self._hoist(n, self._reductions[n])
            self._place(n)
        self.steps.sort(key=lambda step: -step.stage)
        return next((step.writes for step in self.steps if isinstance(step, Fusion) and self._races(step)), None)

    def _cost_to(self, consumer: int, n: int) -> int:
        """A node that is broadcast far will be stored if it is expensive, so its consumer only pays for a load."""
        broadcast = self.layouts[consumer].size >= max(16 * self.layouts[n].size, thresholds.WORTH_A_DISPATCH)
        return min(self._costs[n], LOAD_COST) if broadcast else self._costs[n]

    def _note_reduction(self, n: int, spec: NodeSpec | None) -> None:
        if type(spec) is Reduce and spec.folded:
            self._reductions[n] = spec
        for m in self._flow.inputs(n) if type(spec) is Map else ():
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
        flow, spec = self._flow, self._flow.specs[n]
        if spec:
            kept = self._worth_keeping(n)
            if kept or self.demands[n] or isinstance(spec, Part) or (isinstance(spec, Custom) and spec.results > 1):
                kept = self._place_wanted(n, spec, kept)
            if kept:
                self.stored.add(n)
            if self.needed_later[n] and not (kept and n < flow.real):
                for m in flow.inputs(n):
                    self.needed_later[m] = True
        for site, alias in self.demands[n].items():
            alias.args = (site.fusion.load(flow.home(n), self.layouts[n], site.position, self.scratch.new),)

    def _place_wanted(self, n: int, spec: NodeSpec, kept: bool) -> bool:
        """Returns whether it is stored. The demands that are left are loads."""
        demands = self.demands[n]
        if isinstance(spec, Part):
            self._waiting[self._flow.operands[n][0]] += self._consumers(n)
            return True
        if isinstance(spec, Custom):
            return self._place_custom(n, spec)
        if isinstance(spec, Write):
            return self._place_write(n, spec)
        if not (kept or spec.folded or self._repeats_work(n) or not self._fits_consumers(n, spec)):
            self._inline(n, spec)
            return False
        site = self._host(n, spec, stored=kept or len(demands) > 1) or self._new_site(n, spec)
        term = self._compute(n, spec, site)
        if alias := demands.pop(site, None):
            alias.args = (term,)
        if kept or demands:
            site.fusion.store(n, self.layouts[n], site.position, term, site.inner)
        return kept or bool(demands)

    def _inline(self, n: int, spec: NodeSpec) -> None:
        while self.demands[n]:
            site, alias = self.demands[n].popitem()
            alias.args = (self._compute(n, spec, site),)

    def _compute(self, n: int, spec: NodeSpec, site: Site) -> Term:
        fusion = site.fusion
        fusion.footprint += spec.footprint
        fusion.program.orders = fusion.program.orders or spec.orders
        return spec.element(site, _Operands(self, self._flow.operands[n]))

    def _place_custom(self, n: int, spec: Custom) -> bool:
        flow, results = self._flow, list[int | None]([n] if spec.results == 1 else [None] * spec.results)
        for m, part in enumerate(flow.specs) if spec.results > 1 else ():
            if isinstance(part, Part) and flow.operands[m] == [n]:
                results[part.number] = m
        self.steps.append(step := CustomStep(n, spec, self._stage(n), results))
        first, *others = loaded = flow.inputs(n)
        if (
            spec.algorithm.prologue
            and self.layouts[first].size >= thresholds.WORTH_INLINING
            and not self._is_loaded(first)
        ):
            is_read_again = self.needed_later[first] or sum(x.count(first) for x in flow.operands) > 1
            if found := prologue(flow, first, spec.algorithm.prologue, self._is_loaded, is_read_again):
                step.prologue, loaded = found[0], found[1] + others
        step.loads.update(map(flow.home, loaded))
        self._wait_for(step, *loaded, *flow.earlier[n])
        return spec.results == 1

    def _is_loaded(self, n: int) -> bool:
        """Whether a prologue had better load the node than compute it."""
        return self._flow.is_stored_anyway(n) or self._costs[n] > CHEAP or bool(self._waiting[n])

    def _place_write(self, n: int, spec: Write) -> bool:
        flow, consumers = self._flow, {*self._consumers(n)}
        follower = consumers.pop() if len(consumers) == 1 else None
        fusion = follower if isinstance(follower, Fusion) and self._may_join(n, follower) else None
        later: Any = next((flow.specs[m] for m in fusion.writes if flow.operands[m][0] == n), None) if fusion else None
        if fusion and later and spec.layout.texture and later.window == spec.window:
            self._inline(n, spec)  # The next write passes over the same texels, as when one channel follows another.
            is_stored = False
        else:
            others = self._fusions_at(self._stage(n))
            sites = (self._beside(n, spec, x) for x in ([fusion] if fusion and later else []) + others)
            site = next(filter(None, sites), None) or self._own_site(spec.window, self._stage(n))
            fusion, is_stored = site.fusion, True
            fusion.footprint += spec.footprint
            term = spec.written(site, _Operands(self, flow.operands[n]))
            fusion.store(flow.home(n), self.layouts[n], site.position, term)
        fusion.writes.append(n)
        self._wait_for(fusion, flow.operands[n][0], *flow.earlier[n])
        return is_stored

    def _may_join(self, n: int, fusion: Fusion) -> bool:
        return bool(fusion.writes) and self._flow.alone.isdisjoint([n, *fusion.writes])

    def _beside(self, n: int, spec: Write, fusion: Fusion) -> Site | None:
        """A site in the kernel of other writes of its shape, if those neither write nor read what it writes."""
        position = fusion.position_in(spec.window) if self._may_join(n, fusion) else None
        if position is None or not self._accepts(site := Site(fusion, False, position), spec):
            return None
        home, whole = self._flow.home(n), spec.layout.view
        touched = [at for m, at in fusion.stores if m == home] + [*fusion.loads.get(home, ())]
        touched += [other.position for other in self.demands[n] if other.fusion is fusion]
        return None if any(may_meet(at, position, whole) for at in touched) else site

    def _races(self, fusion: Fusion) -> bool:
        def meets(n: int, written: Linear) -> bool:
            return any(at != written and may_meet(at, written, self.layouts[n].view) for at in fusion.loads.get(n, ()))

        return any(meets(*store) for store in fusion.stores) if fusion.writes else False

    def _wait_for(self, step: Step, *nodes: int) -> None:
        for n in nodes:
            self._waiting[n].append(step)

    def _consumers(self, n: int) -> list[Step]:
        return [site.fusion for site in self.demands[n]] + self._waiting[n]

    def _stage(self, n: int) -> int:
        """That of a step which runs before all the node's consumers."""
        return max((step.stage + 1 for step in self._consumers(n)), default=0)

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
        interest, cheap = self._flow.interests[n], self._costs[n] <= CHEAP
        is_unrepeatable = n in self._flow.unrepeatable
        if interest == Interest.ROOT or self._waiting[n] or (is_unrepeatable and self.needed_later[n]):
            return True
        if is_unrepeatable or n in self._flow.forced or not self.demands[n]:
            return n in self._flow.forced and bool(self.demands[n])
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
        covers = len(earliest) == 1 and earliest[0].covers(spec.layout.size) and n not in self._flow.staged
        in_time = covers and all(earliest[0].fusion.stage > step.stage for step in self._waiting[n])
        return earliest[0] if in_time and self._accepts(earliest[0], spec, stored=stored) else None

    def _new_site(self, n: int, spec: NodeSpec) -> Site:
        """In a kernel that runs before all consumers: one of the same shape if there is one, or else its own."""
        stage, view = self._stage(n), spec.layout.view
        for fusion in self._fusions_at(stage):
            site = Site(fusion, False, fusion.position)
            if not fusion.writes and fusion.view == view and self._accepts(site, spec):
                return site
        return self._own_site(view, stage)

    def _fusions_at(self, stage: int) -> list[Fusion]:
        return [step for step in self.steps if isinstance(step, Fusion) and step.stage == stage]

    def _own_site(self, view: View, stage: int) -> Site:
        self.steps.append(fusion := Fusion(view, stage, self._device.limits.images))
        return Site(fusion, False, fusion.position)
