"""A quick sample of the measurement behind docs/accuracy.md."""

from dataclasses import replace

import numpy as np
import pytest

from spirv import math, select
from spirv.math.bits import neighbour
from tools.accuracy import FUNCTIONS
from tools.accuracy.__main__ import PAGE, with_column
from tools.accuracy.measure import measure

CASES = [pytest.param(f, dtype, id=f"{f.name}-{dtype.__name__}") for f in FUNCTIONS for dtype in f.dtypes]


@pytest.mark.parametrize(("function", "dtype"), CASES)
def test_within_its_bound_over_the_whole_domain(function, dtype):
    worst = measure(function, dtype, count=2000, checked=30)
    assert worst.error < function.bound, worst


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_measurement_sees_faults(dtype):
    cbrt = next(function for function in FUNCTIONS if function.name == "cbrt")

    def error(spoil):
        return measure(replace(cbrt, build=lambda x: spoil(x, math.cbrt(x))), dtype, count=500, checked=10).error

    assert 3 < error(lambda x, root: select((x > 2) & (x < 2.1), neighbour(root, 3), root)) < 4
    assert error(lambda x, root: select(x == 0, abs(root), root)) == np.inf


def test_the_table_lists_every_function_and_keeps_other_drivers():
    page = PAGE.read_text()
    assert all(f"| `{function.name}` | {function.bound:g} |" in page for function in FUNCTIONS)
    extended = with_column(page, "another driver", {"exp": "9.00 / 9.00"})
    assert extended.count("9.00 / 9.00") == 1
    assert all(new.startswith(old) for old, new in zip(page.splitlines(), extended.splitlines(), strict=True))
