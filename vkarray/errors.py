"""The exceptions and warnings that are vkarray's own."""


class DeviceError(RuntimeError):
    """There is no usable Vulkan device, or it was lost."""


class FallbackError(RuntimeError):
    """An operation has no kernel, and VKARRAY_FALLBACK=error forbids running it on the host."""


class FallbackWarning(UserWarning):
    """An operation had no kernel and ran in NumPy on the host."""


class NoKernel(Exception):
    """Raised inside vkarray, before anything is written, to send the current call through the fallback door."""
