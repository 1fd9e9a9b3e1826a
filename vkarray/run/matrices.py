"""The device's copies of SciPy's sparse matrices, which the script may change at any time.

To compare a matrix with what was uploaded takes as long as a product does. But an array that only its matrix holds
cannot change until someone asks the matrix for it, so the class is made to tell of that.
"""

from __future__ import annotations

import importlib
import sys
import weakref
from typing import Any

from numpy import arange, ndarray

from ..caches import register
from .lending import NUMERIC
from .uploads import have_same_bits

_ARRAYS = {
    **dict.fromkeys(("bsr", "csc", "csr"), ("data", "indices", "indptr")),
    "coo": ("data", "coords"),
    "dia": ("data", "offsets"),
}
_OF_ANY_FORMAT = {name for names in _ARRAYS.values() for name in names}
_ENTRIES = 8  # Of a sparse matrix, which take SciPy about as long as one element of a large array takes NumPy.
_REPAYING = 8  # Products, which take SciPy about as long as making a copy does.

_untouched: set[int] = set()  # The ids of attributes that nobody else held, and nobody has asked for since.
_quietly = object.__getattribute__


def attributes(matrix: Any) -> dict[str, Any]:
    """`vars(matrix)`, for a reader that changes nothing."""
    found: dict[str, Any] = _quietly(matrix, "__dict__")
    return found


def is_sparse(x: Any) -> bool:
    """Whether it is of one of SciPy's own classes, in a format that is made of arrays of numbers."""
    is_scipys = str(type(x).__module__).startswith("scipy.sparse.")
    return (
        is_scipys and getattr(x, "format", None) in _ARRAYS and x.ndim == 2 and attributes(x)["data"].dtype in NUMERIC
    )


def sparse_size(matrix: Any) -> int:
    """`nnz` would ask the matrix for an array, which could then have been changed."""
    return int(max(*matrix.shape, attributes(matrix)["data"].size // _ENTRIES))


def _telling(matrix: Any, name: str) -> Any:
    """The `__getattribute__` of a class of which the device has had a copy."""
    found = _quietly(matrix, name)
    if name in _OF_ANY_FORMAT:
        _untouched.discard(id(found))
    elif name in ("__dict__", "__getstate__"):
        _untouched.difference_update(map(id, attributes(matrix).values()))
    return found


def _references(holder: Any, key: Any) -> int:
    return sys.getrefcount(holder[key])


_SOLE = _references([object()], 0)


def _is_private(holder: Any, key: Any, holders: int) -> bool:
    """Whether the array, or tuple of arrays, can be reached through so many references only."""
    if _references(holder, key) != _SOLE + holders - 1:
        return False
    if type(holder[key]) is tuple:
        return all(_is_private(holder[key], i, 1) for i in range(len(holder[key])))
    if type(holder[key]) is not ndarray:
        return False
    return bool(holder[key].flags.owndata) if holder[key].base is None else _is_private([holder[key].base], 0, 2)


def _parts(attribute: Any) -> tuple[Any, ...]:
    return attribute if type(attribute) is tuple else (attribute,)


def _upload(matrix: Any) -> Any:
    """Each entry counts in a product, so duplicates must not be summed in their own dtype, nor zeros be dropped."""
    ours = importlib.import_module("vkarray.scipy.sparse")
    if matrix.format == "coo":
        return ours.coo_array(matrix)
    if matrix.format != "dia":
        return ours.csr_array(matrix.tocsr())
    places = arange(1, matrix.data.size + 1).reshape(matrix.data.shape)
    rows = type(matrix)((places, matrix.offsets), shape=matrix.shape).tocsr()
    return ours.csr_array((matrix.data.ravel()[rows.data - 1], rows.indices, rows.indptr), shape=matrix.shape)


class _Copy:
    def __init__(self, matrix: Any) -> None:
        names = _ARRAYS[matrix.format]
        kind: Any = type(matrix)
        kind.__getattribute__ = _telling
        self.on_device = _upload(matrix)
        self._shape, self._attributes = matrix.shape, {name: attributes(matrix)[name] for name in names}
        self._uploaded = {name: [x.copy() for x in _parts(found)] for name, found in self._attributes.items()}
        self._trusted: set[str] = set()
        self.uses = 0

    def __del__(self) -> None:
        _untouched.difference_update(map(id, getattr(self, "_attributes", {}).values()))

    def matches(self, matrix: Any) -> bool:
        return matrix.shape == self._shape and all(self._is_unchanged(matrix, name) for name in self._attributes)

    def _is_unchanged(self, matrix: Any, name: str) -> bool:
        known, identity = self._attributes, id(attributes(matrix)[name])
        if identity != id(known[name]):
            return False
        if name in self._trusted and identity in _untouched:
            return True
        self._trusted.discard(name)
        if _references([attributes(matrix)], 0) == _SOLE + 1 and _is_private(known, name, 2):
            self._trusted.add(name)
            _untouched.add(identity)
        pairs = zip(_parts(known[name]), self._uploaded[name])
        return all((a.shape, a.dtype) == (b.shape, b.dtype) and have_same_bits(a, b) for a, b in pairs)


class _History:
    """A matrix that keeps changing is copied ever more seldom."""

    def __init__(self) -> None:
        self.copy: _Copy | None = None
        self.patience = self.wait = 1


_histories: dict[int, _History] = {}  # By the id of a matrix, for as long as that lives.
register(f"{__name__}._histories", _histories.__len__, _histories.clear)


def device_copy(matrix: Any, *, at_once: bool) -> Any:
    """The matrix as it is now, or None if that is not yet worth an upload. The caller holds the lock."""
    if id(matrix) not in _histories:
        _histories[id(matrix)] = _History()
        weakref.finalize(matrix, _histories.pop, id(matrix), None)
    history = _histories[id(matrix)]
    if history.copy and not history.copy.matches(matrix):
        history.patience = history.wait = 1 if history.copy.uses >= _REPAYING else 4 * history.patience
        history.copy = None
    if history.copy is None:
        history.wait -= 1
        if history.wait >= 0 and not at_once:
            return None
        history.copy = _Copy(matrix)
    history.copy.uses += 1
    return history.copy.on_device
