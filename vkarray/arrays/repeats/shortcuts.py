"""Repeating an elementwise call without asking NumPy's rules again. Time loops spend their host time here.

A call is known by its function and, for each operand, the `_key` of an array or the type of a number.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ...caches import Table, cached
from ...errors import NoKernel
from ...graph import LOCK, Base, Layout, copy_call, new_layout
from ...graph.record import map_spec, pending
from ...graph.specs import NodeSpec
from ...kernels.common.elements import DType, to_words
from ...kernels.ops import Call
from ...layout.views import dense
from ...templates import Cache, Untraceable, symbolic

if TYPE_CHECKING:
    from ...device.logical import Device

_MOST = 4096
# `struct` packs a Python float several times as fast as NumPy does.
_PACKERS = {np.dtype("f8"): struct.Struct("d").pack, np.dtype("f4"): struct.Struct("f").pack}
_INTEGER_PACKERS = {np.dtype(kind): struct.Struct(kind).pack for kind in "iIqQ"}
_blank = object.__new__
Packer: TypeAlias = Callable[[Any], bytes]
_Known: TypeAlias = tuple[NodeSpec, tuple[Any, ...], bool]  # With the packers, and whether the result is a scalar.


class _Loop(NamedTuple):
    call: Call
    packers: tuple[Packer | None, ...]  # For each operand that is a number.
    gives_scalars: bool


_loops: Table[tuple[Any, ...], _Loop] = Table(f"{__name__}._loops", _MOST)  # By function, and dtypes or types.
_specs: Cache[_Known] = Cache(f"{__name__}._specs", _MOST)


@cached(256)  # A template's result is compared with the work's, and functions are compared by identity.
def packer(kind: type, dtype: DType) -> Packer:
    """How to make a launch parameter from a number of this type. One that does not fit raises one of `MISFITS`."""
    quick = _PACKERS.get(dtype) if kind in (int, float, np.float64) else None
    return quick or (_INTEGER_PACKERS.get(dtype) if kind is int else None) or partial(to_words, dtype=dtype)


MISFITS = (OverflowError, struct.error)


def remember_loop(function: object, inputs: Sequence[Any], call: Call, *, gives_scalars: bool = True) -> None:
    """Note that the function is this one call on such inputs, whatever their shapes and values.

    Inputs that need an upload or a reinterpretation have no short cut.
    """
    if all(x._dtype is x._base.layout.dtype if hasattr(x, "_view") else np.isscalar(x) for x in inputs):
        kinds = [x._dtype if hasattr(x, "_view") else type(x) for x in inputs]
        packers = [packer(kind, dtype) if isinstance(kind, type) else None for kind, dtype in zip(kinds, call.inputs)]
        if None in packers:
            _loops.keep((function, *kinds), _Loop(call, tuple(packers), gives_scalars))


def whole_array(array_type: type[Any], base: Base, scalar: bool) -> Any:
    """As the class would make it, in half the time."""
    array = _blank(array_type)
    array._base = base
    array._key = layout = base.layout
    array._view, array._dtype = layout.view, layout.dtype
    array._owner, array._writeable, array._scalar = None, True, scalar
    return array


def constant(number: object, like: Layout) -> Base | None:
    """A Python number as a 0-D array, for assigning to one of this layout. None for anything else, or a misfit."""
    kind = type(number)
    if kind not in (float, int, bool) or symbolic.active:
        return None
    spec, pack = _constant_spec(like.device, like.dtype, kind)
    try:
        operands = (pack(number),)
    except MISFITS:
        return None
    with LOCK:
        return pending(spec, operands)


@cached(256)
def _constant_spec(device: Device, dtype: DType, kind: type) -> tuple[NodeSpec, Packer]:
    layout = new_layout(device, dtype, dense(()), "buffer")
    return map_spec(copy_call(dtype), layout, None), packer(kind, dtype)


def _for_new_views(key: tuple[Any, ...]) -> _Known | None:
    if None in key or symbolic.active:
        return None
    structure = [key[0]]
    for x in key[1:]:
        structure.append(
            (x[0].structure, len(x[1][1])) if type(x) is tuple else x.structure if type(x) is Layout else x
        )
    known = _specs.from_template(key, family := tuple(structure), key)
    if known is None and (known := _look_up(key)):
        _specs.learn(key, family, key, known, _look_up)
    return known


def _look_up(key: tuple[Any, ...]) -> _Known | None:
    function, *operands = key
    windows = [(x, x.view) if type(x) is Layout else x if type(x) is tuple else None for x in operands]
    loop = _loops.get((function, *[window[0].dtype if window else x for window, x in zip(windows, operands)]))
    if loop is None:
        return None
    try:
        spec = map_spec(loop.call, None, *windows)
    except NoKernel:  # The loop was met on another device.
        return None
    return spec, loop.packers, loop.gives_scalars and not spec.layout.view.shape


def repeat_map(function: object, array_type: type[Any], inputs: Sequence[Any]) -> Any:
    """The result of a call like one that has been remembered, or None."""
    key = function, *[x._key if type(x) is array_type else type(x) for x in inputs]
    try:
        if known := _specs.get(key) or _for_new_views(key):
            with LOCK:
                operands = [pack(x) if pack else x._base.node for pack, x in zip(known[1], inputs)]
                return whole_array(array_type, pending(known[0], operands), known[2])
    except (Untraceable, *MISFITS):
        pass
    return None


def repeat_binary(ufunc: np.ufunc, array_type: type[Any], x: Any, y: Any) -> Any:
    """`repeat_map` without its loops, which would take a third of the time of an operator."""
    key: tuple[Any, ...] = (
        ufunc,
        x._key if type(x) is array_type else type(x),
        y._key if type(y) is array_type else type(y),
    )
    try:
        if known := _specs.get(key) or _for_new_views(key):
            spec, (pack_x, pack_y), scalar = known
            with LOCK:
                operands = pack_x(x) if pack_x else x._base.node, pack_y(y) if pack_y else y._base.node
                return whole_array(array_type, pending(spec, operands), scalar)
    except (Untraceable, *MISFITS):
        pass
    return None


def repeat_unary(ufunc: np.ufunc, x: Any) -> Any:
    key = ufunc, x._key
    try:
        if known := _specs.get(key) or _for_new_views(key):
            with LOCK:
                return whole_array(type(x), pending(known[0], (x._base.node,)), known[2])
    except Untraceable:
        pass
    return None
