"""NumPy programs that reach every family of kernels, at the sizes for which a GPU gets its largest tiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import vkarray as vk
from vkarray.random.numpy_streams import variates
from vkarray.random.numpy_streams.sources import SOURCES, Declined
from vkarray.routines.linalg.condensed import eigenpairs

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
    "gather": Program(lambda x: x[_indices(x)], _LONG),
    "bincount": Program(lambda x: np.bincount(_indices(x), x, 1000), _LONG),
    "add.at": Program(_scatter, _LONG),
    "histogram": Program(lambda x: np.histogram(x, np.arange(4001.0), weights=x)[0], _LONG),
    "convolve": Program(lambda x: np.convolve(x, x[:101]), _LONG, _FLOATS),
    "matmul": Program(lambda x: (x @ x, x.T @ x), _SQUARE, ("f2", "f4", "f8", "c8", "c16", "i8")),
    "matmul with an epilogue": Program(lambda x: np.maximum(x @ x.T + x[0], 0), _SQUARE),
    "fft": Program(np.fft.fft, (1 << 20,), ("c8", "c16")),
    "ifft of rows": Program(np.fft.ifft, (128, 8192), ("c8", "c16")),
    "ifft of rows of 1000": Program(np.fft.ifft, (1024, 1000), ("c8", "c16")),
    "ifft of rows of 1001": Program(np.fft.ifft, (1024, 1001), ("c8", "c16")),
    "rfft2": Program(np.fft.rfft2, _SQUARE),
    "irfft2": Program(np.fft.irfft2, (2048, 1025), ("c8", "c16")),
    "solve": Program(lambda x: np.linalg.solve(x, x), (256, 256), _FLOATS),
    "inv of a stack": Program(np.linalg.inv, (8192, 8, 8), _FLOATS),
    "cholesky": Program(np.linalg.cholesky, (256, 256)),
    "qr": Program(np.linalg.qr, (512, 256)),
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
    "random draws": Program(_draws, _LONG),
    "draws from MT19937": Program(_mersenne_draws, _LONG, ("f8",)),
    "draws from PCG64": Program(_pcg_draws, _LONG, ("f8",)),
}
