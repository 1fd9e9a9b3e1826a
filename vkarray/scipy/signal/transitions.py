"""Whether a recursive filter may run in parallel along time, and the powers of its transition matrix if so."""

from __future__ import annotations

import decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...caches import cached
from ...kernels.common.elements import DType

# Squaring a matrix that is far from normal cancels many digits. No exponent overflows or vanishes here.
_CONTEXT = decimal.Context(prec=76, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
_exactly: Any = np.frompyfunc(decimal.Decimal, 1, 1)


def transition_powers(sections: NDArray[Any], n: int) -> NDArray[Any] | None:
    """The table for `kernels.signal.carries`, or None if lines of `n` samples must be filtered serially.

    `sections[i]` has a row of numerator and a row of denominator.
    """
    return _powers(sections.tobytes(), sections.shape, sections.dtype, (n - 1).bit_length())


@cached(128)
def _powers(data: bytes, shape: tuple[int, ...], dtype: DType, count: int) -> NDArray[Any] | None:
    """Serial, if a section can magnify its own state so much that half of the digits are lost.

    That is so of an unstable filter, whose powers would overflow before its results do. It is also so of one whose
    results are mostly rounding error, which only the same roundings in the same order reproduce.
    """
    sections, info = np.frombuffer(data, dtype).reshape(shape), np.finfo(dtype)
    each = (shape[2] - 1) * (2 if dtype.kind == "c" else 1)
    if not np.isfinite(sections).all():
        return None
    own_state = np.kron(np.eye(len(sections)), np.ones((each, each))) > 0
    # Between sections, entries also have the gains in them, which do no harm until they come near overflow.
    limits = np.where(own_state, float(info.eps) ** -0.5, float(info.max * info.eps))
    table = np.empty((count, *limits.shape, 2), info.dtype)
    with decimal.localcontext(_CONTEXT), np.errstate(all="ignore"):
        power = _transition(sections).T
        for pairs in table:
            rounded = power.astype(float)
            if (abs(rounded) > limits).any():
                return None
            # An entry that vanished would make NaN of an infinite state.
            is_tiny, high = (abs(rounded) < info.tiny) & (power != 0), rounded.astype(info.dtype)
            pairs[..., 0] = np.where(is_tiny, np.copysign(info.tiny, rounded), high)
            pairs[..., 1] = (power - _exactly(high.astype(float))).astype(float)
            power = power @ power
    return table


def _transition(sections: NDArray[Any]) -> NDArray[Any]:
    """The matrix that takes a state one sample on, if that sample is zero.

    Each quantity is held as the rows that give it from the state, and each coefficient as the matrix that multiplies by
    it. A complex one has two rows.
    """
    re, im, order = sections.real.astype(float), sections.imag.astype(float), sections.shape[2] - 1
    parts = [[re, -im], [im, re]] if sections.dtype.kind == "c" else [[re]]
    factors = _exactly(np.moveaxis(np.array(parts), (0, 1), (-2, -1)))
    width = len(sections) * order * len(parts)
    states = _exactly(np.eye(width)).reshape(len(sections), order, len(parts), width)
    x, rows = 0 * states[0, 0], []
    for (b, a), delays in zip(factors, states):
        y = b[0] @ x + delays[0]
        rows += [b[i] @ x - a[i] @ y + (delays[i] if i < order else 0) for i in range(1, order + 1)]
        x = y
    return np.concatenate(rows)
