"""A typical call of each function. It takes the function, `f`, and the inputs, `x`, on the host or the device."""

import io
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

_rng = np.random.default_rng(0)
_square = _rng.uniform(-1, 1, (3, 3))

INPUTS = {
    "v": _rng.uniform(-2, 2, 6),
    "w": _rng.uniform(0.1, 0.9, 6),
    "m": _rng.uniform(-2, 2, (4, 3)),
    "cube": _rng.uniform(-2, 2, (2, 2, 4)),
    "square": _square @ _square.T + np.eye(3),  # Symmetric and positive definite.
    "z": _rng.uniform(-2, 2, (4, 3)) + 1j * _rng.uniform(-2, 2, (4, 3)),
    "gaps": np.array([[1.5, np.nan, -2], [0.5, 3, np.nan], [np.nan, -1, 4], [2, 0.25, 1]]),
    "odd": np.array([np.inf, -np.inf, np.nan, -0.0, 1.5, -2.5]),
    "rising": np.array([-1.5, -0.5, 0.25, 1, 1.5, 3]),
    "i": np.array([3, 0, 2, 2, 1, 3]),
    "j": np.array([1, 5, 2, 7, 4, 1]),
    "mask": np.array([True, False, True, True, False, False]),
    "bytes": np.array([5, 200], np.uint8),
    "days": np.array(["2024-02-28", "2024-03-02"], "M8[D]"),
}


def _written(f: Callable[..., Any], x: Any) -> Any:
    file = io.BytesIO()
    f(file, x.m)
    if f in (np.savez, np.savez_compressed):  # An archive holds the time of writing.
        return np.load(io.BytesIO(file.getvalue()))["arr_0"].tolist()
    return file.getvalue()


def _from_file(f: Callable[..., Any], x: Any) -> Any:
    with tempfile.TemporaryFile() as file:
        x.v.tofile(file)
        file.seek(0)
        return f(file, like=x.v)


def _magnitudes(results: Any) -> list[Any]:
    """The signs of a factorisation's vectors are arbitrary."""
    return [abs(result) for result in results]


def _partitioned(a: Any) -> list[Any]:
    """The order on each side of the chosen element is arbitrary."""
    return [np.sort(a[:2]), a[2], np.sort(a[3:])]


_BY_NAMES: dict[str, Callable[[Callable[..., Any], Any], Any]] = {
    # Creation.
    "array asanyarray asarray ascontiguousarray asfortranarray require": lambda f, x: f([[1, 2], [3, 4]], like=x.v),
    "arange eye identity ones tri zeros": lambda f, x: f(3, like=x.v),
    "empty": lambda f, x: np.zeros_like(f(3, like=x.v)),
    "empty_like": lambda f, x: np.zeros_like(f(x.m)),
    "full": lambda f, x: f((2, 3), 1.5, like=x.v),
    "full_like": lambda f, x: f(x.m, 1.5),
    "frombuffer": lambda f, x: f(b"abcd", np.uint16, like=x.v),
    "fromfile": _from_file,
    "fromfunction": lambda f, x: f(np.subtract, (2, 3), like=x.v),
    "fromiter": lambda f, x: f(range(3), float, like=x.v),
    "fromstring": lambda f, x: f("1 2", sep=" ", like=x.v),
    "genfromtxt loadtxt": lambda f, x: f(["1 2", "3 4"], like=x.v),
    "geomspace linspace logspace": lambda f, x: f(x.w, 2, 4),
    # Questions, text and files.
    "common_type iscomplexobj isrealobj min_scalar_type ndim result_type shape size": lambda f, x: f(x.m),
    "array2string array_repr array_str": lambda f, x: f(x.m),
    "astype can_cast": lambda f, x: f(x.m, np.float32),
    "may_share_memory shares_memory": lambda f, x: f(x.v[::2], x.v[1::2]),
    "save savetxt savez savez_compressed": _written,
    # Structure.
    "atleast_1d atleast_2d atleast_3d diagflat flip flipud vander": lambda f, x: f(x.v),
    "copy diag diagonal fliplr matrix_transpose ones_like permute_dims ravel rot90 transpose tril tril_indices_from "
    "triu triu_indices_from unstack zeros_like": lambda f, x: f(x.m),
    "block column_stack concat concatenate dstack hstack stack vstack": lambda f, x: f([x.v, x.w]),
    "array_split dsplit hsplit split vsplit": lambda f, x: f(x.cube, 2),
    "delete expand_dims pad repeat roll rollaxis tile": lambda f, x: f(x.m, 1),
    "broadcast_to reshape resize": lambda f, x: f(x.v, (1, 6)),
    "moveaxis swapaxes": lambda f, x: f(x.cube, 0, 2),
    "append broadcast_arrays meshgrid": lambda f, x: f(x.v, x.w),
    "insert": lambda f, x: f(x.v, 2, x.w),
    "squeeze": lambda f, x: f(x.m[:1]),
    "trim_zeros": lambda f, x: f(x.mask),
    "apply_along_axis": lambda f, x: f(np.flip, 0, x.m),
    "apply_over_axes": lambda f, x: f(np.sum, x.cube, (0, 2)),
    # Indexing.
    "argwhere flatnonzero nonzero packbits": lambda f, x: f(x.mask),
    "unpackbits": lambda f, x: f(x.bytes),
    "take take_along_axis": lambda f, x: f(x.v, x.i),
    "compress extract": lambda f, x: f(x.mask, x.v),
    "choose": lambda f, x: f(x.i, [x.v, x.w, 0, 1]),
    "select": lambda f, x: f([x.mask, x.v > 0], [x.v, x.w]),
    "piecewise": lambda f, x: f(x.v, [x.mask], [np.negative, 1]),
    "where": lambda f, x: f(x.mask, x.v, x.w),
    "copyto": lambda f, x: f(x.v, x.w, where=x.mask),
    "place putmask": lambda f, x: f(x.v, x.mask, x.w),
    "put": lambda f, x: f(x.v, x.i, x.w),
    "put_along_axis": lambda f, x: f(x.v, x.i, x.w, 0),
    "fill_diagonal": lambda f, x: f(x.m, 7),
    "diag_indices_from": lambda f, x: f(x.square),
    "ix_": lambda f, x: f(x.i, x.mask),
    "ravel_multi_index": lambda f, x: f((x.i, x.j), (4, 8)),
    "unravel_index": lambda f, x: f(x.j, (2, 4)),
    # Element by element.
    "around fix i0 round sinc": lambda f, x: f(x.v),
    "angle imag iscomplex isreal real real_if_close sort_complex": lambda f, x: f(x.z),
    "isneginf isposinf nan_to_num": lambda f, x: f(x.odd),
    "clip": lambda f, x: f(x.v, -1, x.w),
    "allclose array_equal array_equiv isclose": lambda f, x: f(x.v, np.where(x.mask, x.v, x.w)),
    # Reductions and statistics.
    "all any count_nonzero": lambda f, x: f(x.m > 1, axis=0),
    "amax amin argmax argmin argsort average cumprod cumsum cumulative_prod cumulative_sum diff gradient max mean "
    "median min prod ptp sort std sum trapezoid var": lambda f, x: f(x.m, axis=0),
    "nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanstd nansum nanvar": (
        lambda f, x: f(x.gaps, axis=0)
    ),
    "percentile quantile": lambda f, x: f(x.m, 0.3, axis=0),
    "nanpercentile nanquantile": lambda f, x: f(x.gaps, 0.3, axis=0),
    "corrcoef cov ediff1d histogramdd": lambda f, x: f(x.m),
    "histogram histogram_bin_edges": lambda f, x: f(x.v, 3),
    "histogram2d": lambda f, x: f(x.v, x.w, 3),
    "unwrap": lambda f, x: f(3 * x.v),
    "interp": lambda f, x: f(x.v, x.rising, x.w),
    # Order and sets.
    "bincount unique unique_all unique_counts unique_inverse": lambda f, x: f(x.j),
    "unique_values": lambda f, x: np.sort(f(x.j)),
    "intersect1d isin setdiff1d setxor1d union1d": lambda f, x: f(x.i, x.j),
    "lexsort": lambda f, x: f((x.j, x.i)),
    "argpartition partition": lambda f, x: _partitioned(f(x.v, 2)),
    "searchsorted": lambda f, x: f(x.rising, x.v),
    "digitize": lambda f, x: f(x.v, x.rising),
    # Products and polynomials.
    "convolve correlate inner kron linalg.outer linalg.vecdot outer polyadd polymul polysub polyval vdot vecdot": (
        lambda f, x: f(x.v, x.w)
    ),
    "dot linalg.matmul matmul": lambda f, x: f(x.m, x.square),
    "cross linalg.cross matvec": lambda f, x: f(x.m, x.square[0]),
    "vecmat": lambda f, x: f(x.v[:4], x.m),
    "linalg.tensordot tensordot": lambda f, x: f(x.m, x.square, axes=1),
    "einsum": lambda f, x: f("ij,jk->ki", x.m, x.square),
    "einsum_path": lambda f, x: f("ij,jk,kl", x.m, x.square, x.square)[0],
    "poly polyder polyint roots": lambda f, x: f(x.v),
    "polydiv": lambda f, x: f(x.v, x.w[:3]),
    "polyfit": lambda f, x: f(x.rising, x.v, 2),
    # Linear algebra.
    "linalg.cholesky linalg.cond linalg.det linalg.diagonal linalg.eig linalg.eigvals linalg.eigvalsh linalg.inv "
    "linalg.matrix_norm linalg.matrix_rank linalg.matrix_transpose linalg.norm linalg.pinv linalg.slogdet "
    "linalg.svdvals linalg.trace linalg.vector_norm trace": lambda f, x: f(x.square),
    "linalg.eigh linalg.qr linalg.svd": lambda f, x: _magnitudes(f(x.square)),
    "linalg.lstsq": lambda f, x: f(x.m, x.v[:4]),
    "linalg.matrix_power": lambda f, x: f(x.square, 3),
    "linalg.multi_dot": lambda f, x: f([x.m, x.square, x.square]),
    "linalg.solve linalg.tensorsolve": lambda f, x: f(x.square, x.v[:3]),
    "linalg.tensorinv": lambda f, x: f(x.cube),
    # Fourier transforms.
    "fft.fft fft.fft2 fft.fftn fft.fftshift fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ifftshift fft.irfft fft.irfft2 "
    "fft.irfftn": lambda f, x: f(x.z),
    "fft.ihfft fft.rfft fft.rfft2 fft.rfftn": lambda f, x: f(x.m),
    # Dates.
    "datetime_as_string is_busday isnat": lambda f, x: f(x.days),
    "busday_count": lambda f, x: f(x.days, x.days[::-1]),
    "busday_offset": lambda f, x: f(x.days, x.i[:2], roll="forward"),
    # Ufuncs that the general call does not suit.
    "acosh arccosh": lambda f, x: f(1 + x.w),
    "isfinite isinf isnan signbit": lambda f, x: f(x.odd),
    "ldexp": lambda f, x: f(x.v, x.i),
    "logical_and logical_or logical_xor": lambda f, x: f(x.mask, x.i),
}
CALLS = {name: call for names, call in _BY_NAMES.items() for name in names.split()}


def call_ufunc(f: np.ufunc, x: Any) -> Any:
    """On floats, if it takes them."""
    takes_floats = any(loop.startswith("d" * f.nin) for loop in f.types)
    return f(*((x.w, x.v) if takes_floats else (x.j, x.i))[: f.nin])
