"""Where a call runs, and where its results live: what is small is NumPy's, and what is large is the device's."""

from __future__ import annotations

import gc
import os
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from types import EllipsisType, NoneType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import profiling
from ..arrays import VkArray
from ..arrays.fallback import _announce, map_leaves
from ..device import opened
from ..graph import LOCK
from ..kernels.elements import DTYPES
from . import mirror
from .imports import own_files

THRESHOLD = 1 << 16  # Elements. benchmarks/threshold.py measures it.

Function: TypeAlias = Callable[..., Any]
Args: TypeAlias = tuple[Any, ...]
Kwargs: TypeAlias = dict[str, Any]

threshold: float = THRESHOLD
forked = False  # The device belongs to the parent process.

REFUSALS = (TypeError, ValueError, IndexError)
_NUMERIC = frozenset(DTYPES)
_NESTS = (list, tuple, deque)
_NATIVE = (VkArray, int, float, complex, NoneType, str, slice, EllipsisType, range, type, np.dtype)


class Placed(VkArray):
    """A large array of a script, or a view of one. Routines get a plain twin, so they never see these rules."""

    __slots__ = ()
    kind: type[Placed]  # The subclass that has the operators and methods.

    def _mirror_view(self) -> NDArray[Any]:
        return mirror.mirror_of(self._base).view(self._view, self._dtype, self._writeable)

    def _shares_with_host(self) -> bool:
        """Whether an ndarray of it is the array's own memory. A lesser part of a base on the device is copied."""
        return type(self._base) is mirror.Mirrored or 2 * self.nbytes > self._base.layout.nbytes


def twin(x: VkArray, kind: type[VkArray] = VkArray) -> Any:
    other = object.__new__(kind)
    other._base, other._view, other._dtype = x._base, x._view, x._dtype
    other._owner, other._writeable, other._scalar = x._owner, x._writeable, x._scalar
    return other


def _leaves(tree: Any) -> list[Any]:
    leaves = []
    for item in tree:
        if issubclass(type(item), _NESTS):
            leaves += _leaves(item)
        else:
            leaves.append(item)
    return leaves


def _convert(convert: Function, x: Any) -> Any:
    """Not a closure: one that calls itself is a cycle, and would keep temporaries alive, so that they get stored."""
    if type(x) is Placed.kind:
        return convert(x)
    if not issubclass(type(x), _NESTS):
        return x
    return map_leaves(partial(_convert, convert), list(x) if isinstance(x, deque) else x)


def _converted(convert: Function, args: Args, kwargs: Kwargs) -> tuple[list[Any], Kwargs]:
    return [_convert(convert, x) for x in args], kwargs and {name: _convert(convert, x) for name, x in kwargs.items()}


def _is_foreign(x: Any) -> bool:
    """Text, dates, masks, data frames, files and callbacks: only NumPy knows what to do with these."""
    if issubclass(type(x), _NATIVE):
        return False
    return not ((type(x) is np.ndarray or isinstance(x, np.generic)) and x.dtype in _NUMERIC)


def is_suited(args: Args, kwargs: Kwargs) -> bool:
    """Whether the device can take all of these arguments."""
    return not any(map(_is_foreign, _leaves((args, *kwargs.values()))))


def is_large(x: Any) -> bool:
    """A VkArray that the script made by name stays on the device at any size."""
    return type(x) is VkArray or (type(x) in (Placed.kind, np.ndarray) and x.size >= threshold)


def _references(box: list[Any]) -> int:
    return sys.getrefcount(box[0])


_SOLE = _references([object()])


def _is_fresh(box: list[Any]) -> bool:
    """Whether nothing but the box can reach the memory of the ndarray in it."""
    if _references(box) != _SOLE:
        return False
    if box[0].base is None:
        return bool(box[0].flags.owndata)
    owner = [box[0].base]
    return type(owner[0]) is np.ndarray and _references(owner) == _SOLE + 1 and bool(owner[0].flags.owndata)


def adopt(box: list[Any]) -> Any:
    """NumPy's result, with large new arrays given over to the device. It comes as the only item of a list, and the
    caller holds no other reference: an array that someone else can see must go on sharing its memory with them."""
    if issubclass(type(box[0]), tuple):
        kind = type(box[0])
        # Other subclasses, such as SciPy's results, hold more than their items.
        if not any(map(is_large, box[0])) or not (kind is tuple or kind.__module__.startswith("numpy.")):
            return box[0]
        boxes = [[item] for item in box.pop()]
        items = [adopt(item) for item in boxes]
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    if type(box[0]) is np.ndarray and box[0].size >= threshold and _is_fresh(box):
        host = box[0]
        if host.dtype in _NUMERIC and host.flags.writeable:
            return twin(mirror.adopted(host), Placed.kind)
    return box[0]


def adopt_for_script(box: list[Any]) -> Any:
    """For wrappers to return. A library that was handed a wrapper, or a generator, expects ndarrays from it."""
    caller = sys._getframe(1).f_back
    return adopt(box) if caller and caller.f_code.co_filename in own_files else box[0]


def settle(result: Any, operands: list[tuple[Any, VkArray]]) -> Any:
    """A routine's result as the script gets it. `operands` pairs the script's arrays with their twins."""
    if type(result) is not VkArray:
        return map_leaves(lambda x: settle(x, operands), result) if isinstance(result, list | tuple) else result
    for original, plain in operands:
        if result is plain:
            return original
    for original, _ in operands:
        if result._base is original._base:
            result._owner = original if original._owner is None else original._owner
            return twin(result, Placed.kind)
    if result.size >= threshold:
        return twin(result, Placed.kind)
    return np.asarray(result)[()] if result._scalar else np.asarray(result)


def on_device(
    function: Function, args: Args, kwargs: Kwargs, *, writes: bool = False, routine: Function | None = None
) -> Any:
    """`routine` is called in the function's stead, where NumPy would not hand the call over."""
    if forked:
        return on_host(function, args, kwargs)
    operands: list[tuple[Any, VkArray]] = []

    def plain(x: Placed) -> VkArray:
        operands.append((x, twin(x)))
        return operands[-1][1]

    plain_args, plain_kwargs = _converted(plain, args, kwargs)
    try:
        return settle((routine or function)(*plain_args, **plain_kwargs), operands)
    except REFUSALS as error:
        if isinstance(error, np.linalg.LinAlgError):
            raise
        reason = str(error)
    # Either the call is wrong, which NumPy now says in its own words, or its result is not numbers.
    box = [on_host(function, args, kwargs, writes=writes)]
    if not any(map(_is_foreign, _leaves(box))):
        with profiling.span("fallback", name=function.__name__):
            _announce(function.__name__, reason)
    return adopt(box)


def on_host(function: Function, args: Args, kwargs: Kwargs, *, writes: bool = False) -> Any:
    """Call NumPy on the arrays' own memory or, if it only reads a lesser part of a base, on a copy."""
    originals: dict[int, Placed] = {}

    def host(x: Placed) -> NDArray[Any]:
        array = x._mirror_view() if writes or x._shares_with_host() else np.asarray(twin(x))
        originals[id(array)] = x
        return array

    function = getattr(function, "_implementation", function)  # It must not come back for arrays that were missed.
    if not writes:
        host_args, host_kwargs = _converted(host, args, kwargs)
        return function(*host_args, **host_kwargs)
    with LOCK:  # Another thread must not send the base back in between.
        host_args, host_kwargs = _converted(host, args, kwargs)
        result = function(*host_args, **host_kwargs)
    return originals.get(id(result), result)


def _small_call(function: Function, args: Args, kwargs: Kwargs) -> Any:
    hosts: list[NDArray[Any]] = []

    def host(x: Placed) -> NDArray[Any]:
        hosts.append(x._mirror_view() if type(x._base) is mirror.Mirrored else np.asarray(twin(x)))
        return hosts[-1]

    host_args, host_kwargs = _converted(host, args, kwargs)
    box = [getattr(function, "_implementation", function)(*host_args, **host_kwargs)]
    if any(type(x) is np.ndarray and np.may_share_memory(x, y) for x in _leaves(box) for y in hosts):
        return on_device(function, args, kwargs)  # A view has to follow its base from one side to the other.
    return adopt(box)


def place(function: Function, args: Args, kwargs: Kwargs, *, writes: bool = False, tables: Args = ()) -> Any:
    """Make a call that has a script's array among its arguments.

    `tables` are arguments of which it reads only a few elements, so that their size does not count.
    """
    leaves = list(_leaves((args, *kwargs.values())))
    ours = [x for x in leaves if type(x) is Placed.kind]
    if not ours or any(map(_is_foreign, leaves)):
        return adopt([on_host(function, args, kwargs, writes=writes)])
    if any(is_large(x) and not any(x is table for table in tables) for x in leaves):
        for x in ours:
            mirror.visits.pop(id(x._base), None)
        return on_device(function, args, kwargs, writes=writes)
    mirrored = [mirror.visit(x._base) for x in ours]
    if writes:
        return (on_host if all(mirrored) else on_device)(function, args, kwargs, writes=True)
    return (on_device if tables and not all(mirrored) else _small_call)(function, args, kwargs)


def _before_fork() -> None:
    """A child cannot use its parent's device, so it must find every array in the memory that it inherits."""
    LOCK.acquire()
    if opened:
        for x in gc.get_objects():
            if type(x) is Placed.kind:
                mirror.mirror_of(x._base)


def _in_child() -> None:
    global forked, threshold
    forked, threshold = True, float("inf")
    LOCK.release()


def prepare_for_forks() -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork.
        os.register_at_fork(before=_before_fork, after_in_parent=LOCK.release, after_in_child=_in_child)
