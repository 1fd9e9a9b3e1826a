"""Sums of products of taps with a signal, at each shift of one along the other.

A thread has a run of neighbouring results, and holds in registers the stretch of the signal that they need next. Each
further tap then takes two loads from shared memory, for as many products as the run is long.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, NamedTuple

from spirv import U32, Complex, Kernel, Value, fma, maximum, minimum, select
from spirv.math.bits import isfinite

from ... import thresholds
from ...layout.views import View, dense
from ..common.access import Buffer
from ..common.elements import REGISTER, DType, Element, Local, choose, constant, join, parts, partwise
from ..common.launch import Launcher
from ..common.tiles import real
from ..common.walks import Indexer, Strided

if TYPE_CHECKING:
    from ...device.logical import Device

_THREADS = 128
_RUN, _COMPLEX_RUN = 11, 5  # Odd, so that neighbouring threads use different banks.
_TURNS = 24  # Of as many taps as a run is long, for each filling of shared memory.


class _Span(NamedTuple):
    """A 1-D view."""

    offset: Value
    length: Value
    stride: Value

    def load(self, buffer: Buffer, index: Value) -> Element:
        """Zero outside it. An index before its start has wrapped, and is huge."""
        x = buffer[self.offset + minimum(index, self.length - 1) * self.stride]
        return choose(index < self.length, x, constant(index.k, 0, buffer.dtype))


def can_slide(device: Device, dtype: DType) -> bool:
    """Software float64 is not limited by loads, and so many copies of it would take long to compile."""
    return dtype.kind != "b" and not device.adapter.target.emulates(REGISTER[dtype])


def slide(launcher: Launcher, signal: Strided, taps: Strided, padding: View, result: View) -> Strided:
    """The results for each share of the taps, as the rows of `result`, which are still to be added up.

    The first result has `padding.size - 1` taps before the start of the signal. Those outside it are left out.
    """
    (shares, count), length = result.shape, taps.view.size
    run = _COMPLEX_RUN if taps.dtype.kind == "c" else _RUN
    tiles, out = -(-count // (_THREADS * run)), Strided.empty(launcher, result.shape, taps.dtype)
    each = -(-min(-(-length // shares), thresholds.LONGEST_INNER_PART) // run) * run
    index = Indexer(signal.view, taps.view, result, dense((2 * (count + length),)))
    spans = [n for x in (signal, taps) for n in (x.view.offset, *x.view.shape, *x.view.strides)]
    for first in range(0, length, each * shares):
        launcher.launch(
            _slide, tiles * shares, run, first > 0, out.written, signal.read, taps.read,
            *index(count, tiles, first, each, padding.size - 1, *spans),
            group_size=_THREADS, nbytes=count * shares * (each // 4 + 2 * taps.dtype.itemsize),
        )  # fmt: skip
    return out


def share_count(count: int, taps: int) -> int:
    """Into how many shares to cut the taps, so that few results still keep a device busy."""
    wanted = 8 * thresholds.BUSY_THREADS // count
    return max(1, min(wanted, taps // thresholds.SHORTEST_INNER_PART))


def _multiply_add(x: Element, y: Element, total: Element) -> Element:
    if isinstance(x, Complex) and isinstance(y, Complex) and isinstance(total, Complex):
        return Complex(
            fma(-x.imag, y.imag, fma(x.real, y.real, total.real)), fma(x.imag, y.real, fma(x.real, y.imag, total.imag))
        )
    x, y, total = map(real, (x, y, total))
    return fma(x, y, total) if x.type.kind == "f" else x * y + total


class _Staged:
    """Elements in shared memory, in the types of their registers."""

    def __init__(self, k: Kernel, dtype: DType, length: int) -> None:
        self._arrays = [k.shared(part.type, length) for part in parts(constant(k, 0, dtype))]

    def __getitem__(self, index: Value) -> Element:
        return join([array[index] for array in self._arrays])

    def __setitem__(self, index: Value, x: Element) -> None:
        for array, part in zip(self._arrays, parts(x)):
            array[index] = part


def _slide(
    k: Kernel, run: int, continues: bool, out: Buffer, signal: Buffer, taps: Buffer, count: Value, tiles: Value,
    first: Value, each: Value, before: Value, *spans: Value,
) -> None:  # fmt: skip
    along_signal, along_taps, dtype, index = _Span(*spans[:3]), _Span(*spans[3:]), taps.dtype, count.type
    tile, chunk, own = k.group_size * run, _TURNS * run, k.thread * run
    share, start = k.group.to(index) // tiles, k.group.to(index) % tiles * tile
    samples, weights = _Staged(k, dtype, tile + chunk), _Staged(k, dtype, chunk)
    totals = [Local(constant(k, 0, dtype)) for _ in range(run)]
    # Taps outside these never meet the signal in this tile.
    earliest, latest = maximum(before, start + tile) - (start + tile), along_signal.length + before - start
    stop = minimum(minimum(first + (share + 1) * each, along_taps.length), latest)

    with k.loop(maximum(first + share * each, earliest), stop, chunk) as tap:
        origin, steps, spoiled = start + tap - before, minimum(stop - tap, chunk).to(U32), k.shared(U32, 1)
        with k.when(k.thread == 0):
            spoiled[0] = 0
        k.barrier()
        staged = [k.thread + stripe for stripe in range(0, tile + chunk, k.group_size)]
        for place, x in zip(staged, [along_signal.load(signal, origin + place.to(index)) for place in staged]):
            with k.when(place < tile + chunk):
                samples[place] = x
        with k.loop(k.thread, steps, k.group_size) as place:
            weights[place] = weight = along_taps.load(taps, tap + place.to(index))
            for part in parts(weight) if dtype.kind in "fc" else ():
                with k.when(~isfinite(part)):
                    spoiled.at(0).atomic_or(1)
        k.barrier()

        # The zeros outside the signal would make NaN of a tap that is not finite, so such taps go one by one.
        quick = select(spoiled[0] == 0, steps // run * run, 0)
        window = [Local(samples[own + i]) for i in range(run - 1)]
        with k.loop(0, quick, run) as step:
            xs, sums = [x.load() for x in window], [total.load() for total in totals]
            for i in range(run):
                xs.append(samples[own + step + (i + run - 1)])
                weight = weights[step + i]
                sums = [_multiply_add(x, weight, total) for x, total in zip(xs[i:], sums)]
            for local, x in zip([*window, *totals], [*xs[run:], *sums]):
                local.store(x)
        with k.loop(quick, steps) as step:
            for i, total in enumerate(totals):
                is_inside = origin + (own + step + i).to(index) < along_signal.length
                added = _multiply_add(samples[own + step + i], weights[step], total.load())
                total.store(choose(is_inside, added, total.load()))
        k.barrier()

    # Results pass through shared memory, so that stores coalesce.
    for i, total in enumerate(totals):
        samples[own + i] = total.load()
    k.barrier()
    with k.loop(k.thread, minimum(count - start, tile).to(U32), k.group_size) as place:
        at, x = share * count + start + place.to(index), samples[place]
        out[at] = partwise(operator.add, out[at], x) if continues else x
