"""An upload or a download is a copy. These are the guards for code that counts on shared memory instead."""

from __future__ import annotations

import dis
import mmap
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import warn_at_user
from ..graph import Base
from ..graph.nodes import Node

_ITERATORS = {"nditer", "nested_iters"}
_AS_STRIDED = np.lib.stride_tricks.as_strided.__code__


class _CopyOfShared(Base):
    """A base that warns at its first write. Other bases pay nothing for that."""

    __slots__ = ()

    def replace(self, node: Node) -> None:
        warn_at_user(
            "this VkArray is an upload of a memory map or a buffer, which does not see writes to it; assign the result "
            "back (`mapped[...] = x`), and upload with vkarray.array to ask for a copy without this warning",
            UserWarning,
        )
        super().replace(node)
        self.__class__ = Base  # type: ignore[assignment]


def _is_shared(source: object, host: NDArray[Any]) -> bool:
    """Whether `host`, which NumPy made of `source`, is a writable view of a file, shared memory or a Python buffer."""
    owner: Any = host
    while isinstance(owner, np.ndarray) and owner.base is not None:
        if isinstance(owner, np.memmap) and owner.mode == "c":  # Copy-on-write keeps writes from the file anyway.
            return False
        owner = owner.base
    if isinstance(owner, memoryview):
        # Unpickled ndarrays can sit in a buffer too, so of those only the ones in a map count.
        return isinstance(owner.obj, mmap.mmap) or not isinstance(source, np.ndarray)
    return isinstance(owner, mmap.mmap)


def watch_upload(base: Base, source: object, host: NDArray[Any]) -> None:
    """Warn at the first write to an upload, if in NumPy that write would have reached a file or a buffer."""
    if host.base is not None and host.flags.writeable and _is_shared(source, host):
        base.__class__ = _CopyOfShared


def _running_call(frame: FrameType) -> tuple[set[str], str]:
    """The names in what the frame is calling (`np`, `nditer`), and the names and constants of the whole call."""
    placed = [(step, step.positions or dis.Positions()) for step in dis.get_instructions(frame.f_code)]
    steps = [(step, (at.lineno or 0, at.col_offset or 0)) for step, at in placed if step.offset <= frame.f_lasti]
    start = steps[-1][1]
    callee = {step.argval for step, at in steps if at == start and step.opname.startswith("LOAD")}
    return callee, " ".join(step.argrepr for step, at in steps if at >= start)


def may_write_to_download(array: Any, caller: FrameType) -> bool:
    """Whether the code that asks for a download may change it. Raises if that code cannot work on a copy at all.

    NumPy's iterators, its `as_strided` and SciPy's outputs convert their argument without any hand-over to
    `__array_function__`, and then use the memory that they get. Only the calling frame tells them from `np.asarray`.
    """
    code = caller.f_code
    if code is _AS_STRIDED:
        if array._view != array._base.layout.view or array.dtype is not array._base.layout.dtype:
            raise TypeError(
                "NumPy's as_strided would get a download of this view, in which the strides mean other elements; "
                "use vkarray.lib.stride_tricks.as_strided"
            )
        return False
    if not _ITERATORS.isdisjoint(code.co_names):
        callee, words = _running_call(caller)
        if not _ITERATORS.isdisjoint(callee):
            if "'readwrite'" in words or "'writeonly'" in words:
                warn_at_user("NumPy's iterators get a read-only download, and cannot write to a VkArray", UserWarning)
            return False
    if str(caller.f_globals.get("__name__")).startswith("scipy."):
        for name in {"out", "output"}.intersection(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]):
            if caller.f_locals.get(name) is array:
                raise TypeError(
                    f"SciPy would write to a download of the VkArray given as `{name}`, and the result would be lost; "
                    "assign what it returns instead"
                )
    return True
