"""Loading one of NumPy's test modules so that its imports of NumPy give vkarray. NumPy itself is left as it is."""

import builtins
import importlib
import sys
from types import ModuleType

import numpy as np

import vkarray as vk

from . import checks

_PUBLIC = ("", ".emath", ".fft", ".lib", ".lib.stride_tricks", ".linalg", ".random", ".testing")
_SUBSCRIPTED = ("c_", "mgrid", "ogrid", "r_")


def _counterparts():
    """What vkarray has in place of each of NumPy's public objects, by the original's id."""
    found = {}
    for suffix in _PUBLIC:
        theirs, ours = np, vk
        for name in suffix.split(".")[1:]:
            theirs, ours = getattr(theirs, name), getattr(ours, name)
        shared = [name for name in ours.__all__ if callable(getattr(theirs, name, None)) or name in _SUBSCRIPTED]
        found |= {id(getattr(theirs, name)): getattr(ours, name) for name in shared}
    return found


_COUNTERPARTS = _counterparts()


class _Bound(ModuleType):
    """A module of NumPy's in which each public object is vkarray's. The tests also use private names, which stay."""

    def __init__(self, original):
        super().__init__(original.__name__)
        self.__original = original

    def __getattr__(self, name):
        member = getattr(self.__original, name)
        if isinstance(member, ModuleType):
            return _Bound(member) if _is_numpys(member.__name__) else member
        return _COUNTERPARTS.get(id(member), member)


def _is_numpys(module_name):
    return module_name.partition(".")[0] == "numpy"


def _import(name, *args, **kwargs):
    module = importlib.__import__(name, *args, **kwargs)
    return _Bound(module) if _is_numpys(name) else module


def load(path, name):
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__builtins__ = str(path), vars(builtins) | {"__import__": _import, **checks.BUILTINS}
    exec(checks.compile_module(path), vars(module))
    return module
