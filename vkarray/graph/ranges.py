"""What the graph proves about a node's integers, by interval arithmetic. A proof spares a wait for the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import TypeAlias

import numpy as np

from ..caches import cached
from ..kernels.common.elements import DType
from ..templates import Later
from .algorithms import Custom
from .backlog import backlog
from .nodes import Node
from .specs import Gather, Map, NodeSpec, Patch, Positions, Reduce, Roll
from .traces import Trace

Range: TypeAlias = tuple[int, int]  # No element is below the first, or above the second.

_DEEPEST = 24


def _corners(function: Callable[[int, int], int], x: Range, y: Range) -> Range:
    """For a function that only rises or only falls in either argument, while the other stays."""
    values = [function(*corner) for corner in product(x, y)]
    return min(values), max(values)


def _union(x: Range, y: Range) -> Range:
    return min(x[0], y[0]), max(x[1], y[1])


def _remainder(x: Range, y: Range) -> Range | None:
    """A remainder has the sign of the divisor, and is zero if that is."""
    return (0, max(0, y[1] - 1) if x[0] < 0 else min(x[1], max(0, y[1] - 1))) if y[0] >= 0 else None


def _and(x: Range, y: Range) -> Range | None:
    highs = [high for low, high in (x, y) if low >= 0]
    return (0, min(highs)) if highs else None


# By op, from the ranges of its inputs to that of its result before any overflow. None if nothing follows.
_RULES: dict[str, Callable[..., Range | None]] = {
    "copy": lambda x: x,
    "positive": lambda x: x,
    "where": lambda x, y, condition: _union(x, y),
    "negative": lambda x: (-x[1], -x[0]),
    "absolute": lambda x: (max(x[0], -x[1], 0), max(-x[0], x[1])),
    "add": lambda x, y: (x[0] + y[0], x[1] + y[1]),
    "subtract": lambda x, y: (x[0] - y[1], x[1] - y[0]),
    "multiply": lambda x, y: _corners(int.__mul__, x, y),
    "floor_divide": lambda x, y: _corners(int.__floordiv__, x, y) if y[0] > 0 else None,
    "remainder": _remainder,
    "minimum": lambda x, y: _corners(min, x, y),
    "maximum": lambda x, y: _corners(max, x, y),
    "clip": lambda x, low, high: _corners(min, _corners(max, x, low), high),
    "bitwise_and": _and,
    "right_shift": lambda x, y: _corners(int.__rshift__, x, y) if y[0] >= 0 else None,
}


@cached(32)
def limits(dtype: DType) -> Range:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _as(dtype: DType, exact: Range | None) -> Range:
    """If any number of a range does not fit the dtype, it wraps, and could be anything."""
    low, high = limits(dtype)
    return exact if exact and low <= exact[0] and exact[1] <= high else (low, high)


def range_of(node: Node, depth: int = _DEEPEST) -> Range | None:
    """None for floats. The node keeps the result, which so outlasts its evaluation."""
    dtype, spec = node.layout.dtype, node.spec
    if dtype.kind not in "biu":
        return None
    facts = node.facts
    if facts.range is None and spec and depth:
        operands = [range_of(x, depth - 1) if isinstance(x, Node) else x for x in node.operands]
        facts.range = (_derived if backlog.rehearsal else _remembered)(spec, *operands)
    return facts.range or limits(dtype)


def _derived(spec: NodeSpec, *operands: Range | bytes | None) -> Range | None:
    dtype = spec.layout.dtype
    return _as(dtype, _exact(spec, operands)) if dtype.kind in "biu" else None


_remembered = cached(1024)(_derived)


def _exact(spec: NodeSpec, operands: Sequence[Range | bytes | None]) -> Range | None:
    def operand(number: int, dtype: DType) -> Range:
        x = operands[number]
        if isinstance(x, Later):  # It is a size, for which a symbol stands.
            return limits(dtype)
        return (int(np.frombuffer(x, dtype, 1)[0]),) * 2 if isinstance(x, bytes) else _as(dtype, x)

    dtype = spec.layout.dtype
    if isinstance(spec, Trace):
        table = [*operands]
        for step, picks in zip(spec.steps, spec.links):
            table.append(_derived(step, *[table[n] for n in picks]))
        return table[-1]  # type: ignore[return-value]
    if isinstance(spec, Positions):
        return 0, spec.layout.size - 1
    if isinstance(spec, Custom):
        return spec.below and (0, spec.below.size - 1)
    if isinstance(spec, Gather | Roll):
        return operand(0, dtype)
    if isinstance(spec, Reduce):
        return _reduced(spec, operand)
    if isinstance(spec, Patch):
        return _union(operand(0, dtype), operand(1, dtype))
    if not isinstance(spec, Map) or spec.call.output.kind not in "biu":
        return None
    call, rule = spec.call, _RULES.get(spec.call.op.name)
    exact = rule(*map(operand, range(spec.arity), call.inputs)) if rule and call.inputs[0].kind in "iu" else None
    return _as(call.output, exact)


def _reduced(spec: Reduce, operand: Callable[[int, DType], Range]) -> Range | None:
    reducer = spec.reducer
    if reducer.needs_index:
        return 0, spec.length - 1
    if reducer.dtype.kind not in "iu" or reducer.op not in ("add", "minimum", "maximum"):
        return None
    (low, high), terms = operand(0, reducer.dtype), spec.length if reducer.op == "add" else 1
    return _as(reducer.dtype, (low * terms, high * terms))
