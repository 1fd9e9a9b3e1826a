"""Code that counts on sharing memory with the host gets NumPy's result, an error or a warning, and never silence."""

import array
import mmap
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import assert_same

import vkarray as vk

pytestmark = pytest.mark.filterwarnings("error")

WRITES = {
    "in place": lambda a: a.__imul__(2),
    "element": lambda a: a.__setitem__((0, 1), 7),
    "rows": lambda a: a.__setitem__(slice(1), a[1:2]),
    "through a view": lambda a: a.T[1:].fill(7),
    "positions": lambda a: a.__setitem__([2, 0], 7),
    "mask": lambda a: a.__setitem__(a > 5, 7),
    "out": lambda a: np.negative(a, out=a),
    "at": lambda a: np.add.at(a, [0, 0], 1),
    "as bytes": lambda a: a.view(np.uint8).fill(0),
}
TABLE = np.arange(12.0).reshape(3, 4)


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "table.npy", TABLE)
    return tmp_path / "table.npy"


@pytest.mark.parametrize("name", WRITES)
def test_the_first_write_to_an_uploaded_map_warns(name, path, storage):
    mapped, expected = np.load(path, mmap_mode="r+"), TABLE.copy()
    a = vk.asarray(mapped, storage=storage)
    assert_same(a + 1, TABLE + 1)
    with pytest.raises(UserWarning):
        WRITES[name](a)
    assert_same(a, TABLE)
    with pytest.warns(UserWarning, match="memory map") as caught:
        WRITES[name](a)
    assert [warning.filename for warning in caught] == [__file__]
    a += 1
    WRITES[name](expected)
    assert_same(a, expected + 1)


@pytest.mark.parametrize(
    "upload",
    [
        lambda mapped: vk.asarray(np.asarray(mapped)[1:, ::2]),
        lambda mapped: vk.ravel(mapped),
        lambda mapped: vk.ascontiguousarray(mapped),
        lambda _: vk.asarray(np.ndarray(2, "f4", mmap.mmap(-1, 8))),
        lambda _: vk.asarray(np.frombuffer(mmap.mmap(-1, 8), "f4")),
        lambda _: vk.asarray(array.array("d", [1, 2])),
        lambda _: vk.frombuffer(bytearray(16), storage="buffer"),
        lambda _: np.frombuffer(bytearray(16), like=vk.ones(1)),
    ],
)
def test_other_views_of_maps_and_buffers_warn_too(upload, path):
    a = upload(np.load(path, mmap_mode="r+"))
    with pytest.warns(UserWarning, match="does not see writes"):
        a += 1


@pytest.mark.parametrize(
    "upload",
    [
        lambda path: vk.array(np.load(path, mmap_mode="r+")),
        lambda path: vk.asarray(np.load(path, mmap_mode="r+")).copy(),
        lambda path: vk.asarray(np.load(path, mmap_mode="r+"), "f4"),
        lambda path: vk.asarray(np.load(path, mmap_mode="r+"), order="F"),
        lambda path: vk.asarray(np.load(path, mmap_mode="r")),
        lambda path: vk.asarray(np.load(path, mmap_mode="c")[:]),
        lambda _: vk.asarray(pickle.loads(pickle.dumps(TABLE, 5))),
        lambda _: vk.asarray(TABLE[:]),
    ],
)
def test_what_never_reached_a_file_in_numpy_is_written_quietly(upload, path):
    a = upload(path)
    a += 1
    assert a.tolist() == (TABLE + 1).tolist()


def test_frombuffer_shares_a_buffer_that_can_change():
    memory = bytearray(4)
    a, reader = vk.frombuffer(memory, "u1", offset=1), vk.frombuffer(memoryview(memory).toreadonly(), "u1")
    a += vk.arange(3, dtype="u1")
    memory[1] = 9
    assert list(memory) == reader.tolist() == [0, 9, 1, 2]
    assert_same(vk.sum(a), np.uint64(12))


def test_frombuffer_of_a_device_array_is_a_view():
    def program(xp):
        a = xp.zeros((2, 3), "i4")
        xp.frombuffer(a, "i2", 5, 4)[:] = 1
        return a

    assert_same(program(vk), program(np))


def test_numpys_iterators_read_but_cannot_lose_writes():
    a = vk.arange(4).reshape(2, 2)
    assert [int(x) for x in np.nditer(a)] == [0, 1, 2, 3]
    with pytest.warns(UserWarning, match="cannot write to a VkArray"), pytest.raises(ValueError, match="read-only"):
        np.nditer(
            [a, a + 1],
            op_flags=[["readonly"], ["readwrite"]],
        )
    flags = ["writeonly"]
    with pytest.raises(ValueError, match="read-only"):
        vk.nested_iters(a, [[0], [1]], op_flags=flags)


def test_a_download_beside_an_iterator_can_be_written():
    with np.nditer(host := np.asarray(vk.arange(3)), op_flags=["readwrite"]) as elements:
        for x in elements:
            x *= 2
    assert host.tolist() == [0, 2, 4]


def test_numpys_as_strided_neither_misreads_nor_loses_writes():
    a = vk.arange(10)
    windows = as_strided(a, (9, 2), a.strides * 2)
    assert windows[-1].tolist() == [8, 9] and not windows.flags.writeable
    with pytest.raises(TypeError, match=r"vkarray\.lib\.stride_tricks"):
        as_strided(a[::2], (2,), a[::2].strides)


def test_resize_does_not_cut_views_off():
    a = vk.arange(4)
    view, pending = a[1:], a * 2
    with pytest.raises(ValueError, match="has views"):
        a.resize(6)
    a.resize(2, 2)
    del view
    a.resize(6)
    assert_same([a, pending], [np.array([0, 1, 2, 3, 0, 0]), np.arange(4) * 2])


@pytest.mark.parametrize("generator", [np.random.default_rng(0), np.random.RandomState(0)], ids=["new", "legacy"])
def test_numpys_shuffle_warns_and_ours_keeps_the_rows(generator):
    with pytest.warns(UserWarning, match="shuffling a 'VkArray'"):
        generator.shuffle(vk.asarray(TABLE))
    vk.random.default_rng(generator).shuffle(a := vk.asarray(TABLE))
    assert sorted(a.tolist()) == TABLE.tolist()
