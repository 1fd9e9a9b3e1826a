"""The pending values that one call recorded, kept so that a like call can record them without working them out."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from .. import thresholds
from ..kernels.common.launch import Picker, picker
from .backlog import backlog
from .evaluation import make_room
from .nodes import CHEAP, Base, Value
from .record import note_read, pending
from .specs import Form, Write

_LONGEST = 64
_VALUE = attrgetter("value")


class Recipe(NamedTuple):
    """Steps pick their operands from a table: the inputs, then the scalars, then the results of earlier steps."""

    scalars: list[bytes]
    steps: list[tuple[Form, Picker]]
    reads: list[tuple[int, float | None, int]]  # An input, the place at which a step reads it, and that step's visits.
    is_long: bool

    def follow(self, inputs: Sequence[Base]) -> Base:
        """The caller holds the lock. No base holds what the steps make, so nothing may be evaluated between them."""
        scalars, steps, reads, is_long = self
        if backlog.deferred or backlog.weight >= thresholds.PENDING_WEIGHT or is_long:
            make_room(is_long)
        backlog.recent.append(steps[-1][0].name)
        table: list[Any] = [*map(_VALUE, inputs), *scalars]
        for number, place, visits in reads:
            if table[number].cost > CHEAP:
                note_read(table[number], place, visits)
        for form, pick in steps:
            table.append(value := pending(form, pick(table), alone=False))
        return Base(value)


def recipe_for(result: Base, inputs: Sequence[Base]) -> Recipe | None:
    """None unless the result is pending, and follows from these inputs and from scalars alone."""
    given, made = [base.value for base in inputs], list[Value]()
    unvisited = [result.value]
    while unvisited:
        value = unvisited[-1]
        if value.form is None or isinstance(value.form, Write) or len(made) + len(unvisited) > _LONGEST:
            return None
        missing = next((x for x in value.operands if isinstance(x, Value) and x not in given and x not in made), None)
        if missing:
            unvisited.append(missing)
        else:
            made.append(unvisited.pop())
    scalars = [x for value in made for x in value.operands if isinstance(x, bytes)]
    table = [*given, *scalars, *made]
    steps = [(value.form, [*map(table.index, value.operands)]) for value in made if value.form]
    reads = [(picks[i], at, form.visits) for form, picks in steps for i, at in form.places if picks[i] < len(given)]
    is_long = any(form.is_long for form, _ in steps)
    return Recipe(scalars, [(form, picker(picks)) for form, picks in steps], reads, is_long)
