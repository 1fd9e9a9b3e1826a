"""Code that a kernel repeats, held once if it is long.

Drivers inline every operation of software float64, each a hundred instructions or more, and their time to compile
grows faster than a kernel's length. Beside such operations, a loop that picks its operands costs little.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TypeVar, cast

from spirv import Kernel, Value

from .elements import Element, Local, choose, parts

_E = TypeVar("_E", bound=Element)


def is_emulated(x: Element) -> bool:
    part = parts(x)[0]
    return part.k.target.emulates(part.type)


def each(function: Callable[..., _E], models: Sequence[_E], *others: Sequence[Element]) -> Iterator[_E]:
    """`map(function, models, *others)`, as a loop if the models are emulated. Results have their type."""
    if len(models) < 2 or not is_emulated(models[0]):
        return map(function, models, *others)
    results = [Local(x) for x in models]
    with _turns(parts(models[0])[0].k, [models, *others]) as (turn, picked):
        computed = function(*picked)
        for i, result in enumerate(results):
            result.store(choose(turn == i, computed, result.load()))
    return (cast(_E, result.load()) for result in results)


def folded(function: Callable[..., _E], operands: Sequence[_E], start: _E, *others: Sequence[Element]) -> _E:
    """`reduce(function, operands, start)`, as a loop if `start` is emulated. `others` give further arguments."""
    if len(operands) < 2 or not is_emulated(start):
        return reduce(lambda total, terms: function(total, *terms), zip(operands, *others), start)
    total = Local(start)
    with _turns(parts(start)[0].k, [operands, *others]) as (_, picked):
        total.store(function(total.load(), *picked))
    return cast(_E, total.load())


@contextmanager
def _turns(k: Kernel, operands: Sequence[Sequence[Element]]) -> Iterator[tuple[Value, list[Element]]]:
    """A loop that gives the number of its turn, and the element with that number in each of the sequences."""
    count = len(operands[0])
    with k.loop(0, k.hidden_zero() + count) as turn:  # A driver would unroll a count that it knew.
        picked = [choices[0] for choices in operands]
        for i in range(1, count):
            picked = [choose(turn == i, choices[i], x) for choices, x in zip(operands, picked)]
        yield turn, picked
