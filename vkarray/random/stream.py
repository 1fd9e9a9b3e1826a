"""The state of a generator, and the recording of one draw."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import graph, thresholds
from ..arrays import VkArray, device_of, supported
from ..arrays.ufuncs import operands
from ..kernels.common.elements import to_words
from ..kernels.ops import Call, Op
from ..kernels.ops.philox import BLOCKS_PER_DRAW
from ..kernels.ops.random import integers, normal, normal_pair
from ..layout.views import Shape, View, dense

_NAME = "Philox4x32-10"
_POSITION, _BITS = supported(np.int64), supported(np.uint64)
_SOURCE_DTYPES = _POSITION, _BITS, _BITS


class Stream:
    """A key, and the offset of the next draw's counters. It stands where NumPy has a bit generator."""

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
            seed = int.from_bytes(np.random.default_rng(seed).bytes(16), "little")
        if isinstance(seed, VkArray):
            seed = seed.tolist()
        self.seed_seq = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self._key, self._offset = int(self.seed_seq.generate_state(1, np.uint64)[0]), 0

    @property
    def state(self) -> dict[str, Any]:
        return {"bit_generator": _NAME, "key": self._key, "offset": self._offset}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict) or state.get("bit_generator") != _NAME:
            raise ValueError(f"state must be for a {_NAME} generator; NumPy's own states do not carry over")
        self._key, self._offset = (operator.index(state[name]) % 2**64 for name in ("key", "offset"))

    def spawn(self, n_children: int) -> list[Stream]:
        return [Stream(child) for child in self.seed_seq.spawn(n_children)]

    def draw(self, variate: Op, shape: Shape, dtype: DTypeLike, *parameters: Any) -> VkArray:
        """A pending array of variates. The parameters have the dtypes that the op takes, and broadcast to `shape`."""
        layout = graph.new_layout(device_of(*parameters), supported(dtype), dense(shape), None)
        device, size, inputs = layout.device, layout.size, operands(parameters)
        dtypes = [supported(x.dtype) for x in inputs]
        given = [x._read() if isinstance(x, VkArray) else to_words(x, x.dtype) for x in inputs]
        counters = [number.to_bytes(8, "little") for number in self._advance()]
        many_normals = variate is normal and size >= thresholds.PAIRED_NORMALS
        if many_normals and not layout.texture and VkArray not in map(type, inputs):
            pairs = (size + 1) // 2, 2
            position, second = ((graph.positions(device, size), View(0, pairs, step)) for step in ((1, 0), (0, 1)))
            call = Call(normal_pair, (*_SOURCE_DTYPES, _POSITION, *dtypes), layout.dtype)
            whole = graph.new_layout(device, layout.dtype, dense(pairs), "buffer")
            return VkArray(graph.apply(call, [position, *counters, second, *given], whole))._with_view(layout.view)
        call = Call(variate, (*_SOURCE_DTYPES, *dtypes), _BITS if variate is integers else layout.dtype)
        return VkArray(graph.apply(call, [(graph.positions(device, size), layout.view), *counters, *given], layout))

    def for_host(self) -> np.random.BitGenerator:
        """One of NumPy's bit generators, seeded by the next draw's place in this stream."""
        key, offset = self._advance()
        return np.random.PCG64(offset << 64 | key)

    def _advance(self) -> tuple[int, int]:
        with graph.LOCK:
            offset, self._offset = self._offset, (self._offset + BLOCKS_PER_DRAW) % 2**64
        return self._key, offset
