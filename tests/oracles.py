"""Checking each use of a template against the work that it stands for. A wrong guard need not show in a result."""

import operator
from contextlib import contextmanager
from functools import partial
from unittest import mock

from vkarray import VkArray, caches
from vkarray.arrays.repeats import replay
from vkarray.device import default_device, pipelines
from vkarray.graph.nodes import Base, Node
from vkarray.templates import Cache, Later, Parametric, symbolic


def contents(result):
    """All that is in a result, but for what an object works out on first use."""
    if isinstance(result, Later):
        return contents(result.call[0](*result.call[1:]))
    if isinstance(result, Parametric):
        slots = result.__getstate__()[1]
        return type(result), {name: contents(x) for name, x in slots.items() if name != "structure"}
    if isinstance(result, operator.itemgetter):
        return result.__reduce__()
    return [*map(contents, result)] if isinstance(result, tuple | list) else result


def without_elements(work):
    """The work of a routine refers to its arrays. Holding those would store them, and so keep them from being fused."""
    if getattr(work, "func", None) is not replay._rehearse:
        return work
    bases = {}

    def hollow(x):
        if type(x) in (tuple, list):
            return type(x)(map(hollow, x))
        if type(x) is dict:
            return {name: hollow(item) for name, item in x.items()}
        if not isinstance(x, VkArray):
            return x
        twin = VkArray(bases.setdefault(id(x._base), Base(Node(x._base.layout))), x._scalar)
        twin._dtype, twin._writeable = x._dtype, x._writeable
        return twin

    return partial(work.func, *hollow(work.args))


@contextmanager
def templates_checked():
    """Gives a list with an item for each use of a template."""
    works, uses, learn, from_template = {}, [], Cache.learn, Cache.from_template

    def noting_work(cache, key, structure, items, result, work):
        works[id(cache), structure] = without_elements(work)
        learn(cache, key, structure, items, result, work)

    def checking(cache, key, structure, items):
        found = from_template(cache, key, structure, items)
        if found is not None and (work := works.get((id(cache), structure))):
            with mock.patch.object(symbolic, "active", True):  # No cache is asked then, and no node joins the graph.
                expected = work(items)
            assert contents(found) == contents(expected)
            uses.append(type(found))
        return found

    if len(default_device().pipelines._compiled) > pipelines._MOST_PIPELINES // 2:
        caches.clear(compiled=True)  # A kernel that was evicted and compiled again would differ from a template's.
    with mock.patch.multiple(Cache, learn=noting_work, from_template=checking):
        yield uses
