"""NumPy programs that reach every family of kernels, at the sizes for which a GPU gets its largest tiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import vkarray as vk
from vkarray.kernels.sparse.short_rows import merged_ways
from vkarray.random.numpy_streams import variates
from vkarray.random.numpy_streams.sources import SOURCES, Declined
from vkarray.routines.linalg.condensed import eigenpairs
from vkarray.routines.linalg.triangular import substituted
from vkarray.scipy import ndimage, signal
from vkarray.scipy.sparse.algebra import merged_entries, merged_lengths
from vkarray.scipy.sparse.patterns import Compressed, counting
from vkarray.scipy.sparse.rows import Rows, short_diagonal

_LONG, _SQUARE, _IMAGES = (1 << 22,), (2048, 2048), (4, 4, 512, 512)
_REALS, _FLOATS = ("f4", "f8"), ("f4", "f8", "c16")


class Program(NamedTuple):
    function: Callable[[Any], Any]
    shape: tuple[int, ...]
    dtypes: tuple[str, ...] = _REALS
    storage: str = "buffer"
    most_spills: int = 0  # If it may have more than other programs.


def _stencil(x: Any) -> Any:
    return 0.25 * (x[..., 2:, 1:-1] + x[..., :-2, 1:-1] + x[..., 1:-1, 2:] + x[..., 1:-1, :-2])


def _softmax(x: Any) -> Any:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def _indices(x: Any) -> Any:
    return vk.arange(x.size) * 7 % 1000


def _scatter(x: Any) -> Any:
    np.add.at(x, _indices(x), x.copy())
    return x


def _sparse_products(x: Any) -> Any:
    rows = len(x)
    matrix = Rows(Compressed(counting(x, rows + 1), counting(x, rows), (rows, rows)), x[:, 0])
    indptr, indices = matrix.pattern.major, matrix.pattern.minor
    ways = max(merged_ways(x.device.limits.registers))
    merged = merged_lengths(matrix, matrix, ways), *merged_entries(matrix, matrix, ways, indptr, rows)
    return matrix.times(x[:, 1]), matrix.times(x), matrix.sums(), short_diagonal(indptr, indices, x[:, 0], 0), *merged


def _tridiagonal(x: Any) -> Any:
    return vk.scipy.linalg.solve_banded((1, 1), x[:3], x.T, check_finite=False)


def _distances(x: Any) -> Any:
    return ndimage.distance_transform_edt(x), ndimage.distance_transform_edt(x, 0.5)


def _draws(x: Any) -> Any:
    generator = vk.random.default_rng(0)
    return generator.random(x.shape, x.dtype), generator.standard_normal(x.shape, x.dtype)


def _continued(generator: Any, size: int, *samplers: Any) -> Any:
    """Draws from one of NumPy's streams. What is read back is arbitrary, so the generator is not moved by it."""
    source, results = SOURCES[type(generator._bit_generator)](generator, generator._bit_generator), []
    for sampler, *parameters in samplers:
        with mock.patch.object(source, "skip"), suppress(Declined):
            results.append(sampler(source, size, *parameters).copy())
    return tuple(results)


def _mersenne_draws(x: Any) -> Any:
    samplers = [variates.doubles], [variates.polar_normals], [variates.masked_integers, 0, 1000]
    return _continued(np.random.RandomState(0), x.size, *samplers)


def _pcg_draws(x: Any) -> Any:
    ziggurats = [variates.ziggurat_variates, True], [variates.ziggurat_variates, False]
    return _continued(np.random.default_rng(0), x.size, *ziggurats, [variates.scaled_integers, 0, 1000])


PROGRAMS = {
    "stencil": Program(_stencil, _SQUARE),
    "stencil of textures": Program(_stencil, _IMAGES, storage="texture"),
    "exp, log and sin": Program(lambda x: np.exp(x) * np.sin(x) + np.log(x), _LONG),
    "power": Program(lambda x: x**x, _LONG),
    "sums": Program(lambda x: (x.sum(), x.sum(0), x.argmax(1)), _SQUARE, ("f4", "f8", "i4")),
    "sums of textures": Program(lambda x: (x.sum((2, 3)), x.max(1)), _IMAGES, storage="texture"),
    "softmax": Program(_softmax, _SQUARE),
    "cumsum": Program(np.cumsum, _LONG, ("f4", "f8", "i8")),
    "cumsum of columns": Program(lambda x: np.cumsum(x, 0), _SQUARE),
    "sort": Program(np.sort, _LONG, ("f4", "f8", "c16")),
    "argsort": Program(np.argsort, _LONG, ("f4", "f8", "c16")),
    "argsort of rows": Program(np.argsort, (4096, 1000)),
    "argsort of longer rows": Program(np.argsort, (1024, 3000), ("f4", "f8", "c16")),
    "least of rows": Program(lambda x: np.argsort(x)[:, :5], _SQUARE, ("f4", "f8", "c16")),
    "least": Program(lambda x: np.sort(x)[:100], _LONG),
    "isin": Program(lambda x: np.isin(_indices(x), _indices(x[:5000])), _LONG),
    "median": Program(np.median, _LONG),
    "searchsorted": Program(lambda x: np.searchsorted(x, x), _LONG),
    "rotate": Program(lambda x: ndimage.rotate(x, 30.0), _SQUARE),
    "cdist": Program(lambda x: vk.scipy.spatial.distance.cdist(x, x[:1000]), (2048, 16), ("f8",)),
    "argwhere": Program(np.argwhere, _SQUARE),
    "gather": Program(lambda x: x[_indices(x)], _LONG),
    "bincount": Program(lambda x: np.bincount(_indices(x), x, 1000), _LONG),
    "add.at": Program(_scatter, _LONG),
    "histogram": Program(lambda x: np.histogram(x, np.arange(4001.0), weights=x)[0], _LONG),
    "convolve": Program(lambda x: np.convolve(x, x[:101]), _LONG, _FLOATS),
    "filters": Program(lambda x: (ndimage.gaussian_filter(x, 3), ndimage.median_filter(x, 5)), _SQUARE),
    "sosfilt": Program(lambda x: signal.sosfilt(np.array([[1, 2, 1, 1, -1, 0.5]] * 4, x.dtype), x), _LONG),
    "upfirdn": Program(lambda x: signal.upfirdn(np.ones(31, x.dtype), x, 2, 3), _LONG, _FLOATS),
    "sparse products": Program(_sparse_products, (1 << 16, 16), _FLOATS),
    "matmul": Program(lambda x: (x @ x, x.T @ x), _SQUARE, ("f2", "f4", "f8", "c8", "c16", "i8")),
    "matmul by a transpose": Program(lambda x: x.T @ x[::-1], _SQUARE, ("f4", "f8", "c16")),
    "matmul with an epilogue": Program(lambda x: np.maximum(x @ x[::-1].T + x[0], 0), _SQUARE),
    "fft": Program(np.fft.fft, (1 << 20,), ("c8", "c16")),
    "ifft of rows": Program(np.fft.ifft, (128, 8192), ("c8", "c16")),
    "ifft of rows of 1000": Program(np.fft.ifft, (1024, 1000), ("c8", "c16")),
    "ifft of rows of 1001": Program(np.fft.ifft, (1024, 1001), ("c8", "c16")),
    "rfft2": Program(np.fft.rfft2, _SQUARE),
    "irfft2": Program(np.fft.irfft2, (2048, 1025), ("c8", "c16")),
    "dctn and idctn": Program(lambda x: vk.scipy.fft.idctn(vk.scipy.fft.dctn(x)), _SQUARE),
    "wide substitution": Program(lambda x: substituted(x[:, :128], x, lower=True), (128, 4096)),
    "tridiagonal systems": Program(_tridiagonal, (4096, 64), _FLOATS),
    "solve": Program(lambda x: np.linalg.solve(x, x), (256, 256), _FLOATS),
    "inv of a stack": Program(np.linalg.inv, (8192, 8, 8), _FLOATS),
    "cholesky": Program(np.linalg.cholesky, (256, 256)),
    "qr": Program(np.linalg.qr, (512, 256)),
    "qr of a tall matrix": Program(np.linalg.qr, (1040, 32), _FLOATS),
    "solve for a vector": Program(lambda x: np.linalg.solve(x, x[0]), (256, 256), _FLOATS),
    "eigh of a stack": Program(np.linalg.eigh, (1024, 8, 8)),
    "svd of a stack": Program(np.linalg.svd, (1024, 8, 8)),
    # A thread holds up to twelve complex numbers all through the sweeps.
    "eigh of a complex stack": Program(np.linalg.eigh, (1024, 8, 8), ("c16",), most_spills=96),
    "svd of a complex stack": Program(np.linalg.svd, (1024, 8, 8), ("c16",), most_spills=256),
    "svd": Program(np.linalg.svd, (128, 128)),
    "eig of a stack": Program(np.linalg.eig, (8192, 8, 8), ("f8", "c16")),
    "eig": Program(np.linalg.eig, (64, 64), ("f8", "c16")),
    "eigenpairs": Program(eigenpairs, (160, 160), _FLOATS),  # Whether `eigh` gets so far depends on the data.
    "svdvals": Program(np.linalg.svdvals, (160, 160), _FLOATS),
    "binary opening": Program(lambda x: ndimage.binary_opening(x > 0), _SQUARE, ("f4",)),
    "components": Program(lambda x: (ndimage.label(x > 0)[0], ndimage.binary_fill_holes(x > 0)), _SQUARE, ("f4",)),
    "distance transform": Program(_distances, _SQUARE, ("f4",)),
    "random draws": Program(_draws, _LONG),
    "draws from MT19937": Program(_mersenne_draws, _LONG, ("f8",)),
    "draws from PCG64": Program(_pcg_draws, _LONG, ("f8",)),
}
