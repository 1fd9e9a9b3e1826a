"""Files, buffers and text. NumPy reads and writes them, which is a transfer and no fallback."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import DTypeLike

from ..arrays import VkArray, implements
from ..arrays.host import downloaded, is_numeric
from ..arrays.sharing import watch_upload
from ..arrays.trees import map_leaves
from .creation.asarray_array_copy_require import asarray

_WRITERS: list[Any] = [
    np.save, np.savez, np.savez_compressed, np.savetxt, np.array2string, np.array_repr, np.array_str,
    np.format_float_positional, np.format_float_scientific,
]  # fmt: skip
_READERS: list[Any] = [
    np.load, np.loadtxt, np.genfromtxt, np.fromfile, np.fromiter, np.fromregex, np.fromstring,
]  # fmt: skip


def uploaded(result: Any, **placement: Any) -> Any:
    """Numbers go to the device. Records, text, masked arrays and memory maps stay as NumPy made them."""
    if isinstance(result, NpzFile):
        return Archive(result, placement)
    if isinstance(result, list | tuple):
        return type(result)(uploaded(item, **placement) for item in result)
    numeric = type(result) is np.ndarray and is_numeric(result.dtype)
    return asarray(result, **placement) if numeric else result


class Archive(Mapping[str, Any]):
    """An open .npz file, whose arrays are uploaded as they are read."""

    def __init__(self, file: NpzFile[Any], placement: dict[str, Any]) -> None:
        self._file, self._placement = file, placement
        self.f = type(file.f)(self)

    def __getitem__(self, name: str) -> Any:
        return uploaded(self._file[name], **self._placement)

    def __contains__(self, name: object) -> bool:
        return name in self._file

    def __iter__(self) -> Iterator[str]:
        return iter(self._file)

    def __len__(self) -> int:
        return len(self._file)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def __repr__(self) -> str:
        return repr(self._file)


@implements(np.frombuffer)
def frombuffer(
    buffer: Any,
    dtype: DTypeLike = float,
    count: int = -1,
    offset: int = 0,
    *,
    device: Any = None,
    storage: str | None = None,
) -> Any:
    """A view of a VkArray's bytes, or an upload of any other buffer."""
    if not isinstance(buffer, VkArray):
        result = uploaded(host := np.frombuffer(buffer, dtype, count, offset), device=device, storage=storage)
        if result is not host:
            watch_upload(result._base, buffer, host)
        return result
    if not buffer.flags.c_contiguous:
        raise ValueError("frombuffer: the array is not C-contiguous")
    # NumPy checks the arguments, against memory that is never touched.
    size = np.frombuffer(np.empty(buffer.nbytes, np.uint8), dtype, count, offset).nbytes
    chosen = buffer.reshape(-1).view(np.uint8)[offset : offset + size]
    return asarray(chosen.view(dtype), device=device, storage=storage)


def _serve(function: Callable[..., Any], routine: Callable[..., Any]) -> None:
    routine.__name__, routine.__doc__ = function.__name__, function.__doc__
    implements(function)(routine)


def _writer(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(*map_leaves(downloaded, args), **map_leaves(downloaded, kwargs))


def _reader(function: Callable[..., Any]) -> Callable[..., Any]:
    def read(*args: Any, device: Any = None, storage: str | None = None, **kwargs: Any) -> Any:
        return uploaded(function(*map(downloaded, args), **kwargs), device=device, storage=storage)

    return read


for _function in _WRITERS:
    _serve(_function, _writer(_function))
for _function in _READERS:
    _serve(_function, _reader(_function))
