"""`array.flags`."""

from __future__ import annotations

from typing import Any

import numpy as np

# The flags that are printed, and the bit that each has in `num`.
_BITS = {"C_CONTIGUOUS": 1, "F_CONTIGUOUS": 2, "OWNDATA": 4, "WRITEABLE": 1024, "ALIGNED": 256, "WRITEBACKIFCOPY": 8192}
_ABBREVIATIONS = {
    "C": "c_contiguous", "F": "f_contiguous", "O": "owndata", "W": "writeable", "A": "aligned", "X": "writebackifcopy",
    "B": "behaved", "CA": "carray", "FA": "farray",
}  # fmt: skip
_OF_NDARRAY: Any = type(np.empty(0).flags)


class Flags:
    """What `ndarray.flags` tells. Only `writeable` can be set."""

    __slots__ = ("_array",)
    aligned, writebackifcopy = True, False

    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return bool(self._array._view.c_contiguous)

    @property
    def f_contiguous(self) -> bool:
        return bool(self._array._view.f_contiguous)

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def carray(self) -> bool:
        return self.writeable and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.writeable and self.fnc

    @property
    def behaved(self) -> bool:
        return self.writeable

    @property
    def owndata(self) -> bool:
        return self._array._owner is None

    @property
    def writeable(self) -> bool:
        return bool(self._array._writeable)

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        owner, view = self._array._owner, self._array._view
        if allowed and owner is not None and (not owner._writeable or view.may_overlap_itself):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._writeable = bool(allowed)

    @property
    def num(self) -> int:
        return sum(bit for name, bit in _BITS.items() if self[name])

    def __eq__(self, other: Any) -> bool:
        return bool(self.num == other.num) if isinstance(other, Flags | _OF_NDARRAY) else NotImplemented

    def _attribute(self, key: str) -> str:
        name = _ABBREVIATIONS.get(key, key.lower())
        if not key.isupper() or name == "num" or not hasattr(self, name):
            raise KeyError(f"unknown flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return bool(getattr(self, self._attribute(key)))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in _BITS)
