"""An export that names no device is a copy on the host, and says so."""

import ctypes

import numpy as np
import pytest

import vkarray as vk

CPU, IS_COPIED = 1, 2


class Header(ctypes.Structure):
    """The start of DLPack's DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
    )


def test_numpy_imports_without_naming_a_device():
    np.testing.assert_array_equal(np.from_dlpack(vk.asarray([1, 2, 3])), [1, 2, 3])


def test_the_capsule_says_that_it_is_a_copy_on_the_host():
    capsule = vk.asarray([1, 2, 3]).__dlpack__(max_version=(1, 0))
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(Header), ctypes.py_object, ctypes.c_char_p)
    header = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned").contents
    assert tuple(header.device) == (CPU, 0)
    assert header.flags & IS_COPIED


def test_a_consumer_that_insists_on_the_device_or_on_no_copy_is_refused():
    x = vk.asarray([1, 2, 3])
    for demand in [{"dl_device": x.__dlpack_device__()}, {"copy": False}]:
        with pytest.raises(BufferError):
            x.__dlpack__(**demand)
