"""Small matrices in shared memory. Each has a team of threads, one for each column, and a workgroup has many teams."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from spirv import Kernel, Value

from ..common.elements import DType, Element, Shared, constant
from .stacks import PANEL, Stack, run

LARGEST = PANEL  # The most rows, and the most threads in a team.
_SHARED_BYTES = 16384  # Holds two `Columns`.


def run_teams(body: Callable[..., None], teams: int, size: int, first: Stack, *arguments: Any) -> None:
    """The body takes the number of teams and their size, for `Team`, after these arguments."""
    threads = _SHARED_BYTES // (2 * LARGEST * first.dtype.itemsize)
    run(body, -(-teams // (threads // size)), first, *arguments, teams, size, group_size=threads)


class Team:
    """Threads that are left over are not `active`: they must touch no memory, but reach every barrier."""

    def __init__(self, k: Kernel, teams: Value, size: Value) -> None:
        in_group, within = size.like(k.group_size) // size, k.thread // size
        self.k, self.number, self.place = k, k.group * in_group + within, k.thread % size
        self.active = (within < in_group) & (self.number < teams)


class Columns:
    """A matrix for each team. A thread's own column lies in its own bank."""

    def __init__(self, team: Team, dtype: DType) -> None:
        self._width, self._left = team.k.group_size, team.k.thread - team.place
        self._shared = Shared(team.k, dtype, LARGEST * self._width)
        self.zero = constant(team.k, 0, dtype)

    def __getitem__(self, index: tuple[Value, Value]) -> Element:
        return self._shared[index[0] * self._width + (self._left + index[1])]

    def __setitem__(self, index: tuple[Value, Value], x: Element) -> None:
        self._shared[index[0] * self._width + (self._left + index[1])] = x
