"""How a transform is cut into passes over memory, and a pass into stages in registers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from ...caches import cached

if TYPE_CHECKING:
    from ...device.adapters import Limits

PRIMES = (2, 3, 5, 7, 11, 13)  # Those that have butterflies.
_RADIX = 16  # The largest butterfly, primes apart.
_THREAD_BYTES = 256  # The most data that a thread holds.
_RUN_BYTES = 64  # The narrowest strip of neighbouring columns that a workgroup takes.
_ROW_THREADS, _COLUMN_THREADS = 128, 256  # Short lines share a workgroup until it has this many.
# A larger tile exchanges its points piece by piece: the more shared memory it takes, the fewer workgroups run at once.
_ROW_EXCHANGE_BYTES, _COLUMN_EXCHANGE_BYTES = 16 << 10, 8 << 10


class Budget(NamedTuple):
    """What one thread may take on."""

    itemsize: int  # Of a point, as it is computed.
    points: int
    primes: tuple[int, ...] = PRIMES
    emulated: bool = False

    @property
    def radix(self) -> int:
        return min(_RADIX, self.points)


class Stage(NamedTuple):
    """Butterfly b takes the points b + i * span, and yields (b - b % done) * radix + b % done + i * done."""

    radix: int
    span: int
    done: int  # The product of the earlier radices.
    across: bool  # Neighbouring threads have neighbouring lines, and not neighbouring butterflies.


class Tile(NamedTuple):
    """The work of a workgroup: `lines` transforms, each by `threads_per_line` threads."""

    length: int
    lines: int
    threads_per_line: int
    stages: tuple[Stage, ...]
    piece_bytes: int  # What passes through shared memory at once of each point.
    shared_bytes: int


def thread_budget(limits: Limits, itemsize: int, *, emulated: bool) -> Budget:
    """Emulated arithmetic takes far longer than an exchange, so large butterflies would only be slow to compile."""
    if emulated:
        return Budget(itemsize, 2, (2, 3, 5), emulated)
    fitting = min(_THREAD_BYTES, 4 * limits.registers // 2) // itemsize  # Points may fill half of the registers.
    return Budget(itemsize, 1 << fitting.bit_length() - 1)


def is_smooth(n: int, primes: tuple[int, ...] = PRIMES) -> bool:
    return pow(math.prod(primes), n.bit_length(), n) == 0


def convolution_length(n: int) -> int:
    """A fast length of at least n. There are only three to each doubling, so that kernels are met again."""
    return min(odd << (-(-n // odd) - 1).bit_length() for odd in (1, 3, 5))


def pass_lengths(limits: Limits, n: int, budget: Budget, *, rows: bool) -> tuple[int, ...]:
    """The factors of a smooth length that are transformed in one pass each."""
    points = min(limits.group_size * budget.points, limits.shared_bytes // 4)
    return (n,) if rows and n <= points else _split(n, points // _narrowest(budget.itemsize))


def choose_tile(
    limits: Limits, length: int, budget: Budget, *, reads_across: bool, writes_across: bool, widened: bool = False
) -> Tile:
    """A transform that is `widened` beyond its data waits less for memory than for its barriers."""
    # One thread to a short row would leave its accesses uncoalesced.
    radices = _split(length, budget.radix if reads_across or length > _RADIX else min(4, budget.radix))
    fewest = _narrowest(budget.itemsize) if reads_across else 1
    # A thread with several butterflies in one stage has the code of each.
    threads_per_line = min(length // (min if budget.emulated else max)(radices), limits.group_size // fewest)
    threads = min(_COLUMN_THREADS if reads_across else _ROW_THREADS, limits.group_size)
    most = max(fewest, min(threads // threads_per_line, limits.shared_bytes // (4 * length)))
    lines = 1 << most.bit_length() - 1
    stages = tuple(
        Stage(radix, length // radix, math.prod(radices[:i]), writes_across if i else reads_across)
        for i, radix in enumerate(radices)
    )
    # A quarter of the limit is left for padding.
    room = min(
        (_COLUMN_EXCHANGE_BYTES if reads_across else _ROW_EXCHANGE_BYTES) << widened, limits.shared_bytes * 3 // 4
    )
    piece = next((n for n in (budget.itemsize, 8) if lines * length * n <= room), 4)
    return Tile(length, lines, threads_per_line, stages, piece, limits.shared_bytes)


def _narrowest(itemsize: int) -> int:
    return max(1, _RUN_BYTES // itemsize)


@cached(4096)
def _split(n: int, largest: int) -> tuple[int, ...]:
    """The fewest factors that are prime or at most `largest`, as even as can be, in descending order."""
    if n <= largest or n in PRIMES:
        return (n,)
    factors = [d for d in {*range(2, largest + 1), *PRIMES} if n % d == 0]
    options = [tuple(sorted((d, *_split(n // d, largest)), reverse=True)) for d in factors]
    return min(options, key=lambda option: (len(option), option))
