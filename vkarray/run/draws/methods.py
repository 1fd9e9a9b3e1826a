"""The methods of NumPy's generators that the device can stand in for, with NumPy's signatures.

Each takes standard variates from the stream. What follows is arithmetic on a script's array, which fuses with the
script's own, and cannot fail for arguments that have come so far.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from ...arrays import as_array
from ...arrays.registry import ROUTINES
from ...layout.views import Shape
from ...random.numpy_streams import variates
from ...random.numpy_streams.drawing import Variate, draw
from ...routines.indexing.bounds import bounded
from .. import placement, precision
from ..lending import Function, Placed, readable, twin
from .arguments import as_in_script, large_shape, numbers, real, require, spread, whole

_INTEGERS = {np.dtype(code) for code in ("i4", "u4", "i8", "u8")}  # Narrower ones share words.


def _numpys(generator: Any) -> Any:
    """The class whose methods are not wrapped."""
    return RandomState if isinstance(generator, RandomState) else Generator


def _drawn(generator: Any, variate: Variate, shape: Shape, dtype: Any = np.float64) -> Any:
    seen = np.dtype(dtype)
    result = draw(generator, variate, shape, precision.device_dtype(seen))
    if result.dtype != seen:
        precision.announce()
        precision.narrowed.add(result._base)
    return twin(result, Placed.kind)


def _shifted(standard: Any, offset: Any, scale: Any) -> Any:
    return as_in_script(np.add, as_in_script(np.multiply, standard, scale), offset)


def _random(generator: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
    require(out is None and np.dtype(dtype) in (np.float32, np.float64))
    if np.dtype(dtype) == np.float64:
        variate = Variate(variates.doubles, partial(_numpys(generator).random, generator))
    else:
        variate = Variate(variates.singles, partial(Generator.random, generator, dtype=np.float32))
    return _drawn(generator, variate, large_shape(size), dtype)


def _uniform(generator: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    low, high = real(low), real(high)
    shape = large_shape(size, low, high)
    with np.errstate(all="ignore"):
        width = spread(as_in_script(np.subtract, high, low))
    return _shifted(_random(generator, shape), low, width)


def _standard_normal(generator: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
    require(out is None and np.dtype(dtype) == np.float64)
    reference = partial(_numpys(generator).standard_normal, generator)
    if isinstance(generator, RandomState):
        return _drawn(generator, Variate(variates.polar_normals, reference), large_shape(size))
    return _drawn(generator, Variate(variates.ziggurat_variates, reference, (True,)), large_shape(size))


def _normal(generator: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    loc, scale = real(loc), real(scale)
    shape = large_shape(size, loc, scale)
    scale = spread(scale)
    return _shifted(_standard_normal(generator, shape), loc, scale)


def _lognormal(generator: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return as_in_script(np.exp, _normal(generator, mean, sigma, size))


def _standard_exponential(
    generator: Any, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
) -> Any:
    require(out is None and np.dtype(dtype) == np.float64 and method == "zig")
    reference = partial(_numpys(generator).standard_exponential, generator)
    if isinstance(generator, RandomState):
        return _drawn(generator, Variate(variates.inverted_exponentials, reference), large_shape(size))
    return _drawn(generator, Variate(variates.ziggurat_variates, reference, (False,)), large_shape(size))


def _exponential(generator: Any, scale: Any = 1.0, size: Any = None) -> Any:
    scale = real(scale)
    shape = large_shape(size, scale)
    scale = spread(scale)
    return as_in_script(np.multiply, _standard_exponential(generator, shape), scale)


def _integers(
    generator: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = False
) -> Any:
    low, high = (0, whole(low)) if high is None else (whole(low), whole(high))
    require(type(endpoint) is bool and dtype is not None and np.dtype(dtype) in _INTEGERS)
    stop, limits = high + endpoint, np.iinfo(dtype)
    # A single choice takes nothing from the stream, and more than 2**32 take other items.
    require(1 < stop - low <= 2**32 and limits.min <= low and stop <= min(limits.max + 1, 2**63))
    if isinstance(generator, RandomState):
        sampler, method = variates.masked_integers, _numpys(generator).randint
    else:
        sampler, method = variates.scaled_integers, _numpys(generator).integers
    variate = Variate(sampler, partial(method, generator, low, stop, dtype=dtype), (low, stop - low))
    return bounded(_drawn(generator, variate, large_shape(size), dtype), stop, low)


def _binomial(generator: Any, n: Any, p: Any, size: Any = None) -> Any:
    p = real(p)
    require(whole(n) == 1 and type(p) is float and 0 < p < 1)
    variate = Variate(variates.coin_flips, partial(_numpys(generator).binomial, generator, 1, p), (p,))
    return _drawn(generator, variate, large_shape(size), _default_integer(generator))


def _default_integer(generator: Any) -> Any:
    return np.dtype("long") if isinstance(generator, RandomState) else np.int64


def _weighted(generator: Any, count: int, p: Any, shape: Shape) -> Any:
    require(numbers(p).dtype.kind != "c")
    p = readable(p) if type(p) is Placed.kind else p
    reference = partial(_numpys(generator).choice, generator, count, p=p)
    reference(size=0)  # NumPy checks the weights, and draws nothing.
    cumulative = np.cumsum(np.asarray(p, np.float64))  # On the host, since the order of the sum decides ties.
    variate = Variate(variates.weighted_indices, reference, (as_array(cumulative / cumulative[-1]),))
    return bounded(_drawn(generator, variate, shape, _default_integer(generator)), count)


def _choice(
    generator: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None, axis: Any = 0, shuffle: Any = True
) -> Any:
    shape, pool = large_shape(size), numbers(a)
    require(replace is True and whole(axis) == 0 and type(shuffle) is bool and pool.ndim <= 1)
    count = len(pool) if pool.ndim else whole(a)
    require(count > 1)
    if p is None:
        indices = _integers(generator, count, None, shape, _default_integer(generator))
    else:
        indices = _weighted(generator, count, p, shape)
    return placement.on_device(np.take, (pool, indices), {}, routine=ROUTINES[np.take]) if pool.ndim else indices


_COMMON: dict[str, Function] = {
    "uniform": _uniform, "normal": _normal, "lognormal": _lognormal, "exponential": _exponential, "binomial": _binomial,
}  # fmt: skip
METHODS: dict[type, dict[str, Function]] = {
    Generator: {
        **_COMMON,
        "random": _random,
        "standard_normal": _standard_normal,
        "standard_exponential": _standard_exponential,
        "integers": _integers,
        "choice": _choice,
    },
    RandomState: {  # These take fewer arguments.
        **_COMMON,
        "rand": lambda self, *shape: _random(self, shape),
        "randn": lambda self, *shape: _standard_normal(self, shape),
        "random": lambda self, size=None: _random(self, size),
        "random_sample": lambda self, size=None: _random(self, size),
        "standard_normal": lambda self, size=None: _standard_normal(self, size),
        "standard_exponential": lambda self, size=None: _standard_exponential(self, size),
        "randint": lambda self, low, high=None, size=None, dtype="long": _integers(self, low, high, size, dtype),
        "choice": lambda self, a, size=None, replace=True, p=None: _choice(self, a, size, replace, p),
    },
}
