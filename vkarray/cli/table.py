"""The table that a profile prints."""

from __future__ import annotations

import linecache
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from ..profiling import Event, Line
from ..run.reasons import SHARED

_ROWS, _HINTS = 20, 3
_HEADINGS = ("device ms", "kernels", "uploaded", "downloaded", "waits", "wait ms", "fallbacks", "host ms")
_COMPILING, _MOVES = ("compile", "warm"), ("upload", "download")
_NOTABLE = 0.05  # The share of the time, or of the bytes moved, that deserves a row or a hint.
_LEAST_SECONDS = 0.01  # For a line that the device had no part in.
_OFTEN = 10
_CLOCK = re.compile(r"\b(perf_counter|monotonic|process_time|default_timer|timeit|time)(_ns)?\(")


class _Work:
    """What a line did, or several."""

    def __init__(self, events: Iterable[Event], wall: float) -> None:
        self.kinds: defaultdict[str, list[Event]] = defaultdict(list)
        for event in events:
            self.kinds[event.kind].append(event)
        self.host = max(0.0, wall - self.seconds("wait", *_COMPILING))
        self.moved = sum(event.nbytes for kind in _MOVES for event in self.kinds[kind])

    def seconds(self, *kinds: str) -> float:
        return sum(event.seconds for kind in kinds for event in self.kinds[kind])

    def count(self, *kinds: str) -> int:
        return sum(len(self.kinds[kind]) for kind in kinds)

    def cells(self) -> list[str]:
        def timed(kind: str) -> list[str]:
            return [f"{1e3 * self.seconds(kind):,.2f}", f"{self.count(kind):,}"] if self.kinds[kind] else ["-", "-"]

        moved = [_amount(sum(x.nbytes for x in self.kinds[kind])) if self.kinds[kind] else "-" for kind in _MOVES]
        host = f"{1e3 * self.host:,.0f}" if self.host else "-"
        return [*timed("kernel"), *moved, *reversed(timed("wait")), timed("fallback")[1], host]


def source(line: Line) -> str:
    return linecache.getline(line.file, line.number).strip()


def _place(line: Line) -> str:
    return _printable(f"{os.path.basename(line.file)}:{line.number}")


def _amount(nbytes: int) -> str:
    unit, scale = next(
        (unit, 1000**i) for i, unit in enumerate(["B", "kB", "MB", "GB"]) if nbytes < 1000 ** (i + 1) or i == 3
    )
    return f"{nbytes / scale:,.{int(scale > 1)}f} {unit}"


def _printable(text: str, width: int = 60) -> str:
    shown = "".join(character if character.isprintable() else " " for character in text)
    return shown if len(shown) <= width else shown[: width - 3] + "..."


def table(events: list[Event], wall: Mapping[Line, float], seconds: float, *, timers_wait: bool) -> str:
    """The lines that took the most time or moved the most data, in the order of the source; and then remarks."""
    by_line: dict[Line, list[Event]] = {line: [] for line in wall if wall[line] >= _LEAST_SECONDS}
    for event in events:
        by_line.setdefault(event.line, []).append(event)
    lines = {line: _Work(found, wall.get(line, 0)) for line, found in by_line.items()}
    total = _Work(events, sum(wall.values()))
    heading = f"\nvkarray profile: {seconds:.2f} s"
    if total.count("kernel", *_MOVES):
        heading += f", of which {total.seconds(*_COMPILING):.2f} s compiling {total.count('compile')} kernels"
    else:
        heading += "; nothing ran on the device, which takes large arrays only (see --threshold)"

    def share(line: Line) -> float:
        work = lines[line]
        return max((work.host + work.seconds("kernel", "wait")) / seconds, work.moved / max(total.moved, 1))

    ranked = sorted(lines, key=share, reverse=True)
    shown = {line for rank, line in enumerate(ranked) if rank < _ROWS or share(line) >= _NOTABLE}
    rows = [["line", *_HEADINGS, ""]]
    rows += [[_place(line), *lines[line].cells(), _printable(source(line))] for line in sorted(shown)]
    if others := lines.keys() - shown:
        rest = _Work((event for line in others for event in by_line[line]), sum(wall.get(x, 0) for x in others))
        rows.append([f"{len(others)} more", *rest.cells(), ""])
    rows.append(["total", *total.cells(), ""])
    widths, text = [max(map(len, column)) for column in zip(*rows)], [heading]
    for place, *cells, code in rows if lines else ():
        text.append("  ".join([place.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), code]).rstrip())
    fell_back = {event.line for event in total.kinds["fallback"]}
    remarks = [f"{_place(x.line)} ran in NumPy: {x.name}" for x in total.kinds["numpy"] if x.line not in fell_back]
    remarks += [f"{x.name} ran on the host at {_place(x.line)}" for x in total.kinds["fallback"]]
    hints = _hints({line: lines[line] for line in ranked}, total, seconds, timers_wait)
    text += [_printable(remark, 200) for remark in dict.fromkeys(remarks)]
    return "\n".join([*text, *(f"hint: {hint}" for hint in islice(hints, _HINTS))])


def _hints(lines: dict[Line, _Work], total: _Work, seconds: float, timers_wait: bool) -> Iterator[str]:
    """The most useful first."""
    files = {line.file for line in lines}
    if total.count("kernel") and not timers_wait and any(_CLOCK.search("".join(linecache.getlines(x))) for x in files):
        yield "the script's own timers stop before the device's work does; run with --sync-timers"
    for line, work in lines.items():
        if work.host + work.seconds("wait") < _NOTABLE * seconds:
            continue
        if any(event.name == SHARED for event in work.kinds["numpy"]):
            yield f"{_place(line)} stays in NumPy while its array is shared; hand a copy to whatever keeps that array"
        elif work.count(*_MOVES) >= _OFTEN and work.moved >= work.count(*_MOVES) << 16:
            yield f"{_place(line)} moves {_amount(work.moved)} between host and device; do that outside the loop"
        elif work.count("download") >= _OFTEN:
            yield f"{_place(line)} reads {work.count('download'):,} results, and waits for each; read them less often"
        elif work.count("kernel") >= 10 * _OFTEN and work.host > 2 * work.seconds("kernel"):
            yield f"{_place(line)} is limited by Python; give each step more elements, in fewer steps"
    if total.seconds(*_COMPILING) > 5 * _NOTABLE * seconds:
        yield "much of this run went on compiling; most drivers keep the kernels, so time a second run"
