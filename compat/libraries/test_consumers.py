"""Libraries that only read arrays: matplotlib, pandas and h5py."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest
from downstream import cases
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from support import assert_same, run_python, sample

import vkarray as vk

TABLE = sample("f8", (12, 5))

PLOTS = {
    "plot": lambda ax, xp, a: (ax.plot(xp.arange(12), a), ax.axhline(a.max()), ax.set_ylim(a.min(), 5)),
    "imshow": lambda ax, xp, a: ax.imshow(a.T, vmin=a.min()),
    "scatter": lambda ax, xp, a: ax.scatter(a[:, 0], a[:, 1], c=a[:, 2], s=abs(a[:, 3]) * 20),
    "contourf": lambda ax, xp, a: ax.contourf(xp.arange(5), xp.arange(12), a),
    "quiver": lambda ax, xp, a: ax.quiver(a, -a),
    "bar": lambda ax, xp, a: ax.bar(xp.arange(5), a[0], yerr=abs(a[1])),
    "hist of columns": lambda ax, xp, a: ax.hist(a),
    "boxplot of columns": lambda ax, xp, a: ax.boxplot(a),
}
FRAMES = {
    "from a table": lambda a: pd.DataFrame(a),
    "from columns": lambda a: pd.DataFrame({"p": a[:, 0], "q": a[:, 1] > 0}, index=a[:, 2]),
    "new column": lambda a: pd.DataFrame(TABLE).assign(twice=a[:, 0] * 2),
    "arithmetic": lambda a: (pd.Series(TABLE[:, 0]) * a[:, 1]).to_frame(),
    "positions": lambda a: pd.DataFrame(TABLE).iloc[a[:, 0].argsort()],
}


# Each changes or reads `frame`, with a mask of its rows, the number of a row, and a sum.
KEYS_AND_SCALARS = """
    result = frame.iloc[mask]
    result = frame.iloc[mask, mask[:5]]
    result = frame.iloc[list(mask)]
    result = frame.iloc[lambda _: mask]
    result = frame[mask]
    result = frame.loc[mask, 1]
    result = frame[0].iloc[mask]
    result = frame.index[mask].to_series()
    result = frame.set_index([0, 1]).loc[(mask, slice(None)), :]
    result = frame.iloc[row]
    frame.iloc[mask] = 0
    frame.loc[mask, 2] = total
    frame[mask] = 0
    frame["sum"] = total
    frame.loc[20, "sum"] = total
    result = pd.Series([0, None, total])
    result = pd.Series([total, total], dtype=object).map(float)
    result = pd.DataFrame([{"name": "a", "sum": total, "row": row}] * 2).describe()
    result = frame.map(xp.abs)
    result = frame.groupby(frame[0] > 0)[1].agg(lambda column: xp.asarray(column).max())
"""


def pixels(plot, xp):
    figure = Figure(figsize=(2, 2), dpi=60)
    plot(figure.add_subplot(), xp, xp.asarray(TABLE))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


@cases(PLOTS)
def test_matplotlib_draws_the_same_picture(name):
    np.testing.assert_array_equal(pixels(PLOTS[name], vk), pixels(PLOTS[name], np))


@cases(FRAMES)
def test_pandas_makes_the_same_frame(name):
    pd.testing.assert_frame_equal(FRAMES[name](vk.asarray(TABLE)), FRAMES[name](TABLE), check_exact=True)


@pytest.mark.parametrize("line", [line.strip() for line in KEYS_AND_SCALARS.strip().splitlines()])
def test_pandas_takes_masks_and_scalars_as_numpys(line):
    def outcome(xp):
        column = xp.asarray(TABLE[:, 0])
        names = {"mask": column > 0, "row": column.argmax(), "total": xp.arange(4.0).sum()}
        exec(line, names := {**names, "frame": pd.DataFrame(TABLE), "pd": pd, "xp": xp})
        return pd.DataFrame(names.get("result", names["frame"]))

    pd.testing.assert_frame_equal(outcome(vk), outcome(np), check_exact=True)


def test_pandas_is_told_if_it_was_imported_first():
    run_python("import pandas, vkarray; assert [*pandas.Series([5, 6, 7]).iloc[vkarray.arange(3) > 1]] == [7]")


def test_a_frame_uploads():
    assert_same(vk.asarray(pd.DataFrame(TABLE)), TABLE)


@pytest.mark.parametrize("dtype", ["?", "i2", "f2", "c16"])
def test_h5py_writes_and_reads(dtype, storage):
    host = sample(dtype, (2, 4, 3))
    a = vk.asarray(host, storage=storage)
    with h5py.File(io.BytesIO(), "w") as file:
        file["whole"] = a.T
        file.create_dataset("rows", (3, 3), dtype)[1] = a[1, 2]
        file.attrs["first"] = a[0, 0, 0]
        assert_same(vk.asarray(file["whole"]), host.T)
        np.testing.assert_array_equal(file["rows"][1], host[1, 2], strict=True)
        assert file.attrs["first"] == host[0, 0, 0]


@pytest.mark.parametrize("function", [np.broadcast_arrays, np.meshgrid, np.atleast_2d])
@pytest.mark.parametrize("labels", [None, list("abcde"), np.arange(5).astype("M8[D]")], ids=["None", "text", "dates"])
def test_labels_beside_an_array_stay_in_numpy(function, labels):
    (got, got_labels), (expected, expected_labels) = (function(xp.asarray(TABLE[0]), labels) for xp in (vk, np))
    assert_same(got, expected)
    np.testing.assert_array_equal(got_labels, expected_labels, strict=True)
