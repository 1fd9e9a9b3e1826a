"""A VkArray as the data of an xarray object."""

import numpy as np
import pandas as pd
import xarray as xr
from downstream import cases, check

import vkarray as vk

rng = np.random.default_rng(0)
full = rng.normal(size=(12, 5, 8))
DATA = {"a": full, "b": np.where(rng.random(full.shape) < 0.1, np.nan, full + rng.normal(size=full.shape))}
COORDINATES = {"time": pd.date_range("2020", periods=12, freq="10D"), "y": np.arange(5.0), "x": np.arange(8) * 2}


def labelled(data):
    return xr.DataArray(data, COORDINATES, list(COORDINATES))


def assigned(a, b):
    a.loc[{"x": [2, 4]}] = 3.0
    a += b
    return [a]


# `b` has gaps.
CALLS = {
    "arithmetic": lambda a, b: [np.exp(a) * a.y - b.mean("time"), a[2:] + b[:5]],
    "reductions": lambda a, b: [b.std(("x", "y"), ddof=1), b.max("time"), b.count("x"), b.argmin("time")],
    "quantiles": lambda a, b: [b.median("time"), b.quantile([0.2, 0.7], "time")],
    "selection": lambda a, b: [a.sel(time="2020-02"), a.isel(x=[1, 3], y=[0, 2]), a.sel(x=3.2, method="nearest")],
    "assignment": assigned,
    "gaps": lambda a, b: [a.where(a > 0), b.fillna(a), b.dropna("time", thresh=36), b.cumsum("time")],
    "reshaping": lambda a, b: [a.stack(p=("y", "x")).unstack(), a.shift(time=1), a.reindex(x=[0, 1, 2])],
    "concat": lambda a, b: [xr.concat([a, b], "run")],
    "calculus": lambda a, b: [a.diff("time"), a.differentiate("x"), a.integrate("y")],
    "rolling": lambda a, b: [b.rolling(time=3, center=True, min_periods=1).mean(), a.coarsen(time=3).max()],
    "groupby": lambda a, b: [a.groupby("time.month") - a.groupby("time.month").mean(), a.resample(time="MS").max()],
    "weighted": lambda a, b: [b.weighted(np.cos(a.y / 5)).mean(("x", "y"))],
    "dot and corr": lambda a, b: [xr.dot(a, a, dim="time"), xr.corr(a, b, "time")],
    "Dataset": lambda a, b: list((xr.Dataset({"a": a, "b": b}) * 2).mean("time").values()),
}
SUMS = {"arithmetic", "gaps", "calculus", "rolling", "groupby", "weighted", "dot and corr", "Dataset"}
TERMS = 4  # Each element of their results has a few terms of about this size in all, which may cancel.


@cases(CALLS)
def test_data_stays_on_the_device(name):
    def unwrap(results):
        return [(x.dims, x.data) for x in results]

    terms = TERMS if name in SUMS else None
    check(lambda a, b: CALLS[name](labelled(a), labelled(b)), DATA, unwrap=unwrap, close=2, terms=terms)


def test_leaves_for_numpy_and_pandas():
    ours, theirs = labelled(vk.asarray(full)), labelled(full)
    assert type(ours.as_numpy().data) is np.ndarray
    xr.testing.assert_identical(ours.as_numpy(), theirs)
    pd.testing.assert_series_equal(ours.to_series(), theirs.to_series())
    assert "VkArray" in repr(ours)


def test_dask_chunks_stay_on_the_device():
    check(lambda a: labelled(a).chunk(time=6).mean("time").compute().data, DATA, stays=False, close=1, terms=True)
