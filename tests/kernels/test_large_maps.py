"""The ways in which threads share very large maps, tried at small sizes."""

import numpy as np
import pytest
from support import agree, assert_same, sample

import vkarray as vk
from vkarray import caches, thresholds
from vkarray.kernels.fused import launches, schedule


@pytest.fixture
def repeats(monkeypatch):
    """How many steps a thread takes in each kernel that is planned from now on."""
    chosen = []

    def tile(*arguments):
        found = schedule.tile(*arguments)
        chosen.append(found.repeats)
        return found

    monkeypatch.setattr(thresholds, "WORTH_REPEATING", 0)
    monkeypatch.setattr(launches, "tile", tile)
    caches.clear()
    yield chosen
    caches.clear()


@pytest.mark.parametrize(("dtype", "per_word"), [("u1", 4), ("?", 4), ("f2", 2)])
@pytest.mark.parametrize("shape", [(128, 64), (77, 132), (5, 50, 36)])
def test_narrow_elements_are_transposed_a_word_at_a_time(dtype, per_word, shape, storage, repeats):
    def program(a):
        turned = a.swapaxes(-1, -2)
        return turned.copy(), turned[..., 4:, ::-1].copy(), turned[..., 1:, :].copy(), np.maximum(turned.copy(), turned)

    for result in range(4):
        agree(lambda a: program(a)[result], sample(dtype, shape), storage=storage)  # noqa: B023
    assert storage == "texture" or per_word in repeats


@pytest.mark.parametrize("shape", [(), (1023,), (5000,), (3, 41, 77)])
def test_a_formula_without_inputs_takes_several_steps_a_thread(shape, storage, repeats):
    def program(xp, **where):
        numbers = xp.arange(np.prod(shape, dtype=int)).reshape(shape) + xp.ones(shape, "i8", **where)
        return np.power(numbers, 5)

    assert_same(program(vk, storage=storage), program(np))
    assert storage == "texture" or 4 in repeats
