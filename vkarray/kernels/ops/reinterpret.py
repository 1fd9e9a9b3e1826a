"""Reading the bits of one dtype as another."""

from __future__ import annotations

import operator
from functools import reduce

import numpy as np

from spirv import select

from ..common.elements import DType, Element, decode, encode, parts, word_count
from . import Call, Op

_OP = Op("reinterpret", costs=dict.fromkeys("biufc", 2))


class Reinterpret(Call):
    """Joins neighbouring elements into one as wide, or cuts from one the narrower piece that an index names."""

    @classmethod
    def between(cls, source: DType, to: DType) -> Reinterpret:
        pieces = to.itemsize // source.itemsize
        return cls(_OP, (source,) * pieces if pieces else (source, np.dtype(np.uint32)), to)

    def __call__(self, *operands: Element) -> Element:
        source, size = self.inputs[0], self.output.itemsize
        if size >= source.itemsize:
            words = [word for x in operands for word in encode(x, source)]
            per_word = max(1, 4 // source.itemsize)
            shifted = [word << 8 * source.itemsize * (i % per_word) for i, word in enumerate(words)]
            packed = [reduce(operator.or_, shifted[i : i + per_word]) for i in range(0, len(words), per_word)]
            return decode(packed, self.output)
        words, byte, count = encode(operands[0], source), parts(operands[1])[0] * size, word_count(self.output)
        piece = words[:count]
        for first in range(count, len(words), count):
            piece = [select(byte >> 2 == first, new, old) for new, old in zip(words[first:], piece)]
        return decode([word >> (byte & 3) * 8 for word in piece], self.output)
