"""Whenever memory runs out, every array can still be read, and holds its old values or its new ones."""

import itertools

import numpy as np
import pytest
from support import sample

import vkarray as vk
from vkarray import caches
from vkarray.device import default_device
from vkarray.device.memory import Pool

MIB = 1 << 20


@pytest.fixture
def room(monkeypatch):
    """A function that leaves the pool this many more bytes."""
    pool = default_device().pool

    def leave(nbytes):
        vk.trim_memory()
        monkeypatch.setattr(pool, "limit", pool.reserved + nbytes)
        monkeypatch.setattr(pool, "capacity", pool.limit)
        monkeypatch.setattr(default_device().spill, "most_bytes", 0)
        caches.clear()

    yield leave
    caches.clear()


OVERLAPPING = [
    "a[1:] = a[:-1]",
    "a[1:360] = a[:359]",
    "a[:] = a[::-1]",
    "a += np.roll(a, 1, 0)",
    "a[:300, 1:] *= a[200:, :-1]",
    "for _ in range(12): a[1:-1] = 0.5 * (a[2:] + a[:-2])",
]


@pytest.mark.parametrize("statement", OVERLAPPING)
def test_a_write_completes_without_room_for_a_second_array(statement, storage, room):
    host = np.arange(1e6, dtype="f4").reshape(500, 4, 500)
    a, other = vk.asarray(host, storage=storage), vk.asarray(np.arange(10))
    room(2 * MIB)
    for array in host, a:
        exec(statement, {"np": np, "a": array})
    assert int(other.sum()) == 45
    assert float(a.max()) == host.max()
    np.testing.assert_array_equal(np.asarray(a), host)
    vk.evaluate(a)  # It is back on the device.


def test_arrays_that_cannot_all_be_stored_can_all_be_read(room):
    host = np.arange(1e6)
    a, other = vk.asarray(host), vk.asarray(np.arange(10))
    room(2 * MIB)
    doubled = a * 2
    a[:5] = -1
    with pytest.raises(MemoryError, match="VKARRAY_MEMORY_LIMIT"):
        vk.evaluate(doubled)
    assert int(other.sum()) == 45 and float(doubled.sum()) == 2 * host.sum() and float(a[3]) == -1
    np.testing.assert_array_equal(np.asarray(doubled), host * 2)
    host[:5] = -1
    np.testing.assert_array_equal(np.asarray(a[::-1]), host[::-1])
    del doubled
    vk.evaluate(a)
    np.testing.assert_array_equal(np.asarray(a), host)


PROGRAMS = {
    "stencil": """
        c = a * 2
        a[1:] = a[:-1]
        a[1:20] += a[:19]
        b[2] = a.sum(0)
        c = c - a.max()
        a[...] = a[::-1] + c
        d = (a * b).sum((0, 2))
        b[0], b[-1] = b[1], a[-2]
        b[:, 0] = b[::-1, 0] + d[0]
    """,
    "indexing": """
        c = a + b
        a[a > 1] = 0
        d = np.argsort(b[:, 0, 0], stable=True)
        b[d // 2] = a
        np.add.at(a, d % 3, 1)
        a[b < 0] = c[b < 0]
        b.sort(0)
    """,
    "kernels of their own": """
        c = np.cumsum(a, 0)
        a += c
        b[:9, 0] = a[:9, 1] @ b[:70, 2]
        d = np.unique(b)
        np.cumsum(b, 2, out=a)
        c = np.concatenate([a, b, c, a, b])
    """,
}


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_is_lost_when_any_allocation_fails(name, lasting, storage, monkeypatch):
    lines = [line.strip() for line in PROGRAMS[name].strip().splitlines()]
    inputs = {"a": sample("i4", (80, 4, 70), 1), "b": sample("i4", (80, 4, 70), 2)}
    lend, failures = Pool._lend, []

    def lend_or_fail(pool, block):
        if (made := next(counter)) == failing or (lasting and made > failing):
            block.home.append(block)
            failures.append(made)
            raise MemoryError("injected")
        return lend(pool, block)

    for failing in itertools.count():
        on_host = {key: x.copy() for key, x in inputs.items()}
        on_device = {key: vk.asarray(x, storage=storage) for key, x in inputs.items()}
        counter, failures[:] = itertools.count(), []
        with monkeypatch.context() as patch:
            patch.setattr(Pool, "_lend", lend_or_fail)
            for line in lines:
                try:
                    exec(line, {"np": np}, on_device)
                except MemoryError:
                    break  # The statement did nothing.
                exec(line, {"np": np}, on_host)
            assert on_device.keys() == on_host.keys()
            for key, expected in on_host.items():
                np.testing.assert_array_equal(np.asarray(on_device[key]), expected, f"{key}, allocation {failing}")
        for key, expected in on_host.items():
            vk.evaluate(on_device[key])
            np.testing.assert_array_equal(np.asarray(on_device[key]), expected, f"{key}, after allocation {failing}")
        if not failures:
            break
    assert failing > 5


@pytest.mark.parametrize(
    "statement",
    [
        "np.multiply.at(a, i, 1)",
        "a[i] = i",
        "a += np.argsort(i)[:100]",
        "a += np.cumsum(i)[:100]",
        "a += (x @ x.T)[:100].max(1)",
    ],
)
def test_a_write_that_needs_an_algorithm_too_large_raises_at_its_line(statement, room):
    a, x = vk.asarray(np.arange(100.0)), vk.asarray(np.ones((4000, 16)))
    i = vk.asarray((np.arange(5_000_000) % 100).astype("i1"))
    room(8 * MIB)
    with pytest.raises(MemoryError):
        exec(statement, {"np": np, "a": a, "i": i, "x": x})
    for _ in range(600):
        a = a + 1
    np.testing.assert_array_equal(np.asarray(a), np.arange(600.0, 700))
