"""A routine of `vkarray.scipy` is tried in SciPy's stead. Whatever it refuses is still SciPy's."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..arrays.registry import guard
from ..errors import DeviceError, NoKernel
from .lending import Args, Function, Kwargs
from .narrowing import NeedsNumPy
from .placement import on_device

_COST = 20  # Of an element, in additions, for the head start.
# SciPy makes such a call again, and so raises its own exception.
_REFUSALS = (ArithmeticError, LookupError, NoKernel, RuntimeError, TypeError, ValueError)


def refusing(routine: Function) -> Function:
    """Inside a guard, a refusal unwinds to here and never reaches the fallback door."""

    def attempt(*args: Any, **kwargs: Any) -> Any:
        try:
            return routine(*args, **kwargs)
        except _REFUSALS as error:
            if isinstance(error, DeviceError):
                raise
        raise NeedsNumPy

    return guard(attempt, attempt)


def ready_call(function: Function, routine: Function, args: Args, kwargs: Kwargs, size: int) -> Function:
    return partial(on_device, function, args, kwargs, routine=routine, size=_COST * size, writes=True)
