"""Tridiagonal systems.

Many systems take a thread each. A few long ones are cut into pieces, which pivot only among their own rows. That is
stable for some matrices only, so its solution counts only if its residual is as small as LAPACK's would be. That
does not show that the matrix is regular, since the right-hand side may lie in the range of a singular one. Diagonal
dominance does, or else a solution for noise.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import thresholds
from ...arrays import VkArray, cast, new_array
from ...arrays.algorithms import computed, computed_together, layout_for
from ...arrays.repeats.replay import repeated
from ...errors import NoKernel
from ...graph import Algorithm, Window
from ...kernels.linalg import tridiagonal
from ...routines.creation.common import positions
from ...routines.linalg.common import flag_layout, stack
from ..serving import serves
from .arguments import for_lapack, has_failed, require_matrices, require_regular, right_sides, shaped_for

_PIECE = 32  # Rows. The last of them stands between the piece and the next.
_ROUNDINGS = 8  # That the residual of a row may amount to.
_GOLDEN = 0x61C8864680B583EB  # The golden section of 2**64. Its products with squares wrap around without a pattern.


@serves("linalg")
def solve_banded(
    l_and_u: Any, ab: Any, b: Any, overwrite_ab: bool = False, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    below, above = l_and_u
    ab, b = for_lapack(ab, b, integers=np.float64)
    require_matrices(ab)
    if ab.shape[-2] != below + above + 1:
        raise ValueError(f"{below} bands below the diagonal and {above} above do not make the {ab.shape[-2]} of ab")
    if below not in (0, 1) or above not in (0, 1):
        raise NoKernel("there is no kernel for more than one band on either side of the diagonal")
    bands = ab if below and above else _padded(ab, 1 - above, 1 - below, -2)
    return shaped_for(b, _solve(bands, right_sides(ab, b), check_finite, ab, b))


def _solve(bands: Any, b: Any, check_finite: bool, *checked: VkArray) -> Any:
    n = b.shape[-2]
    if not b.size:
        require_regular(check_finite, *checked, flag=None)
        return new_array(b, b.shape, b.dtype)
    if _is_long(b):
        x = repeated(_in_pieces, bands, b)
        if not has_failed(check_finite, *checked, flag=repeated(_is_doubtful, bands, b, x)):
            return x
        x = x + repeated(_in_pieces, bands, repeated(_residual, bands, b, x))
        if repeated(_fits, bands, b, x) and (repeated(_is_dominant, bands) or repeated(_solves_noise, bands)):
            return x
        check_finite = False
    layouts = [layout_for([bands, b], b.shape, b.dtype), flag_layout(b)]
    x, flag = computed_together(Algorithm(tridiagonal.solve), _operands(bands, b), layouts)
    # SciPy divides by a 1 x 1 matrix, even if it is zero.
    require_regular(check_finite, *checked, flag=flag if n > 1 else None)
    return x


def _is_long(b: VkArray) -> bool:
    n = b.shape[-2]
    return n >= 4 * _PIECE and b.size // n < thresholds.TRIDIAGONAL_THREADS


def _operands(bands: Any, b: Any) -> list[Window]:
    stretched: Any = np.broadcast_to(bands, (*b.shape[:-2], *bands.shape[-2:]))
    return [stack(stretched, b.dtype), stack(b, b.dtype)]


def _in_order(bands: Any, b: Any) -> Any:
    return computed(Algorithm(tridiagonal.solve_unchecked), _operands(bands, b), layout_for([b], b.shape, b.dtype))


def _in_pieces(bands: Any, b: Any) -> Any:
    """Each piece is solved for `b` and for the unknowns on its two sides. Those then form a shorter system."""
    if not _is_long(b):
        return _in_order(bands, b)
    bands, n = _cut_bands(bands), b.shape[-2]
    b = _padded(b, 0, -n % _PIECE, -2).reshape(*b.shape[:-2], -1, _PIECE, b.shape[-1])
    inner = _in_order(bands[..., :-1], _with_couplings(bands, b))
    return _joined(inner, _in_pieces(_shorter_bands(bands, inner), _shorter_sides(bands, b, inner)), n)


def _padded(x: Any, before: int, after: int, axis: int) -> Any:
    if not (before or after):
        return x
    return np.pad(x, [(before, after) if i == x.ndim + axis else (0, 0) for i in range(x.ndim)])


def _previous(x: Any, axis: int) -> Any:
    """For each place the element before it, or zero."""
    return _padded(x[(..., slice(-1), *[slice(None)] * ~axis)], 1, 0, axis)


def _next(x: Any, axis: int) -> Any:
    return _padded(x[(..., slice(1, None), *[slice(None)] * ~axis)], 0, 1, axis)


def _cut_bands(bands: Any) -> Any:
    """As (..., pieces, 3, _PIECE), with zeros in the unused corners, and filled up with the identity."""
    n = bands.shape[-1]
    bands = _padded(bands, 0, -n % _PIECE, -1)
    band, column = positions(bands, 3)[:, None], positions(bands, bands.shape[-1])
    row = column + band - 1
    bands = np.where((row >= 0) & (row < n) & (column < n), bands, row == column)
    return bands.reshape(*bands.shape[:-1], -1, _PIECE).swapaxes(-3, -2)


def _with_couplings(bands: Any, b: Any) -> Any:
    """The right-hand sides of the pieces, and their rows of the columns on their left and on their right."""
    row = positions(b, _PIECE - 1)[:, None]
    left = np.where(row == 0, _previous(bands[..., 2:, -1:], -3), 0)
    right = np.where(row == _PIECE - 2, bands[..., :1, -1:], 0)
    shape = (*b.shape[:-2], _PIECE - 1, 1)
    return np.concatenate([b[..., :-1, :], np.broadcast_to(left, shape), np.broadcast_to(right, shape)], axis=-1)


def _from_neighbours(bands: Any, inner: Any) -> tuple[Any, Any]:
    """What each row between two pieces makes of the solutions of the piece before it, and of the piece after it."""
    return bands[..., 2, -2, None] * inner[..., -1, :], _next(bands[..., 0, :1] * inner[..., 0, :], -2)


def _shorter_bands(bands: Any, inner: Any) -> Any:
    before, after = _from_neighbours(bands, inner)
    diagonal = bands[..., 1, -1] - before[..., -1] - after[..., -2]
    return np.stack([-_previous(after[..., -1], -1), diagonal, -_next(before[..., -2], -1)], axis=-2)


def _shorter_sides(bands: Any, b: Any, inner: Any) -> Any:
    before, after = _from_neighbours(bands, inner[..., :-2])
    return b[..., -1, :] - before - after


def _joined(inner: Any, between: Any, n: int) -> Any:
    between = between[..., None, :]
    x = inner[..., :-2] - inner[..., -2:-1] * _previous(between, -3) - inner[..., -1:] * between
    return np.concatenate([x, between], axis=-2).reshape(*x.shape[:-3], -1, x.shape[-1])[..., :n, :].copy()


def _by_rows(bands: Any) -> list[Any]:
    """The entries of each row, from left to right."""
    return [x[..., None] for x in (_previous(bands[..., 2, :], -1), bands[..., 1, :], _next(bands[..., 0, :], -1))]


def _residual(bands: Any, b: Any, x: Any) -> Any:
    left, middle, right = _by_rows(bands)
    return b - (left * _previous(x, -2) + middle * x + right * _next(x, -2))


def _row_sizes(bands: Any) -> Any:
    return sum(map(abs, _by_rows(bands)))


def _tolerance(x: VkArray) -> float:
    return _ROUNDINGS * float(np.finfo(x.dtype).eps)


def _fits(bands: Any, b: Any, x: Any) -> Any:
    misfit, largest = (np.max(y, -2) for y in (abs(_residual(bands, b, x)) / _row_sizes(bands), abs(x)))
    return ((misfit <= largest * _tolerance(b)) & np.isfinite(largest)).all()


def _is_dominant(bands: Any) -> Any:
    """Whether each row is diagonally dominant, and strictly so or linked to one that is. No such matrix is singular."""
    left, middle, right = map(abs, _by_rows(bands))
    excess, rounding = middle - (left + right), middle * _tolerance(bands)
    is_strict, is_weak = excess > rounding, excess >= -rounding
    leftwards, rightwards = ((is_strict | (is_weak & (link > rounding))).all(-2) for link in (left, right))
    return (leftwards | rightwards).all()


def _is_doubtful(bands: Any, b: Any, x: Any) -> Any:
    return ~(_fits(bands, b, x) & _is_dominant(bands))


def _solves_noise(bands: Any) -> Any:
    """Whether noise is in the range of each matrix. A singular one would leave a residual with a norm of about 1."""
    count = cast(positions(bands, bands.shape[-1]), np.int64)[:, None] + 1
    noise = cast(count * count * _GOLDEN, bands.real.dtype) * 2.0**-63
    sizes, eps = _row_sizes(bands), float(np.finfo(bands.dtype).eps)
    b = cast(noise * sizes, bands.dtype)
    x = _in_pieces(bands, b)
    most = abs(_residual(bands, b, x)) / sizes + eps * abs(x)  # The residual is rounded too.
    return ((most * most).sum(-2) < eps**0.5).all()
