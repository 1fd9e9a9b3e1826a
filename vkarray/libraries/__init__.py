"""Most libraries find a VkArray's protocols by themselves. Those that go by lists of types must be told."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import VkArray
from ..errors import warn_at_user
from .imports import when_imported
from .pandas import tell_pandas
from .scipy import tell_scipy_stats

# Einops finds its backends through weak references.
_einops_backends: list[type] = []


def _tell_dask() -> None:
    chunk_types, dispatch = (importlib.import_module(f"dask.array.{name}") for name in ("chunk_types", "dispatch"))
    chunk_types.register_chunk_type(VkArray)
    # Its other tables default to NumPy's functions, which hand a VkArray back to us.
    dispatch.percentile_lookup.register(VkArray, dispatch.percentile_lookup.dispatch(np.ndarray))
    tokens = importlib.import_module("dask.tokenize").normalize_token
    # Dask would otherwise name an array by pickling it twice, which is two downloads.
    tokens.register(VkArray, lambda x: ("VkArray", x.storage, tokens(np.asarray(x))))


def _tell_einops() -> None:
    of_numpy: Any = importlib.import_module("einops._backends").NumpyBackend

    class Backend(of_numpy):  # type: ignore[misc]
        """It calls NumPy's functions, and those hand a VkArray back to us."""

        framework_name = "vkarray"

        def is_appropriate_type(self, tensor: object) -> bool:
            return isinstance(tensor, VkArray)

        def to_numpy(self, x: VkArray) -> Any:
            return np.asarray(x)

    _einops_backends.append(Backend)


def _attempt(library: str, tell: Callable[[], None]) -> None:
    """A version that is laid out differently must still import."""
    try:
        tell()
    except (ImportError, AttributeError) as error:
        warn_at_user(
            f"vkarray does not know this version of {library}, which may mistake a VkArray: {error}", UserWarning
        )


when_imported("dask.array", functools.partial(_attempt, "Dask", _tell_dask))
when_imported("einops", functools.partial(_attempt, "einops", _tell_einops))
when_imported("pandas", functools.partial(_attempt, "pandas", tell_pandas))
when_imported("scipy.stats", functools.partial(_attempt, "SciPy", tell_scipy_stats))
