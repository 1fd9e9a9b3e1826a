"""The methods and attributes of ndarray, and the ways between the host and the device."""

import copy
import io
import math
import operator
import pickle

import numpy as np
import pytest
from support import ROOT, agree, assert_same, sample

import vkarray as vk

CUBE = sample("f4", (2, 3, 4))
STORED_PICKLE = ROOT / "tests" / "fixtures" / "format_1.pickle"


def test_only_what_exposes_host_memory_is_missing():
    public = {name for name in dir(np.ndarray) if not name.startswith("_")}
    assert public - set(dir(vk.VkArray)) == {"ctypes", "data"}


def through_flat(a):
    read = [a.T.flat[5], a.T.flat[-2:3:-3], a.flat[[[1], [7]]], a.flat > 0, a[:, 1].flat.copy()]
    a.flat[::5] = [1, 2]
    a.T.flat[[3, -1]] = [7, 8, 9]
    a[1].T.flat = [4, 5, 6, 7, 8]
    a.flat[-1] = 3
    return read


def reassigned_shape(a):
    row = a[1]
    row.shape = (2, -1)
    row[1] = 0
    return row, a.shape


def resized(a):
    grown, shrunk, same = a.copy(), a.copy("F"), a[1]
    grown.resize(5, 6)
    shrunk.resize((3, 3))
    same.resize(6, 2)
    same[0] = 1
    return grown, shrunk, shrunk.strides, grown.flags.owndata


def swapped(a):
    z = a[0] + 1j * a[1]
    a[:, ::2].byteswap(inplace=True)
    return [x.view("u1") for x in (a.T.byteswap().T, z.byteswap())], a.byteswap(inplace=True).view("u4").copy()


def fields(a):
    a.setfield(7, "u2", 0)
    return a.T.getfield("i2", 2)


@pytest.mark.parametrize("program", [through_flat, reassigned_shape, resized, swapped, fields])
def test_methods_that_write_match_numpy(program, storage):
    program(CUBE.copy())
    agree(program, CUBE, storage=storage)


def walk(a):
    flat = a[0, :2, :2].T.flat
    return [(flat.index, flat.coords, next(flat)) for _ in range(len(flat))], list(flat), flat.coords


def in_every_order(a):
    views = [a, a.T, a.transpose(1, 0, 2), a[:, ::-1, ::2]]
    copies = [(x.copy(order).strides, x.astype("f8", order).strides) for x in views for order in "CFAK"]
    flags = [(x.flags.carray, x.flags.f_contiguous, x.flags.behaved, x.flags.owndata, x.base is a) for x in views[1:]]
    return copies, flags, [a.T.flatten(order).tolist() for order in "CFAK"], a.tobytes("F"), a.reshape(4, 6, order="F")


def as_scalars(a):
    x, whole, n = a[0, 0, 1], a[0, 0, 1].round(), a.argmax()
    return [
        x.is_integer(), whole.is_integer(), x.as_integer_ratio(), x.astype("f8").hex(), n.bit_count(), int(n.numerator),
        int(n.denominator), math.floor(x), math.ceil(x), round(x), hash(x), "abcdefghijklmnopqrstuvwxyz"[n],
        [hasattr(y, name) for y in (a, x, n) for name in ("is_integer", "bit_count")],
        f"{x} {x!r} {x!s} {x:8.2f} {n:03d} {a[0]} {n:x}",
    ]  # fmt: skip


READS = {
    "flat": walk,
    "orders": in_every_order,
    "scalars": as_scalars,
    "iteration": lambda a: [list(a), list(reversed(a[0, 0])), a[1, 2, 3] in a, a.item(5), a.item(1, 0, 2)],
    "copies": lambda a: [(b.strides, np.shares_memory(a, b)) for b in (copy.copy(a.T), copy.deepcopy(a.T))],
    "summary": lambda a: str(np.tile(a, (9, 9, 9))),
    "flat outside": lambda a: a.flat[24],
    "shape that takes a copy": lambda a: setattr(a.T, "shape", -1),
    "shape of another size": lambda a: setattr(a, "shape", 5),
    "resizing a view": lambda a: a[0].resize(2),
    "deleting": lambda a: operator.delitem(a, 0),
    "formatting an array": lambda a: f"{a:.2f}",
    "read-only": lambda a: (a.setflags(write=False), operator.setitem(a.flat, slice(2), 0)),
}


@pytest.mark.parametrize("name", READS)
def test_methods_that_read_match_numpy(name):
    agree(READS[name], CUBE)


def test_repr_is_numpys_under_our_name():
    assert repr(vk.asarray([[1, 2], [3, 4]], "i2")) == "VkArray([[1, 2],\n         [3, 4]], dtype=int16)"


def test_a_pickle_keeps_values_order_and_storage(storage, tmp_path):
    a = vk.asarray(CUBE.T, storage=storage)
    a.dump(tmp_path / "a")
    for b in (pickle.loads(a.dumps()), pickle.loads((tmp_path / "a").read_bytes())):
        assert_same(b, CUBE.T)
        assert (b.strides, b.storage) == (a.strides, storage)


def test_a_stored_pickle_of_format_1_opens():
    texture, columns, scalar = pickle.loads(STORED_PICKLE.read_bytes())
    numbers = np.arange(6)
    assert_same(
        [texture, columns, scalar], [numbers.astype("f2").reshape(3, 1, 2), numbers.reshape(2, 3).T, numbers[5]]
    )
    assert (texture.storage, columns.flags.fnc, hash(scalar)) == ("texture", True, 5)


def test_a_pickle_of_a_later_format_is_refused():
    restore, (version, *state) = vk.zeros(2).__reduce__()
    with pytest.raises(ValueError, match="upgrade"):
        restore(version + 1, *state)


@pytest.mark.parametrize("save", [np.save, np.savetxt])
def test_files_are_numpys_to_the_byte(save, storage):
    ours, numpys = io.BytesIO(), io.BytesIO()
    save(ours, vk.asarray(CUBE, storage=storage)[1].T)
    save(numpys, CUBE[1].T)
    assert ours.getvalue() == numpys.getvalue()


def test_every_kind_of_host_array_uploads(storage, tmp_path):
    np.save(tmp_path / "a.npy", CUBE)
    unaligned = np.frombuffer(b"\0" + CUBE.tobytes(), "f4", offset=1)
    for host in (
        CUBE.tolist(), [list(CUBE[0]), CUBE[1]], range(5), CUBE.astype(">f4"), (CUBE * 1j).astype(">c16"), unaligned,
        np.load(tmp_path / "a.npy", mmap_mode="r")[:, 1:], CUBE[::-1, :, ::3].T, np.broadcast_to(CUBE[0, 0], (3, 4)),
        np.rec.fromarrays([CUBE > 0, CUBE])["f1"], memoryview(CUBE),
    ):  # fmt: skip
        expected = np.asarray(host)
        assert_same(vk.asarray(host, storage=storage), expected.astype(expected.dtype.newbyteorder("=")))


@pytest.mark.filterwarnings("ignore::vkarray.FallbackWarning")
def test_asking_for_the_other_byte_order_gives_those_bytes(monkeypatch):
    a = vk.asarray(CUBE)
    with pytest.raises(vk.FallbackError, match="byte order"):
        a.astype(">f4")
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    assert a.astype(">f4").tobytes() == vk.array(CUBE, ">f4").tobytes() == CUBE.astype(">f4").tobytes()
    assert a.byteswap().view(">f4").tolist() == CUBE.tolist()


@pytest.mark.parametrize(
    ("data", "word"),
    [
        (["a", "b"], "strings"),
        (np.array([1, None]), "objects"),
        (np.arange(2).astype("M8[D]"), "dates"),
        (np.zeros(2, "i4,f4"), "records"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
    ],
)
def test_what_is_not_numbers_is_refused_by_name(data, word):
    for call in (
        lambda: vk.asarray(data, storage="buffer"),
        lambda: vk.concatenate([vk.zeros(2), data]),
        lambda: vk.add(data, vk.zeros(2)),
        lambda: np.add(vk.zeros(2), data),
    ):
        with pytest.raises(TypeError, match=word):
            call()
