"""A selection by a mask is counted only if its size matters, and is NumPy's whatever happens meanwhile."""

import copy
import pickle
import threading
import weakref
from unittest import mock

import numpy as np
import pytest
from support import agree, assert_same, sample

import vkarray as vk
from vkarray.graph.backlog import backlog
from vkarray.routines.sorting import nonzero_argwhere

UPDATES = [
    "a[m] *= -1",
    "a[m] += b[m]",
    "a[m] = b[m]",
    "a[m] = np.sqrt(abs(b[m])) + 2 * a[m] ** 2",
    "a[b > 0] = 1 - b[b > 0] / np.float32(4)",
    "a[m] = np.where(b[m] > 0, np.clip(a[m], -0.5, 0.5), b[m].astype('i2'))",
    "a[m] -= b[m] * b.max()",
    "a[m[:, 0, 0]] *= b[m[:, 0, 0]]",
    "a[:, m[0]] += 1",
    "a[m[..., 1], 2] /= 2",
    "a[1, ::-1, m[0, 0]] -= b[0, :, m[0, 0]]",
    "a[::2].T[m[::2].T] += 3",
]


def arrays(shape=(5, 6, 7)):
    return sample("f8", shape), sample("f8", shape, 1), sample("?", shape, 2)


def running(statement):
    return lambda a, b, m: exec(statement, {"np": np, "a": a, "b": b, "m": m})


@pytest.mark.parametrize("statement", UPDATES)
def test_an_update_through_a_mask_takes_no_count(storage, statement):
    with mock.patch.object(nonzero_argwhere, "_counted", side_effect=AssertionError("the mask was counted")):
        agree(running(statement), *arrays(), storage=storage)


def test_a_long_loop_of_masked_updates_never_waits():
    host = arrays((40, 50))
    device = [*map(vk.asarray, host)]
    for a, b, _ in host, device:
        with vk.profile() as profile:
            for i in range(150):
                flip = np.roll(a, i) > b
                a[flip] *= -1
                b[flip] = a[flip] - b[flip] / 2
    assert profile.downloaded == 0
    assert_same(device, list(host))


@pytest.mark.parametrize("fraction", [0, 1])
def test_masks_that_select_nothing_or_everything(fraction):
    a, b, m = arrays((3, 5000))
    agree(running("a[m] = b[m] * 2 + a[m]"), a, b, np.full_like(m, fraction))


def written_to(a, b, m):
    kept = a[m] * 2
    a += 1
    return kept


def scattered_into(a, b, m):
    kept = a[m]
    a[[0, 1]] = 9
    return kept


def mask_changed(a, b, m):
    kept = b[m]
    m[...] = m[::-1].copy()
    a[m] = kept
    return kept


def number_changed(a, b, m):
    number = b[0, 0, 0, ...]
    kept = a[m] + number
    b[0] = 5
    return kept


def used_after_the_update(a, b, m):
    kept = a[m]
    kept *= 3
    twice = kept + kept
    a[1:][m[1:]] = 0
    a[m] = kept
    kept[::2] = 0
    return kept, twice, twice.size


def changed_after_a_use(a, b, m):
    kept = a[m]
    other = kept + 1
    view = kept[1:]
    kept += 1
    return view, other, view.base is kept


def read_only(a, b, m):
    kept = a[m]
    kept.flags.writeable = False
    kept += 1


def narrowed(a, b, m):
    kept = a.astype("f4")[m]
    kept += b[m]
    return kept


PROGRAMS = [written_to, scattered_into, mask_changed, number_changed, used_after_the_update, changed_after_a_use]
PROGRAMS += [read_only, narrowed, *map(running, ["a[m] = b[~m]", "a[m] + b[~m]", "a[m] = b.T[m.T]", "a[m] + b"])]
PROGRAMS += [
    lambda a, b, m: (a[m].astype(str).shape, np.modf(a[m]), np.where(a[m] > 0), np.round(a[m], 1), len(a[m])),
    lambda a, b, m: (pickle.loads(pickle.dumps(a[m])), copy.copy(a[m]), np.add(a[m], 1, dtype="f4"), a[m].dtype),
    lambda a, b, m: (a * 3).astype(int)[m] ** np.where(m, 2, -1)[m],
    lambda a, b, m: (a.view("i4")[..., ::2][m] + 1, (a + 1j * b).imag[m] * 2, np.broadcast_to(a[0], a.shape)[m] - 1),
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_putting_a_selection_off_does_not_show(storage, program):
    agree(program, *arrays(), storage=storage)


def test_a_selection_is_an_ordinary_array_to_python():
    a, _, m = map(vk.asarray, arrays())
    kept = a[m]
    assert type(kept) is vk.VkArray and not hasattr(kept, "missing") and id(kept) in backlog.unsized
    gone = weakref.ref(kept)
    del kept
    assert gone() is None and not backlog.unsized


def test_a_selection_lets_go_of_its_source_at_the_next_evaluation():
    before = vk.memory().used
    a = vk.asarray(np.arange(1e6))
    few = a[a < 5] * 2
    del a
    float(vk.ones(3).sum())
    assert vk.memory().used - before < 100_000
    assert few.tolist() == [0, 2, 4, 6, 8]


@pytest.mark.parametrize("step", ["x = np.sin(x)", "x += 1", "x = np.cumsum(x) % 3", "x[1:-1] = x[2:] - x[:-2]"])
def test_selections_that_are_collected_do_not_keep_their_sources(step):
    x = vk.asarray(np.linspace(0, 1, 1 << 16))
    names, pool = {"np": np, "x": x, "m": vk.asarray(np.arange(x.size) % 10_000 == 0), "kept": []}, x.device.pool
    before = pool.peak = vk.memory().used
    exec(f"for _ in range(60): {step}; kept.append(x[m] * 2)", names)
    assert np.concatenate(names["kept"]).size == 60 * 7
    assert vk.memory().peak - before < 20 * x.nbytes


def test_a_noted_call_does_not_report_its_overflow_again():
    x = vk.arange(6, dtype="f2")
    with np.errstate(over="ignore"):
        kept = np.minimum(x[x > 2], 1e9)
    with np.errstate(all="raise"):
        assert float(vk.ones(4).sum()) == 4 and kept.tolist() == [3, 4, 5]


def test_the_source_and_the_mask_can_be_resized():
    a = vk.arange(6.0)
    m = a > 2
    kept = a[m]
    a.resize(8), m.resize(2)
    assert (a.size, m.size, kept.tolist()) == (8, 2, [3, 4, 5])


def test_a_selection_for_which_there_is_no_room_holds_up_no_other_array():
    host = arrays()
    a, b, m = map(vk.asarray, host)
    kept = a[m]
    with mock.patch.object(nonzero_argwhere, "_kept", side_effect=MemoryError):
        a += b
        assert_same(a, host[0] + host[1])
        with pytest.raises(MemoryError):
            len(kept)
    assert_same(kept, host[0][host[2]])


def test_threads_may_size_the_same_selections():
    a, _, m = arrays()
    kept, found = [vk.asarray(a)[vk.asarray(m)] + i for i in range(2)], []
    threads = [threading.Thread(target=lambda: found.append([x.size for x in kept])) for _ in range(4)]
    for action in threading.Thread.start, threading.Thread.join:
        [*map(action, threads)]
    assert found == [[m.sum()] * 2] * 4
