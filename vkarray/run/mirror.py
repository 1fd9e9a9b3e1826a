"""Bases whose elements are on the host for a while: for element loops, for libraries, and before their first use."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import graph
from ..arrays import VkArray, device_of, supported
from ..graph import LOCK, Base, Layout
from ..graph.values import Value
from ..kernels.elements import DType
from ..layout.views import View, copy_order, dense

# A small access costs about as much as moving this many bytes there and back. Moving once the accesses have cost as
# much as the move does is never worse than twice the best choice.
_BYTES_PER_VISIT = 128 << 10
_FREE_VISITS = 16  # Boundary conditions take a few in each step of a time loop.
_REMEMBERED = 1024

visits: dict[int, int] = {}  # By the id of a base: small accesses since the last large one.


class Mirror(Value):
    """Takes the place of a base's value. `flat` has each element at its offset."""

    __slots__ = ("flat", "views")

    def __init__(self, layout: Layout, flat: NDArray[Any]) -> None:
        super().__init__(layout)
        self.flat = flat
        self.views: dict[tuple[View, DType, bool], NDArray[Any]] = {}

    def view(self, view: View, dtype: DType, writeable: bool) -> NDArray[Any]:
        array = self.views.get((view, dtype, writeable))
        if array is None:
            offset = 0 if 0 in view.shape else view.offset * dtype.itemsize
            array = np.ndarray(view.shape, dtype, self.flat, offset, [n * dtype.itemsize for n in view.strides])
            if not writeable:
                array.flags.writeable = False
            self.remember(view, dtype, writeable, array)
        return array

    def remember(self, view: View, dtype: DType, writeable: bool, array: NDArray[Any]) -> None:
        if len(self.views) == _REMEMBERED:
            self.views.clear()
        self.views[view, dtype, writeable] = array


class Mirrored(Base):
    """A base has this class while it is on the host. Whatever asks for its value sends it back to the device, so
    the graph never sees a stale one and pays nothing for the check."""

    __slots__ = ()
    mirror: Mirror = vars(Base)["value"]  # The same slot, without the detour.

    @property
    def value(self) -> Value:  # type: ignore[override]
        with LOCK:
            if type(self) is Mirrored:
                uploaded = graph.upload(self.mirror.view(self.layout.view, self.layout.dtype, True), self.layout)
                self.__class__ = Base  # type: ignore[assignment]
                self.replace(uploaded.value)
            return self.value


def _mirrored(base: Base, elements: NDArray[Any]) -> None:
    flat = np.ascontiguousarray(elements.transpose(copy_order(base.layout.view))).reshape(-1)
    base.replace(Mirror(base.layout, flat))
    base.__class__ = Mirrored


def adopted(host: NDArray[Any]) -> VkArray:
    """An array that takes over this ndarray's memory, and is uploaded when the device first needs it."""
    view = dense(host.shape, copy_order(View(0, host.shape, tuple(n // host.itemsize for n in host.strides))))
    base = Base(Value(graph.new_layout(device_of(), supported(host.dtype), view, None)))
    _mirrored(base, host)
    return VkArray(base)


def mirror_of(base: Any) -> Mirror:
    """Bring the base to the host, unless it is there. Its device memory is freed."""
    with LOCK:
        if type(base) is not Mirrored:
            visits.pop(id(base), None)
            _mirrored(base, graph.download(base.whole))
        return base.mirror  # type: ignore[no-any-return]


def visit(base: Base) -> bool:
    """Count a small access. True if the base is on the host, or has now earned the move there."""
    if type(base) is not Mirrored:
        if len(visits) == _REMEMBERED:
            visits.clear()
        count = visits[id(base)] = visits.get(id(base), 0) + 1
        if count <= _FREE_VISITS + base.layout.nbytes // _BYTES_PER_VISIT:
            return False
        mirror_of(base)
    return True
