"""The buffer protocol for a class written in Python. Python 3.12 calls `__buffer__`, but 3.11 has to be made to."""

from __future__ import annotations

import _thread
import ctypes
import sys
from typing import TYPE_CHECKING, Any

_GETBUFFER_SLOT = 1  # Py_bf_getbuffer.
_FLAGS = 1 << 10 | 1 << 18  # Py_TPFLAGS_BASETYPE and Py_TPFLAGS_DEFAULT.
_GetBuffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_fill_buffer = _GetBuffer(("PyObject_GetBuffer", ctypes.pythonapi))


class _Slot(ctypes.Structure):
    _fields_ = (("slot", ctypes.c_int), ("function", _GetBuffer))


class _Spec(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(_Slot)),
    )


class _Interrupted(int):
    """ctypes swallows a callback's exceptions. Once it has read and dropped this status, Ctrl-C is raised anew."""

    __del__ = staticmethod(_thread.interrupt_main)


def _get_buffer(exporter: Any, buffer: int, flags: int) -> int:
    try:
        return int(_fill_buffer(exporter._exported(sys._getframe().f_back), buffer, flags))
    except KeyboardInterrupt:
        return _Interrupted(-1)
    except Exception:
        return -1


class _ByMethod:
    """A subclass has `_exported(frame)`, which gives the object whose buffer that frame is to get."""

    __slots__ = ()

    def __buffer__(self: Any, flags: int) -> memoryview:
        return memoryview(self._exported(sys._getframe().f_back))


if TYPE_CHECKING or sys.version_info >= (3, 12):
    Exporter = _ByMethod
else:
    _slots = (_Slot * 2)(_Slot(_GETBUFFER_SLOT, _GetBuffer(_get_buffer)))  # The second, of zeros, ends the list.
    _spec = _Spec(f"{__name__}.Exporter".encode(), 0, 0, _FLAGS, _slots)
    Exporter = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_Spec))(("PyType_FromSpec", ctypes.pythonapi))(_spec)
