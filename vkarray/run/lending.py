"""ndarrays that stand for a script's arrays in NumPy and in libraries, and the way back from them."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.typing import NDArray

from ..arrays import VkArray
from ..graph import LOCK
from ..kernels.common.elements import DTYPES
from ..layout.views import View
from . import mirror, precision, records
from .precision import device_dtype, seen_dtype, widened

Function: TypeAlias = Callable[..., Any]
Args: TypeAlias = tuple[Any, ...]
Kwargs: TypeAlias = dict[str, Any]

NUMERIC = frozenset(DTYPES)
_PLAIN = {bool, int, float, str, np.float64, np.ndarray}
_CONTAINERS = (list, tuple, dict, deque)
# The search for arrays is bounded, since a library may be handed a long list in every step of a loop.
_DEEPEST, _LONGEST = 4, 256
_WRITEABLE = 0x400  # NPY_ARRAY_WRITEABLE.


class Placed(VkArray):
    """A large array of a script, or a view of one. Routines get a plain twin, so they never see these rules."""

    __slots__ = ("_lent",)
    _lent: ref[NDArray[Any]]  # Unset until the first loan.
    kind: type[Placed]  # The subclass that has the operators and methods.

    @property
    def itemsize(self) -> int:
        return seen_dtype(self).itemsize

    @property
    def base(self) -> Any:
        """A routine's result may be a view of an array that the script has not seen yet."""
        if type(self._owner) is VkArray:
            self._owner = twin(self._owner, Placed.kind)
        return self._owner


# The types of argument that are worth a closer look. The module that defines `Placed.kind` adds it.
LENDABLE: set[type] = {*_CONTAINERS, OrderedDict, defaultdict}

# An id may be reused, so whatever is found in these two tables is checked.
_originals: WeakValueDictionary[int, Placed] = WeakValueDictionary()  # By the id of the ndarray that was lent.
_owners: WeakValueDictionary[int, Placed] = WeakValueDictionary()  # By the id of the ndarray that owns the memory.


def twin(x: VkArray, kind: type[VkArray] = VkArray) -> Any:
    other = object.__new__(kind)
    other._base, other._view, other._dtype, other._key = x._base, x._view, x._dtype, x._key
    other._owner, other._writeable, other._scalar = x._owner, x._writeable, x._scalar
    return other


def lent_for(x: Placed) -> NDArray[Any] | None:
    """The ndarray that stands for this array, if someone still holds it."""
    return x._lent() if hasattr(x, "_lent") else None


def _form(x: Any) -> tuple[Any, ...]:
    return x.shape, x.strides, x.dtype, x.flags.writeable


def lend(x: Placed) -> NDArray[Any]:
    """An ndarray on the array's own memory. It is the same object for as long as someone holds it."""
    with LOCK:
        host = mirror.mirror_of(x._base)
        memory: Any = host.flat.base
        array = lent_for(x)
        if array is None or (array is not memory and array.base is not memory) or _form(array) != _form(x):
            is_whole = x._owner is None and _form(memory) == _form(x)
            array = memory if is_whole else host.new_view(x._view, x._dtype, x._writeable)
            x._lent, _originals[id(array)] = ref(array), x
            if x.base is None:
                _owners[id(memory)] = x
            elif x.base._base is x._base:
                lend(x.base)  # The ndarray's own `base` must stand for this one.
        return array


def expose(x: Placed) -> NDArray[Any]:
    """As `lend`, to someone who may keep the bare address. The base then stays on the host for good."""
    array = lend(x)
    mirror.mirror_of(x._base).exposed = True
    return array


def downloaded(x: Placed) -> NDArray[Any]:
    """A copy on the host, which leaves the base where it is."""
    return widened(np.asarray(twin(x)), x._base)  # type: ignore[no-any-return]


def readable(x: Placed) -> NDArray[Any]:
    """For a caller that neither writes to the array nor keeps it. A base on the device stays there."""
    return lend(x) if type(x._base) is mirror.Mirrored or x._dtype.names else downloaded(x)


def original(array: Any) -> Any:
    """The script's array for which this ndarray stands, or else the ndarray."""
    x = _originals.get(id(array))
    return x if x is not None and lent_for(x) is array else array


def _address(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def _is_held_alike(base: Any, array: NDArray[Any]) -> bool:
    """Whether the device narrows both or neither. Otherwise its bytes cannot be seen as the ndarray sees the host's."""
    return bool(base.mirror.is_wider == (device_dtype(array.dtype) != array.dtype))


def _is_writeable(array: NDArray[Any]) -> bool:
    """`flags.writeable` warns for a result of `broadcast_arrays`."""
    return bool(array.flags.num & _WRITEABLE)


def _is_shown(base: Any, array: NDArray[Any]) -> bool:
    """Whether the device can show the base as elements of the ndarray's dtype."""
    if array.dtype.names:
        return not precision.enabled and records.unit_of(array.dtype) is not None
    return array.dtype in NUMERIC and _is_held_alike(base, array)


def _view_in(base: Any, array: NDArray[Any]) -> View | None:
    """Where the ndarray lies in a base on the host, if it does and if the device could show it so."""
    if type(base) is not mirror.Mirrored or not _is_shown(base, array):
        return None
    flat, unit = base.mirror.flat, array.itemsize
    start = _address(array) - _address(flat)
    if any(n % unit for n in (start, *array.strides)):
        return None
    view = View(start // unit, array.shape, tuple(n // unit for n in array.strides))
    lowest, highest = view.bounds
    if lowest < 0 or (highest + 1) * unit > flat.nbytes or (_is_writeable(array) and view.may_overlap_itself):
        return None
    return view


def reclaimed(array: NDArray[Any]) -> Any:
    """A view of lent memory as a view of the script's array, so that it lets the base go. Or else the ndarray."""
    owner = _owners.get(id(array.base))
    view = None if owner is None else _view_in(owner._base, array)
    if owner is None or view is None:
        return array
    x = twin(owner, Placed.kind)
    x._see(x._base, view, device_dtype(array.dtype))
    x._owner, x._writeable = owner, _is_writeable(array)
    return x


def follow(x: Placed, array: NDArray[Any]) -> None:
    """Take on the shape, dtype and flags that the lent ndarray has been given in place."""
    if _form(array) == _form(x):
        return
    base, flat = x._base, mirror.mirror_of(x._base).flat
    if array.flags.owndata and array.nbytes != flat.nbytes:  # It was resized, so its memory has moved.
        base = mirror.adopted(array)._base
    elif array.dtype in NUMERIC and not _is_held_alike(base, array):
        # A second base on the same memory. Each counts as a sharer, so both stay on the host while the other lives.
        base = mirror.adopted(np.ndarray(flat.nbytes // array.itemsize, array.dtype, flat))._base
    if view := _view_in(base, array):
        x._see(base, view, device_dtype(array.dtype))
        x._writeable = array.flags.writeable


class Loan:
    """A call's arguments, with ndarrays in place of the script's arrays.

    A list or a dict is changed in place until `close`, because a library may write to it, keep it or return it.
    """

    def __init__(self, args: Args, kwargs: Kwargs, convert: Function = lend) -> None:
        self._convert = convert
        self._replaced: dict[int, tuple[Any, Any]] = {}  # By the id of the replacement: it, and what it replaces.
        self._changed: list[Any] = []
        self.args = [self._lent(x, _DEEPEST) for x in args]
        self.kwargs = {name: self._lent(x, _DEEPEST) for name, x in kwargs.items()}

    def _lent(self, x: Any, depth: int) -> Any:
        if type(x) is Placed.kind:
            replacement = self._convert(x)
        elif not (depth and issubclass(type(x), _CONTAINERS) and _may_hold_arrays(x)):
            return x
        else:
            lent = [(key, item, self._lent(item, depth - 1)) for key, item in _entries(x)]
            changes = [(key, new) for key, item, new in lent if new is not item]
            if not changes or (isinstance(x, tuple) and type(x) is not tuple and not hasattr(x, "_make")):
                return x
            if not isinstance(x, tuple):
                _store(x, changes)
                self._changed.append(x)
                return x
            replacement = getattr(x, "_make", tuple)(new for _, _, new in lent)
        self._replaced[id(replacement)] = replacement, x
        return replacement

    def close(self, result: Any = None) -> Any:
        """Put the containers back as they were, but for what the library did to them. Returns its argument."""
        replaced = self._replaced
        for container in self._changed:
            _store(container, [(key, replaced[id(x)][1]) for key, x in _entries(container) if id(x) in replaced])
        for array, x in replaced.values():
            if original(array) is x:
                follow(x, array)
        self.args, self.kwargs, self._replaced, self._changed = [], {}, {}, []
        return result


def _plain_type(container: Any) -> Any:
    """A subclass's own methods may check, convert or count what passes through them, so they are not used."""
    return next(kind for kind in _CONTAINERS if isinstance(container, kind))


def _entries(container: Any) -> list[tuple[Any, Any]]:
    kind = _plain_type(container)
    return list(dict.items(container) if kind is dict else enumerate(kind.__iter__(container)))


def _store(container: Any, entries: list[tuple[Any, Any]]) -> None:
    for key, item in entries:
        _plain_type(container).__setitem__(container, key, item)


def _may_hold_arrays(container: Any) -> bool:
    items = dict.values(container) if isinstance(container, dict) else container
    if len(items) > _LONGEST:
        return type(next(iter(items))) is Placed.kind
    return not LENDABLE.isdisjoint(map(type, items))


def needs_loan(arguments: Iterable[Any]) -> bool:
    """False for most calls that have no array of the script's, and much sooner than a loan would find that out."""
    for x in arguments:
        kind = type(x)
        if kind not in _PLAIN and (kind is Placed.kind or (issubclass(kind, _CONTAINERS) and _may_hold_arrays(x))):
            return True
    return False


def call_with_ndarrays(function: Function, args: Args, kwargs: Kwargs, convert: Function = lend) -> Any:
    loan = Loan(args, kwargs, convert)
    try:
        return function(*loan.args, **loan.kwargs)
    finally:
        loan.close()
