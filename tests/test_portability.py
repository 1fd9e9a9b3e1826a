"""The verdicts of `tools.portability`. `make portability` runs the compilers themselves."""

import pytest

from tools.portability.verdict import Measure

SOUND = Measure("matmul", "f4", "multiply", "", emulated=False, seconds=1.9, spills=4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, []),
        ({"seconds": 2.1}, ["compiled in 2.1 s"]),
        ({"spills": 5}, ["5 spills"]),
        ({"spills": 32, "emulated": True}, []),
        ({"spills": 33, "emulated": True, "seconds": 3}, ["compiled in 3.0 s", "33 spills"]),
    ],
)
def test_each_bound_that_is_passed_is_a_fault(changes, words):
    faults = SOUND._replace(**changes).faults()
    assert len(faults) == len(words)
    assert all(part in fault and "matmul f4" in fault for part, fault in zip(words, faults))
