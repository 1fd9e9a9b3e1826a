"""The ways by which a large array reaches a library that takes nothing but true ndarrays."""

import asyncio
import collections
import concurrent.futures
import contextlib
import functools
import itertools
import threading

import lender
import numpy as np
import scipy.sparse as sp
from common import N, show
from scipy import ndimage, signal
from scipy.sparse import linalg as spl


def filter_partial(rng):
    g = np.zeros((3, 300, 300))
    p = functools.partial(ndimage.gaussian_filter, sigma=1, output=g[0])
    p(rng.random((300, 300)))
    q = functools.partial(lender.fill, 3, g[1])
    q()
    show(g.sum())


def mapped_solver(rng):
    lu = spl.splu(sp.eye(N, format="csc") * 2)
    show(sum(x.sum() for x in map(lu.solve, [np.ones(N), np.ones(N) * 3])))
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        show(
            pool.submit(lu.solve, np.ones(N)).result().sum(), [float(x[0]) for x in pool.map(lu.solve, np.ones((2, N)))]
        )


def threads(rng):
    a = np.zeros((4, N))

    def work(i):
        for _ in range(10):
            a[i] += 1
            lender.Keeper(a[i]).bump()
            a[i] *= 1.0

    ts = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    [t.start() for t in ts]
    [t.join() for t in ts]
    t = threading.Thread(target=lender.fill, args=(1, a[0]))
    t.start()
    t.join()
    show(a.sum())


def types(rng):
    a = np.ones(N) * 2
    show(type(a) is np.ndarray, type(a[:3]), type(a).__name__, list(map(type, [a])), a.__class__)
    show(type(a) == np.ndarray)  # noqa: E721

    @functools.singledispatch
    def f(x):
        return "other"

    f.register(np.ndarray, lambda x: "array")
    show(f(a))


def unbound_methods(rng):
    a = rng.random((3, N)) * 1
    np.ndarray.sort(a[0])
    np.ndarray.fill(a[1], 2)
    x = np.arange(5.0)
    x.cumsum(out=a[2, :5])
    x.take([1, 2], None, a[2, 5:7])
    show(a[0, :2], a[1:].sum(), a[2, :8])


def generator_methods(rng):
    a = np.arange(N * 3.0).reshape(3, N)
    child = rng.spawn(1)[0]
    child.shuffle(a[0])
    child.random(out=a[1])
    rng.permuted(a[2], out=a[2])
    rng.standard_normal(None, float, a[0, :5])
    show(a[:, :6])
    rows = [np.zeros(N) + i for i in range(4)]
    first = rows[0]
    rng.shuffle(rows)
    show([float(x[0]) for x in rows], any(x is first for x in rows))


def containers(rng):
    a, b = np.ones(N), np.ones(N) * 2
    xs = [a, b]
    lender.double_all(xs)
    lender.double_all({"a": a})
    lender.double_all(collections.deque([b]))
    lender.append_sum(xs)
    show(len(xs), xs[0] is a, [float(x.sum()) for x in xs])


def other_containers(rng):
    P = collections.namedtuple("P", "a b")
    p = P(np.ones(N), np.ones(N))
    lender.double_all(p)
    f = lender.double_all
    f(p)
    f(x for x in p)
    f(collections.OrderedDict(a=p.a))
    show(p.a.sum(), p.b.sum())


def kept_by_library(rng):
    k = lender.Keeper()
    a = k.make(N)
    a += np.ones(N)
    k.bump()
    show(a.sum())
    for give in (k, lambda x: k << x, lambda x: k.__setitem__(0, x), lambda x: setattr(k, "x", x)):
        b = np.zeros(N) + 1
        give(b)
        b *= 2
        k.bump()
        show((b + 1).sum(), k.x.sum())


def attribute_and_item(rng):
    k = lender.Keeper()
    b = np.zeros((3, N))
    k.x = b[0]
    b += 1
    k.bump()
    show(b.sum())
    k[0] = b[1]
    b += 1
    k.bump()
    show(b.sum())


def form_changed(rng):
    a = np.ones((300, 300)) * 2
    lender.flatten(a)
    show(a.shape, (a + 1).shape)
    lender.freeze(a)
    show(a.flags.writeable)
    b = np.ones(N) * 2
    k = lender.Keeper(b)
    b.shape = (300, 300)
    show(k.x.shape, lender.identity(b) is b, lender.call(lambda: b * 2).shape)


def asyncio_and_itertools(rng):
    a = np.zeros((2, N))

    async def main():
        await asyncio.to_thread(lender.fill, 2, a[0])
        await asyncio.get_running_loop().run_in_executor(None, lender.fill, 3, a[1])

    asyncio.run(main())
    show(a.sum())
    list(itertools.starmap(lender.fill, [(1, a[0])]))
    show(a.sum(), functools.reduce(signal.fftconvolve, [a[0], a[1, :2]]).sum().round(3))


def subclass_of_library(rng):
    class K(lender.Keeper):
        def __init__(self):
            self.x = np.zeros(N) + 1

    k = K()
    k.bump()
    show((k.x * 2).sum())

    class M(sp.csc_array):
        def reset(self):
            self.data = np.full(N, 2.0)

    m = M(sp.eye(N, format="csc"))
    m.reset()
    show(spl.splu(m).solve(np.ones(N)).sum())


def callback_returns(rng):
    a = np.ones(N)

    def f():
        return a * 2

    class C:
        def get(self):
            return a

    C().get()
    f()
    show(
        lender.call(f).sum(),
        lender.call(C().get) is a,
        lender.call(functools.partial(np.add, a), 1).sum(),
        lender.call(a.copy).sum(),
        lender.call(np.ones, N).sum(),
        lender.call(functools.lru_cache(f)).sum(),
    )


def decorated(rng):
    def timed(f):
        @functools.wraps(f)
        def w(*a, **k):
            return f(*a, **k)

        return w

    a = np.zeros((2, N))
    timed(lender.fill)(4, a[0])
    lender.fill(x=a[1], value=1)
    show(a.sum())
    eval("lender.identity(a)")[0] = 0
    exec("np.asarray(a)[1] += 1")
    show(a.sum())


def exceptions_in_library(rng):
    xs = [np.ones(N), "x"]
    a = xs[0]
    with contextlib.suppress(AssertionError):
        lender.double_all(xs)
    a += 1
    show(xs[0].sum(), xs[0] is a)


def explicit_vkarray(rng):
    import vkarray as vk

    a = np.ones(N) * 2
    v = vk.asarray(a)
    v += 1
    show(a.sum())
    k = lender.Keeper(a)
    w = v + a
    v[:] = a
    k.bump()
    a += v
    show(float(w.sum()), k.x.sum())
