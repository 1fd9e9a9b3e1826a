"""Seeded random programs of views, overlapping writes, reductions and other kernels, at sizes around every threshold.

VKARRAY_TEST_PROGRAMS=start:stop picks other seeds than the few that are run by default, and
VKARRAY_TEST_STEPS another length.
"""

import os

import pytest
from random_programs import Program
from tuning import SHRUNK, USUAL

SEEDS = range(*map(int, os.environ.get("VKARRAY_TEST_PROGRAMS", "0:80").split(":")))
STEPS = int(os.environ.get("VKARRAY_TEST_STEPS", "12"))

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_numpy(seed):
    Program(seed).run(STEPS)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_random_program_with_loops_agrees_with_numpy(seed):
    Program(seed).run(STEPS // 2, loops=True)


@pytest.mark.parametrize("seed", [201294, 202448])
def test_random_program_that_divides_wide_indices(seed):
    Program(seed).run(12)


@pytest.mark.parametrize("seed", range(6))
def test_random_program_with_millions_of_elements(seed):
    Program(seed, scale=1 << 22).run(STEPS)


def test_every_threshold_can_be_shrunk():
    assert SHRUNK.keys() == USUAL.keys()
