"""From launches to a plan: which slots share memory, where barriers go, and how each command finds its parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from ...caches import cached
from ...device.commands import Binding, Command, Picker, picker
from ...kernels.common.launch import Inlined, Launch, Launcher, Supply
from ...kernels.common.walks import Strided
from ...kernels.fused.inlined import Expression
from ..algorithms import Operand
from ..layouts import Layout

if TYPE_CHECKING:
    from ...device.logical import Device
    from ...device.memory import Memory


class Plan(NamedTuple):
    """Commands pick from a table: the addresses of inputs and allocations, then scalars, then constants."""

    device: Device
    inputs: Picker  # From the nodes.
    allocations: list[tuple[Callable[..., Memory], tuple[Any, ...]]]
    constants: list[bytes]
    shifts: list[tuple[int, int, int]]  # An entry of the table that is another, an address, plus so many bytes.
    commands: list[Command]
    outputs: list[tuple[int, int]]  # A node, and its memory.
    indices: Picker  # From the nodes: the outputs that may serve as indices.


class Call(NamedTuple):
    """The launches of an algorithm. Its operands are in these slots, and start so many bytes into them."""

    launch: Callable[..., Any]
    operands: tuple[Operand, ...]
    options: tuple[Any, ...]
    slots: list[int]
    shifts: list[int]
    scalars: list[int]  # As parameters of the plan.
    results: list[int | None]
    prologue: Expression | None
    epilogue: Expression | None


class _Shifted(NamedTuple):
    slot: int
    nbytes: int


class Work(NamedTuple):
    """Slots begin with the nodes, and go by their numbers."""

    device: Device
    steps: list[tuple[int, list[Launch] | Call]]  # Each with the node that it is for.
    needs: list[Layout | int | None]  # For each slot, a texture's layout or a buffer's bytes.
    moves: list[tuple[int, int]]  # A slot, and another whose memory it takes over.
    inputs: list[tuple[int, bool]]  # A stored node, and whether it is needed later.
    outputs: list[tuple[int, int]]  # A node to store, and its slot.
    indices: list[int]
    scalars: int


@dataclass(eq=False)
class _Home:
    """A piece of memory, which slots use one after another."""

    number: int
    need: Any  # As in `Work`, or a `Supply`.
    may_grow: bool = False


def assemble(work: Work) -> Plan:
    needs, moves = list[Any](work.needs), dict(work.moves)
    launches = [
        (origin, launch)
        for origin, step in work.steps
        for launch in (_launches_of(work.device, step, needs, moves) if isinstance(step, Call) else step)
    ]

    def final(slot: int) -> int:
        while slot in moves:
            slot = moves[slot]
        return slot

    uses = [[*dict.fromkeys(map(final, (*launch.reads, *launch.writes)))] for _, launch in launches]
    outputs = [(node, final(slot)) for node, slot in work.outputs]
    lasting = {slot for _, slot in outputs} | {node for node, is_needed in work.inputs if is_needed}
    homes = _place([node for node, _ in work.inputs], [*uses, [slot for _, slot in outputs]], needs, lasting)
    made = [*dict.fromkeys(homes.values())][len(work.inputs) :]
    first_scalar, constants, commands = len(work.inputs) + len(made), list[bytes](), list[Command]()

    shifts: list[tuple[int, int, int]] = []

    def entry(parameter: int | bytes | _Shifted) -> int:
        if isinstance(parameter, _Shifted):
            shifts.append((entry(b""), entry(parameter.slot), parameter.nbytes))
            return shifts[-1][0]
        if isinstance(parameter, bytes):
            constants.append(parameter)
            return first_scalar + work.scalars + len(constants) - 1
        return first_scalar + ~parameter if parameter < 0 else homes[final(parameter)].number

    read, written = set[int](), set[int]()  # Since the last barrier. What came before the plan is not known.
    for origin, (pipeline, groups, nbytes, parameters, *slots, extents) in launches:
        reads, writes, images = ([*map(entry, each)] for each in slots)
        barrier = not (commands and written.isdisjoint(reads + writes) and read.isdisjoint(writes))
        read, written = ({*reads}, {*writes}) if barrier else (read | {*reads}, written | {*writes})
        binding = Binding(
            pipeline, picker([*map(entry, parameters)]), picker(images) if images else None, barrier, origin
        )
        commands.append(Command(binding, groups, nbytes, extents))
    return Plan(
        work.device, picker([node for node, _ in work.inputs]), [_allocation(work.device, x.need) for x in made],
        constants, shifts, commands, [(node, homes[slot].number) for node, slot in outputs], picker(work.indices),
    )  # fmt: skip


def _allocation(device: Device, need: Any) -> tuple[Callable[..., Memory], tuple[Any, ...]]:
    if isinstance(need, Supply):
        return need.make, (device, need.argument)
    return (Layout.allocate, (need,)) if isinstance(need, Layout) else (device.pool.buffer, (need,))


def _place(inputs: list[int], uses: list[list[int]], needs: Sequence[Any], lasting: set[int]) -> dict[int, _Home]:
    """Give each slot a home. One that nothing needs any more leaves its home to the next that it suits."""
    homes = {slot: _Home(number, needs[slot]) for number, slot in enumerate(inputs)}
    last_use = {slot: time for time, slots in enumerate(uses) for slot in slots}
    count, idle = len(homes), list[_Home]()
    for time, slots in enumerate(uses):
        for slot in slots:
            if slot not in homes:
                home = next((x for x in reversed(idle) if _takes(x, needs[slot], slot in lasting)), None)
                if home:
                    idle.remove(home)
                homes[slot] = home or _Home(count, needs[slot], may_grow=True)
                count += home is None
        ended = [slot for slot in slots if last_use[slot] == time and slot not in lasting]
        idle += [homes[slot] for slot in ended if not isinstance(needs[slot], Supply)]
    return homes


def _takes(home: _Home, need: Any, lasts: bool) -> bool:
    """A result must not keep more memory than it needs. A temporary takes any of about its size, which may grow."""
    if isinstance(need, Layout | Supply) or isinstance(home.need, Layout):
        return isinstance(need, Layout) and isinstance(home.need, Layout) and need.is_like(home.need)
    if lasts:
        return bool(need == home.need)
    if home.may_grow and home.need < need <= 2 * home.need:
        home.need = need
    return bool(need <= home.need <= 2 * need)


def _launches_of(device: Device, call: Call, needs: list[Any], moves: dict[int, int]) -> Iterator[Launch]:
    """Those of the algorithm, with slots of the plan in the place of its own."""
    prologue, epilogue = call.prologue, call.epilogue
    codes = prologue and prologue.code, epilogue and epilogue.code
    launcher, results = _launched(device, call.launch, call.operands, call.options, *codes)
    slots = [*call.slots, *range(len(needs), len(needs) + len(launcher.sizes) - len(call.slots))]
    needs += [launcher.supplies.get(n, launcher.sizes[n]) for n in range(len(call.slots), len(slots))]
    moves.update((node, slots[n]) for node, n in zip(call.results, results) if node is not None)
    addresses: list[Any] = [_Shifted(slot, shift) if shift else slot for slot, shift in zip_longest(slots, call.shifts)]
    addresses += reversed(call.scalars)  # So that `~n` picks the algorithm's scalar numbered n.
    inlined = {n: x for n, x in ((0, prologue), (results[0], epilogue)) if x}
    for launch in launcher.launches:
        expressions = [inlined[n] for n in (*launch.reads, *launch.writes) if n in inlined]
        parameters = [
            [x] if isinstance(x, bytes) else inlined[x].parameters if x in inlined else [addresses[x]]
            for x in launch.parameters
        ]
        reads, writes = ([slots[n] for n in each if n not in inlined] for each in (launch.reads, launch.writes))
        for expression in expressions:
            reads, writes = [*reads, *expression.reads], [*writes, *expression.writes]
        yield Launch(*launch[:3], [*chain(*parameters)], reads, writes)


@cached(512)
def _launched(
    device: Device, launch: Callable[..., Any], operands: tuple[Operand, ...], options: tuple[Any, ...],
    prologue: Inlined | None, epilogue: Inlined | None,
) -> tuple[Launcher, list[int]]:  # fmt: skip
    """An algorithm's launches, and the slots of its results."""
    launcher, given = Launcher(device, epilogue), list[Strided | None]()
    for operand in operands:
        buffer = operand and launcher.allocate(operand[1].bounds[1] + 1, operand[0])
        given.append(operand and buffer and Strided(buffer.slot, *operand, None if given else prologue))
    results = launch(launcher, *given, *options)
    return launcher, [results.slot] if hasattr(results, "slot") else [result.slot for result in results]
