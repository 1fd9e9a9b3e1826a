"""The methods of ndarray, in terms of the routines."""

from __future__ import annotations

from collections.abc import Callable
from types import GenericAlias
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from ..layout.views import View
from .flat import Flat
from .registry import ROUTINES, dispatch

A = TypeVar("A")


class Method(Protocol):
    """For type checkers: a method whose result is an array like the one it is called on."""

    def __get__(self, array: A, owner: type | None = None, /) -> Callable[..., A]: ...


def _method(function: Callable[..., Any]) -> Method:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        routine = ROUTINES.get(function)
        return routine(self, *args, **kwargs) if routine else dispatch(function, self, *args, **kwargs)

    method.__name__, method.__doc__ = function.__name__, f"As `ndarray.{function.__name__}`."
    return method


def _part(function: Callable[[Any], Any]) -> Any:
    def assign(self: Any, value: Any) -> None:
        if function is np.imag and self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        function(self)[...] = value

    return property(function, assign)


def _unpacked(args: tuple[Any, ...]) -> Any:
    """Axes and shapes may be given as one sequence or as several integers."""
    return args[0] if len(args) == 1 else args


class Methods:
    __slots__ = ()
    _scalar: bool

    all, any = _method(np.all), _method(np.any)
    argmax, argmin = _method(np.argmax), _method(np.argmin)
    argpartition, argsort = _method(np.argpartition), _method(np.argsort)
    astype = _method(np.ndarray.astype)
    byteswap = _method(np.ndarray.byteswap)
    cumprod, cumsum = _method(np.cumprod), _method(np.cumsum)
    diagonal, trace = _method(np.diagonal), _method(np.trace)
    dot = _method(np.dot)
    getfield, setfield = _method(np.ndarray.getfield), _method(np.ndarray.setfield)
    max, min = _method(np.max), _method(np.min)
    mean, std, var = _method(np.mean), _method(np.std), _method(np.var)
    nonzero, searchsorted = _method(np.nonzero), _method(np.searchsorted)
    prod, sum = _method(np.prod), _method(np.sum)
    put, take = _method(np.put), _method(np.take)
    ravel, squeeze, swapaxes = _method(np.ravel), _method(np.squeeze), _method(np.swapaxes)
    repeat, round = _method(np.repeat), _method(np.round)
    view = _method(np.ndarray.view)

    real, imag = _part(np.real), _part(np.imag)

    @property
    def T(self) -> Self:
        array: Any = self
        offset, shape, strides = array._view
        return array._with_view(View(offset, shape[::-1], strides[::-1])) if shape else self.transpose()

    @property
    def mT(self: Any) -> Any:
        return np.matrix_transpose(self)

    @property
    def flat(self) -> Flat:
        return Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        Flat(self)[:] = values

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        return GenericAlias(cls, parameters)

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    def choose(self: Any, *choices: Any, out: Any = None, mode: str = "raise") -> Any:
        return dispatch(np.choose, self, _unpacked(choices), out, mode)

    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> Any:
        return dispatch(np.clip, self, min, max, out, **kwargs)

    def compress(self: Any, condition: Any, axis: int | None = None, out: Any = None) -> Any:
        return dispatch(np.compress, condition, self, axis, out)

    def conjugate(self: Any, out: Any = None, /) -> Any:
        return np.conjugate(self, out) if self.dtype.kind == "c" or out is not None else self

    conj = conjugate

    def copy(self, order: str = "C") -> Self:
        copied = dispatch(np.copy, self, order)
        copied._scalar = self._scalar
        return copied  # type: ignore[no-any-return]

    def __copy__(self, memo: object = None) -> Self:
        return self.copy("K")

    __deepcopy__ = __copy__

    def fill(self: Any, value: Any) -> None:
        if np.ndim(value):
            raise ValueError("setting an array element with a sequence.")
        self[...] = value

    def flatten(self, order: str = "C") -> Self:
        return self.ravel(order).copy()

    def partition(self: Any, kth: Any, axis: int = -1, kind: str = "introselect", order: Any = None) -> None:
        self[...] = dispatch(np.partition, self, kth, axis, kind, order)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        return dispatch(np.reshape, self, _unpacked(shape), order=order, copy=copy)  # type: ignore[no-any-return]

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        if shape and shape[0] is not None:
            dispatch(np.ndarray.resize, self, _unpacked(shape), refcheck=refcheck)

    def setflags(self: Any, write: bool | None = None, align: bool | None = None, uic: bool | None = None) -> None:
        if uic or (align is not None and not align):
            raise ValueError("a VkArray is always aligned, and never has WRITEBACKIFCOPY set")
        if write is not None:
            self.flags.writeable = write

    def sort(self: Any, axis: int = -1, *args: Any, **kwargs: Any) -> None:
        self[...] = dispatch(np.sort, self, axis.__index__(), *args, **kwargs)

    def to_device(self, device: Any, /, *, stream: Any = None) -> Self:
        return dispatch(np.ndarray.to_device, self, device, stream=stream)  # type: ignore[no-any-return]

    def transpose(self, *axes: Any) -> Self:
        return dispatch(np.transpose, self, _unpacked(axes) if axes else None)  # type: ignore[no-any-return]
