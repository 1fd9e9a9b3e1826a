"""What was measured of a kernel, and the bounds that it must keep."""

from typing import NamedTuple

from .programs import PROGRAMS

MOST_SECONDS = 2.0  # Of the processor's time, which other work on the machine disturbs less than the clock's.
MOST_SPILLS = 4
MOST_EMULATED_SPILLS = 32  # One operation of software float64 has tens of temporaries, and compilers interleave them.


class Measure(NamedTuple):
    program: str
    dtype: str
    kernel: str
    path: str  # Of its SPIR-V.
    emulated: bool
    seconds: float
    spills: int

    @property
    def label(self) -> str:
        return f"{self.program} {self.dtype}, kernel {self.kernel}"

    def faults(self) -> list[str]:
        most_spills = max(MOST_EMULATED_SPILLS if self.emulated else MOST_SPILLS, PROGRAMS[self.program].most_spills)
        found = []
        if self.seconds > MOST_SECONDS:
            found.append(f"{self.label}: compiled in {self.seconds:.1f} s, over the bound of {MOST_SECONDS} s")
        if self.spills > most_spills:
            found.append(f"{self.label}: {self.spills} spills, over the bound of {most_spills}")
        return found
