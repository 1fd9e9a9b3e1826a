"""Seeded random programs of views, overlapping writes, updates and reads, run on NumPy and the device in step.

VKARRAY_TEST_PROGRAMS=start:stop picks other seeds than the few that are run by default, and
VKARRAY_TEST_STEPS another length.
"""

import os

import numpy as np
import pytest
from random_programs import Program

SEEDS = range(*map(int, os.environ.get("VKARRAY_TEST_PROGRAMS", "0:60").split(":")))
STEPS = int(os.environ.get("VKARRAY_TEST_STEPS", "25"))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_numpy(seed):
    with np.errstate(all="ignore"):
        Program(seed).run(STEPS)
