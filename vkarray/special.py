"""Special functions, with the signatures, result dtypes and special values of `scipy.special`.

SciPy is not needed. Where it is installed, its own ufuncs of these names run the same kernels on a VkArray.
"""

from __future__ import annotations

import importlib
import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arrays import VkArray, arrays, as_array, cast, deliver, supported
from .arrays.ufuncs import elementwise, operands
from .caches import cached
from .errors import NoKernel
from .kernels.common.elements import DType
from .kernels.ops import OPS, Call

__all__ = [
    "betaln", "digamma", "entr", "erf", "erfc", "erfcx", "erfinv", "expit", "gamma", "gammaln", "i0", "i1", "j0", "j1",
    "log_softmax", "logit", "logsumexp", "ndtr", "ndtri", "psi", "rel_entr", "softmax", "xlog1py", "xlogy",
]  # fmt: skip


class _Ufunc:
    """Called as a ufunc is. `loops` has the codes of the dtypes it computes in, in SciPy's order of preference."""

    def __init__(self, name: str, loops: str, doc: str, nin: int = 1) -> None:
        self.__name__, self._loops, self.__doc__, self.nin = name, loops, doc, nin

    def __call__(
        self, /, *args: Any, out: Any = None, dtype: DTypeLike | None = None, casting: Any = "same_kind", **kwargs: Any
    ) -> Any:
        if not self.nin <= len(args) <= self.nin + (out is None):
            raise TypeError(f"{self.__name__}() takes {self.nin} operand(s) and one optional out, not {len(args)}")
        out = args[self.nin] if len(args) > self.nin else out
        inputs = operands(args[: self.nin], out)
        # A Python number takes the other operand's precision.
        given = [x.dtype if hasattr(x, "dtype") else np.result_type(*inputs) for x in inputs]
        loop = self._loop(tuple(given), None if dtype is None else np.dtype(dtype), casting)
        result = None
        if loop.kind in OPS[self.__name__].by_kind:
            with suppress(NoKernel):
                result = elementwise(Call(OPS[self.__name__], (loop,) * self.nin, loop), inputs)
        if result is None:
            result = as_array(self._through_scipy(inputs, loop))
        if out is None and not kwargs:
            return deliver(result)
        # An identity that fuses away, and gives `out`, `where` and `order` their usual meaning.
        return np.positive(result, out=out, casting=casting, **kwargs)

    @cached(256)
    def _loop(self, given: tuple[DType, ...], wanted: DType | None, casting: Any) -> DType:
        """The loop asked for, or else that of the operands' own dtype, or else the first that loses nothing."""
        loops = [supported(code) for code in self._loops]
        if wanted is not None:
            loops = [loop for loop in loops if loop == wanted]
        for rule in ("equiv", casting if wanted is not None else "safe"):
            for loop in loops:
                if all(np.can_cast(dtype, loop, rule) for dtype in given):
                    return loop
        result = "" if wanted is None else f" with a result of {wanted}"
        raise TypeError(f"{self.__name__} has no loop for {', '.join(map(str, given))}{result}")

    def _through_scipy(self, inputs: list[Any], loop: DType) -> Any:
        """SciPy's ufunc hands the call back, and so it reaches the fallback door."""
        try:
            ufunc = getattr(importlib.import_module("scipy.special"), self.__name__)
        except ImportError:
            raise TypeError(f"{self.__name__} has no kernel for {loop}; install SciPy to run it on the host") from None
        return ufunc(*(as_array(x, dtype=loop) for x in inputs))

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<vkarray.special.{self.__name__}>"


erf = _Ufunc("erf", "dfDF", "The error function.")
erfc = _Ufunc("erfc", "dfDF", "1 - erf(x), accurate in the tail.")
erfcx = _Ufunc("erfcx", "dfDF", "exp(x**2) * erfc(x), without underflow.")
erfinv = _Ufunc("erfinv", "fd", "The inverse of `erf`.")
ndtr = _Ufunc("ndtr", "dfDF", "The standard normal distribution function.")
ndtri = _Ufunc("ndtri", "fd", "The inverse of `ndtr`.")
gamma = _Ufunc("gamma", "dfDF", "The gamma function.")
gammaln = _Ufunc("gammaln", "df", "log(abs(gamma(x))).")
psi = digamma = _Ufunc("psi", "dfDF", "The derivative of `gammaln`.")
betaln = _Ufunc("betaln", "df", "log(abs(gamma(a) * gamma(b) / gamma(a + b))).", nin=2)
expit = _Ufunc("expit", "df", "The logistic function, 1 / (1 + exp(-x)).")
logit = _Ufunc("logit", "df", "The inverse of `expit`, log(p / (1 - p)).")
xlogy = _Ufunc("xlogy", "dfFD", "x * log(y), but zero where x is zero.", nin=2)
xlog1py = _Ufunc("xlog1py", "dfFD", "x * log1p(y), but zero where x is zero.", nin=2)
entr = _Ufunc("entr", "fd", "-x * log(x), a term of an entropy.")
rel_entr = _Ufunc("rel_entr", "fd", "x * log(x / y), a term of a relative entropy.", nin=2)
j0 = _Ufunc("j0", "df", "The Bessel function of the first kind and order zero.")
j1 = _Ufunc("j1", "df", "The Bessel function of the first kind and order one.")
i0 = _Ufunc("i0", "df", "The modified Bessel function of the first kind and order zero.")
i1 = _Ufunc("i1", "df", "The modified Bessel function of the first kind and order one.")


def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False) -> Any:
    """log(sum(b * exp(a))), without overflow. With `return_sign`: the logarithm of the sum's size, and its sign."""
    given = operands([a] if b is None else [a, b])
    dtype = np.result_type(*given, 1.0)
    exponents, *weights = np.broadcast_arrays(*(_widened(x, dtype).reshape(x.shape or 1) for x in arrays(*given)))
    if weights:  # A weight of zero silences even an infinity or a NaN.
        exponents = np.where(weights[0] == 0, -math.inf, exponents)
    shift = _finite_or_zero(exponents.real.max(axis, keepdims=True, initial=-math.inf))
    terms = np.exp(exponents - shift) * weights[0] if weights else np.exp(exponents - shift)
    # The largest terms are summed apart: where they come to 1, log1p keeps the digits of the rest.
    top = exponents.real == shift
    head, rest = (np.where(part, terms, 0).sum(axis, keepdims=True) for part in (top, ~top))
    total = head + rest
    plain = np.log(abs(total) if return_sign else total)
    logarithm = np.where((head == 1) & (abs(rest) < 0.5), np.log1p(rest), plain) + shift

    def finish(x: Any) -> Any:
        return deliver(cast(x if keepdims else x.squeeze(axis), dtype))

    if not return_sign:
        return finish(logarithm)
    return finish(logarithm).real, finish(np.sign(total if exponents.size else logarithm))


def softmax(x: Any, axis: Any = None) -> Any:
    """exp(x) / sum(exp(x)), without overflow."""
    x = as_array(x)
    dtype = np.result_type(x, np.float16)
    x = _widened(x, dtype)
    weights = np.exp(x - x.max(axis, keepdims=True))
    return deliver(cast(weights / weights.sum(axis, keepdims=True), dtype))


def log_softmax(x: Any, axis: Any = None) -> Any:
    """log(softmax(x)), finite even where the softmax underflows."""
    x = as_array(x)
    dtype = np.result_type(x, np.float16)
    x = _widened(x, dtype)
    shifted = x - _finite_or_zero(x.max(axis, keepdims=True))
    return deliver(cast(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)), dtype))


def _widened(x: VkArray, dtype: DType) -> Any:
    """`x` in the dtype to work in for a result of `dtype`. A float16 sum would overflow at 65,504."""
    return cast(x, np.result_type(dtype, np.float32))


def _finite_or_zero(x: Any) -> Any:
    return np.where(np.isfinite(x), x, 0)
