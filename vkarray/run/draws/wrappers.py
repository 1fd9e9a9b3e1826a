"""Where a draw is made."""

from __future__ import annotations

import inspect
import math
import operator
import sys
from typing import Any

import numpy as np

from ...random.numpy_streams.sources import Declined
from .. import placement
from ..lending import LENDABLE, Args, Function, Kwargs, call_with_ndarrays, needs_loan
from ..placement import NUMBERS, adopt_drawn
from ..provenance import own_files
from .arguments import is_worth_the_device

# Not the script's subclasses, since NumPy's methods call one another and would find what those override.
PLAIN_GENERATORS: set[type] = set()


def _count(size: Any) -> int:
    """A quick look at a `size`, which may be anything."""
    try:
        return math.prod(map(operator.index, size)) if type(size) in (tuple, list) else operator.index(size)
    except TypeError:
        return 0


def _on_device(method: Function, args: Args, kwargs: Kwargs) -> Any:
    """None if NumPy is to make the call, and to raise whatever it raises. The generator is then as it was."""
    if not args or type(args[0]) not in PLAIN_GENERATORS:
        return None
    try:
        return method(*args, **kwargs)
    except (Declined, OverflowError, TypeError, ValueError):
        return None


def wrapped(real: Function, method: Function, generator: Any = None) -> Function:
    """A method of NumPy's with ours for it, or a function of its module with the generator that it draws from.

    It does the work of `in_numpy` itself, since one more call would slow down a loop that draws single numbers.
    """
    bound = () if generator is None else (generator,)
    names = [*inspect.signature(method).parameters][len(bound) :]
    is_spread = "size" not in names  # As in `rand(2, 3)`.
    position = len(names) - 1 if is_spread else names.index("size")

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        suspect = kwargs and needs_loan(kwargs.values())
        for x in args:
            if type(x) in LENDABLE:
                suspect = suspect or needs_loan(args)
        if suspect or kwargs or len(args) > position:
            size = kwargs.get("size") if len(args) <= position else args[position:] if is_spread else args[position]
            # Without a size, a large parameter makes a large draw.
            may_be_large = suspect if size is None else is_worth_the_device(size if type(size) is int else _count(size))
            if may_be_large and sys._getframe(1).f_code.co_filename in own_files:
                result = _on_device(method, (*bound, *args), kwargs)
                if result is not None:
                    return result
        if suspect:
            result = call_with_ndarrays(real, args, kwargs)
        else:
            result = real(*args, **kwargs) if kwargs else real(*args)
            if type(result) in NUMBERS or (type(result) is np.ndarray and result.size < placement.threshold):
                return result
        box = [result]
        del result
        return adopt_drawn(box)

    return wrapper
