"""The exceptions and warnings that are vkarray's own."""

import os
import sys
import warnings

_PACKAGE = os.path.dirname(__file__) + os.sep


class DeviceError(RuntimeError):
    """There is no usable Vulkan device, or it was lost."""


class FallbackError(RuntimeError):
    """An operation has no kernel, and VKARRAY_FALLBACK=error forbids running it on the host."""


class FallbackWarning(UserWarning):
    """An operation had no kernel and ran in NumPy on the host."""


class NoKernel(Exception):
    """Raised inside vkarray, before anything is written, to send the current call through the fallback door."""


def warn_at_user(message: str, category: type[Warning]) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
