"""Calls that `scipy.fft` hands to its backend."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arrays import VkArray
from ...errors import NoKernel
from ...graph import LOCK


def answer(served: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An input on the host gets its result there, since the caller may be SciPy's own code.

    A call that has no kernel is left to SciPy's next backend. The fallback door would only bring it back here.
    """
    try:
        with LOCK:
            result = served.__wrapped__(*args, **kwargs)
    except NoKernel:
        return NotImplemented
    return result if isinstance(args[0] if args else kwargs["x"], VkArray) else np.array(result)
