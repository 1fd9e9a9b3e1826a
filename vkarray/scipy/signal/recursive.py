"""Recursive filters, in one direction and in both."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from ... import thresholds
from ...arrays import VkArray, cast, supported
from ...arrays.algorithms import computed, computed_together, contiguous, layout_for, strided
from ...caches import cached
from ...errors import NoKernel
from ...graph import Algorithm
from ...kernels.common.elements import REGISTER, DType
from ...kernels.signal.carries import WIDEST_STATE
from ...kernels.signal.polyphase import Rates
from ...kernels.signal.recursion import Cascade, recur
from ...layout.views import copy_order
from ..serving import serves
from ..tables import constant
from .arguments import array_or_table, as_signal, coefficients, moved, on_host, require_choice
from .extensions import PARITIES, mirrored, with_zeros
from .finite import filtered
from .transitions import transition_powers

_RECUR = Algorithm(recur)
_DELAYS_PER_PASS = 16  # The real numbers of state that a thread holds, for the sections that share a pass,
_EMULATED_DELAYS_PER_PASS = 4  # and with software float64, where more would spill.


def _chunk_doublings(x: VkArray) -> int:
    """Chunks are as long as they can be while there are enough to keep a device busy."""
    length = max(x.size // thresholds.BUSY_CHUNKS, thresholds.SHORTEST_CHUNK)
    return min(length, thresholds.LONGEST_RECURSION).bit_length() - 1


def _recurred(x: Any, sections: NDArray[Any], state: Any, wants_state: bool, *, delays_last: bool) -> tuple[Any, Any]:
    """Filter the last axis, from rest if `state` is None. Its last axis has the delays of one section after another."""
    if not x.size:
        return x.copy(), state if state is None else state.copy()
    cascade, n, doublings = Cascade(len(sections), sections.shape[2] - 1, delays_last), x.shape[-1], _chunk_doublings(x)
    # A few chunks do not repay the further passes.
    powers = transition_powers(sections, n) if n >= 4 << doublings else None
    tables = [constant(sections, x), state, powers if powers is None else constant(powers, x)]
    operands = [strided(x), *(table if table is None else contiguous(table) for table in tables)]
    layout = layout_for([x], x.shape, x.dtype, copy_order(x._view))
    remembers = powers is not None and bool(abs(powers[doublings]).max() > np.finfo(x.dtype).eps)
    options = cascade, layout.view, doublings, remembers, wants_state
    if not wants_state:
        return computed(_RECUR, operands, layout, *options), None
    chunks = 1 if powers is None else -(-n // (1 << doublings))
    layouts = layout, layout_for([x], (*x.shape[:-1], chunks, cascade.delays), x.dtype)
    y, ends = computed_together(_RECUR, operands, layouts, *options)
    return y, ends[..., -1, :].copy()


def _by_sections(sos: NDArray[Any], x: Any, state: Any, wants_state: bool) -> tuple[Any, Any]:
    sections, ends = sos.astype(x.dtype).reshape(-1, 2, 3), []
    is_emulated = x.device.adapter.target.emulates(REGISTER[x.dtype])
    step = (_EMULATED_DELAYS_PER_PASS if is_emulated else _DELAYS_PER_PASS) // (4 if x.dtype.kind == "c" else 2)
    for first in range(0, len(sections), step):
        own = state if state is None else state[..., 2 * first : 2 * (first + step)]
        x, end = _recurred(x, sections[first : first + step], own, wants_state, delays_last=True)
        ends.append(end)
    return x, np.concatenate(ends, axis=-1) if wants_state else None


def _by_taps(taps: Any, x: Any, state: Any, wants_state: bool) -> tuple[Any, Any]:
    """The state of a finite filter is what earlier samples have still to add to the results."""
    n, reach = x.shape[-1], len(taps) - 1
    y = filtered(x, taps, Rates(1, 1, 0), n)
    end = filtered(x, taps, Rates(1, 1, n), reach) if wants_state else None
    if state is not None:
        y[..., :reach] += state[..., :n]
        if end is not None:
            end[..., : max(reach - n, 0)] += state[..., n:]
    return y, end


def _normalised(b: NDArray[Any], a: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if a[0] == 0:
        raise ValueError("a[0] must not be zero, since it divides the other coefficients")
    return b / a[0], a / a[0]


def _by_polynomials(b: Any, a: NDArray[Any], x: Any, state: Any, wants_state: bool) -> tuple[Any, Any]:
    a, length = a.astype(x.dtype), max(len(a), len(b))
    if len(a) == 1:
        return _by_taps(b if a[0] == 1 else b.astype(x.dtype) / a[0], x, state, wants_state)
    b, a = _normalised(on_host(b).astype(x.dtype), a)
    highest = WIDEST_STATE // (2 if x.dtype.kind == "c" else 1)
    if len(a) - 1 > highest:
        raise NoKernel(f"there is no kernel for a denominator of more than {highest + 1} coefficients")
    if len(b) > len(a) and len(b) - 1 > _DELAYS_PER_PASS:
        # A long numerator is a finite filter of its own. The state is the sum of those of the two parts.
        x, end = _by_taps(b, x, state, wants_state)
        y, rest = _by_polynomials(np.ones(1), a, x, None, wants_state)
        return y, end + with_zeros(rest, 0, len(b) - len(a)) if wants_state else None
    section = np.zeros((1, 2, length), x.dtype)
    section[0, 0, : len(b)], section[0, 1, : len(a)] = b, a
    return _recurred(x, section, state, wants_state, delays_last=False)


def _polynomials(b: Any, a: Any) -> tuple[Any, NDArray[Any]]:
    return coefficients(np.atleast_1d(array_or_table(b)), "b"), coefficients(np.atleast_1d(on_host(a)), "a")


def _sections(sos: Any) -> NDArray[Any]:
    table: NDArray[Any] = np.atleast_2d(on_host(sos))
    if table.ndim != 2 or table.shape[1] != 6:
        raise ValueError(f"sos must have a row of 6 coefficients for each section, but has shape {table.shape}")
    if (table[:, 3] != 1).any():
        raise ValueError(f"each denominator in sos must begin with 1, but sos[:, 3] is {table[:, 3]}")
    if not len(table):
        raise NoKernel("there is no kernel for a cascade without sections")
    return table


def _lines(x: Any, axis: int, *others: Any) -> tuple[Any, int]:
    """The signal with time as its last axis, and the place of that axis."""
    x = as_signal(x, *others)
    if not x.ndim:
        raise ValueError("x must have an axis along which to filter, but is 0-d")
    axis = normalize_axis_index(axis, x.ndim)
    return moved(x, axis, -1), axis


def _filtering_dtype(*operands: Any) -> DType:
    dtype = np.result_type(*(x.dtype for x in operands if x is not None))
    if dtype.char not in "fdFD":
        raise NotImplementedError(f"a filter cannot compute in {dtype}; convert an argument to float32 or float64")
    return supported(dtype)


@serves("signal", c_order=True)
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    (b, a), (x, axis) = _polynomials(b, a), _lines(x, axis, b, zi)
    zi = zi if zi is None else constant(array_or_table(zi), x)
    x, state = cast(x, _filtering_dtype(b, a, x, zi)), None
    if zi is not None:
        shape = (*x.shape[:-1], max(len(a), len(b)) - 1)
        state = moved(zi, axis, -1) if zi.ndim == x.ndim else None
        if state is None or state.shape[-1] != shape[-1] or any(m not in (1, n) for m, n in zip(state.shape, shape)):
            wanted = (*shape[:axis], shape[-1], *shape[axis:-1])
            raise ValueError(f"zi must have shape {wanted}, or 1 along axes that are not filtered, but has {zi.shape}")
        state = np.broadcast_to(cast(state, x.dtype), shape)
    y, end = _by_polynomials(b, a, x, state, zi is not None)
    return moved(y, -1, axis) if zi is None else (moved(y, -1, axis), moved(end, -1, axis))


@serves("signal", c_order=True)
def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    (x, axis), sos = _lines(x, axis, sos, zi), _sections(sos)
    zi = zi if zi is None else constant(array_or_table(zi), x)
    x, lines = cast(x, _filtering_dtype(sos, x, zi)), x.shape[:-1]
    if zi is None:
        return moved(_by_sections(sos, x, None, False)[0], -1, axis)
    if zi.shape != (wanted := (len(sos), *lines[:axis], 2, *lines[axis:])):
        raise ValueError(f"zi must have shape {wanted}, with two delays for each section and line, but has {zi.shape}")
    state = np.moveaxis(zi.astype(x.dtype, copy=False), (0, axis + 1), (-2, -1))
    y, end = _by_sections(sos, x, state.reshape(*lines, 2 * len(sos)), True)
    return moved(y, -1, axis), np.moveaxis(end.reshape(state.shape), (-2, -1), (0, axis + 1))


def _steady_state(b: NDArray[Any], a: NDArray[Any]) -> NDArray[Any]:
    """That in which an endless run of ones leaves a filter."""
    length = max(len(a), len(b))
    b, a = (np.pad(p, (0, length - len(p))) for p in _normalised(b, a))
    if a.sum() == 0:
        raise np.linalg.LinAlgError("the filter has a pole at 1, and so no steady state from which to start")
    return np.cumsum((b - b.sum() / a.sum() * a)[:0:-1])[::-1]


def _both_ways(run: Callable[[Any, Any], Any], steady: NDArray[Any], x: Any, padtype: Any, padlen: Any) -> Any:
    """Each way, the filter starts as if the first sample that it meets had always been there."""
    require_choice("padtype", padtype, (*PARITIES, None))
    n, margin = x.shape[-1], 0 if padtype is None else operator.index(padlen)
    if n <= margin:
        raise ValueError(f"x has {n} samples along the axis, but needs more than padlen, which is {margin}")
    margin = max(margin, 0)
    y = cast(mirrored(x, margin, padtype), _filtering_dtype(steady, x))
    unit = constant(steady, y, y.dtype)
    for _ in range(2):
        y = run(y, unit * y[..., :1])[..., ::-1]
    return y[..., margin : margin + n]


@serves("signal")
def filtfilt(
    b: Any, a: Any, x: Any, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None,
    method: str = "pad", irlen: int | None = None,
) -> Any:  # fmt: skip
    require_choice("method", method, ("pad", "gust"))
    if method == "gust":
        raise NoKernel("there is no kernel for Gustafsson's method")
    (x, axis), (b, a) = _lines(x, axis, b), _polynomials(on_host(b), a)
    padlen = 3 * max(len(a), len(b)) if padlen is None else padlen
    y = _both_ways(lambda y, state: _by_polynomials(b, a, y, state, False)[0], _steady_state(b, a), x, padtype, padlen)
    return moved(y, -1, axis)


@serves("signal")
def sosfiltfilt(sos: Any, x: Any, axis: int = -1, padtype: str | None = "odd", padlen: int | None = None) -> Any:
    (x, axis), sos = _lines(x, axis, sos), _sections(sos)
    if padlen is None:  # Three times the length of the polynomials that the sections multiply out to.
        padlen = 3 * (len(sos) + 1 + int(max(np.count_nonzero(sos[:, 2]), np.count_nonzero(sos[:, 5]))))
    steady = _steady_sections(sos.tobytes(), sos.dtype)
    return moved(
        _both_ways(lambda y, state: _by_sections(sos, y, state, False)[0], steady, x, padtype, padlen), -1, axis
    )


@cached(128)
def _steady_sections(data: bytes, dtype: DType) -> NDArray[Any]:
    level, states = 1, []
    for b, a in np.frombuffer(data, dtype).reshape(-1, 2, 3):
        states.append(level * _steady_state(b, a))
        level = level * b.sum() / a.sum()
    return np.concatenate(states)
