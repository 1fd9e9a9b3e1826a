"""A launch in the form in which it is recorded: all that can be is worked out, and the rest is picked from tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

Picker: TypeAlias = Callable[[Any], Sequence[Any]]


def picker(numbers: Sequence[int]) -> Picker:
    """A quick function from a list to its items with these numbers, however few they are."""
    if len(numbers) > 1:
        return itemgetter(*numbers)
    return itemgetter(slice(numbers[0], numbers[0] + 1) if numbers else slice(0))


@dataclass(slots=True)
class Pace:
    """How many of a kernel's bytes one submission may take on."""

    nbytes: int


@dataclass(slots=True, eq=False)
class Pipeline:
    handle: Any  # None while it compiles. The pipeline is destroyed some time after this object has gone.
    layout: Any
    name: str
    pace: Pace


class Binding(NamedTuple):
    """The part of a command that does not depend on sizes."""

    pipeline: Pipeline
    parameters: Picker  # From a table of addresses, scalars and constants.
    images: Picker | None  # From a table of memory.
    barrier: bool  # It waits for all earlier commands.
    origin: int  # The number of the node that it computes, for a timeline.


class Command(NamedTuple):
    binding: Binding
    groups: int  # More may run, which kernels must ignore.
    nbytes: int  # About how many it moves, or could move in the time that its arithmetic takes.
    extents: tuple[int, ...]  # Of its loops, for a timeline.
