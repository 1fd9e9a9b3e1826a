"""Which routine serves each NumPy function, and the way from there to the fallback door."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from ..errors import NoKernel
from ..graph import LOCK
from .shortcuts import REPEATABLE, repeated

P = ParamSpec("P")
R = TypeVar("R")

ROUTINES: dict[object, Callable[..., Any]] = {}
LATE: dict[str, list[str]] = {}  # By module of NumPy, the chapters to import when one of its functions is first wanted.


def implements(*originals: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Serve these NumPy functions, ufunc methods (`np.ufunc.reduce`) or operators (`operator.getitem`).

    A call goes through the fallback door if the routine raises `NoKernel`, or lacks a keyword that NumPy has.
    """

    def register(routine: Callable[P, R]) -> Callable[P, R]:
        guarded = [_guard(routine, original) for original in originals]
        ROUTINES.update(zip(originals, guarded))
        return guarded[0]

    return register


def _guard(routine: Callable[P, R], original: Callable[..., Any]) -> Callable[P, R]:
    call = functools.partial(repeated, routine) if original in REPEATABLE else routine

    @functools.wraps(routine)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
        try:
            with LOCK:
                return call(*args, **kwargs)
        except NoKernel as error:
            reason = str(error)
        except TypeError as error:
            if _accepts(routine, args, kwargs) or not _accepts(original, args, kwargs):
                raise
            reason = str(error)
        return _fall_back(original, args, kwargs, reason)

    return guarded


def _accepts(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


def _fall_back(original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], reason: str) -> Any:
    from .fallback import run_on_host  # It makes arrays, and the array's module imports this one.

    return run_on_host(original, args, kwargs, reason)


def _load_late(numpy_module: str) -> None:
    with LOCK:  # Routines take it too, so none runs while its chapter is half imported.
        for chapter in LATE.get(numpy_module, ()):
            importlib.import_module(chapter)


def routine_for(original: object) -> Callable[..., Any] | None:
    if original not in ROUTINES:
        _load_late(getattr(original, "__module__", ""))
    return ROUTINES.get(original)


def dispatch(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    routine = ROUTINES.get(original) or routine_for(original)
    return routine(*args, **kwargs) if routine else _fall_back(original, args, kwargs, "it has no kernel")


def exports(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """Our routines, under the names that their originals have in a NumPy module."""
    _load_late(module.__name__)
    public = {name: vars(module).get(name) for name in module.__all__}
    return {name: ROUTINES[member] for name, member in public.items() if callable(member) and member in ROUTINES}
