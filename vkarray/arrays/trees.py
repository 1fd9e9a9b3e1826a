"""Arguments and results as trees of lists, tuples and dicts."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any


def leaves(tree: Any) -> list[Any]:
    """Everything in nested lists, tuples and dicts."""
    if not isinstance(tree, list | tuple | dict):
        return [tree]
    return [leaf for item in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(item)]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to everything in nested lists, tuples and dicts. One in which nothing changes is not copied."""
    if not isinstance(tree, list | tuple | dict):
        return function(tree)
    given = tree.values() if isinstance(tree, dict) else tree
    items = [map_leaves(function, item) for item in given]
    if all(map(operator.is_, items, given)):
        return tree
    if isinstance(tree, dict):
        return dict(zip(tree, items))
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
