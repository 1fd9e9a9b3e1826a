"""A write is made in place only if no thread reads what another one writes."""

import random

import numpy as np
import pytest
from support import assert_same, sample

import vkarray as vk
from vkarray.layout.linear import Variable, index_to_offset, may_meet, of
from vkarray.layout.views import dense


@pytest.mark.parametrize(
    ("target", "source", "dispatches"),
    [
        (np.s_[:, 0], np.s_[:, 1], 1),
        (np.s_[3:, 5:9], np.s_[3:, 4:5], 1),
        (np.s_[:, ::2], np.s_[:, 1::2], 1),
        (np.s_[1::2, 1:-1:2], np.s_[::2, 1:-1:2], 1),
        (np.s_[1:, 0], np.s_[:-1, 0], 2),
        (np.s_[:, 2::2], np.s_[:, :-2:2], 2),
    ],
)
def test_columns_and_interleaved_slices_need_no_copy(storage, target, source, dispatches):
    host = sample("i4", (300, 200))
    a = vk.asarray(host, storage=storage)
    vk.evaluate(a)
    with vk.profile() as counts:
        a[target] = a[source] + 1
        vk.evaluate(a)
    host[target] = host[source] + 1
    assert_same(a, host)
    assert counts.dispatches == dispatches or storage == "texture"  # That is written in boxes of whole texels.


def test_slices_that_are_said_to_be_apart_are():
    generator, apart = random.Random(0), 0

    def some_slice(n):
        start, step = generator.randrange(n), generator.choice([1, 1, 2, 3, 4, -1, -2])
        return slice(start, generator.choice([None, start + 1]) if step > 0 else None, step)

    def offsets(shape):
        seen = generator.choice([shape, shape, (shape[0] * shape[1], shape[2]), (np.prod(shape).item(),)])
        key = [*map(some_slice, seen)]
        view = dense(seen).indexed(key)
        linear = index_to_offset([of(Variable(n)) for n in view.shape], view)
        return linear, set(np.arange(np.prod(shape)).reshape(seen)[tuple(key)].flat)

    for _ in range(5000):
        shape = tuple(generator.randint(1, 6) for _ in range(3))
        (a, first), (b, second) = offsets(shape), offsets(shape)
        if not may_meet(a, b, dense(shape)):
            assert first.isdisjoint(second)
            apart += 1
    assert apart > 1000
