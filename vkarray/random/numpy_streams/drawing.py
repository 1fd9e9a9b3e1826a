"""A whole draw. It either leaves the generator as NumPy would have, or else as it was."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ... import graph
from ...arrays import VkArray, device_of, supported
from ...layout.views import Shape, dense
from .sources import SOURCES, Declined, Source

_PIECE = 1 << 22  # Variates. Their scratch memory is about 150 MB at most.
_COMPARED = 64
_ROUNDING = 1e-6  # Allows for single precision. Another algorithm would give other numbers altogether.

_agrees: dict[object, bool] = {}  # Whether this release of NumPy was seen to draw as a sampler does.


class Variate(NamedTuple):
    """`sampler(source, count, *parameters)` gives on the device what `reference(size=count)` gives in NumPy."""

    sampler: Callable[..., Any]
    reference: Callable[..., Any]
    parameters: tuple[Any, ...] = ()


def draw(generator: Any, variate: Variate, shape: Shape, dtype: DTypeLike) -> VkArray:
    """The next variates of a `Generator` or a `RandomState`, at least one. It may raise `Declined`."""
    is_legacy = isinstance(generator, np.random.RandomState)
    bit_generator = generator._bit_generator
    kind = is_legacy, type(bit_generator), variate.sampler, *[x for x in variate.parameters if type(x) is bool]
    if type(bit_generator) not in SOURCES or _agrees.get(kind) is False:
        raise Declined
    # In this order, since a fork takes the first and must not leave the child with the second held.
    with graph.LOCK, bit_generator.lock:
        before = generator.get_state(legacy=False) if is_legacy else bit_generator.state

        def restore() -> None:
            if is_legacy:
                generator.set_state(before)
            else:
                bit_generator.state = before

        try:
            expected = None
            if kind not in _agrees:  # NumPy does not promise that a `Generator` draws alike in its next release.
                expected = variate.reference(size=min(_COMPARED, math.prod(shape)))
                restore()
            result = _in_pieces(SOURCES[type(bit_generator)](generator, bit_generator), variate, shape, dtype)
            if expected is not None and not _agrees.setdefault(kind, _begins_with(result, expected)):
                raise Declined
        except MemoryError as error:  # The host may have more room.
            restore()
            raise Declined from error
        except BaseException:
            restore()
            raise
    return result


def _begins_with(result: VkArray, expected: NDArray[Any]) -> bool:
    first = np.asarray(result.reshape(-1)[: expected.size])
    return np.allclose(first, expected, _ROUNDING if expected.dtype.kind == "f" else 0, 0)


def _in_pieces(source: Source, variate: Variate, shape: Shape, dtype: DTypeLike) -> VkArray:
    """The result is stored at once. That frees the raw words, and keeps the samplers out of the script's kernels."""
    size = math.prod(shape)
    if size <= _PIECE:
        only: VkArray = variate.sampler(source, size, *variate.parameters).reshape(shape).astype(dtype)
        graph.evaluate([only._base])
        return only
    result = VkArray(graph.fill(graph.new_layout(device_of(), supported(dtype), dense(shape), "buffer"), 0))
    for start in range(0, size, _PIECE):
        count = min(_PIECE, size - start)
        result.reshape(-1)[start : start + count] = variate.sampler(source, count, *variate.parameters)
        graph.evaluate([result._base])
    return result
