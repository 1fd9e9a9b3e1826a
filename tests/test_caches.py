"""All caches are counted and cleared together, and clearing them changes no result."""

import numpy as np
from support import assert_same, sample

import vkarray as vk
from vkarray import caches


def test_clearing_empties_every_cache_and_changes_no_result():
    x = vk.asarray(sample("c8", (3, 509)))

    def program():
        return np.asarray(np.sort(np.abs(np.fft.fft(x * 2)).cumsum(axis=1)).sum(axis=0))

    before = program()
    filled = {name.split(".")[1] for name, entries in caches.sizes().items() if entries}
    assert filled >= {"arrays", "device", "graph", "kernels", "routines"}
    caches.clear()
    assert {name.split(".")[1] for name, entries in caches.sizes().items() if entries} == {"device"}
    caches.clear(compiled=True)
    assert not any(caches.sizes().values())
    assert_same(vk.asarray(program()), before)
