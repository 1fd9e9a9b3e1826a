"""Repeating an elementwise call without asking NumPy's rules again. Time loops spend their host time here."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...caches import Table, cached
from ...errors import NoKernel
from ...graph import LOCK, Base
from ...graph.backlog import backlog
from ...graph.record import map_spec, pending
from ...graph.specs import NodeSpec
from ...kernels.common.elements import DType, to_words
from ...kernels.ops import Call
from ...templates import Cache, symbolic

_MOST = 4096
_UNSIZED = backlog.unsized  # A look at the view of one of these would wait for the device.
# `struct` packs a Python float several times as fast as NumPy does.
_PACKERS = {np.dtype("f8"): struct.Struct("d").pack, np.dtype("f4"): struct.Struct("f").pack}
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
    """How to make a launch parameter from a number of this type."""
    quick = _PACKERS.get(dtype) if kind in (int, float, np.float64) else None
    return quick or partial(to_words, dtype=dtype)


def remember_loop(function: object, inputs: Sequence[Any], call: Call, *, gives_scalars: bool = True) -> None:
    """Note that the function is this one call on such inputs, whatever their shapes and values.

    Inputs that need an upload or a reinterpretation have no short cut.
    """
    if all(x._dtype is x._base.layout.dtype if hasattr(x, "_view") else np.isscalar(x) for x in inputs):
        kinds = [x._dtype if hasattr(x, "_view") else type(x) for x in inputs]
        packers = [packer(kind, dtype) if isinstance(kind, type) else None for kind, dtype in zip(kinds, call.inputs)]
        if None in packers:
            _loops.keep((function, *kinds), _Loop(call, tuple(packers), gives_scalars))


def _for_new_views(key: tuple[Any, ...]) -> _Known | None:
    """The key has a function, and then for each operand its layout, view and dtype, or else its type."""
    structure = key[0], *[(x[0].structure, len(x[1][1]), x[2]) if type(x) is tuple else x for x in key[1:]]
    known = _specs.from_template(key, structure, key)
    if known is None and (known := _look_up(key)):
        _specs.learn(key, structure, key, known, _look_up)
    return known


def _look_up(key: tuple[Any, ...]) -> _Known | None:
    function, *operands = key
    kinds = [(x[2] if x[2] is x[0].dtype else None) if type(x) is tuple else x for x in operands]
    loop = _loops.get((function, *kinds))
    if loop is None:
        return None
    try:
        spec = map_spec(loop.call, None, *[x[:2] if type(x) is tuple else None for x in operands])
    except NoKernel:  # The loop was met on another device.
        return None
    return spec, loop.packers, loop.gives_scalars and not spec.layout.view.shape


def repeat_map(function: object, array_type: type[Any], inputs: Sequence[Any]) -> Any:
    """The result of a call like one that has been remembered, or None."""
    if symbolic.active or (_UNSIZED and not _UNSIZED.keys().isdisjoint(map(id, inputs))):
        return None
    key = function, *[(x._base.layout, x._view, x._dtype) if type(x) is array_type else type(x) for x in inputs]
    known = _specs.get(key) or _for_new_views(key)
    if known is None:
        return None
    spec, packers, scalar = known
    with LOCK:
        try:
            operands = [pack(x) if pack else x._base.node for pack, x in zip(packers, inputs)]
        except (OverflowError, struct.error):
            return None
        return array_type(Base(pending(spec, operands)), scalar)


def repeat_binary(ufunc: np.ufunc, array_type: type[Any], x: Any, y: Any) -> Any:
    """`repeat_map` without its loops, which would take a third of the time of an operator."""
    if symbolic.active or (_UNSIZED and (id(x) in _UNSIZED or id(y) in _UNSIZED)):
        return None
    key: tuple[Any, ...] = (
        ufunc,
        (x._base.layout, x._view, x._dtype) if type(x) is array_type else type(x),
        (y._base.layout, y._view, y._dtype) if type(y) is array_type else type(y),
    )
    known = _specs.get(key) or _for_new_views(key)
    if known is None:
        return None
    spec, (pack_x, pack_y), scalar = known
    with LOCK:
        try:
            operands = pack_x(x) if pack_x else x._base.node, pack_y(y) if pack_y else y._base.node
        except (OverflowError, struct.error):
            return None
        return array_type(Base(pending(spec, operands)), scalar)


def repeat_unary(ufunc: np.ufunc, x: Any) -> Any:
    if symbolic.active or (_UNSIZED and id(x) in _UNSIZED):
        return None
    key = ufunc, (x._base.layout, x._view, x._dtype)
    known = _specs.get(key) or _for_new_views(key)
    if known is None:
        return None
    with LOCK:
        return type(x)(Base(pending(known[0], (x._base.node,))), known[2])
