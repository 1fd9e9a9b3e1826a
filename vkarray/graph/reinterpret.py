"""Windows whose dtype is not their base's, as made by `view`, `real` and `imag`. They count in their own elements."""

from __future__ import annotations

from ..kernels.common.elements import DTYPES, DType
from ..kernels.ops import Call
from ..kernels.ops.moves import COMPLEX, IMAG, REAL
from ..kernels.ops.reinterpret import Reinterpret
from ..layout.views import View, dense
from .nodes import Base, Window
from .record import apply, copy, positions
from .writes import write

_BYTE = next(dtype for dtype in DTYPES if dtype.char == "B")


def _complex_window(window: Window, dtype: DType) -> Window | None:
    """If the window shows only real parts or only imaginary ones, the numbers that they belong to."""
    (base, view), source = window, window[0].layout.dtype
    if source.kind != "c" or dtype.kind != "f" or source.itemsize != 2 * dtype.itemsize:
        return None
    if any(stride % 2 for stride in view.squeezed().strides):
        return None
    return base, View(view.offset // 2, view.shape, tuple(stride // 2 for stride in view.strides))


def _recut(base: Base, dtype: DType) -> Base:
    """The bytes of a base, in order, as elements of another dtype. Any that do not fill one are dropped."""
    source, size = base.layout.dtype, base.layout.size
    call = Reinterpret.between(source, dtype)
    if dtype.itemsize < source.itemsize:
        pieces = positions(base.layout.device, source.itemsize // dtype.itemsize)
        return apply(call, [(base, dense((size, 1))), pieces.whole])
    count = len(call.inputs)
    return apply(call, [(base, View(i, (size // count,), (count,))) for i in range(count)])


def read_as(window: Window, dtype: DType) -> Window:
    numbers = _complex_window(window, dtype)
    if numbers:
        part = IMAG if window[1].offset % 2 else REAL
        return apply(Call(part, (numbers[0].layout.dtype,), dtype), [numbers]).whole
    return _recut(window[0], dtype), window[1]


def write_as(target: Window, dtype: DType, source: Window) -> None:
    (base, view), numbers = target, _complex_window(target, dtype)
    if numbers:
        new = source[0], source[1].broadcast(view.shape)
        other = read_as((base, view._replace(offset=view.offset ^ 1)), dtype)
        parts = [other, new] if view.offset % 2 else [new, other]
        write(numbers, apply(Call(COMPLEX, (dtype, dtype), base.layout.dtype), parts).whole)
    elif dtype.kind == "b":  # As booleans, the bytes that are not written would all become 0 or 1.
        write_as(target, _BYTE, copy(source, dtype).whole)
    else:
        changed = _recut(base, dtype)
        write((changed, view), source)
        restored = _recut(changed, base.layout.dtype)
        flat = dense((restored.layout.size,))
        write((base, flat), (restored, flat))
