"""Binary morphology, labels, measurements and distances."""

import numpy as np
import pytest
from scipy import ndimage
from scipy_support import agree_with_scipy
from support import REALS, sample

import vkarray as vk
from vkarray.scipy import ndimage as ours

SHAPES = [(0, 4), (1, 1), (5, 3), (33, 70), (4, 7, 65), (100,), ()]


def speckle(shape, density=0.6, seed=0):
    return np.asarray(np.random.default_rng(seed).random(shape) < density)


def spiral(side):
    """One path that winds to the centre. The gap between its turns is another."""
    y, x = np.indices((side, side))
    ring = np.minimum(np.minimum(y, x), side - 1 - np.maximum(y, x))
    return (ring % 2 == 0) ^ (y == x + 1) & (y < side // 2)


def test_structures_are_scipys():
    for rank, connectivity in [(0, 1), (1, 0), (2, 1), (3, 2), (4, 9)]:
        got, expected = (x.generate_binary_structure(rank, connectivity) for x in (ours, ndimage))
        np.testing.assert_array_equal(got, expected, strict=True)
    for shape, times in [((3, 3), 1), ((3, 3), 3), ((2, 4), 2), ((4,), 4)]:
        got, expected = (x.iterate_structure(speckle(shape), times) for x in (ours, ndimage))
        np.testing.assert_array_equal(got, expected, strict=True)
    assert ours.iterate_structure([[1, 1]], 3, origin=-1)[1] == [-3, -3]


@pytest.mark.parametrize("shape", SHAPES)
def test_morphology_of_any_shape(shape):
    names = "erosion", "dilation", "opening", "closing", "hit_or_miss", "fill_holes"
    agree_with_scipy(lambda s, x: [getattr(s.ndimage, f"binary_{name}")(x) for name in names], speckle(shape))


@pytest.mark.parametrize(("sides", "origin"), [((3, 3), 0), ((2, 4), (-1, 1)), ((1, 41), (0, -7))])
@pytest.mark.parametrize("border", [0, 1])
def test_structures_origins_masks_and_borders(sides, origin, border):
    def program(s, x, structure, mask):
        functions = s.ndimage.binary_erosion, s.ndimage.binary_dilation, s.ndimage.binary_closing
        options = {"origin": origin, "border_value": border, "brute_force": True}
        return [f(x, structure, n, mask=where, **options) for f in functions for n, where in ((1, None), (3, mask))]

    agree_with_scipy(program, speckle((33, 70)), speckle(sides, 4 / np.prod(sides)), speckle((33, 70), 0.8, 1))


def test_axes_strides_and_outputs():
    def program(s, x, out):
        s.ndimage.binary_dilation(x, [[1, 0, 1], [0, 1, 1]], output=out, origin=(0, 1), axes=(0, 2))
        return s.ndimage.binary_fill_holes(x, axes=(1, 2)), s.ndimage.binary_erosion(x[1, ::-1, ::2].T)

    agree_with_scipy(program, speckle((4, 9, 35)), np.zeros((4, 9, 35), "f4"))


@pytest.mark.parametrize(("dtype", "storage"), [("f4", "texture"), ("f8", "buffer"), ("i2", "buffer"), ("f2", None)])
def test_only_zeros_matter(dtype, storage):
    x = np.where(speckle((9, 35)), sample(dtype, (9, 35), special=True), 0).astype(dtype)
    agree_with_scipy(lambda s, x: s.ndimage.binary_dilation(x), x, storage=storage)
    agree_with_scipy(lambda s, x: s.ndimage.label(x), x, storage=storage)


@pytest.mark.parametrize("structure", [None, np.ones((3, 3)), np.eye(3), [[0, 1, 1], [0, 1, 0], [1, 0, 0]]])
def test_sweeping_until_nothing_changes(structure):
    def program(s, seeds, mask):
        spread = [s.ndimage.binary_propagation(seeds, structure, mask, border_value=border) for border in (0, 1)]
        return spread, [s.ndimage.binary_erosion(~seeds, structure, n, mask) for n in (0, 130)]

    agree_with_scipy(program, speckle((33, 70), 0.01), speckle((33, 70), seed=1))


@pytest.mark.parametrize("shape", SHAPES)
def test_labels_have_scipys_numbers(shape):
    def program(s, x):
        half = speckle((3,) * len(shape), 0.25, 3)
        return [s.ndimage.label(x, structure) for structure in (None, np.ones_like(half), half | np.flip(half))]

    agree_with_scipy(program, speckle(shape, 0.45))


def test_labels_follow_the_order_of_an_output():
    agree_with_scipy(lambda s, x, out: s.ndimage.label(x, output=out), speckle((9, 35)), np.zeros((9, 35), "i4", "F"))


@pytest.mark.parametrize("image", [spiral(601), speckle((700, 900), 0.593), np.ones((100_000, 1), bool)])
def test_long_and_winding_components(image):
    agree_with_scipy(lambda s, x: (s.ndimage.label(x), s.ndimage.label(~x)), image)
    regions = ndimage.label(~image)[0]
    edge = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    np.testing.assert_array_equal(ours.binary_fill_holes(image), image | ~np.isin(regions, edge))


LABELS = np.random.default_rng(1).integers(-1, 6, (12, 13), "i4")
INDEX = np.array([4, 1, 1, 9, -1, 0, (1 << 32) + 2])


def measures(*names):
    return lambda s, *arrays: [getattr(s.ndimage, name)(*arrays) for name in names]


@pytest.mark.parametrize("dtype", REALS)
def test_sums_of_each_dtype(dtype):
    agree_with_scipy(measures("sum_labels"), abs(sample(dtype, LABELS.shape)), LABELS, INDEX, close=1)


@pytest.mark.parametrize(("dtype", "storage"), [("f8", "buffer"), ("u1", "texture")])
def test_measurements_by_index(dtype, storage):
    program = measures("sum", "mean", "variance", "standard_deviation", "minimum", "maximum")
    x = abs(sample(dtype, LABELS.shape))
    if dtype == "f8":
        x[LABELS == 4], x[0, :3] = np.nan, (np.nan, np.inf, 0)
    agree_with_scipy(program, x, LABELS, INDEX, close=1, storage=storage)


@pytest.mark.parametrize("arguments", [(), (LABELS,), (LABELS, 2), (LABELS[0] / 2, [[0.5, 7], [2, 1]]), (LABELS, [])])
def test_forms_of_labels_and_index(arguments):
    program = measures("mean", "maximum")
    agree_with_scipy(lambda s, x: program(s, x, *arguments), abs(sample("f8", LABELS.shape)), close=1)


@pytest.mark.parametrize("index", [2, INDEX])
def test_positions_and_centres_are_tuples(index):
    x = abs(sample("f8", LABELS.shape))
    with np.errstate(invalid="ignore"):
        got, expected = (s.center_of_mass(x, LABELS, index) for s in (ours, ndimage))
    assert (type(got), type(got[0])) == (type(expected), type(expected[0]))
    np.testing.assert_allclose(got, expected, rtol=1e-14)
    low, high, *positions = ndimage.extrema(x, LABELS, index)
    assert [ours.minimum_position(x, LABELS, index), ours.maximum_position(x, LABELS, index)] == positions
    got = ours.extrema(x, LABELS, index)
    assert [got[0].tolist(), got[1].tolist(), *got[2:]] == [low.tolist(), high.tolist(), *positions]


@pytest.mark.parametrize(
    ("shape", "density", "sampling"),
    [
        ((0, 4), 1, None), ((1, 1), 0, None), ((100,), 0.9, 0.3), ((33, 70), 0.97, None), ((33, 70), 1, None),
        ((33, 70), 0.99, (0.7, 1.9)), ((6, 9, 11), 0.95, None), ((300, 700), 0.9999, None),
    ],
)  # fmt: skip
def test_distances_and_indices_are_exact(shape, density, sampling):
    agree_with_scipy(lambda s, x: s.ndimage.distance_transform_edt(x, sampling, True, True), speckle(shape, density))


def test_distances_go_to_a_given_array():
    agree_with_scipy(
        lambda s, x, out: s.ndimage.distance_transform_edt(x, distances=out), speckle((33, 70)), np.zeros((33, 70))
    )


@pytest.mark.parametrize(
    "mistake",
    [
        lambda n, x: n.binary_erosion(x, [1, 1]),
        lambda n, x: n.binary_erosion(x, iterations=1.5),
        lambda n, x: n.binary_erosion(x, origin=2),
        lambda n, x: n.binary_dilation(x, mask=x[1:]),
        lambda n, x: n.binary_dilation(x, np.ones((0, 3))),
        lambda n, x: n.label(x * 1j),
        lambda n, x: n.label(x, np.ones((3, 5))),
        lambda n, x: n.label(x, np.tri(3)),
        lambda n, x: n.label(x, output=np.int8),
        lambda n, x: n.sum_labels(x, x[1:], [1]),
        lambda n, x: n.minimum(x, x, 7),
        lambda n, x: n.distance_transform_edt(x, (1, 2, 3)),
        lambda n, x: n.distance_transform_edt(x, return_distances=False),
        lambda n, x: n.distance_transform_edt(x, distances=np.zeros(x.shape, "f4")),
    ],
)
def test_mistakes_raise_what_scipy_raises(mistake):
    image = speckle((33, 70), 0.3)
    with pytest.raises((AssertionError, IndexError, RuntimeError, TypeError, ValueError)) as expected:
        mistake(ndimage, image)
    with pytest.raises(expected.type):
        mistake(ours, vk.asarray(image))


def test_only_the_count_of_labels_is_waited_for():
    image, disc, x, index = map(vk.asarray, (speckle((12, 13)), speckle((3, 3)), sample("f8", (12, 13)), INDEX))
    for _ in range(2):
        with vk.profile() as opening:
            vk.evaluate(mask := ours.binary_opening(image, disc))
        with vk.profile() as measuring:
            vk.evaluate(ours.mean(x, ours.label(mask)[0], index))
    assert (opening.dispatches, opening.uploaded, opening.downloaded) == (4, 0, 0)
    assert (measuring.uploaded, measuring.downloaded) == (0, 8)
    assert measuring.dispatches <= 20
