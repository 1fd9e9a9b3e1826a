"""The way from a method of a sparse matrix to the fallback door."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from ...arrays.registry import guard
from ...errors import NoKernel
from ..serving import call_scipy, from_scipy

Routine = TypeVar("Routine", bound=Callable[..., Any])

_IN_PLACE = {"__setitem__", "eliminate_zeros", "prune", "resize", "setdiag", "sort_indices", "sum_duplicates"}


class HostMethod:
    """A method or property of SciPy's matrices, as the door calls it."""

    def __init__(self, name: str) -> None:
        self._name, self.__name__ = name, f"scipy.sparse's {name}"

    @property
    def __signature__(self) -> inspect.Signature:
        try:
            return inspect.signature(getattr(from_scipy("sparse", self._name).csr_matrix, self._name))
        except (ImportError, AttributeError):
            raise ValueError("SciPy's signature is not known") from None

    def __call__(self, matrix: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = call_scipy(self._on_host, (matrix, *args), kwargs)
        if self._name not in _IN_PLACE:
            return result
        matrix._take_over(result)
        return None

    def _on_host(self, matrix: Any, /, *args: Any, **kwargs: Any) -> Any:
        member = getattr(matrix, self._name)
        result = member(*args, **kwargs) if callable(member) else member
        return matrix if self._name in _IN_PLACE else result


def method(routine: Routine) -> Routine:
    """As `serves`, for a method of a matrix."""
    return guard(routine, HostMethod(routine.__name__))  # type: ignore[return-value]


def left_to_scipy(name: str) -> Any:
    """A special method without a kernel. Python does not ask `__getattr__` for those."""

    def refuse(*args: Any) -> Any:
        raise NoKernel("it has no kernel")

    return guard(refuse, HostMethod(name))
