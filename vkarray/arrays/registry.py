"""Which routine serves each NumPy function, and the way from there to the fallback door."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FrameType, ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..errors import NoKernel, is_ours
from ..graph import LOCK
from .repeats.replay import REPEATABLE, repeated
from .trees import leaves

P = ParamSpec("P")
R = TypeVar("R")

# The array's class imports this table, and all that is built on the class enters itself here, the door included.
ROUTINES: dict[object, Callable[..., Any]] = {}
DOOR = "fallback door"
LATE: dict[str, list[str]] = {}  # By module of NumPy, our modules to import when one of its functions is first wanted.
_are_loaded = False


def implements(*originals: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Serve these NumPy functions, ufunc methods (`np.ufunc.reduce`) or operators (`operator.getitem`).

    A call goes through the fallback door if the routine, or any that it calls, raises `NoKernel` or lacks a keyword
    that NumPy has.
    """

    def register(routine: Callable[P, R]) -> Callable[P, R]:
        guarded = [guard(routine, original) for original in originals]
        ROUTINES.update(zip(originals, guarded))
        return guarded[0]

    return register


def guard(routine: Callable[P, R], original: Callable[..., Any]) -> Callable[P, R]:
    """The routine, called under the lock, with `original` to stand in for it on the host."""
    call = functools.partial(repeated, routine) if original in REPEATABLE else routine

    @functools.wraps(routine)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
        try:
            with LOCK:
                return call(*args, **kwargs)
        except NoKernel as error:
            reason = str(error)
        except TypeError as error:
            if accepts(routine, args, kwargs) or not accepts(original, args, kwargs):
                raise
            reason = str(error)
        return fall_back(original, args, kwargs, reason, routine)

    return guarded


_GUARDED = guard(len, len).__code__


def accepts(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


def fall_back(
    original: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    reason: str,
    routine: Callable[..., Any] | None = None,
) -> Any:
    """Make a refused call on the host or, if it is only a step of another, refuse that one.

    Routines call one another in their own conventions, so only the user's call is sure to mean the same to NumPy.
    """
    outer = _enclosing_call(sys._getframe(1).f_back)
    if outer and not any(map(_has_effects, leaves((outer["args"], outer["kwargs"])))):
        raise NoKernel(reason)
    return ROUTINES[DOOR](original, args, kwargs, reason, routine)


def _enclosing_call(frame: FrameType | None) -> dict[str, Any] | None:
    """The variables of the nearest guard whose routine is running, unless the user's code or NumPy's comes first.

    Looking at the stack after a refusal spares all other calls the work of counting how deep they are.
    """
    while frame and is_ours(frame) and frame.f_code is not fall_back.__code__:
        if frame.f_code is _GUARDED:
            return frame.f_locals
        frame = frame.f_back
    return None


def _has_effects(argument: object) -> bool:
    """Whether it is a callback or an iterator. A call that has one cannot start again, so its steps fall back."""
    if isinstance(argument, type):
        return argument.__module__.partition(".")[0] not in ("builtins", "numpy")  # Those name dtypes.
    if isinstance(argument, np.ufunc) or hasattr(argument, "__array__"):
        return False
    return callable(argument) or isinstance(argument, Iterator)


def load_routines() -> None:
    """Whatever makes an array from nothing calls this. A script with small arrays never waits for these imports."""
    global _are_loaded
    if not _are_loaded:
        with LOCK:
            importlib.import_module("vkarray.routines")
            _are_loaded = True


def _load_late(numpy_module: str) -> None:
    load_routines()
    with LOCK:  # Routines take it too, so none runs while its module is half imported.
        for module in LATE.get(numpy_module, ()):
            importlib.import_module(module)


def routine_for(original: object) -> Callable[..., Any] | None:
    if original not in ROUTINES:
        _load_late(getattr(original, "__module__", ""))
    return ROUTINES.get(original)


def dispatch(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    routine = ROUTINES.get(original) or routine_for(original)
    return routine(*args, **kwargs) if routine else fall_back(original, args, kwargs, "it has no kernel")


def exports(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """Our routines, under the names that their originals have in a NumPy module."""
    _load_late(module.__name__)
    public = {name: vars(module).get(name) for name in module.__all__}
    return {name: ROUTINES[member] for name, member in public.items() if callable(member) and member in ROUTINES}
