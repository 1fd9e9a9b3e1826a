"""The notation of `einsum`, and the order in which to contract its operands.

A label is a number: 0 to 51 for the letters A to z, and counting back from -1 for the axes of an ellipsis.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from string import ascii_lowercase, ascii_uppercase
from typing import Any, TypeAlias

from .views import Shape

Labels: TypeAlias = tuple[int, ...]

_LETTERS = ascii_uppercase + ascii_lowercase


def spell(sublist: Iterable[Any]) -> str:
    """One operand's subscripts, from the form that lists numbers and `...`."""
    items = [item if item is ... else operator.index(item) for item in sublist]
    if any(item is not ... and not 0 <= item < len(_LETTERS) for item in items):
        raise ValueError(f"einsum: subscripts {items} are not all within the valid range [0, {len(_LETTERS)})")
    return "".join("..." if item is ... else _LETTERS[item] for item in items)


def parse(subscripts: str, ranks: Sequence[int], *, sums_ellipsis: bool = False) -> tuple[list[Labels], Labels]:
    """The labels of each operand's axes, and of the result's, which must keep an ellipsis unless `sums_ellipsis`."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise ValueError(
            f"einsum: {subscripts!r} has subscripts for {len(terms)} operands, but {len(ranks)} were given"
        )
    inputs = [_labels(term, rank - len(term.replace("...", ""))) for term, rank in zip(terms, ranks)]
    for number, (labels, rank) in enumerate(zip(inputs, ranks)):
        if len(labels) != rank:
            raise ValueError(f"einsum: subscripts {terms[number]!r} do not fit operand {number}, which has {rank} axes")

    uses = Counter(label for labels in inputs for label in labels)
    if not arrow:
        return inputs, tuple(label for label in sorted(uses) if label < 0 or uses[label] == 1)
    unnamed = sum(label < 0 for label in uses)
    output = _labels(right, unnamed)
    if unnamed and "..." not in right and not sums_ellipsis:
        raise ValueError(f"einsum: the output of {subscripts!r} needs a '...' for the axes that have no subscript")
    if len(set(output)) < len(output) or not uses.keys() >= set(output):
        raise ValueError(f"einsum: each output subscript of {subscripts!r} must appear once, and in an input too")
    return inputs, output


def _labels(term: str, unnamed: int) -> Labels:
    before, ellipsis, after = term.partition("...")
    if not set(before + after) <= set(_LETTERS):
        raise ValueError(f"einsum: invalid subscripts {term!r}; they must be letters, with at most one '...'")
    return (*map(_LETTERS.index, before), *range(-unnamed if ellipsis else 0, 0), *map(_LETTERS.index, after))


def extents(inputs: Sequence[Labels], shapes: Sequence[Shape]) -> dict[int, int]:
    """The length of each label's axis. Lengths of one broadcast between operands, but not within one."""
    found: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes):
        own = dict(zip(labels, shape))
        for label, n in zip(labels, shape):
            if own[label] != n or (n != 1 and found.get(label, 1) not in (1, n)):
                name = "..." if label < 0 else _LETTERS[label]
                raise ValueError(f"einsum: the axes with subscript {name!r} do not match in shapes {list(shapes)}")
            if found.get(label, 1) == 1:
                found[label] = n
    return found


def next_pair(inputs: Sequence[Labels], output: Labels, lengths: Mapping[int, int]) -> tuple[int, int, set[int]]:
    """The two operands whose contraction frees the most memory, and the labels that it has to keep."""

    def size(labels: Iterable[int]) -> int:
        return math.prod(lengths[label] for label in labels)

    def kept(i: int, j: int) -> set[int]:
        wanted = set(output).union(*(labels for n, labels in enumerate(inputs) if n not in (i, j)))
        return wanted & {*inputs[i], *inputs[j]}

    def cost(pair: tuple[int, int]) -> tuple[int, int]:
        a, b = (inputs[n] for n in pair)
        return size(kept(*pair)) - size(a) - size(b), size({*a, *b})

    i, j = min(combinations(range(len(inputs)), 2), key=cost)
    return i, j, kept(i, j)
