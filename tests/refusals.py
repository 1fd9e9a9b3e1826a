"""Making the device refuse calls that it has kernels for, so that any call can be sent through the fallback door."""

import inspect
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from vkarray import caches, graph
from vkarray.arrays import registry
from vkarray.arrays.repeats import shortcuts
from vkarray.caches import Table
from vkarray.device.pipelines import Pipelines
from vkarray.errors import NoKernel
from vkarray.graph.nodes import Node
from vkarray.kernels.ops.moves import MOVES

_MOVES = {"gather", "roll", "positions", "reinterpret", *(op.name for op in MOVES)}
_GRAPH = os.path.dirname(graph.__file__)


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


def _is_evaluating():
    frame = inspect.currentframe()
    while frame and not frame.f_code.co_filename.startswith(_GRAPH):
        frame = frame.f_back
    return frame is not None


@contextmanager
def steps_refused(is_refused=lambda number: True):
    """Refuse steps by their number. A step is an operation being recorded, or a kernel launched that is not fused.

    The list that this gives has an item for each step that has been tried.
    """
    steps, record, launch = [], Node.__init__, Pipelines.dispatch

    def step(name):
        steps.append(name)
        if is_refused(len(steps) - 1):
            raise NoKernel(f"the test refuses step {len(steps) - 1}, {name}")

    def refusing_record(self, layout, spec=None, operands=(), *args, **kwargs):
        if spec and _computes(layout, spec, operands):
            step(spec.name)
        record(self, layout, spec, operands, *args, **kwargs)

    def refusing_launch(self, pipeline, *args, **kwargs):
        if not _is_evaluating():
            step(pipeline.name)
        launch(self, pipeline, *args, **kwargs)

    with (
        _through_the_door(),
        mock.patch.object(Node, "__init__", refusing_record),
        mock.patch.object(Pipelines, "dispatch", refusing_launch),
    ):
        yield steps
