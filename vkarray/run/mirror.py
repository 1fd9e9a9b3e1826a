"""Bases whose elements are on the host for a while: for element loops, for libraries, and before their first use.

A base stays there for as long as an ndarray, a memoryview or anything else outside vkarray refers to its memory.
"""

from __future__ import annotations

import gc
import sys
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .. import graph
from ..arrays import VkArray, device_of
from ..arrays.registry import load_routines
from ..device import promised_device
from ..graph import LOCK, Base, Layout
from ..graph.layouts import layout_of
from ..graph.nodes import Node
from ..kernels.common.elements import DType
from ..layout.views import View, copy_order, dense
from . import sites, startup
from .precision import DOUBLE, device_dtype, narrowed, rounded, widened

# A small access costs about as much as moving this many bytes there and back. Moving once the accesses have cost as
# much as the move does is never worse than twice the best choice.
_BYTES_PER_VISIT = 128 << 10
_FREE_VISITS = 16  # A loop over corners or faces takes a few in each step of a time loop.
_REMEMBERED = 1024
_LEEWAY = 8  # Operations.
_MOST_TRIPS = 4
_LEAST_PATIENCE, _MOST_PATIENCE = 4, 1024  # Operations on shared arrays from one search for cycles to the next.

visits: dict[int, dict[object, int]] = {}  # By the id of a base, and by place: small accesses since the last large one.
# How often each base of records has had to come to the host. One that keeps coming had better stay.
_trips: WeakKeyDictionary[Base, int] = WeakKeyDictionary()


def _references_to_owner(view: NDArray[Any]) -> int:
    return sys.getrefcount(view.base)


_UNSHARED = _references_to_owner(np.empty(1)[:])


class Mirror(Node):
    """Takes the place of a base's node. `flat` has each element at its offset, and `flat.base` owns the memory."""

    __slots__ = ("exposed", "flat", "is_wider", "leeway", "views")

    def __init__(self, layout: Layout, flat: NDArray[Any]) -> None:
        super().__init__(layout)
        self.flat = flat
        self.is_wider = flat.itemsize > layout.dtype.itemsize  # The base is narrowed, and here has all its digits.
        self.views: dict[tuple[View, DType, bool], NDArray[Any]] = {}
        self.exposed = False  # Its address has been given out, and there is no telling who still uses that.
        self.leeway = 0  # See `leeway_after`.

    def is_shared(self) -> bool:
        """NumPy points every view at the ndarray that owns its memory, so that one's references count the sharers."""
        self.views.clear()
        return self.exposed or _references_to_owner(self.flat) > _UNSHARED

    def new_view(self, view: View, dtype: DType, writeable: bool) -> NDArray[Any]:
        dtype = DOUBLE[dtype] if self.is_wider else dtype
        offset = 0 if 0 in view.shape else view.offset * dtype.itemsize
        array = np.ndarray(view.shape, dtype, self.flat, offset, [n * dtype.itemsize for n in view.strides])
        if not writeable:
            array.flags.writeable = False
        return array

    def view(self, view: View, dtype: DType, writeable: bool) -> NDArray[Any]:
        """As `new_view`, but from a cache, for element loops."""
        array = self.views.get((view, dtype, writeable))
        if array is None:
            array = self.new_view(view, dtype, writeable)
            self.remember(view, dtype, writeable, array)
        return array

    def for_upload(self) -> NDArray[Any]:
        whole = self.view(self.layout.view, self.layout.dtype, True)
        return rounded(whole) if self.is_wider else whole

    def remember(self, view: View, dtype: DType, writeable: bool, array: NDArray[Any]) -> None:
        if len(self.views) == _REMEMBERED:
            self.views.clear()
        self.views[view, dtype, writeable] = array


class Mirrored(Base):
    """A base has this class while it is on the host. Whatever asks for its node sends it back to the device, so
    the graph never sees a stale one and pays nothing for the check. A shared base stays, and gives a copy to read."""

    __slots__ = ()
    mirror: Mirror = vars(Base)["node"]  # The same slot, without the detour.

    @property
    def node(self) -> Node:  # type: ignore[override]
        with LOCK:
            if type(self) is Mirrored:
                uploaded = graph.upload(self.mirror.for_upload(), self.layout)
                if self.mirror.is_shared():
                    return uploaded.node
                self.__class__ = Base  # type: ignore[assignment]
                self.replace(uploaded.node)
            return self.node


def _mirrored(base: Base, elements: NDArray[Any]) -> None:
    flat = np.ascontiguousarray(elements.transpose(copy_order(base.layout.view))).reshape(-1)
    base.replace(Mirror(base.layout, flat))
    base.__class__ = Mirrored


def adopted(host: NDArray[Any], storage: str | None = None) -> VkArray:
    """An array that takes over this ndarray's memory, and is uploaded when the device first needs it."""
    view = dense(host.shape, copy_order(View(0, host.shape, tuple(n // host.itemsize for n in host.strides))))
    if startup.left > 0:  # Only a buffer can be laid out before the device has said what it can do.
        load_routines()
        layout = layout_of(promised_device(), device_dtype(host.dtype), view, False, False)
    else:
        layout = graph.new_layout(device_of(), device_dtype(host.dtype), view, storage)
    base = Base(Node(layout))
    if base.layout.dtype.itemsize < host.itemsize:
        narrowed.add(base)
    _mirrored(base, host)
    return VkArray(base)


def adopted_records(host: NDArray[Any], unit: DType) -> VkArray:
    """The same, for contiguous records that are held as numbers of this dtype."""
    array = adopted(host[..., None].view(unit), "buffer")
    array._see(array._base, dense(host.shape), host.dtype)
    _trips[array._base] = 0
    return array


def mirror_of(base: Any) -> Mirror:
    """Bring the base to the host, unless it is there. Its device memory is freed."""
    with LOCK:
        if type(base) is not Mirrored:
            visits.pop(id(base), None)
            _mirrored(base, widened(graph.download(base.whole), base))
            sites.note_download(base)
            if base in _trips:
                _trips[base] += 1
                base.mirror.exposed = _trips[base] == _MOST_TRIPS
        return base.mirror  # type: ignore[no-any-return]


def visit(base: Base, where: object = None) -> bool:
    """Count a small access. True if the base is on the host, or has now earned the move there.

    Writes cost no wait, so each place in the code has a count of its own. Only an element loop repeats one for long.
    """
    if type(base) is not Mirrored and where is None and base in sites.binders:
        mirror_of(base)
    if type(base) is not Mirrored:
        if len(visits) == _REMEMBERED:
            visits.clear()
        counts = visits.setdefault(id(base), {})
        count = counts[where] = counts.get(where, 0) + 1
        if count <= _FREE_VISITS + base.layout.nbytes // _BYTES_PER_VISIT:
            return False
        mirror_of(base)
    return True


class _Collector:
    """Frees sharers that are dead but lie in reference cycles, as a closed figure's arrays do.

    Python looks for cycles when enough objects have been made, which in a numerical loop may be never. A search takes
    milliseconds, so each one that fails doubles the number of operations before the next.
    """

    def __init__(self) -> None:
        self._patience = self._left = _LEAST_PATIENCE

    def frees(self, mirror: Mirror) -> bool:
        self._left -= 1
        if self._left > 0 or mirror.exposed or not gc.isenabled():
            return False
        gc.collect(1)
        if mirror.is_shared():
            gc.collect()
        freed = not mirror.is_shared()
        self._patience = self._left = _LEAST_PATIENCE if freed else min(2 * self._patience, _MOST_PATIENCE)
        return freed


_collector = _Collector()


def must_stay(base: Base) -> bool:
    """Whether the base is on the host and shared. The answer holds for as long as the caller holds the lock."""
    return type(base) is Mirrored and base.mirror.is_shared() and not _collector.frees(base.mirror)


def leeway_after(bases: list[Any]) -> int | None:
    """If a call on these bases is to be NumPy's for the sake of a shared one: how many more may follow on its result.

    What is made from a shared array often goes back into it, as in `shared += 0.5 * dt * shared`.
    """
    if any(map(must_stay, bases)):
        return _LEEWAY
    most = max((x.mirror.leeway for x in bases), default=0) if all(type(x) is Mirrored for x in bases) else 0
    for base in bases if most else ():
        base.mirror.leeway = most - 1
    return most - 1 if most else None
