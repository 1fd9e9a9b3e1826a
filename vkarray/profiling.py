"""Counts of what the device was asked to do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(eq=False)
class Profile:
    """`compiles` counts kernels that had to be generated; `uploaded` and `downloaded` are bytes."""

    dispatches: int = 0
    compiles: int = 0
    uploaded: int = 0
    downloaded: int = 0
    fallbacks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        rows = {
            "dispatches": f"{self.dispatches:,}",
            "compiles": f"{self.compiles:,}",
            "uploaded": f"{self.uploaded:,} bytes",
            "downloaded": f"{self.downloaded:,} bytes",
            "fallbacks": ", ".join(dict.fromkeys(self.fallbacks)) or "none",
        }
        return "\n".join(f"{name:<12}{value}" for name, value in rows.items())


active: list[Profile] = []


@contextmanager
def profile() -> Iterator[Profile]:
    """Count the work that starts inside the block, in any thread. Work still pending at its end is not counted."""
    counts = Profile()
    active.append(counts)
    try:
        yield counts
    finally:
        active.remove(counts)
