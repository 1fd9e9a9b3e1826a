"""The coming output of one of NumPy's bit generators, as arrays on the device."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ... import graph
from ...arrays import VkArray, device_of, supported
from ...arrays.algorithms import computed
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm, Layout, Window
from ...kernels.streams.mersenne import ROUND, length_for, mersenne_words
from ...kernels.streams.pcg import pcg_outputs
from ...layout.views import dense

Bits: TypeAlias = Literal[32, 64]


class Declined(Exception):
    """The device cannot make this draw as NumPy would."""


def flat_layout(size: int, dtype: DTypeLike) -> Layout:
    return graph.new_layout(device_of(), supported(dtype), dense((size,)), "buffer")


def uploaded(host: NDArray[Any]) -> Window:
    return graph.upload(host, flat_layout(host.size, host.dtype)).whole


class Source:  # No ABC, since `repeated` takes only plain classes as arguments.
    """An *item* is what NumPy takes from a bit generator for a word of 32 bits, or for a double of 64.

    Items lie along the first axis of an array, in a form that only `words` and `doubles` know. So a sampler can pick
    among them first, and convert them in the kernel that uses them.
    """

    def __init__(self, generator: Any, bit_generator: Any) -> None:
        self.generator, self._bit_generator = generator, bit_generator

    @abstractmethod
    def peek(self, count: int, bits: Bits) -> Any:
        """The next items. The generator stays where it is."""

    @abstractmethod
    def skip(self, count: int) -> None:
        """Move the generator past so many of the items of the last `peek`."""

    @staticmethod
    @abstractmethod
    def words(items: Any) -> Any:
        """As uint32s."""

    @staticmethod
    @abstractmethod
    def doubles(items: Any) -> Any:
        """Uniform in [0, 1)."""


def _tempered(x: Any) -> Any:
    x = x ^ x >> 11
    x = x ^ x << 7 & 0x9D2C5680
    x = x ^ x << 15 & 0xEFC60000
    return x ^ x >> 18


def _joined(pairs: Any) -> Any:
    return ((_tempered(pairs[..., 0]) >> 5) * 2.0**26 + (_tempered(pairs[..., 1]) >> 6)) * 2.0**-53


class Mersenne(Source):
    def peek(self, count: int, bits: Bits) -> Any:
        state, self._width = self._bit_generator.state["state"], bits // 32
        self._position, size = state["pos"], count * self._width
        if not 0 <= self._position <= ROUND:
            raise Declined
        given = uploaded(np.append(state["key"], np.uint32(self._position)))
        layout = flat_layout(length_for(size), np.uint32)
        self._rounds = computed(Algorithm(mersenne_words), [given], layout, layout.view)
        stream = self._rounds[ROUND : ROUND + size]
        return stream if bits == 32 else stream.reshape(count, 2)

    def skip(self, count: int) -> None:
        """This waits for the words, but for nothing that is made of them."""
        if count:
            # NumPy begins a round only when it needs a word of it, so the position ends between 1 and `ROUND`.
            number, last = divmod(self._position + count * self._width - 1, ROUND)
            start = (number + 1) * ROUND - self._position
            key = self._rounds[start : start + ROUND].tolist()
            self._bit_generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": last + 1}}

    @staticmethod
    def words(items: Any) -> Any:
        return repeated(_tempered, items)

    @staticmethod
    def doubles(items: Any) -> Any:
        return repeated(_joined, items)


class Pcg(Source):
    """Words are the halves of its outputs. One that is left over waits for the next word, and doubles pass it by."""

    def peek(self, count: int, bits: Bits) -> Any:
        state = self._state = self._bit_generator.state
        self._bits = bits
        halves = [state["state"][name] >> shift & 2**64 - 1 for name in ("state", "inc") for shift in (0, 64)]
        given = uploaded(np.array([*halves, bool(state["has_uint32"]), state["uinteger"]], np.uint64))
        layout = flat_layout(count, np.uint64) if bits == 64 else flat_layout(count + 1 | 1, np.uint32)
        outputs: VkArray = computed(Algorithm(pcg_outputs), [given], layout, layout.view, layout.dtype)
        return outputs[:count]

    def skip(self, count: int) -> None:
        bit_generator, has_spare, spare = self._bit_generator, self._state["has_uint32"], self._state["uinteger"]
        if self._bits == 64:
            bit_generator.advance(count)
        elif count:
            fresh = count - bool(has_spare)
            has_spare = fresh % 2
            if fresh:  # The last upper half stays in the state, even once it has been used.
                spare = bit_generator.advance((fresh - 1) // 2).random_raw() >> 32
        bit_generator.state = {**bit_generator.state, "has_uint32": has_spare, "uinteger": spare}

    @staticmethod
    def words(items: Any) -> Any:
        return items

    @staticmethod
    def doubles(items: Any) -> Any:
        return (items >> 11) * 2.0**-53


SOURCES: dict[type, type[Source]] = {np.random.MT19937: Mersenne, np.random.PCG64: Pcg}
