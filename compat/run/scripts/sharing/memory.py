"""Large arrays share memory with ndarrays, buffers, pointers and files, in both directions."""

import array
import copy
import ctypes
import dataclasses
import gzip
import hashlib
import io
import mmap
import pickle
import struct
import warnings
import weakref
import zlib
from multiprocessing import shared_memory

import lender
import numpy as np
from common import N, show
from scipy import ndimage


def nditer_out(rng):
    a = rng.random((3, N))
    o = np.zeros((3, N))
    with np.nditer(
        [a[0], o[1]],
        ["external_loop", "buffered"],
        [["readonly"], ["writeonly"]],
        op_dtypes=["f4", "f4"],
        casting="same_kind",
    ) as it:
        for x, y in it:
            y[...] = 2 * x
            a += 0
    show(o.sum())


def ctypes_pointer(rng):
    a = np.zeros(N)
    p = a.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    a += 1
    p[3] = 10
    show((a * 2).sum(), p[4])
    b = np.zeros(N)
    address = b.ctypes.data
    b += 2
    ctypes.memset(address, 0, 80)
    show(b.sum())


def ctypes_from_buffer(rng):
    a = np.zeros(N) + 1
    c = (ctypes.c_double * N).from_buffer(a)
    a *= 2
    c[0] = 9
    show(a.sum(), c[1])
    b = np.ones(N)
    address = ctypes.addressof(ctypes.c_char.from_buffer(b))
    b += 1
    ctypes.memset(address, 0, 80)
    show(b.sum())
    e = np.ones(N)
    k = np.ctypeslib.as_ctypes(e)
    e += 1
    show(k[5])
    back = np.ctypeslib.as_array(k)
    back *= 3
    show(e.sum())


def mapped_file(rng):
    with open("m.bin", "w+b") as f:
        f.write(np.arange(N) * 1.0)
        f.flush()
        m = mmap.mmap(f.fileno(), 0)
    a = np.frombuffer(m).reshape(300, 300)
    a *= 2
    a[0] = np.ones((300, 300)).sum(0)
    show(struct.unpack_from("d", m, 8000))
    m[:] = np.ones(N) * 3
    show(a.sum(), np.ravel(a).sum())


def npy_map(rng):
    np.save("a.npy", np.ones((300, 300)))
    m = np.load("a.npy", mmap_mode="r+")
    v = np.ascontiguousarray(m).reshape(-1)
    v += np.arange(N)
    np.add(m, np.ones((300, 300)), out=m)
    m[:] = m * np.full((300, 300), 2)
    m.flush()
    show(np.load("a.npy").sum())


def shared_block(rng):
    s = shared_memory.SharedMemory(create=True, size=8 * N)
    a = np.ndarray(N, float, s.buf)
    a[:] = np.arange(N) * 2.0
    b = np.ndarray(N, float, buffer=s.buf)
    a += np.ones(N)
    show(b.sum())
    s.buf[:N] = np.zeros(N, "u1")
    show(a.sum())
    del a, b
    s.close()
    s.unlink()


def memoryviews(rng):
    a = np.zeros(N)
    m = memoryview(a)
    a += 2
    m[5] = 7
    show(a.sum(), m[6], m.obj is a, m.format)
    m.release()
    d = a.data
    a *= 2
    show(d[5])


def readinto(rng):
    a = np.zeros((3, N))
    f = io.BytesIO((np.ones(N) * 2).tobytes())
    f.readinto(a[1])
    struct.pack_into("d", a[2], 0, 5.0)
    show(a.sum())


def byte_consumers(rng):
    a = np.arange(N) * 3
    h = hashlib.md5()
    h.update(a)
    z = array.array("b")
    z.frombytes(a.view("i1"))
    show(
        h.hexdigest(),
        len(gzip.compress(a)) > 0,
        len(b"".join([a, a])),
        len(bytes(a)),
        len(bytearray(a)),
        len(z),
        zlib.adler32(a[:10]),
    )
    for f in (h.update, io.BytesIO().write, zlib.crc32):
        try:
            f(a[::2])
        except Exception as e:
            show(type(e).__name__, e)


def pickles(rng):
    a = np.ones(N) * 2
    bs = []
    b = pickle.loads(pickle.dumps(a, 5, buffer_callback=bs.append), buffers=bs)
    a += 1
    show(b.sum())
    c, d = pickle.loads(pickle.dumps([a, a]))
    c += 1
    show(d.sum(), a.sum())
    e, f = copy.deepcopy([a, a])
    e *= 2
    show(f.sum(), copy.copy(a).sum())


def subclass(rng):
    class Tagged(np.ndarray):
        def __new__(cls, x, tag):
            self = np.asarray(x).view(cls)
            self.tag = tag
            return self

    a = np.ones(N) * 2
    t = Tagged(a, "m")
    a += 1
    t *= 2
    show(a.sum(), float(t.sum()), t.tag, type(t + a).__name__)


def own_array_like(rng):
    @dataclasses.dataclass
    class Field:
        data: np.ndarray

        def __array__(self, dtype=None, copy=None):
            return self.data

    f = Field(np.ones((300, 300)) * 2)
    v = np.asarray(f)
    v += 1
    show(f.data.sum(), v is f.data, np.sum(f), ndimage.sobel(f).sum())


def own_interface(rng):
    class Box:
        def __init__(self, a):
            self.a = a
            self.__array_interface__ = a.__array_interface__

    a = np.ones(N) * 2
    b = Box(a)
    a += 1
    v = np.asarray(b)
    v[0] = 50
    show(a.sum(), v.sum())


def stride_tricks(rng):
    a = np.arange(N) * 1.0
    w = np.lib.stride_tricks.as_strided(a, (N // 2, 2), (16, 8))
    a += 1
    w[:, 0] = 0
    show(a.sum(), w.sum())
    s = np.lib.stride_tricks.sliding_window_view(a, 3, writeable=True)
    s[5] = -1
    a *= 2
    show(s.sum())


def records(rng):
    a = rng.random((N, 2)) * 1
    r = a.view([("x", "f8"), ("y", "f8")])
    a += 1
    r["x"] = 0
    show(a.sum(), r["y"].sum())
    m = np.asmatrix(a)
    m *= 2
    show(a.sum())


def mixed_views(rng):
    x = np.zeros(300)
    a = np.ones((300, 300))
    p, _ = np.broadcast_arrays(x, a)
    x += 1
    show(p.sum())
    r, _ = np.atleast_2d(x, a)
    r += 1
    show(x.sum())


def dlpack(rng):
    a = np.ones(N) * 2
    b = np.from_dlpack(a)
    a += 1
    show(b.sum())
    c = np.frombuffer(a, "u8")
    c[:10] = 0
    show(a.sum())
    d = np.require(a, requirements="CW")
    show(d is a)


def flat_while_shared(rng):
    a = np.zeros((300, 300))
    m = np.ma.array(a)
    a.flat[::301] = 1
    a.flat[5] = 3
    a.T[0] += 1
    a.real *= 2
    np.fill_diagonal(a[1:], 7)
    np.add.at(a, (0, [1, 1]), 1)
    a.sort()
    np.put(a, 0, 4)
    a[a > 6] = 9
    np.cumsum(a, 0, out=a)
    show(m.sum())


def object_arrays(rng):
    a, b = np.ones(N), np.ones(N + 1)
    o = np.array([a, b], dtype=object)
    p = np.empty(2, object)
    p[0] = a
    p[1] = b
    a += 1
    o[1] *= 2
    show(o[0].sum(), p[1].sum(), (p * 2)[0].sum())
    q = np.empty(2, object)
    q[:] = [a, b]
    a += 1
    show(q[0].sum())


def resize_and_dtype(rng):
    a = np.ones(N) * 2
    m = memoryview(a)
    try:
        a.resize(N + 1)
    except ValueError:
        show("refused")
    del m
    a.resize(N + 5, refcheck=False)
    show(a.sum(), a.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        b = np.ones(N) * 2
        b.dtype = np.int64
        show(b[0], (b + 1)[0])


def readonly_views(rng):
    a = np.ones(N) * 2
    k = lender.Keeper(a)
    a.flags.writeable = False
    try:
        k.bump()
    except ValueError as e:
        show(e)
    a.setflags(write=True)
    k.bump()
    show(a.sum())


def bases(rng):
    a = np.ones((300, 300)) * 2
    k = lender.Keeper(a[3])
    show(
        k.x.base is a,
        lender.identity(a).flags.owndata,
        a.T.base is a,
        np.shares_memory(k.x, a),
        np.may_share_memory(a[4], k.x),
        a.reshape(-1).base is a,
        id(lender.identity(a)) == id(a),
        id(lender.Keeper(a).x) == id(a),
        a.device,
        weakref.ref(a)() is a,
    )


def fortran_and_dtypes(rng):
    for dtype in "?", "i1", "u2", "f2", "f4", "c16":
        a = (np.arange(N).reshape(300, 300) % 3).astype(dtype).T * np.ones(1, dtype)
        k = lender.Keeper(a[::-2, 5:])
        a *= a
        k.x[...] = 1
        show(a.astype("c16").sum(), k.x.strides, a.strides, memoryview(a).format)
    z = np.ones(N) * 1j
    k = lender.Keeper(z.imag)
    z *= 2
    k.bump()
    show(z.sum())


def pending_readers(rng):
    a = np.ones(N) * 2
    b = a + 1
    c = a[::-1] * a
    lender.fill(9, a)
    d = a + 1
    k = lender.Keeper(a)
    e = a * np.ones(N)
    k.bump()
    show(b.sum(), c.sum(), d.sum(), e.sum(), a.sum())
