"""Interpolation on rectilinear grids, and distances between points."""

import numpy as np
import pytest
import scipy.interpolate
from scipy_support import agree_with_scipy
from support import sample

import vkarray as vk
from vkarray.scipy import interpolate
from vkarray.scipy.spatial.metrics import METRICS

ROWS, COLUMNS, VALUES = np.array([-3.0, -1, 0.5, 4]), np.array([3.0, 2, 0, -1, -2.5]), sample("f8", (4, 5))
FIRST, SECOND = abs(sample("f8", (70, 5))), abs(sample("f8", (67, 5), 1))
OF_BOOLEANS = "dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"


@pytest.mark.parametrize(("method", "fill"), [("linear", None), ("linear", 7.0), ("nearest", np.nan)])
def test_points_inside_outside_and_on_a_grid(method, fill):
    def program(scipy, rows, columns, values, points):
        return scipy.interpolate.RegularGridInterpolator((rows, columns), values, method, False, fill)(points)

    points = sample("f8", (9, 11, 2))
    points[0, :4] = [np.nan, 0], [4, -2.5], [-2, 1], [-3, 3]
    agree_with_scipy(program, ROWS, COLUMNS, VALUES, points, close=2, normwise=(0, 1))


def test_values_with_further_axes_and_a_grid_of_one_row(storage):
    def program(scipy, values, x):
        return [scipy.interpolate.interpn(([1.0], ROWS), values, (1, part)) for part in (x, x[:0])]

    agree_with_scipy(program, sample("c8", (1, 4, 3)), abs(sample("f8", 7)), storage=storage, close=2, normwise=(0, 1))


def test_a_repeated_interpolation_uploads_nothing_and_only_asks_about_bounds():
    rows, columns, values, points = map(vk.asarray, (ROWS, COLUMNS, VALUES, sample("f8", (9, 2)) / 2))
    for _ in range(2):
        with vk.profile() as profile:
            interpolate.RegularGridInterpolator((rows, columns), values)(points)
    assert (profile.uploaded, profile.downloaded) == (0, 2)


def test_values_may_be_changed_in_place_but_not_replaced(monkeypatch):
    def program(scipy, values):
        interpolator = scipy.interpolate.RegularGridInterpolator((ROWS, ROWS), values, "pchip")
        values *= 2
        with pytest.raises(AttributeError):
            interpolator.values = values[1:]
        return [interpolator([0.0, 1.0], method) for method in ("pchip", "slinear", "nearest")]

    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    agree_with_scipy(program, VALUES[:, :4])


def test_splines_on_grids_go_through_the_door(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    expected = scipy.interpolate.interpn((ROWS, COLUMNS), VALUES, [0.0, 1.0], "slinear")
    with vk.profile() as profile:
        found = interpolate.RegularGridInterpolator((ROWS, COLUMNS), vk.asarray(VALUES), "slinear")([0.0, 1.0])
    assert profile.fallbacks and isinstance(found, vk.VkArray) and np.allclose(np.asarray(found), expected)


@pytest.mark.parametrize("metric", sorted(METRICS.keys() - set(OF_BOOLEANS)))
def test_distances_between_numbers(metric):
    def program(scipy, a, b):
        options = {"p": 3.5} if metric == "minkowski" else {}
        return scipy.spatial.distance.cdist(a, b, metric, **options)

    # SciPy subtracts a cosine from one, and the divergence and the covariance cancel in both libraries.
    cancels = metric in ("cosine", "correlation", "jensenshannon", "mahalanobis")
    agree_with_scipy(program, FIRST, SECOND, close=1, normwise=(0, 1) if cancels else None)


@pytest.mark.parametrize("metric", OF_BOOLEANS)
def test_weighted_distances_between_booleans(metric):
    agree_with_scipy(
        lambda scipy, x: scipy.spatial.distance.pdist(x, metric, w=[1, 2, 0, 0.5, 3.0]), FIRST > 2, close=1
    )


def test_near_points_far_from_the_origin_and_few_points_with_many_features(storage):
    def program(scipy, x, wide):
        distance = scipy.spatial.distance
        return distance.pdist(x), distance.pdist(x[:1]), distance.cdist(x[::-3], x[:1]), distance.pdist(wide, "eu")

    agree_with_scipy(program, 1e9 + FIRST, sample("f8", (3, 70_001)), storage=storage, close=2)


def test_squareform_goes_both_ways():
    def program(scipy, vector):
        matrix = scipy.spatial.distance.squareform(vector)
        return matrix, *map(scipy.spatial.distance.squareform, (matrix, vector[:0], matrix[:1, :1]))

    agree_with_scipy(program, sample("i2", 301 * 150))


@pytest.mark.parametrize(
    "call",
    [
        lambda scipy, x: scipy.interpolate.interpn((ROWS, COLUMNS), x, [[0, 3.5]]),
        lambda scipy, x: scipy.interpolate.interpn((ROWS, COLUMNS), x, [[0, 0, 0]]),
        lambda scipy, x: scipy.interpolate.interpn((ROWS, ROWS), x, [0, 0]),
        lambda scipy, x: scipy.interpolate.interpn(([0, 1, 1, 2], COLUMNS), x, [0, 0]),
        lambda scipy, x: scipy.interpolate.interpn((ROWS, COLUMNS), x, [0, 0], "bilinear"),
        lambda scipy, x: scipy.interpolate.interpn((ROWS, COLUMNS), x, [0, 0], fill_value=1j),
        lambda scipy, x: scipy.spatial.distance.cdist(x, x.T),
        lambda scipy, x: scipy.spatial.distance.pdist(x, "taxicab"),
        lambda scipy, x: scipy.spatial.distance.pdist(x, p=3),
        lambda scipy, x: scipy.spatial.distance.pdist(x, w=COLUMNS),
        lambda scipy, x: scipy.spatial.distance.pdist(x, "mahalanobis"),
        lambda scipy, x: scipy.spatial.distance.squareform(x[0]),
        lambda scipy, x: scipy.spatial.distance.squareform(x[:, :4]),
    ],
)
def test_mistakes_with_grids_and_points_raise_what_scipy_raises(call):
    agree_with_scipy(call, VALUES)
