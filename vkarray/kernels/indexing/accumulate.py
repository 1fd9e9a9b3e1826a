"""`ufunc.at` without sorting: by atomics where the order of the terms need not matter, and in order if they are few."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from spirv import Kernel, Value

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.casts import cast
from ..common.elements import DType, Local, choose, constant
from ..common.launch import Launcher, Record
from ..common.walks import Indexer, Strided, along_first, first_row, locate, visit
from ..ops import Call
from .cells import deposit
from .forms import MOST_TERMS, Form, form_for
from .terms import Sink, row_number


def _component(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def can_accumulate(merge: Call) -> bool:
    name, dtype = merge.op.name, merge.output
    is_closed = merge.inputs == (dtype, dtype) and (dtype.kind != "c" or name == "add")
    return is_closed and form_for(name, _component(dtype)) is not None


def _as_reals(x: Strided) -> Strided:
    offset, shape, strides = x.view
    return Strided(x.slot, _component(x.dtype), View(2 * offset, (*shape, 2), (*(2 * n for n in strides), 1)))


def accumulate(
    launcher: Launcher, target: Strided, numbers: Strided, terms: Strided, merge: Call, is_new: bool = False
) -> Strided:
    """Merge row `i` of the terms into `target[numbers[i]]`, as `deposit` does. A target that `is_new` counts as zeros.

    The terms are complex just if the target is. Rows that are chosen must not overlap, though others may.
    """
    rows, dtype = target, _component(merge.output)
    if target.dtype.kind == "c":
        rows, terms, merge = _as_reals(target), _as_reals(terms), Call(merge.op, (dtype, dtype), dtype)
    form, at_once = form_for(merge.op.name, dtype), min(MOST_TERMS, thresholds.RANKED_ROWS)
    assert form
    for first in range(0, numbers.view.size, at_once):
        chosen, given = (x._replace(view=x.view.indexed([slice(first, first + at_once)])) for x in (numbers, terms))
        walk = Indexer(rows.view).walk(dense(rows.view.shape), rows.view)
        sink = Record(_finisher, (form, merge, is_new and not first, rows.written, *walk))
        deposit(launcher, form, rows.view.shape[0], chosen, given, sink)
    return target


def _finisher(form: Form, merge: Call, is_new: bool, target: Buffer, *walk: Value) -> Sink:
    def finish(number: Value, cell: Sequence[Value]) -> None:
        k, place, has_total = number.k, locate(number.to(walk[0].type), walk, 2)[1], reduce(operator.or_, cell) != 0
        if is_new:
            target[place] = choose(has_total, form.total(cell), constant(k, 0, form.dtype))
        else:
            with k.when(has_total):
                merged = merge(cast(target[place], target.dtype, form.dtype), form.total(cell))
                target[place] = cast(merged, form.dtype, target.dtype)

    return finish


def apply_in_order(launcher: Launcher, target: Strided, numbers: Strided, terms: Strided | None, step: Call) -> Strided:
    """NumPy's own steps, for few rows: the first with each number looks through the others. A unary has no `terms`."""
    (count,), (length, *row) = numbers.view.shape, target.view.shape
    shape = (count, *row)
    given = terms.view if terms else first_row(target.view, count)
    index = Indexer(target.view, numbers.view, given)
    launcher.launch(
        _apply_in_order, launcher.groups_for(given.size), step, target.written, numbers.read, terms and terms.read,
        *index(length, target.view.strides[0], count, numbers.view.offset, *numbers.view.strides, given.strides[0]),
        *index.walk(
            dense(shape), first_row(target.view, count), first_row(given, count),
            along_first(dense((count,)), shape),
        ),
        nbytes=count * given.size,
    )  # fmt: skip
    return target


def _apply_in_order(
    k: Kernel, step: Call, target: Buffer, numbers: Buffer, terms: Buffer | None, length: Value, pitch: Value,
    count: Value, offset: Value, spacing: Value, stride: Value, *walk: Value,
) -> None:  # fmt: skip
    with visit(k, walk, 4) as (_, within, source, own):
        number = row_number(numbers, offset + own * spacing, length)
        first = k.variable(own)
        with k.loop(0, own) as row, k.when(row_number(numbers, offset + row * spacing, length) == number):
            first.store(row)
        with k.when(first.load() == own):
            total = Local(target[within + number * pitch])
            with k.loop(own, count) as row, k.when(row_number(numbers, offset + row * spacing, length) == number):
                operands = [terms[source + row * stride]] if terms else []
                stepped = step(cast(total.load(), target.dtype, step.inputs[0]), *operands)
                total.store(cast(stepped, step.output, target.dtype))
            target[within + number * pitch] = total.load()
