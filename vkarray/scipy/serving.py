"""How a routine stands in for one of SciPy's functions, and how every other name finds the fallback door."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Container
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ..arrays import VkArray
from ..arrays.host import is_numeric
from ..arrays.registry import fall_back, guard, load_routines
from ..arrays.repeats.replay import repeated
from ..arrays.trees import leaves, map_leaves
from ..errors import NoKernel

P = ParamSpec("P")
R = TypeVar("R")

_OF_TABLES = {"signal.windows"}  # Modules in which every function makes a small constant.

load_routines()


def from_scipy(module: str, wanted: str) -> ModuleType:
    """SciPy's own module, such as "signal", for the sake of the name `wanted`."""
    try:
        return importlib.import_module(f"scipy.{module}".rstrip("."))
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("scipy"):
            raise
        path = ".".join(filter(None, (module, wanted)))
        raise ModuleNotFoundError(
            f"vkarray leaves {path} to SciPy here, which is not installed", name="scipy"
        ) from None


class Original:
    """One of SciPy's functions, as the fallback door calls it. SciPy is imported only then."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name, self.__name__ = module, name, f"scipy.{module}.{name}"

    @property
    def function(self) -> Any:
        return getattr(from_scipy(self._module, self._name), self._name)

    @property
    def __signature__(self) -> inspect.Signature:
        try:
            return inspect.signature(self.function)
        except ImportError:
            raise ValueError("without SciPy, its signatures are not known") from None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return call_scipy(self.function, args, kwargs)


def call_scipy(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Behind the door, which moves arrays: move sparse matrices and operators to the host, and such results back."""
    ours = [x for x in leaves((args, kwargs)) if hasattr(type(x), "to_scipy")]
    on_host = {id(x): x.to_scipy() for x in ours}
    args, kwargs = map_leaves(lambda x: on_host.get(id(x), x), (args, kwargs))
    device = next((x.device for x in ours if hasattr(type(x), "device")), None)
    return _with_our_matrices(function(*args, **kwargs), device)


def is_scipy_sparse(x: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(x))


class _Factors:
    """Those of `splu` or `spilu`. Unlike SciPy's other objects, they refuse whatever is not an ndarray."""

    def __init__(self, factors: Any) -> None:
        self._factors = factors

    def __getattr__(self, name: str) -> Any:
        return _with_our_matrices(getattr(vars(self).get("_factors"), name), None)

    def solve(self, rhs: Any, trans: str = "N") -> Any:
        return fall_back(self._factors.solve, (rhs, trans), {}, "sparse factors are on the host")


def _with_our_matrices(result: Any, device: object) -> Any:
    if is_scipy_sparse(result):  # Asked first, since a matrix in DOK format is a dict.
        return importlib.import_module(f"{__package__}.sparse.formats").adopted(result, device)
    if type(result).__name__ == "SuperLU":
        return _Factors(result)
    if type(getattr(result, "__self__", None)).__name__ == "SuperLU":  # From `factorized`.
        return _Factors(result.__self__).solve
    if type(result) in (tuple, list):
        return type(result)([_with_our_matrices(item, device) for item in result])
    return result


def _in_c_order(routine: Callable[..., Any]) -> Callable[..., Any]:
    def ordered(x: Any) -> Any:
        return x.copy() if isinstance(x, VkArray) and not x.flags.c_contiguous else x

    return functools.wraps(routine)(lambda *args, **kwargs: map_leaves(ordered, routine(*args, **kwargs)))


def serves(
    module: str, *, repeatable: bool = False, c_order: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Stand in for the function of the same name in one of SciPy's modules, as `implements` does for NumPy's.

    A routine is `repeatable` if what it records depends on nothing but its arguments. See `arrays/repeats/replay.py`.
    `c_order` lays its results out as SciPy's are, so that a write through `ravel` or `reshape` arrives.
    """

    def register(routine: Callable[P, R]) -> Callable[P, R]:
        body = _in_c_order(routine) if c_order else routine

        @functools.wraps(routine)
        def checked(*args: P.args, **kwargs: P.kwargs) -> Any:
            for x in (*args, *kwargs.values()):
                if isinstance(x, np.ndarray) and hasattr(x, "mask"):
                    raise NoKernel("an argument is a masked array")
                if type(x) is np.ndarray and not is_numeric(x.dtype) and x.dtype.kind != "U":  # Modes are text.
                    raise NoKernel(f"there is no kernel for {x.dtype}")
            return repeated(body, *args, **kwargs) if repeatable else body(*args, **kwargs)

        served = guard(checked, Original(module, routine.__name__))
        served.__module__ = f"{__package__}.{module}"  # Where pickle finds it.
        return served

    return register


class _OnHost:
    """A function or class of SciPy's that has no kernel. It passes for the original, but calls go through the door."""

    def __init__(self, original: Original) -> None:
        self._original, self.__wrapped__ = original, original.function
        self.__doc__ = self.__wrapped__.__doc__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return fall_back(self._original, args, kwargs, "it has no kernel")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__wrapped__)

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return (self.__wrapped__,)

    def __reduce__(self) -> tuple[Any, ...]:
        return _OnHost, (self._original,)

    def __repr__(self) -> str:
        return f"<{self._original.__name__}, on the host>"


def other_names(module: str, tables: Container[str] = ()) -> Callable[[str], Any]:
    """The `__getattr__` of one of our modules. `tables` make small constants, and are SciPy's own functions."""

    def member(name: str) -> Any:
        if name.startswith("_") or name not in from_scipy(module, name).__all__:
            raise AttributeError(f"module '{__package__}.{module}' has no attribute {name!r}")
        original = Original(module, name)
        found = original.function
        if isinstance(found, ModuleType):
            return serve_on_host(ModuleType(f"{__package__}.{module}.{name}"))
        is_exception = isinstance(found, type) and issubclass(found, BaseException)
        return found if name in tables or is_exception or not callable(found) else _OnHost(original)

    return member


def serve_on_host(module: ModuleType) -> ModuleType:
    """Give an empty module of ours the names of SciPy's module with the same path."""
    path = module.__name__.removeprefix(f"{__package__}.")
    names = from_scipy(path, "").__all__
    vars(module).update(__all__=names, __getattr__=other_names(path, names if path in _OF_TABLES else ()))
    return module


def other_module(name: str) -> Any:
    """One of SciPy's modules for which there are no kernels at all, such as `optimize`."""
    if name.startswith("_") or name not in from_scipy("", name).__all__:
        raise AttributeError(f"module {__package__!r} has no attribute {name!r}")
    found = getattr(from_scipy("", name), name)
    return importlib.import_module(f"{__package__}.{name}") if isinstance(found, ModuleType) else found
