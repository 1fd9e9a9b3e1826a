"""From the planner's steps to launches: epilogues, donors, and copies of the textures that a kernel cannot bind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import thresholds
from ...kernels.common.elements import DType
from ...kernels.common.launch import Launch
from ...kernels.fused.inlined import Expression, express
from ...kernels.fused.launches import prepare
from ...kernels.fused.program import Slot, Store
from ...kernels.ops.reducers import INDEX
from ...templates import has_symbols, later
from ..algorithms import Custom, Operand
from ..fusions import Fusion, slot_of
from .assembly import Call, Plan, Work, assemble
from .dataflow import Dataflow

_ALIGNMENT = 16  # Bytes. Kernels count on it for their vectors.
_LONGEST_EPILOGUE = 64  # Instructions. A thread of a product has up to 128 copies of it.


@dataclass(eq=False)
class CustomStep:
    """A kernel that is written by hand, while it is being planned. Like a fusion, it has a stage and loads."""

    number: int
    spec: Custom
    stage: int
    results: list[int | None]
    loads: set[int] = field(default_factory=set)
    prologue: Expression | None = None
    epilogue: Expression | None = None


Step = Fusion | CustomStep


class Scratch(list[Slot]):
    """Buffers for one step, in the slots after those of the nodes."""

    def __init__(self, first: int) -> None:
        self._first = first

    def new(self, dtype: DType, size: int) -> Slot:
        self.append(Slot(self._first + len(self), dtype, False, size))
        return self[-1]


def plan_steps(
    flow: Dataflow, steps: list[Step], stored: set[int], needed_later: Sequence[bool], scratch: Scratch
) -> Plan:
    """The steps are in their order, and give memory to the `stored` nodes."""
    kept = [n for n in range(flow.real) if needed_later[n] and (n in stored or not flow.specs[n])]
    lasting = {*map(flow.home, kept)}
    for custom in [step for step in steps if isinstance(step, CustomStep) and step.number not in lasting]:
        _take_epilogue(flow, custom, steps)
    last_users = {n: step for step in steps for n in _touched(step)}
    moves: list[tuple[int, int]] = []
    launches: list[tuple[int, list[Launch] | Call]] = []
    for step in steps:
        if isinstance(step, CustomStep):
            launches.append((flow.owners[step.number], _call(flow, step)))
        else:
            origin = flow.owners[step.writes[0] if step.writes else step.stores[0][0]]
            moves += _take_donors(flow, step, [n for n in step.loads if last_users[n] is step and n not in lasting])
            launches.append((origin, [*_spills(flow, step, scratch), *prepare(step.program, flow.device, scratch.new)]))

    inputs = [(n, n in lasting) for n, spec in enumerate(flow.specs) if not spec and flow.layouts[n].size]
    in_memory = {*stored, *(n for n, _ in inputs)}
    needs: list[Any] = [(x if x.texture else x.nbytes) if n in in_memory else None for n, x in enumerate(flow.layouts)]
    needs += [slot.size * slot.dtype.itemsize for slot in scratch]
    outputs = [(n, flow.home(n)) for n in kept if flow.specs[n]]
    indices = [n for n, _ in outputs if flow.layouts[n].dtype is INDEX]
    work = Work(flow.device, launches, needs, moves, inputs, outputs, indices, flow.scalars)
    takes_symbols = not any(has_symbols((call.operands, call.options)) for _, call in launches if type(call) is Call)
    return assemble(work) if takes_symbols else later(assemble, work)


def _call(flow: Dataflow, step: CustomStep) -> Call:
    """Operands start at their first aligned address, so that the same launches serve a slice wherever it moves."""
    spec, operands, shifts = step.spec, list[Operand](), []
    for operand in spec.operands:
        if operand:
            (dtype, view), lowest = operand, operand[1].bounds[0]
            start = lowest - lowest % (_ALIGNMENT // dtype.itemsize)
            operand = dtype, view._replace(offset=int(view.offset - start))
            shifts.append(start * dtype.itemsize)
        operands.append(operand)
    slots, results = [*map(flow.home, flow.inputs(step.number))], [] if step.epilogue else step.results
    scalars = [n for n in flow.operands[step.number] if n < 0]
    return Call(
        spec.algorithm.launch, tuple(operands), spec.options, slots, shifts, scalars, results, step.prologue,
        step.epilogue,
    )  # fmt: skip


def _touched(step: Step) -> list[int]:
    return [*step.loads, *(n for n, _ in step.stores)] if isinstance(step, Fusion) else [*step.loads]


def _overwrites(step: Step) -> bool:
    return bool(step.writes if isinstance(step, Fusion) else step.spec.overwrites)


def _take_epilogue(flow: Dataflow, step: CustomStep, steps: list[Step]) -> None:
    """If a short map is all that reads the step's result, let the step compute that map, and take its place."""
    n, run, layout = step.number, step.spec.algorithm.epilogue, flow.layouts[step.number]
    if not run or layout.size < thresholds.WORTH_INLINING:
        return
    readers = [other for other in steps if n in _touched(other)]
    if len(readers) != 1 or not isinstance(fusion := readers[0], Fusion) or fusion.folded or len(fusion.stores) > 1:
        return
    start, stop, ((output, position),) = steps.index(step), steps.index(fusion), fusion.stores
    is_aligned = fusion.loads[n] == {position} and flow.layouts[output].size == layout.size and not fusion.spills
    is_short = fusion.footprint.length <= _LONGEST_EPILOGUE
    if is_aligned and is_short and not any(map(_overwrites, steps[start : stop + 1])):
        step.epilogue = express(fusion.program, run, slot_of(n, layout))
    if step.epilogue:
        step.loads |= fusion.loads.keys() - {n}
        steps[stop] = step
        del steps[start]


def _take_donors(flow: Dataflow, fusion: Fusion, spent: list[int]) -> list[tuple[int, int]]:
    """Let outputs take over the memory of `spent` inputs, where a thread overwrites only what it has read itself."""
    moves = []
    for i, (n, position) in enumerate([] if fusion.writes or fusion.spills else fusion.stores):
        store, layout = fusion.program.stores[i], flow.layouts[n]
        fitting = (m for m in spent if fusion.loads[m] == {position} and flow.layouts[m].is_like(layout))
        # What a reduction stores after its loop, other threads may still be reading.
        if (store.inner or not fusion.folded) and (donor := next(fitting, None)) is not None:
            spent.remove(donor)
            fusion.program.stores[i] = store._replace(slot=slot_of(donor, flow.layouts[donor]))
            moves.append((n, donor))
    return moves


def _spills(flow: Dataflow, fusion: Fusion, scratch: Scratch) -> list[Launch]:
    launches = []
    for n, slot in fusion.spills.items():
        copy = Fusion(flow.layouts[n].view, 0, 1)
        term = copy.load(n, flow.layouts[n], copy.position, scratch.new)
        copy.program.stores.append(Store(slot, (copy.position,), term))
        launches += prepare(copy.program, flow.device, scratch.new)
    return launches
