"""Installed libraries write to large arrays, keep them, and call back for them."""

import h5py
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy.sparse as sp
import xarray as xr
from common import N, show
from PIL import Image
from scipy import integrate, interpolate, linalg, ndimage, spatial
from scipy.sparse import linalg as spl
from sklearn import base, cluster, linear_model, pipeline, preprocessing


def sparse_data_shared(rng):
    d = rng.random(N) + 1
    A = sp.csr_array((d, np.arange(N), np.arange(N + 1)), shape=(N, N))
    d *= 3
    show(A.sum())
    A.data[:5] = 0
    A *= 2
    show((d + 0).sum())


def sparse_data_assigned(rng):
    A = sp.eye(N, format="csc")
    A.data = np.ones(A.nnz) * 4
    show(
        spl.spsolve(A, np.ones(N)).sum(),
        (A @ (rng.random(N) * 2)).sum(),
        (A * np.ones(N)).sum(),
        (np.ones(N) @ A).sum(),
    )


def lapack_overwrites(rng):
    a = np.asfortranarray(rng.random((300, 300)) + 300 * np.eye(300))
    lu, _ = linalg.lu_factor(a, overwrite_a=True)
    show((a * 1).sum(), np.shares_memory(a, lu), lu is a)
    a += 1
    show(lu.sum())


def filter_starargs(rng):
    g = np.zeros((3, 300, 300))
    args = (rng.random((300, 300)), 3, g[1])
    kw = {"output": g[2]}
    ndimage.uniform_filter(*args)
    f = ndimage.laplace
    f(g[1] * 2, **kw)
    show(abs(g).sum())


def label_output(rng):
    m = rng.random((300, 300)) > 0.6
    out = np.zeros((2, 300, 300), "i4")
    for f in [ndimage.label]:
        n = f(m, None, out[1])
    d = np.zeros((2, 300, 300))
    ndimage.distance_transform_edt(m, distances=d[0])
    show(n, out.max(), d.sum())


def factorized_closure(rng):
    solve = spl.factorized(sp.eye(N, format="csc") * 2)

    def run(step, u):
        for _ in range(3):
            u = step(u + 1)
        return u

    show(run(solve, np.zeros(N)).sum())


def initial_value_problem(rng):
    k = np.linspace(0, 1, N)
    buffer = np.empty(N)

    def rhs(t, y):
        np.multiply(-k, y, out=buffer)
        return buffer.copy()

    show(integrate.solve_ivp(rhs, (0, 1), np.ones(N)).y[:, -1].sum())


def operator_cg(rng):
    d = 1 + rng.random(N)

    class Op(spl.LinearOperator):
        def __init__(self):
            super().__init__(float, (N, N))
            self.d = d

        def _matvec(self, x):
            return self.d * x

    x, info = spl.cg(Op(), np.ones(N))
    y, _ = spl.gmres(spl.LinearOperator((N, N), lambda v: d * v), np.ones(N))
    show(round(x.sum(), 2), info, round(y.sum(), 2))


def kdtree(rng):
    p = rng.random((40_000, 2))
    t = spatial.cKDTree(p)
    p *= 2
    show(t.data.sum(), t.data is p)


def spline_keeps(rng):
    x = np.linspace(0, 1, N)
    y = np.sin(x)
    f = interpolate.interp1d(x, y, copy=False, assume_sorted=True)
    y *= 2
    show(float(f(0.5)))
    s = interpolate.make_interp_spline(x, y)
    s.c = y * 3
    show(float(s(0.5)))


def frame_shares(rng):
    a = rng.random((N, 2))
    d = pd.DataFrame(a, copy=False)
    a[:, 0] *= 2
    d.iloc[3, 1] = 100
    show(d.sum().to_numpy(), (a + 1).sum())


def frame_masks(rng):
    a = rng.random(N)
    d = pd.DataFrame({"a": a})
    d["b"] = a * 2
    d.loc[a > 0.5, "b"] = 0
    show(len(d.iloc[a > 0.3]), d.b.sum(), d.iloc[np.argsort(a)].a.iloc[0], (d.a + a).sum(), d.a[a < 0.1].size)
    d.index = np.arange(N) * 2
    show(d.index[-1])


def frame_query(rng):
    a = rng.random(N)
    d = pd.DataFrame({"a": a})
    limit = 0.5  # noqa: F841
    b = a * a  # noqa: F841

    def pick(frame, text):
        low = 0.2  # noqa: F841
        return frame.query(text + " and a > @low")

    show(len(d.query("a > @limit")), len(pick(d, "a < 0.9")), d.eval("a + @b").sum())


def scaler_in_place(rng):
    X = rng.random((N, 2)) * 5
    out = preprocessing.StandardScaler(copy=False).fit_transform(X)
    show(round(abs(X).sum(), 3), out is X)
    preprocessing.normalize(X[:1000], copy=False)
    show(round(abs(X).sum(), 3))


def own_transformer(rng):
    class Square(base.BaseEstimator, base.TransformerMixin):
        def fit(self, X, y=None):
            self.w_ = np.ones(X.shape) * 2
            return self

        def transform(self, X):
            return X * self.w_

    X = rng.random((N, 2))
    y = X @ [1, 2]
    m = pipeline.make_pipeline(Square(), linear_model.LinearRegression()).fit(X, y)
    show(m[-1].coef_.round(5))
    models = [cluster.KMeans(2, n_init=1, random_state=0, max_iter=3)]
    for model in models:
        show(round(model.fit(X * 1).inertia_, 2))


def image_updates(rng):
    u = rng.random((300, 300))
    fig, ax = plt.subplots()
    im = ax.imshow(u)
    u *= 2
    show(im.get_array().sum())
    im.set_data(u)
    (line,) = ax.plot(u[0])
    u += 1
    show(im.get_array().sum(), line.get_ydata().sum())
    s = ax.scatter(u[0], u[1], c=u[2])
    u += 1
    show(s.get_array().sum())
    plt.close(fig)


def hdf_reads_into_a_view(rng):
    a = rng.random((300, 300))
    b = np.zeros((3, 300, 300))
    with h5py.File("x.h5", "w") as f:
        f["a"] = a * 2
        d = f["a"]
        d.read_direct(b[1])
        d[0] = b[0, 0]
        show(b.sum(), d[a > 0.5].sum(), d[...].sum())
        d.write_direct(b[1] + 1)
        show(d[:].sum())


def hdf_subscripts(rng):
    with h5py.File("y.h5", "w") as f:
        d = f.create_dataset("d", (N,), "f8")
        a = np.arange(N) * 1.0
        d[...] = a
        d[a < 5] = a[10:15]
        f.attrs["k"] = a[:4]
        show(d[np.arange(N)[::9000]], f.attrs["k"])
        d.id.read(h5py.h5s.ALL, h5py.h5s.ALL, a)
        show(a.sum())


def xarray_shares(rng):
    a = rng.random((300, 300))
    x = xr.DataArray(a, dims=("i", "j"))
    a += 1
    x[0] = 5
    x *= 2
    show(float(x.sum()), a.sum(), x.values is a)
    ds = xr.Dataset()
    b = a * 1
    ds["b"] = (("i", "j"), b)
    b -= 1
    show(float(ds.b.sum()), type(ds.b.data), float((x + b).sum()), float(x.where(b > 2).sum()))


def masked_writes(rng):
    a = rng.random(N)
    k = a > 0.5
    m = np.ma.array(a, mask=k)
    m += 1
    k[:100] = True
    m[200:300] = np.ma.masked
    show(a.sum(), k.sum(), m.count(), np.ma.masked_invalid(a, copy=False).data.base is a, m[a > 1.2].count())


def pillow(rng):
    a = np.zeros((300, 300), "u1")
    im = Image.fromarray(a)
    a += 7
    show(im.getpixel((1, 1)))
    j = Image.frombuffer("L", (300, 300), a)
    a *= 2
    show(j.getpixel((0, 0)))
