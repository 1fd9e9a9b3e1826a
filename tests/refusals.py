"""Making the device refuse calls that it has kernels for, so that any call can be sent through the fallback door."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from vkarray import caches
from vkarray.arrays import registry
from vkarray.arrays.repeats import shortcuts
from vkarray.caches import Table
from vkarray.errors import NoKernel
from vkarray.graph import record, writes
from vkarray.graph.backlog import backlog
from vkarray.graph.nodes import Node
from vkarray.kernels.ops.moves import COMPLEX, COPY, IMAG, REAL, WHERE

_MOVES = {"gather", "roll", "positions", "reinterpret", *(op.name for op in (COPY, WHERE, REAL, IMAG, COMPLEX))}


class _Forgetful(Table):
    def __init__(self):
        pass

    def keep(self, key, value):
        pass


@contextmanager
def _through_the_door():
    """Repeats of a call that was once accepted skip the guard, so none may be remembered."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VKARRAY_FALLBACK", "allow")
        patch.setattr(shortcuts, "_loops", _Forgetful())
        caches.clear()
        yield


class _RefusingLock:
    def __enter__(self):
        raise NoKernel("the test refuses every call")

    def __exit__(self, *error):
        pass


@contextmanager
def calls_refused():
    """Every routine is refused before it starts, as its guard reaches for the lock."""
    for module in (np.fft, np.linalg):
        registry.exports(module)
    with _through_the_door(), mock.patch.multiple(registry, LOCK=_RefusingLock(), _load_late=lambda module: None):
        yield


def _computes(layout, spec, operands):
    """Whether a step is more than a move of elements, which every device can make and the door itself needs."""
    if spec.name in ("copy", "patch"):
        return any(isinstance(x, Node) and x.layout.dtype != layout.dtype for x in operands)
    return spec.name not in _MOVES


def _is_selecting():
    """A selection that was put off is no step of the call that happens to make it."""
    return backlog.is_selecting


@contextmanager
def steps_refused(is_refused=lambda number: True):
    """Refuse steps by their number. A step is an operation being recorded.

    The list that this gives has an item for each step that has been tried.
    """
    steps, pending = [], record.pending

    def refusing(spec, operands):
        if spec.layout.size and _computes(spec.layout, spec, operands) and not _is_selecting():
            steps.append(spec.name)
            if is_refused(len(steps) - 1):
                raise NoKernel(f"the test refuses step {len(steps) - 1}, {spec.name}")
        return pending(spec, operands)

    with (
        _through_the_door(),
        mock.patch.object(record, "pending", refusing),
        mock.patch.object(writes, "pending", refusing),
    ):
        yield steps
