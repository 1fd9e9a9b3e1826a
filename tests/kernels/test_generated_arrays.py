"""Long reductions over arrays that are never stored, and the check that a tiling covers its loops."""

import numpy as np
import pytest
from support import assert_same

import vkarray as vk
from vkarray.kernels.fused import schedule

SIZES = [16_411, 100_000, 1_000_003]


@pytest.mark.parametrize("n", SIZES)
def test_a_reduction_sees_each_generated_element_once(n):
    def program(xp):
        exact = xp.arange(n).sum(), xp.arange(n).max(), xp.arange(n, dtype="i4")[::-1].argmin(), xp.ones(n, "u1").sum()
        return *exact, xp.arange(n, dtype="f8").mean(), xp.tri(300, n // 300).sum(), xp.eye(n // 300, 300).sum()

    assert_same(program(vk), program(np))


@pytest.mark.parametrize("n", SIZES)
def test_functions_that_reduce_on_the_way(n):
    def program(xp):
        line = xp.linspace(0, 1, n)
        return bool(xp.allclose(line, xp.where(line < 1, line, 2))), xp.histogram(xp.arange(n), 7)[0]

    assert_same(program(vk), program(np))
    drawn = np.asarray(vk.random.default_rng(0).random(n))
    assert_same(vk.random.default_rng(0).random(n).mean(), drawn.mean(), close=1)


@pytest.mark.parametrize("step", [2, 1 << 30])
def test_generated_indices_are_checked(step):
    a, neighbour = vk.asarray(np.zeros(20_000)), vk.asarray(np.zeros(20_000))
    with pytest.raises(IndexError):
        a[vk.arange(20_000) * step] = 7
    assert not a.any() and not neighbour.any()


def vector_on_the_split_axis(tiling, program, *others, choose=schedule._choose_threads_per_row):
    choose(tiling, program, *others)
    if program.split:
        tiling.vector_axis, tiling.vector_width = program.split, 2


def one_step_short(*arguments, digits=schedule._digits):
    return [digit._replace(extent=digit.extent - 1) for digit in digits(*arguments)]


@pytest.mark.parametrize(
    ("name", "fault", "n"),
    [("_choose_threads_per_row", vector_on_the_split_axis, 100_019), ("_digits", one_step_short, 100_043)],
)
def test_a_tiling_that_misses_positions_is_refused(name, fault, n, monkeypatch):
    monkeypatch.setattr(schedule, name, fault)
    with pytest.raises(AssertionError, match="planned a kernel that"):
        int(vk.arange(n).sum())


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "i4"])
@pytest.mark.parametrize("rows", [6, 8, 40])
def test_the_first_of_equal_constants_is_the_extreme(dtype, rows):
    for find, order in (np.argmax, 1), (np.argmin, -1):
        ones, expected = (xp.tri(rows, rows + 3, dtype=float).astype(dtype) * order for xp in (vk, np))
        assert_same([find(ones, 0), find(ones[:, ::-1], 1)], [find(expected, 0), find(expected[:, ::-1], 1)])
    ones, expected = (xp.tri(16, 64).astype(dtype)[2:13:2, 8:11] for xp in (vk, np))
    assert_same(ones.argmax(0), expected.argmax(0))
