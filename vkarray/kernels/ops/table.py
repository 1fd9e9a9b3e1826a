"""How an operation is defined, and applied to elements of given dtypes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from spirv import F64, Kernel, Target, Value

from ...caches import cached
from ..common.casts import HALF, round_to_half, widen_half
from ..common.elements import REGISTER, DType, Element, parameter, wrap


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    by_kind: dict[str, Callable[..., Element]] = field(default_factory=dict)
    costs: dict[str, int] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        """That of the most expensive kind."""
        return max(self.costs.values(), default=1)

    def __repr__(self) -> str:
        return self.name


OPS: dict[str, Op] = {}
_SIMPLE = 8  # The highest cost of an operation that has neither loops nor rare branches.


def define(name: str, cost: int | None = None, **by_kinds: Callable[..., Element]) -> Op:
    """Define an operation, or add to one. Each keyword spells the kinds of first operand that its function serves.

    Kinds are NumPy's: b, i, u, f and c. A float16 reaches `f` as an F32 and the result is rounded back, unless
    there is an `e`, which takes and gives bit patterns. Narrow integers come as 32-bit ones and wrap afterwards.
    `cost` is roughly the count of float32 instructions, and at least the most times that a loop in it can run.
    It holds for the kinds of this call. Left out, it is the op's cost so far (1 if new), and thrice that for `c`.
    """
    op = OPS.setdefault(name, Op(name))
    usual = op.cost
    for kinds, function in by_kinds.items():
        for kind in kinds:
            op.by_kind[kind] = function
            op.costs[kind] = cost or usual * (3 if kind == "c" else 1)
    return op


@dataclass(frozen=True)
class Footprint:
    """What some code adds to a kernel."""

    instructions: int = 0
    turns: int = 0  # The most iterations of the loops in it.
    called: int = 0  # Further instructions, in the functions that emulate float64.

    @property
    def length(self) -> int:
        """As a limit on fusion. Cutting a kernel in two leaves as many calls to compile, so they count for less."""
        return self.instructions + self.called // 4

    def __add__(self, other: Footprint) -> Footprint:
        return Footprint(self.instructions + other.instructions, self.turns + other.turns, self.called + other.called)

    def __mul__(self, times: int) -> Footprint:
        return Footprint(self.instructions * times, self.turns * times, self.called * times)


class Call(NamedTuple):
    """An operation on one combination of dtypes: a loop, in NumPy's terms."""

    op: Op
    inputs: tuple[DType, ...]
    output: DType

    @property
    def cost(self) -> int:
        return self.op.costs[self.inputs[0].kind] + (12 if HALF in self.inputs else 0)

    def footprint(self, target: Target) -> Footprint:
        emulated = not target.float64 and any(REGISTER[dtype] is F64 for dtype in (*self.inputs, self.output))
        return _measured(self, not emulated) if emulated or self.cost > _SIMPLE else Footprint(2 * self.cost)

    def __call__(self, *operands: Element) -> Element:
        if self.inputs[0] == HALF and "e" in self.op.by_kind:
            return self.op.by_kind["e"](*operands)
        widened = [widen_half(x) if t == HALF and isinstance(x, Value) else x for x, t in zip(operands, self.inputs)]
        result = self.op.by_kind[self.inputs[0].kind](*widened)
        if isinstance(result, Value) and self.output.kind in "iu":
            return wrap(result, self.output)
        return round_to_half(result) if isinstance(result, Value) and self.output == HALF else result


@cached(1024)
def _measured(call: Call, float64: bool) -> Footprint:
    """The cost tells little of the length, since it leaves out rare branches such as that for a huge angle."""
    k = Kernel(Target(float64), 1, 4 * len(call.inputs))
    operands = [parameter(k, 4 * i, dtype) for i, dtype in enumerate(call.inputs)]
    before = k.instructions
    call(*operands)
    return Footprint(k.instructions - before, call.cost if k.has_loops else 0, k.called)
