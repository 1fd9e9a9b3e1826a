"""Whose code a frame or a callable is, which decides what it gets in place of a large array.

The script's own code gets the array itself. So does the standard library, which only stores arrays and passes them on.
Everything else is a library, and gets an ndarray.
"""

from __future__ import annotations

import builtins
import sys
import types
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from .. import special
from ..caches import cached, register

T = TypeVar("T")

own_files: set[str] = set()
own_modules: set[str] = set()  # Those that have no file, as a notebook's.

STAND_IN_MODULES = ("numpy", "numpy.fft", "numpy.linalg", "numpy.random")
UFUNCS = {name for name, x in vars(np).items() if isinstance(x, np.ufunc)}
DISPATCHER = type(np.sum)  # The class of the NumPy functions that hand their calls over to `__array_function__`.

# Functions and classes of the standard library that call a function which they are given.
FORWARDERS = {
    "Thread", "Timer", "accumulate", "apply", "apply_async", "call", "filter", "imap", "imap_unordered", "map",
    "map_async", "partial", "reduce", "run_in_executor", "starmap", "starmap_async", "submit", "to_thread",
}  # fmt: skip
_BYTE_READERS = {"_hashlib", "_io", "base64", "binascii", "hashlib", "mmap", "wave", "zlib"}
_BYTE_TYPES = {"bytearray", "bytes", "memoryview"}
_ADDRESS_TAKERS = {"_cffi_backend", "_ctypes", "cffi", "ctypes", "numpy.ctypeslib"}
_INTERPRETER_TYPES = {x for x in (*vars(builtins).values(), *vars(types).values()) if isinstance(x, type)}


class Treatment(Enum):
    DIRECT = auto()  # It takes the script's arrays as they are.
    FORWARD = auto()  # The same, but it may pass them to a library function that is among its arguments.
    LEND = auto()  # It gets ndarrays.
    EXPOSE = auto()  # It gets ndarrays, and may keep their addresses without keeping them.


def is_carrier(package: str) -> bool:
    """`tqdm` only iterates, and a loop over large arrays should not leave the device for the sake of a progress bar."""
    return package in sys.stdlib_module_names or package == "tqdm"


@cached(1024)
def _of_module(name: str) -> Treatment:
    package = name.partition(".")[0]
    if name in own_modules or getattr(sys.modules.get(name), "__file__", None) in own_files:
        return Treatment.DIRECT
    if package == "vkarray":
        # Its functions are a library like any other, except for those that steer arrays which are on the device.
        return Treatment.DIRECT if name.startswith((f"{__package__}.", "vkarray.namespace.control")) else Treatment.LEND
    if package in _ADDRESS_TAKERS or ".".join(name.split(".")[:2]) in _ADDRESS_TAKERS:
        return Treatment.EXPOSE
    return Treatment.DIRECT if is_carrier(package) and package not in _BYTE_READERS else Treatment.LEND


def _defining(kind: type) -> Treatment:
    """For the code that this very class defines, leaving aside what it inherits."""
    if kind.__module__ != "builtins":
        return _of_module(str(kind.__module__))
    # A compiled class that names no module, as SciPy's SuperLU does, counts itself among the builtins.
    return Treatment.DIRECT if kind in _INTERPRETER_TYPES and kind.__name__ not in _BYTE_TYPES else Treatment.LEND


def _per_class(function: Callable[..., T]) -> Callable[..., T]:
    """A cache that lets classes die. One that is defined in a function may hold that function's arrays."""
    answers: WeakKeyDictionary[type, dict[tuple[str, ...], T]] = WeakKeyDictionary()

    def remembering(kind: type, *names: str) -> T:
        known = answers.setdefault(kind, {})
        if names not in known:
            known[names] = function(kind, *names)
        return known[names]

    register(f"{__name__}.{function.__name__}", answers.__len__, answers.clear)
    return remembering


@_per_class
def _of_members(kind: type, *names: str) -> Treatment:
    """For the first class in the method resolution order that defines one of these names, or the class itself."""
    return _defining(next((x for x in kind.__mro__ if not vars(x).keys().isdisjoint(names)), kind))


@_per_class
def is_library_class(kind: type) -> bool:
    """Whether a library defines this class or one of its bases."""
    return any(_defining(x) is not Treatment.DIRECT for x in kind.__mro__)


def _mentions(kind: type, name: str) -> bool:
    codes = [x.__code__ for x in vars(kind).values() if type(x) is FunctionType]
    return name in vars(kind) or any(name in code.co_names for code in codes)


@_per_class
def is_library_attribute(kind: type, name: str) -> bool:
    """Whether a library may read this attribute. Those that the script's subclass adds stay on the device."""
    classes = [x for x in kind.__mro__ if _defining(x) is not Treatment.DIRECT]
    return kind in classes or any(_mentions(x, name) for x in classes)


def _of_code(function: Any) -> Treatment:
    kind = type(function)
    if kind is FunctionType:
        return _of_module(str(function.__globals__.get("__name__")))
    if kind is MethodType or issubclass(kind, staticmethod):
        return _of_code(function.__func__)
    if kind is partial:
        return _of_code(function.func)
    if kind is DISPATCHER:
        return Treatment.DIRECT
    if kind is np.ufunc:
        has_kernel = function.__name__ in UFUNCS or function.__name__ in special.__all__
        return Treatment.DIRECT if has_kernel else Treatment.LEND
    if issubclass(kind, type):
        return _of_members(function, "__init__", "__new__")
    if not issubclass(kind, BuiltinFunctionType | types.MethodWrapperType):
        descriptor = kind in (types.MethodDescriptorType, types.WrapperDescriptorType)
        return _defining(function.__objclass__) if descriptor else _of_members(kind, "__call__")
    owner, name = function.__self__, function.__name__
    if type(owner) is np.ufunc:
        return _of_code(owner)
    if owner is None or type(owner) is ModuleType or getattr(function, "__module__", None):
        return _of_module(str(function.__module__))
    is_class_method = issubclass(type(owner), type) and not hasattr(type(owner), name)
    return _of_members(owner if is_class_method else type(owner), name)


def _examine(function: Any) -> Treatment:
    found = _of_code(function)
    named = type(function) in (FunctionType, MethodType, BuiltinFunctionType, type)
    if found is Treatment.DIRECT and named and getattr(function, "__name__", None) in FORWARDERS:
        home = str(getattr(function, "__module__", None)).partition(".")[0]
        return Treatment.FORWARD if home in sys.stdlib_module_names else found
    return found


_remembered = cached(1024)(_examine)


def treatment(function: Any) -> Treatment:
    """Only what holds no data is remembered. A method or a closure in the cache would keep its arrays alive."""
    kind = type(function)
    is_builtin = kind is BuiltinFunctionType and type(function.__self__) is ModuleType
    holds_nothing = is_builtin or kind is DISPATCHER or (kind is np.ufunc and function.__name__ in UFUNCS)
    return _remembered(function) if holds_nothing else _examine(function)


def is_known_direct(path: str) -> bool:
    """Whether a builtin or an imported function is known by its name to be direct. `path` is like "math.sqrt"."""
    module, _, name = path.rpartition(".")
    package = path.partition(".")[0]
    if package == "numpy":
        member = vars(np).get(name) if module == "numpy" else None
        takes_arrays = isinstance(member, type) and not issubclass(member, np.generic | np.dtype)
        return (module in STAND_IN_MODULES and not takes_arrays) or module.removeprefix("numpy.") in UFUNCS
    return is_carrier(package) and _of_module(package) is Treatment.DIRECT and name not in FORWARDERS | _BYTE_TYPES


@cached(1024)
def _is_library(name: object) -> bool:
    package = str(name).partition(".")[0]
    return package != "vkarray" and _of_module(str(name)) is not Treatment.DIRECT


def is_library(frame: FrameType | None) -> bool:
    """Whether this frame runs a library's code, to which only ndarrays may be returned."""
    return frame is not None and _is_library(frame.f_globals.get("__name__"))
