"""For each pair of points, a sum or maximum over their features. Differences are taken first, so nothing cancels."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from spirv import F64, U64, Kernel, Value, fma, math, minimum, select

from ... import thresholds
from ..common.access import Buffer
from ..common.launch import In, Launcher, Numbers
from ..common.tiles import real
from ..common.walks import Strided

_DOUBLE = np.dtype(np.float64)
_COLUMNS = 16  # Of threads in a workgroup.
_SHORTEST_PART, _LONGEST_PART = 256, 4096  # Terms that one thread folds. The second bounds its iterations.


def _relative_gap(x: Value, y: Value) -> Value:
    size = abs(x) + abs(y)
    return math.divide(abs(x - y), select(size == 0, 1, size))


def _divergence(x: Value, y: Value) -> Value:
    mean = (x + y) * 0.5
    first, second = (select(p == 0, 0, p * math.log(math.divide(p, mean))) for p in (x, y))
    return select((x < 0) | (y < 0), np.inf, first + second)


# The factors of a term, from one feature of each point and the exponent. The last is multiplied as it is added.
_FACTORS: dict[str, Callable[[Value, Value, Value], tuple[Value, ...]]] = {
    "squares": lambda x, y, _: (x - y, x - y),
    "products": lambda x, y, _: (x, y),
    "gaps": lambda x, y, _: (abs(x - y),),
    "largest gap": lambda x, y, _: (abs(x - y),),
    "mismatches": lambda x, y, _: ((x != y).to(F64),),
    "powers": lambda x, y, p: (math.pow(abs(x - y), p),),
    "relative gaps": lambda x, y, _: (_relative_gap(x, y),),
    "divergences": lambda x, y, _: (_divergence(x, y),),
}
_EXPENSIVE = "powers", "relative gaps", "divergences"
FORM = "quadratic form"  # Its terms are the products of the differences in any two features.


def parts_for(pairs: int, terms: int) -> int:
    """Few points with many features keep the device busy only if their terms are shared among workgroups."""
    wanted = min(16 * thresholds.BUSY_THREADS // max(pairs, 1 << 12), terms // _SHORTEST_PART)
    return max(wanted, -(-terms // _LONGEST_PART))


def fold_pairs(
    launcher: Launcher, first: Strided, second: Strided, weights: Strided | None, fold: str, is_condensed: bool,
    parts: int, root: bool,
) -> In:  # fmt: skip
    """The points are the columns of dense matrices. A condensed result has only the pairs above the diagonal.

    The result has the folds of all pairs for each of `parts` of the terms. The node's one number is the exponent.
    """
    (features, rows), (_, columns) = first.view.shape, second.view.shape
    size, terms = rows * (rows - 1) // 2 if is_condensed else rows * columns, features ** (2 if fold == FORM else 1)
    out = launcher.allocate(parts * size, _DOUBLE)
    side = 1 if fold in _EXPENSIVE or not launcher.device.adapter.target.float64 else 4
    down, across = -(-rows * _COLUMNS // (side * launcher.limits.group_size)), -(-columns // (side * _COLUMNS))
    launcher.launch(
        _fold_tile, parts * down * across, first.read, second.read, weights and weights.read, out, fold,
        side, Numbers(1, _DOUBLE), np.bool(root), np.bool(is_condensed), np.uint64(size),
        *map(np.uint32, (rows, columns, features, down, across, terms, -(-terms // parts))),
        nbytes=size * (8 * parts + terms * (16 if fold in _EXPENSIVE else 1)),
    )  # fmt: skip
    return In(*out)


def _fold_tile(
    k: Kernel, first: Buffer, second: Buffer, weights: Buffer | None, out: Buffer, fold: str, side: int,
    numbers: list[Value], root: Value, is_condensed: Value, size: Value, rows: Value, columns: Value,
    features: Value, down: Value, across: Value, terms: Value, share: Value,
) -> None:  # fmt: skip
    """A thread has `side` points of each set, so that each load serves several pairs."""
    height, part = k.group_size // _COLUMNS, k.group // across // down
    top, left = k.group // across % down * (side * height), k.group % across * (side * _COLUMNS)
    own_rows = [top + k.thread // _COLUMNS + i * height for i in range(side)]
    own_columns = [left + k.thread % _COLUMNS + i * _COLUMNS for i in range(side)]

    def pairs(feature: Value) -> list[tuple[Value, Value]]:
        above, beside = (x.shifted(feature.to(U64) * n.to(U64)) for x, n in ((first, rows), (second, columns)))
        xs = [real(above[minimum(row, rows - 1)]) for row in own_rows]
        return [*product(xs, [real(beside[minimum(column, columns - 1)]) for column in own_columns])]

    with k.when(~is_condensed | (top < left + side * _COLUMNS)):
        totals = [k.variable(k.value(F64, 0)) for _ in range(side * side)]
        with k.loop(part * share, minimum((part + 1) * share, terms)) as term:
            factors: list[tuple[Value, ...]]
            if fold == FORM:
                factors = [(a - b, c - d) for (a, b), (c, d) in zip(pairs(term // features), pairs(term % features))]
            else:
                factors = [_FACTORS[fold](x, y, numbers[0]) for x, y in pairs(term)]
            weight = [real(weights[term])] if weights else []
            for total, own in zip(totals, factors):
                total.store(_folded(fold, total.load(), *own, *weight))
        for total, (row, column) in zip(totals, product(own_rows, own_columns)):
            with k.when((row < rows) & (column < columns) & (~is_condensed | (row < column))):
                with k.when(root):
                    total.store(math.sqrt(total.load()))
                i = row.to(U64)
                skipped = select(is_condensed, (i + 1) * (i + 2) >> 1, 0)
                out[part.to(U64) * size + i * columns.to(U64) + column.to(U64) - skipped] = total.load()


def _folded(fold: str, total: Value, factor: Value, *others: Value) -> Value:
    if fold == "largest gap":  # A weight only tells whether the feature counts. NaN does not, as in SciPy.
        return select((factor > total) & (others[0] > 0) if others else factor > total, factor, total)
    for other in others[:-1]:
        factor *= other
    return fma(factor, others[-1], total) if others else total + factor
