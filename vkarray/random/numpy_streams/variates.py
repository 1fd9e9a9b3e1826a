"""NumPy's samplers. Each gives the next `count` variates of a source, and moves its generator on as NumPy would."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...arrays import as_array
from ...arrays.algorithms import computed, contiguous
from ...arrays.repeats.replay import repeated
from ...graph import Algorithm
from ...kernels.streams.accepted import first_accepted
from ...kernels.streams.ziggurat import LONGEST, ziggurat
from ...layout.views import dense
from .layers import layer_table
from .sources import Bits, Declined, Pcg, Source, flat_layout, uploaded

_DEVIATIONS = 7  # Of the number of attempts that a draw needs. One draw in 10**11 needs more, and is left to NumPy.
_GRAIN = 1024  # Attempts come in multiples of this, so that draws of all sizes tile alike.
_ZIGGURAT_YIELD = 0.96  # Variates for each word: a little under the exponential's, which is the lower.


def _attempts(count: int, chance: float) -> int:
    """Enough for `count` to be accepted, and always more than `count`."""
    enough = (count + _DEVIATIONS * math.sqrt(count * (1 - chance))) / chance + _DEVIATIONS**2
    return math.ceil(enough / _GRAIN) * _GRAIN


def _first(accepted: Any, count: int) -> tuple[Any, int]:
    """The offsets of the first `count` true elements, and the last of them on the host, which takes a wait."""
    size = accepted.size
    layout = flat_layout(size, np.intp)
    offsets = computed(Algorithm(first_accepted), [contiguous(accepted)], layout, dense((count,)), below=size)
    if (last := int(offsets[count])) < 0:
        raise Declined
    return offsets[:count], last


def _next(source: Source, count: int, bits: Bits) -> Any:
    items = source.peek(count, bits)
    source.skip(count)
    return items


def doubles(source: Source, count: int) -> Any:
    return source.doubles(_next(source, count, 64))


def singles(source: Source, count: int) -> Any:
    return (source.words(_next(source, count, 32)) >> 8).astype(np.float32) * 2.0**-24


def inverted_exponentials(source: Source, count: int) -> Any:
    return -np.log(1.0 - doubles(source, count))


def coin_flips(source: Source, count: int, p: float) -> Any:
    """`binomial(1, p)`, which inverts the distribution of the rarer outcome."""
    return doubles(source, count) > 1 - p if p <= 0.5 else doubles(source, count) <= p


def weighted_indices(source: Source, count: int, cumulative: Any) -> Any:
    return np.searchsorted(cumulative, doubles(source, count), side="right")


def masked_integers(source: Source, count: int, low: int, span: int) -> Any:
    """The low bits of a word, unless they come to `span` or more."""
    mask = (1 << (span - 1).bit_length()) - 1
    if mask < span:
        items = _next(source, count, 32)
    else:
        items = source.peek(_attempts(count, span / (mask + 1)), 32)
        offsets, last = _first(source.words(items) & mask < span, count)
        source.skip(last + 1)
        items = items[offsets]
    return (source.words(items) & mask).astype(np.int64) + low


def scaled_integers(source: Source, count: int, low: int, span: int) -> Any:
    """The upper half of a word times `span`, unless the lower half shows that it would add a bias (Lemire, 2019)."""
    if excess := 2**32 % span:
        items = source.peek(_attempts(count, 1 - excess / 2**32), 32)
        offsets, last = _first(source.words(items) * span >= excess, count)
        source.skip(last + 1)
        items = items[offsets]
    else:
        items = _next(source, count, 32)
    return (source.words(items).astype(np.uint64) * span >> 32).astype(np.int64) + low


def _point(kind: type[Source], pairs: Any) -> tuple[Any, Any, Any]:
    """In the square around the unit disc, with its squared distance from the centre."""
    x, y = (2.0 * kind.doubles(pairs[:, i]) - 1.0 for i in range(2))
    return x, y, x * x + y * y


def _is_in_disc(kind: type[Source], pairs: Any) -> Any:
    square = _point(kind, pairs)[2]
    return (square < 1.0) & (square != 0.0)


def _normal_pairs(kind: type[Source], pairs: Any) -> Any:
    x, y, square = _point(kind, pairs)
    factor = np.sqrt(-2.0 * np.log(square) / square)
    return np.stack([factor * y, factor * x], axis=1)


def polar_normals(source: Source, count: int) -> Any:
    """Marsaglia's polar method. It makes two at a time, and a `RandomState` keeps the second for its next draw."""
    generator = source.generator
    if generator.get_state(legacy=False)["has_gauss"]:
        kept = np.random.RandomState.standard_normal(generator, 1)
        return np.concatenate([kept, polar_normals(source, count - 1)]) if count > 1 else as_array(kept)
    wanted = (count + 1) // 2
    items = source.peek(2 * _attempts(wanted, math.pi / 4), 64)
    pairs = items.reshape(-1, 2, *items.shape[1:])
    offsets, last = _first(repeated(_is_in_disc, type(source), pairs), wanted)
    source.skip(2 * (last + 1 - count % 2))
    if count % 2:  # NumPy makes the last pair again, so the one that it keeps has its own rounding.
        np.random.RandomState.standard_normal(generator)
    return repeated(_normal_pairs, type(source), pairs[offsets]).reshape(-1)[:count]


def ziggurat_variates(source: Source, count: int, is_normal: bool) -> Any:
    """Normals, or else exponentials."""
    if type(source) is not Pcg:
        raise Declined
    size = _attempts(count, _ZIGGURAT_YIELD)
    operands = [contiguous(source.peek(size + LONGEST, 64)), uploaded(layer_table(is_normal))]
    values = computed(Algorithm(ziggurat), operands, flat_layout(size, np.float64), is_normal)
    del operands
    offsets, last = _first(values == values, count)
    source.skip(last)
    # NumPy makes the last attempt again, and so takes as many words as that needs.
    (np.random.Generator.standard_normal if is_normal else np.random.Generator.standard_exponential)(source.generator)
    return values[offsets]
