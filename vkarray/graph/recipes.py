"""The pending values that one call recorded, kept so that a like call can record them without working them out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .evaluation import backlog
from .forms import Form, Write
from .record import linked, note_read
from .values import CHEAP, Base, Value

_LONGEST = 64


class Recipe(NamedTuple):
    """Steps pick their operands from a table: the inputs, then the scalars, then the results of earlier steps."""

    scalars: list[bytes]
    steps: list[tuple[Form, list[int]]]
    reads: list[tuple[int, float]]  # An input, and the place at which a step reads it.

    def follow(self, inputs: Sequence[Base]) -> Base:
        """The caller holds the lock. No base holds what the steps make, so nothing may be evaluated between them."""
        backlog.admit(self.steps[-1][0].name)
        for number, place in self.reads:
            if inputs[number].value.cost > CHEAP:
                note_read(inputs[number].value, place)
        table: list[Value | bytes] = [base.value for base in inputs]
        table += self.scalars
        for form, picks in self.steps:
            table.append(value := linked(form, [table[pick] for pick in picks]))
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
    places = [pair for form, picks in steps for pair in zip(picks, form.places)]
    return Recipe(scalars, steps, [(n, place) for n, place in places if n < len(given) and place is not None])
