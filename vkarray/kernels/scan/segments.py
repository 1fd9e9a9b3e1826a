"""Folding ranges of rows in order, for `ufunc.at` and `ufunc.reduceat`.

One thread folds one column of one range. Where the operation allows regrouping, it skips through a pyramid whose
level `n` holds the fold of every aligned block of 16**n rows, so that no range takes more than a few hundred steps.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirv import Kernel, Value, minimum

from ...layout.views import dense
from ..common.access import Buffer
from ..common.casts import HALF, cast
from ..common.elements import DType, Local
from ..common.launch import Launcher
from ..common.tiles import real
from ..common.walks import Indexer, Strided, along_first, first_row, visit
from ..ops import OPS, Call
from .prefixes import ASSOCIATIVE

if TYPE_CHECKING:
    pass

_FAN = 16
_LOOP_BUDGET = 60_000  # Some drivers silently stop a subgroup after 65,535 loop iterations.
_WRAPPING = ("add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor")  # Commute with narrowing an integer.
_MERGEABLE = ASSOCIATIVE | {"gcd", "hypot"}


def merger(step: Call, dtype: DType) -> Call | None:
    """What merges two operands so that one `step` on a total of this dtype does the work of two, if anything can."""
    name = "add" if step.op.name == "subtract" else step.op.name
    if name not in _MERGEABLE or dtype == HALF:  # Rounding to float16 at each step is no small error.
        return None
    if name == "multiply" and step.output.kind in "fc":  # A block's product can overflow where no running one does.
        return None
    narrowed_harmlessly = (dtype.kind in "fc" and dtype.kind == step.output.kind) or (
        dtype.kind in "iu" and step.output.kind in "iu" and name in _WRAPPING
    )
    return step._replace(op=OPS[name]) if dtype == step.output or narrowed_harmlessly else None


def fits_one_thread(step: Call, count: int) -> bool:
    """Whether it may look through so many rows twice, and take a step for each."""
    return count * (step.cost + 2) <= _LOOP_BUDGET


def fold_ranges(
    launcher: Launcher, initial: Strided, starts: Strided, stops: Strided, values: Strided | None, step: Call,
    longest: int,
) -> Strided:  # fmt: skip
    """Row `i` is `initial[i]` after `total = step(total, row)` for each row of `values[starts[i]:stops[i]]`.

    The total keeps the dtype of `initial`. A unary step has no `values`. `starts` and `stops` are 1-D int64, and no
    range is longer than `longest`; a loose bound costs time only if `merger` has nothing to offer.
    """
    shape = initial.view.shape
    result = Strided.empty(launcher, shape, initial.dtype)
    rows = values.view if values else first_row(initial.view, longest)
    merge = merger(step, initial.dtype) if values and longest > 4 * _FAN else None
    pyramid = _build_pyramid(launcher, merge, values) if merge and values else None
    # The unary case has no rows to bound its ranges, whose numbers are still below the sum of their lengths.
    index = Indexer(initial.view, rows, starts.view, stops.view, dense((longest * (1 if values else shape[0]),)))
    columns = first_row(result.view, shape[0])
    at_once = longest if pyramid else max(1, _LOOP_BUDGET // (step.cost + 1))
    for done in range(0, max(longest, 1), at_once):
        views = (
            initial.view,
            first_row(rows, shape[0]),
            columns,
            *(along_first(x.view, shape) for x in (starts, stops)),
        )
        launcher.launch(
            _fold, launcher.groups_for(result.view.size), step,
            result.written, initial.read, values.read if values else None, pyramid.read if pyramid else None,
            starts.read, stops.read,
            *index(done, at_once, rows.shape[0], rows.strides[0], result.view.strides[0]),
            *index.walk(result.view, *views),
        )  # fmt: skip
        initial = result
    return result


def _build_pyramid(launcher: Launcher, merge: Call, values: Strided) -> Strided:
    """Levels 1 and up, one after another along the first axis. Blocks that are not full are left out."""
    count, *row = values.view.shape
    pyramid = Strided.empty(launcher, (count // (_FAN - 1), *row), values.dtype)
    index, first = Indexer(values.view), 0
    while count := count // _FAN:
        level = pyramid.view.indexed([slice(first, first + count)])
        blocks = values.view.indexed([slice(0, count * _FAN, _FAN)])
        launcher.launch(
            _merge_blocks, launcher.groups_for(level.size), merge, pyramid.written, values.read,
            *index(values.view.strides[0]), *index.walk(blocks, level),
        )  # fmt: skip
        values, first = pyramid._replace(view=level), first + count
    return pyramid


def _merge_blocks(k: Kernel, merge: Call, level: Buffer, below: Buffer, stride: Value, *walk: Value) -> None:
    with visit(k, walk, 2) as (source, destination):
        total = Local(below[source])
        with k.loop(1, stride.like(_FAN)) as i:
            total.store(merge(total.load(), below[source + i * stride]))
        level[destination] = total.load()


def _fold(
    k: Kernel,
    step: Call,
    result: Buffer,
    initial: Buffer,
    values: Buffer | None,
    pyramid: Buffer | None,
    starts: Buffer,
    stops: Buffer,
    *numbers: Value,
) -> None:
    done, at_once, count, stride, width, *walk = numbers
    with visit(k, walk, 6) as (destination, source, in_row, column, start_at, stop_at):
        start = real(starts[start_at]).to(count.type) + done
        stop = minimum(real(stops[stop_at]).to(count.type), start + at_once)
        total, position = Local(initial[source]), k.variable(start)
        with k.loop_while(lambda: position.load() < stop):
            row, length = position.load(), k.variable(count.like(1))
            operands = [Local(values[in_row + row * stride])] if values else []
            if pyramid:
                # Climb while a larger block starts at this row and ends within the range.
                level = k.variable(count.like(0))
                with k.loop_while(
                    lambda: (row & length.load() * _FAN - 1 == 0) & (length.load() <= (stop - row) // _FAN)
                ):
                    length.store(length.load() * _FAN)
                    operands[0].store(pyramid[(level.load() + row // length.load()) * width + column])
                    level.store(level.load() + count // length.load())
            stepped = step(cast(total.load(), result.dtype, step.inputs[0]), *(x.load() for x in operands))
            total.store(cast(stepped, step.output, result.dtype))
            position.store(row + length.load())
        result[destination] = total.load()
