"""What `%load_ext vkarray` adds to IPython."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from .. import profiling
from ..run.notebooks import take_over
from ..run.provenance import own_files
from ..run.timers import finish_work
from .sampling import seconds_by_line
from .table import table


def load(shell: Any) -> None:
    take_over(shell)
    shell.register_magic_function(partial(_profile, shell), "cell", "vkarray_profile")


def _profile(shell: Any, line: str, cell: str) -> None:
    """Run the cell, and print a table of its work by line."""
    if line.strip():
        raise ValueError(f"%%vkarray_profile takes no arguments, not {line.strip()!r}")
    finish_work()
    start = time.perf_counter()
    with profiling.recording(own_files) as events, seconds_by_line() as host:
        shell.run_cell(cell)
        finish_work()
    print(table(events, host, time.perf_counter() - start, timers_wait=True))
