"""Where a call runs, and where its results live: what is small is NumPy's, and what is large is the device's.

A call that is placed on the host is no fallback, since the device was never asked: its arrays are small, or share their
memory with an ndarray, or are not numbers. One that the device refuses is reported to the fallback door.
"""

from __future__ import annotations

import gc
import operator
import os
import sys
from collections import deque
from functools import partial
from itertools import combinations, starmap
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import profiling
from ..arrays import VkArray
from ..arrays.fallback.door import report_made_on_host
from ..arrays.trees import map_leaves
from ..device import opened
from ..graph import LOCK
from ..graph.backlog import backlog
from . import mirror, precision, reasons, records, sites, startup
from .lending import (
    LENDABLE,
    NUMERIC,
    Args,
    Function,
    Kwargs,
    Placed,
    call_with_ndarrays,
    downloaded,
    lend,
    needs_loan,
    original,
    reclaimed,
    twin,
)
from .narrowing import NeedsNumPy, in_single
from .provenance import own_files
from .uploads import uploaded

THRESHOLD = 1 << 16  # Elements. benchmarks/threshold.py measures it.

threshold: float = THRESHOLD
forked = False  # The device belongs to the parent process.

NUMBERS = {bool, int, float, complex, np.float64, np.float32, np.complex128, np.int64}
REFUSALS = (TypeError, ValueError, IndexError)
_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]
ELEMENTWISE = {getattr(operator, name) for name in [*_ARITHMETIC, "lt", "le", "gt", "ge", "eq", "ne"]}
IN_PLACE = {getattr(operator, f"i{name.rstrip('_')}") for name in [*_ARITHMETIC, "matmul"]}
_READERS = {*ELEMENTWISE, operator.getitem, operator.matmul}
_READING_NAMES = {"dot", "searchsorted", "take", "where"}  # Of functions and of methods.
# They need no device, and NumPy's results could not be taken back as views of the script's array.
_ODD_VIEWS = {np.broadcast_arrays, np.lib.stride_tricks.sliding_window_view}
_MOST_AXES = 8
_NESTS = (list, tuple, deque)
_NATIVE = (VkArray, int, float, complex, NoneType, slice, EllipsisType, range)
_OBJECT_DTYPES = {object, "O", "object", np.object_, np.dtype(object)}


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
    if issubclass(type(x), type | str | np.dtype):
        return x in _OBJECT_DTYPES  # An array of objects may hold the script's arrays themselves.
    if issubclass(type(x), _NATIVE):
        return type(x) is Placed.kind and bool(x._dtype.names)
    return not ((type(x) is np.ndarray or issubclass(type(x), np.generic)) and x.dtype in NUMERIC)


def is_suited(args: Args, kwargs: Kwargs) -> bool:
    """Whether the device can take all of these arguments."""
    return not any(map(_is_foreign, _leaves((args, *kwargs.values()))))


def is_large(x: Any) -> bool:
    """A VkArray that the script made by name stays on the device at any size."""
    return type(x) is VkArray or (type(x) in (Placed.kind, np.ndarray) and x.size >= threshold)


def only_reads(function: Function) -> bool:
    """Whether it takes arrays on the device as gladly as ndarrays, and gives a view of none, unless it has an `out`."""
    return type(function) is np.ufunc or function in _READERS or function.__name__ in _READING_NAMES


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


def _may_be_adopted(x: Any) -> bool:
    return type(x) is np.ndarray and (x.base is not None or x.size >= threshold)


def _adopt_array(box: list[Any]) -> Any:
    if (known := original(box[0])) is not box[0]:
        return known
    del known
    if _is_fresh(box):
        host = box[0]
        if host.size < threshold or not host.flags.writeable:
            return host
        sites.note_large_array()
        if host.dtype in NUMERIC:
            return twin(mirror.adopted(host), Placed.kind)
        unit = records.unit_of(host.dtype) if host.flags.c_contiguous and not precision.enabled else None
        return host if unit is None else twin(mirror.adopted_records(host, unit), Placed.kind)
    return reclaimed(box[0]) if _references(box) == _SOLE else box[0]


def _parted(items: Any) -> Any:
    """`nonzero` and its kin give the columns of one new array. Copies of them can go to the device one by one."""
    owner = [getattr(items[0], "base", None)]
    if (
        type(owner[0]) is not np.ndarray
        or _references(owner) != _SOLE + len(items)
        or original(owner[0]) is not owner[0]
    ):
        return items
    are_columns = owner[0].flags.owndata and owner[0].size == len(items) * items[0].size and len(items) <= _MOST_AXES
    for i in range(len(items)):
        are_columns = are_columns and sys.getrefcount(items[i]) == _SOLE and items[i].base is owner[0]
    if are_columns and items[0].size >= threshold and not any(starmap(np.shares_memory, combinations(items, 2))):
        return [x.copy() for x in items]
    return items


def adopt(box: list[Any]) -> Any:
    """NumPy's or a library's result as the script gets it: large new arrays are given over to the device, and what
    was lent comes back as the script's own. The result comes as the only item of a list, and the caller holds no other
    reference, since an array that someone else can see must go on sharing its memory with them."""
    kind = type(box[0])
    if kind is np.ndarray:
        return _adopt_array(box) if _may_be_adopted(box[0]) else box[0]
    if kind is list:
        is_suitable = box[0] and _may_be_adopted(box[0][0])
    else:  # Other subclasses of tuple, such as SciPy's results, hold more than their items.
        is_plain = kind is tuple or (issubclass(kind, tuple) and kind.__module__.startswith("numpy."))
        is_suitable = is_plain and any(map(_may_be_adopted, box[0]))
    if not is_suitable or _references(box) != _SOLE:
        return box[0]
    boxes = [[item] for item in _parted(box.pop())]
    items = [adopt(item) for item in boxes]
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def adopt_for_script(box: list[Any], depth: int = 1) -> Any:
    """For wrappers to return. A library that was handed a wrapper, or a generator, expects ndarrays from it."""
    caller = sys._getframe(depth).f_back
    return adopt(box) if caller and caller.f_code.co_filename in own_files else box[0]


def adopt_drawn(box: list[Any]) -> Any:
    """The same, for what NumPy has drawn or read, of which the profile tells."""
    if profiling.timeline and is_large(box[0]):
        reasons.note(reasons.DRAWN)
    return adopt_for_script(box, 2)


def in_numpy(real: Function) -> Function:
    """A wrapper for a NumPy function that never hands its calls over, such as a random draw or `frombuffer`."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        suspect = kwargs and needs_loan(kwargs.values())
        for x in args:  # A loop is the quickest test, and scalar code draws one number at a time.
            if type(x) in LENDABLE:
                suspect = suspect or needs_loan(args)
        if suspect:
            result = call_with_ndarrays(real, args, kwargs)
        else:
            result = real(*args, **kwargs) if kwargs else real(*args)
            if type(result) in NUMBERS or (type(result) is np.ndarray and result.size < threshold):
                return result
        box = [result]
        del result
        return adopt_drawn(box)

    return wrapper


def settle(result: Any, operands: list[tuple[Any, VkArray]]) -> Any:
    """A routine's result as the script gets it. `operands` pairs the script's arrays with their twins."""
    if type(result) is not VkArray:
        return map_leaves(lambda x: settle(x, operands), result) if isinstance(result, list | tuple) else result
    for array, plain in operands:
        if result is plain:
            return array
    if id(result) in backlog.unsized:
        sites.note_wait()
    for array, _ in operands:
        if result._base is array._base:
            result._owner = array if array._owner is None else array._owner
            return twin(result, Placed.kind)
    if result.size >= threshold:
        return twin(result, Placed.kind)
    sites.note_wait()
    host = precision.widened(np.asarray(result), result._base)
    return host[()] if result._scalar else host


def _is_numpys(function: Function, args: Args, kwargs: Kwargs, ours: list[Any], size: float) -> bool:
    if forked or any(x._dtype.names for x in ours):
        return True
    if startup.left <= 0 or function in _ODD_VIEWS:
        return False
    sizes = [x.size for x in _leaves((args, *kwargs.values())) if type(x) in (Placed.kind, np.ndarray)]
    return startup.stays_in_numpy(function.__name__, [size, *sizes] if size else sizes)


def known_upload(function: Function, x: Any) -> Any:
    """An argument that the function only reads, as the device has it already if it can."""
    if type(x) is range and function in (operator.getitem, operator.setitem):
        x = np.arange(x.start, x.stop, x.step)  # NumPy would convert it item by item.
    return uploaded(x, threshold) if type(x) is np.ndarray and x.dtype in NUMERIC else x


def _with_known_uploads(function: Function, args: list[Any], writes: bool) -> list[Any]:
    """Other routines are given small ndarrays as they are, since those may be shapes, edges or counts."""

    def shared(x: Any) -> Any:
        if type(x) is tuple:
            return tuple(map(shared, x))
        return known_upload(function, x)

    def copied(x: Any) -> Any:
        array = shared(x) if type(x) is np.ndarray and x.size >= threshold else x
        return x if array is x else array._detached()

    if function is operator.setitem or function in IN_PLACE:
        return [args[0], *map(shared, args[1:])]
    return args if writes else [*map(shared if only_reads(function) else copied, args)]


def on_device(
    function: Function, args: Args, kwargs: Kwargs, *,
    routine: Function | None = None, size: float = 0, writes: bool = False,
) -> Any:  # fmt: skip
    """Unless one of the arrays must stay on the host, which takes the whole call there, or the head start lasts.

    `routine` is called in the function's stead, where NumPy would not hand the call over. `size` is the result's, if
    that is larger than the arguments.
    """
    operands: list[tuple[Any, VkArray]] = []

    def plain(x: Placed) -> VkArray:
        operands.append((x, twin(x)))
        return operands[-1][1]

    plain_args, plain_kwargs = _converted(plain, args, kwargs)
    if plain_kwargs.get("device") == "cpu":  # It is the only device that NumPy knows, and asks for nothing.
        del plain_kwargs["device"]
    reason = None
    with LOCK:  # Another thread must not lend an array between the check and the call.
        leeway = mirror.leeway_after([x._base for x, _ in operands])
        if leeway is None and not _is_numpys(function, args, kwargs, [x for x, _ in operands], size):
            try:
                if precision.enabled:
                    return settle(in_single(function, routine, plain_args, plain_kwargs, threshold), operands)
                plain_args = _with_known_uploads(function, plain_args, writes)
                return settle((routine or function)(*plain_args, **plain_kwargs), operands)
            except NeedsNumPy:
                pass
            except REFUSALS as error:
                # A factorisation that breaks down in single precision may yet succeed in NumPy's double.
                if isinstance(error, np.linalg.LinAlgError) and not precision.enabled:
                    raise
                reason = str(error)
    result = on_host(function, args, kwargs)
    if leeway is not None and type(result) is Placed.kind and type(made := result._base) is mirror.Mirrored:
        made.mirror.leeway = leeway
    # NumPy has accepted what the device refused. That is a fallback, unless the result is not numbers.
    if reason is not None and not any(map(_is_foreign, _leaves([result]))):
        report_made_on_host(function.__name__, reason)
    return result


def as_ndarrays(function: Function, args: Args, kwargs: Kwargs, convert: Function = lend) -> Any:
    """Call NumPy on the arrays' own memory, and return its result as it is."""
    reasons.note_call(function, args, kwargs, threshold)
    # The function must not hand the call back for arrays that the loan has missed.
    return call_with_ndarrays(getattr(function, "_implementation", function), args, kwargs, convert)


def on_host(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """As `as_ndarrays`, for a result that goes to the script."""
    return adopt([as_ndarrays(function, args, kwargs)])


def _small_call(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """A call that reads small parts of bases, wherever those are."""
    hosts: list[NDArray[Any]] = []

    def host(x: Placed) -> NDArray[Any]:
        with LOCK:
            base: Any = x._base
            at_hand = type(base) is mirror.Mirrored
            if not at_hand:
                sites.note_wait()
            hosts.append(base.mirror.view(x._view, x._dtype, x._writeable) if at_hand else downloaded(x))
        return hosts[-1]

    host_args, host_kwargs = _converted(host, args, kwargs)
    box = [getattr(function, "_implementation", function)(*host_args, **host_kwargs)]
    if not any(type(x) is np.ndarray and np.may_share_memory(x, y) for x in _leaves(box) for y in hosts):
        return adopt(box)
    # A view has to follow its base from one side to the other. These ndarrays would count as sharers.
    del box, host_args, host_kwargs, hosts[:]
    return on_device(function, args, kwargs)


def place(
    function: Function, args: Args, kwargs: Kwargs, *, writes: bool = False, tables: Args = (), where: object = None
) -> Any:
    """Make a call that has a script's array among its arguments.

    `tables` are arguments of which it reads only a few elements, so that their size does not count. `where` is as
    for `mirror.visit`.
    """
    leaves = list(_leaves((args, *kwargs.values())))
    ours = [x for x in leaves if type(x) is Placed.kind]
    if not ours or any(map(_is_foreign, leaves)):
        return on_host(function, args, kwargs)
    if any(is_large(x) and not any(x is table for table in tables) for x in leaves):
        for x in ours:
            mirror.visits.pop(id(x._base), None)
        return on_device(function, args, kwargs, writes=writes)
    if not all([mirror.visit(x._base, where) for x in ours if x._base.layout.size >= threshold]):  # noqa: C419
        if writes or tables:
            return on_device(function, args, kwargs, writes=writes)
    else:
        for x in ours:  # A small array of its own is not worth a second download.
            if type(x._base) is not mirror.Mirrored:
                sites.note_wait()
                mirror.mirror_of(x._base)
    return (on_host if writes else _small_call)(function, args, kwargs)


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
