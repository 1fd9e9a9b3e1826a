"""The methods of a generator that draw from a distribution, and the way to NumPy's for all the others."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import VkArray, deliver
from ..arrays.fallback.door import run_on_host
from ..arrays.registry import accepts, guard
from ..errors import NoKernel
from ..kernels.ops import Op
from ..kernels.ops import random as variates
from ..routines.indexing.bounds import bounded
from .arguments import float_dtype, non_negative, positive, real, refuse, result_shape, size_of, whole, wrapped
from .stream import Stream

Method = TypeVar("Method", bound=Callable[..., Any])

_LARGEST_MEAN = 2.0**63 - 10 * 2**31.5  # Ten standard deviations below the end of int64.


def on_device(method: Method) -> Method:
    """What `implements` is to a routine. On the host as on the device, a draw takes one place in the stream."""

    @functools.wraps(method)
    def attempt(self: Distributions, *args: Any, **kwargs: Any) -> Any:
        offset = self.bit_generator._offset
        try:
            return method(self, *args, **kwargs)
        except NoKernel:
            self.bit_generator._offset = offset
            raise

    @functools.wraps(method)
    def on_host(self: Distributions, *args: Any, **kwargs: Any) -> Any:
        # The legacy functions are written in terms of methods and keywords that only NumPy's Generator has.
        fits = accepts(getattr(self._COUNTERPART, method.__name__, None), (self, *args), kwargs)
        kind = self._COUNTERPART if fits else np.random.Generator
        drawn = getattr(kind(self.bit_generator.for_host()), method.__name__)(*args, **kwargs)
        # NumPy gives a single draw as a Python number, which the door would leave on the host.
        is_variate = type(drawn) in (bool, int, float) and not np.ndim(args[0] if args else kwargs.get("a", 0))
        return np.asarray(drawn)[()] if is_variate else drawn

    on_host.__name__ = f"random.{method.__name__}"
    return cast(Method, guard(attempt, on_host))


class Distributions:
    _COUNTERPART: ClassVar[type] = np.random.Generator
    bit_generator: Stream

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not callable(getattr(self._COUNTERPART, name, None)):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

        def draw(*args: Any, **kwargs: Any) -> Any:
            return getattr(self._COUNTERPART(self.bit_generator.for_host()), name)(*args, **kwargs)

        draw.__name__ = f"random.{name}"
        return lambda *args, **kwargs: run_on_host(draw, args, kwargs, "it has no kernel")

    def _draw(self, variate: Op, size: Any, dtype: DTypeLike, *parameters: Any, out: Any = None) -> Any:
        shape = result_shape(size if out is None else size_of(out, size, dtype), *parameters)
        result = self.bit_generator.draw(variate, shape, dtype, *parameters)
        return deliver(result, out) if size is None or out is not None else result

    @on_device
    def random(self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        number = float_dtype(dtype, "random").type
        return self._draw(variates.uniform, size, number, number(0), number(1), out=out)

    @on_device
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        low = real(low)
        with np.errstate(all="ignore"):
            width = real(high) - low
        refuse(~np.isfinite(width), "high - low range exceeds valid bounds", OverflowError)
        if self._COUNTERPART is np.random.Generator:  # The legacy function takes its bounds in either order.
            non_negative("high - low", width)
        return self._draw(variates.uniform, size, np.float64, low, width)

    @on_device
    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: DTypeLike = np.int64, endpoint: bool = False
    ) -> Any:
        dtype, excluded = np.dtype(dtype), int(not endpoint)
        if dtype.kind not in "biu":
            raise TypeError(f"Unsupported dtype {dtype!r} for integers")
        low, high = map(whole, (0, low) if high is None else (low, high))
        if 0 not in result_shape(size, low, high):
            least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype.name).min, np.iinfo(dtype.name).max)
            refuse(low < least, f"low is out of bounds for {dtype}")
            refuse(high > most + excluded, f"high is out of bounds for {dtype}")
            refuse(*((low > high, "low > high") if endpoint else (low >= high, "low >= high")))
        drawn = self._draw(variates.integers, size, dtype, wrapped(low), wrapped(high), np.uint64(excluded))
        has_one_range = not any(isinstance(x, VkArray) or np.ndim(x) for x in (low, high))
        return bounded(drawn, int(high) + 1 - excluded, int(low)) if has_one_range else drawn

    @on_device
    def standard_normal(self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        number = float_dtype(dtype, "standard_normal").type
        return self._draw(variates.normal, size, number, number(0), number(1), out=out)

    @on_device
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(variates.normal, size, np.float64, real(loc), non_negative("scale", scale))

    @on_device
    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return np.exp(self._draw(variates.normal, size, np.float64, real(mean), non_negative("sigma", sigma)))

    @on_device
    def standard_exponential(
        self, size: Any = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Any = None
    ) -> Any:
        """Every `method` inverts the distribution function."""
        number = float_dtype(dtype, "standard_exponential").type
        return self._draw(variates.exponential, size, number, number(1), out=out)

    @on_device
    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(variates.exponential, size, np.float64, non_negative("scale", scale))

    @on_device
    def standard_gamma(self, shape: Any, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        number = float_dtype(dtype, "standard_gamma").type
        return self._draw(variates.gamma, size, number, non_negative("shape", shape, number), number(1), out=out)

    @on_device
    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(variates.gamma, size, np.float64, non_negative("shape", shape), non_negative("scale", scale))

    @on_device
    def chisquare(self, df: Any, size: Any = None) -> Any:
        return self._draw(variates.gamma, size, np.float64, positive("df", df) / 2, np.float64(2))

    @on_device
    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return self._draw(variates.beta, size, np.float64, positive("a", a), positive("b", b))

    @on_device
    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        lam = real(lam)
        refuse(~(lam >= 0), "lam < 0 or lam is NaN")
        refuse(lam > _LARGEST_MEAN, "lam value too large")
        return self._draw(variates.poisson, size, np.int64, lam)

    @on_device
    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        n, p = real(whole(n), np.int64), real(p)
        refuse(~((p >= 0) & (p <= 1)), "p < 0, p > 1 or p is NaN")
        refuse(n < 0, "n < 0")
        return self._draw(variates.binomial, size, np.int64, n, p)
