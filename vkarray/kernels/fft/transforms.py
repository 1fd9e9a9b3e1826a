"""Which kernels make up a transform. Results are multiplied by `scale`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ... import thresholds
from ...caches import cached
from ..common.elements import DType
from ..common.launch import In, Launcher
from ..common.walks import Strided
from . import pointwise, stockham, tables
from .lines import Lines
from .plan import convolution_length, is_smooth, pass_lengths
from .stockham import End

if TYPE_CHECKING:
    from ...device.logical import Device


class Transform(NamedTuple):
    """Of `n` points, along the middle axis of a dense (outer, length, inner) buffer."""

    n: int
    inverse: bool
    real: bool
    scale: float
    precision: DType


def transform(launcher: Launcher, x: Strided, job: Transform) -> In:
    return _lines(launcher.device, x.dtype, x.view.shape, job).compute(launcher, x.read)


def run_length(device: Device, dtype: DType, shape: tuple[int, ...], job: Transform) -> int:
    """How many neighbours `transform` reads at a time, or 0 if it reads each many times."""
    first = _lines(device, dtype, shape, job).passes[0]
    return 0 if first.rereads else first.reads.itemsize // dtype.itemsize


@cached(1024)
def _lines(device: Device, dtype: DType, shape: tuple[int, ...], job: Transform) -> Lines:
    outer, length, inner = shape
    x = Lines(device, dtype, outer, length, inner, job.precision)
    if not job.real:
        return complex_transform(x, job.inverse, job.scale)
    return real_inverse(x, job.n, job.scale) if job.inverse else real_forward(x, job.scale)


def complex_transform(x: Lines, inverse: bool, scale: float = 1) -> Lines:
    if is_summed(x, x.length):
        return pointwise.summed(x, x.length, x.length, x.dtype, inverse, scale)
    return _between(x, x.length, End(x.length, x.dtype), End(x.length, x.dtype), inverse, scale)


def _between(x: Lines, n: int, source: End, result: End, inverse: bool, scale: float) -> Lines:
    """A complex transform of n points."""
    if not is_smooth(n, x.budget.primes):
        return _bluestein(x, n, source, result, inverse, scale)
    x, done = x.resized(n, x.complex_dtype), 1
    for length in _passes(x, n):
        ends = source if done == 1 else None, result if done * length == n else None
        x, done = stockham.complex_pass(x, length, done, inverse, scale, *ends), done * length
    return x


def real_forward(x: Lines, scale: float) -> Lines:
    """The n // 2 + 1 lowest frequencies of real lines. An even n takes a complex transform of half the length."""
    n, half, dtype = x.length, x.length // 2, x.complex_dtype
    if is_summed(x, n):
        return pointwise.summed(x, n, half + 1, dtype, False, scale)
    if n % 2:
        return _between(x, n, End(n, x.dtype), End(half + 1, dtype), False, scale)
    pairs = (x if x.inner == 1 else pointwise.transposed(x, 2, x.inner)).resized(half, dtype)
    if not is_one_row_pass(x, half):
        return pointwise.untangle(complex_transform(pairs, False, scale / 2), inverse=False)
    return stockham.real_rows(pairs, False, scale)


def real_inverse(x: Lines, n: int, scale: float) -> Lines:
    """Real lines of length n, from their n // 2 + 1 lowest frequencies."""
    half, dtype = n // 2, x.real_dtype
    if is_summed(x, n):
        return pointwise.summed(x, n, n, dtype, True, scale)
    if n % 2:
        return _between(x, n, End(half + 1, x.dtype, whole=n), End(n, dtype), True, scale)
    if is_one_row_pass(x, half):
        pairs = stockham.real_rows(x, True, scale)
    else:
        pairs = complex_transform(pointwise.untangle(x, inverse=True), True, scale)
    y = pairs.resized(n, dtype)
    return y if x.inner == 1 else pointwise.transposed(y, x.inner, 2)


def _bluestein(x: Lines, n: int, source: End, result: End, inverse: bool, scale: float) -> Lines:
    """Since 2jk = j^2 + k^2 - (k - j)^2, a transform is a convolution with a chirp, which any longer length can do."""
    length = convolution_length(2 * n - 1)
    chirp, padded = tables.Table(x.precision, tables.chirp, n, inverse), End(length, x.complex_dtype)
    spectrum = tables.Table(x.precision, tables.chirp_spectrum, n, inverse, length)
    x = _between(x, length, source._replace(factors=chirp), padded._replace(factors=spectrum), False, 1)
    return _between(x, length, padded, result._replace(factors=chirp), True, scale)


def is_summed(x: Lines, n: int) -> bool:
    """Plain sums serve short lengths that lack butterflies, and problems so small that compiling would take longer."""
    is_small = n <= thresholds.SUMMED_LENGTH and x.outer * x.inner * n * n <= thresholds.SUMMED_TERMS
    return n <= 2 or is_small or (n <= thresholds.SUMMED_ROUGH_LENGTH and not is_smooth(n, x.budget.primes))


def _passes(x: Lines, n: int) -> tuple[int, ...]:
    return pass_lengths(x.device.limits, n, x.budget, rows=x.inner == 1)


def is_one_row_pass(x: Lines, n: int) -> bool:
    return x.inner == 1 and is_smooth(n, x.budget.primes) and len(_passes(x, n)) == 1
