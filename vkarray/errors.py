"""The exceptions and warnings that are vkarray's own."""

import contextlib
import os
import sys
import warnings
from types import FrameType

_OURS = (os.path.dirname(__file__) + os.sep, contextlib.__file__)

warnings_given = 0


class DeviceError(RuntimeError):
    """There is no usable Vulkan device, or it was lost."""


class FallbackError(RuntimeError):
    """An operation has no kernel, and VKARRAY_FALLBACK=error forbids running it on the host."""


class FallbackWarning(UserWarning):
    """An operation had no kernel and ran in NumPy on the host."""


class NoKernel(Exception):
    """Raised inside vkarray to send the user's call through the fallback door, which makes it again from the start.

    So a routine changes its arguments last, when all that can be refused is done. A copy in one dtype never is.
    """


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OURS)


def user_frame() -> tuple[FrameType, int]:
    """The innermost frame outside vkarray, and how many calls away it is."""
    frame, distance = sys._getframe(1), 0
    while frame.f_back and is_ours(frame):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def warn_at_user(message: str, category: type[Warning]) -> None:
    global warnings_given
    warnings_given += 1
    warnings.warn(message, category, stacklevel=user_frame()[1] + 1)
