"""Many needles in a short table, which is searched as a tree, and the edges of bins."""

import numpy as np
import pytest
from support import agree, sample
from tuning import tuned

import vkarray as vk


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_short_tables_of_any_length(dtype):
    def program(table, x):
        sides = [np.searchsorted(table[-n:], x, side) for n in (1, 2, 255, 256, 1023) for side in ("left", "right")]
        return sides, np.searchsorted(table[::-1], x[::-2], sorter=np.arange(len(table))[::-1])

    with tuned(shrunk=["MANY_NEEDLES"]):
        agree(program, np.sort(sample(dtype, 1024, special=True)), sample(dtype, 5003, special=True))


def test_edges_are_checked_once_until_they_change():
    x, edges = vk.asarray(sample("f8", 50)), vk.asarray([0.0, 1, 2])
    np.digitize(x, edges)
    with vk.profile() as counts:
        vk.evaluate(np.digitize(x, edges), np.histogram(x, edges)[0])
    assert counts.downloaded == 0
    edges[1] = 3
    with pytest.raises(ValueError, match="monotonically"):
        np.digitize(x, edges)
