"""`numpy.linalg` gives NumPy's values, shapes, dtypes and exceptions."""

import numpy as np
import pytest
from numpy import linalg
from support import LINE, MATRIX, agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray import thresholds

COLUMN = -2  # Each column of a solution has a system of its own.
# One dispatch for the first two; panels, with a ragged last one, for the third.
SQUARES = [("f4", (2, 3, 5, 5)), ("c16", (3, 1, 1)), ("f8", (2, 37, 37))]


def well_conditioned(dtype, shape):
    """Its rows are out of order, so elimination has to exchange them."""
    n = shape[-1]
    return (sample(dtype, shape) + (6 * n**0.5 * np.eye(n)).astype(dtype))[..., ::-1, :].copy()


def definite(dtype, shape):
    a = well_conditioned(dtype, shape)
    return a @ a.conj().mT


def of_rank(rank, dtype, rows, columns):
    return (sample("i8", (rows, rank)) // 8 @ (sample("i8", (rank, columns), 1) // 8)).astype(dtype)


def test_every_name_is_there():
    assert set(linalg.__all__) <= set(vk.linalg.__all__)


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_systems_and_determinants(dtype, shape, storage):
    def program(a, vector, matrix):
        solutions = linalg.solve(a, vector), linalg.solve(a.mT, matrix), linalg.solve(a[0], matrix[None, None])
        return solutions, linalg.inv(a), linalg.det(a), linalg.slogdet(a[..., ::-1, :])

    n = shape[-1]
    given = well_conditioned(dtype, shape), sample(dtype, n), sample(dtype, (n, 19))
    agree(program, *given, storage=storage, close=20, normwise=[[LINE, COLUMN, COLUMN], MATRIX, None, None])


def test_stacks_that_span_workgroups_and_converge_unevenly():
    a = definite("f8", (301, 5, 5))
    a[::3] *= np.eye(5)
    functions = linalg.inv, linalg.det, linalg.cholesky, linalg.qr, linalg.eigvalsh, linalg.svdvals
    axes = [MATRIX, None, MATRIX, MATRIX, LINE, LINE]
    agree(lambda a: [function(a) for function in functions], a, close=10, normwise=axes)
    a = definite("f8", (3, 37, 37))
    a[0], a[2] = 0, a[2] * np.eye(37)
    agree(lambda a: (linalg.eigvalsh(a), linalg.svdvals(a)), a, close=10, normwise=LINE)


@pytest.mark.parametrize(("dtype", "n"), [("f8", 8), ("c8", 3), ("f4", 1)])
def test_long_stacks_of_tiny_systems_are_solved_as_short_ones_are(dtype, n):
    a, b = vk.asarray(sample(dtype, (4099, n, n))), vk.asarray(sample(dtype, (4099, n, 3), 1))
    in_halves = [np.asarray(linalg.solve(a[half], b[half])) for half in (np.s_[:2000], np.s_[2000:])]
    assert_same(linalg.solve(a, b), np.concatenate(in_halves))
    a[-1, :, 0] = 0
    with pytest.raises(linalg.LinAlgError):
        linalg.inv(a)


def test_64_bit_indices(monkeypatch):
    monkeypatch.setattr(thresholds, "NARROW_INDICES", 0)
    a = well_conditioned("f8", (21, 21))
    agree(lambda a: (linalg.inv(a), linalg.inv(a[::-1][:5, :5]), linalg.qr(a)), a, close=20, normwise=MATRIX)


def test_one_matrix_and_one_vector():
    agree(linalg.solve, well_conditioned("i8", (3, 3)), sample("?", 3), close=4, normwise=LINE)
    assert_same(vk.linalg.solve([[2, 0], [0, 4]], [1, 2]), np.array([0.5, 0.5]))


def test_a_determinant_survives_partial_products_that_overflow():
    agree(linalg.det, np.diag([1e200, 1e200, 1e-200, -1e-200]), close=100)
    agree(linalg.slogdet, np.eye(5) * -1e200, close=1)


@pytest.mark.parametrize("n", [3, 37])
def test_one_singular_or_indefinite_matrix_fails_its_stack(n):
    a = definite("f8", (3, n, n))
    a[1, :, -1] = a[1, -1] = 0
    for function in (linalg.inv, linalg.cholesky, lambda a: linalg.solve(a, a[0, :, :0])):
        with pytest.raises(linalg.LinAlgError):
            function(vk.asarray(a))
    agree(lambda a: (linalg.det(a)[1], linalg.slogdet(a)), a, close=20)


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_cholesky_reads_one_triangle(dtype, shape, storage):
    a, noise = definite(dtype, shape), sample(dtype, shape, 1)
    lower, upper = np.tril(a) + np.triu(noise, 1), np.triu(a) + np.tril(noise, -1)
    agree(linalg.cholesky, lower, storage=storage, close=4, normwise=MATRIX)
    agree(lambda a: linalg.cholesky(a, upper=True), upper, storage=storage, close=4, normwise=MATRIX)


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (2, 3, 5, 3)), ("c16", (2, 3, 7)), ("f8", (2, 37, 21))])
def test_qr_has_lapacks_signs_in_every_mode(dtype, shape, storage):
    modes, axes = ("reduced", "complete", "r", "raw"), [MATRIX, MATRIX, MATRIX, [MATRIX, LINE]]
    a = sample(dtype, shape)
    agree(lambda a: [linalg.qr(a, mode) for mode in modes], a, storage=storage, close=10, normwise=axes)


def test_qr_of_panels_that_widen_as_they_shorten():
    with tuned(shrunk=["RESIDENT_PANEL"]):
        agree(lambda a: linalg.qr(a, "raw"), sample("f8", (2, 77, 43)), close=10, normwise=[MATRIX, LINE])


def test_qr_of_wide_and_of_very_tall_matrices():
    for shape in (21, 37), (9001, 3):
        agree(linalg.qr, sample("f8", shape), close=10, normwise=MATRIX)


@pytest.mark.parametrize(("dtype", "shape"), SQUARES)
def test_eigh_reads_one_triangle(dtype, shape, storage):
    def program(a):
        values, vectors = linalg.eigh(a, "U")
        return values, vectors * values[..., None, :] @ vectors.conj().mT, linalg.eigvalsh(a)

    agree(program, sample(dtype, shape), storage=storage, close=10, normwise=[LINE, MATRIX, LINE])


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (2, 3, 5, 3)), ("c16", (2, 1, 7)), ("f8", (2, 37, 41))])
def test_svd_of_rectangles(dtype, shape, storage):
    def program(a):
        u, values, vh = linalg.svd(a, full_matrices=False)
        full = linalg.svd(a)
        grams = full.U.conj().mT @ full.U, full.Vh @ full.Vh.conj().mT
        return values, u * values[..., None, :] @ vh, grams, linalg.svdvals(a)

    agree(program, sample(dtype, shape), storage=storage, close=10, normwise=[LINE, MATRIX, MATRIX, LINE])


def test_svd_of_a_hermitian_matrix():
    def program(a):
        u, values, vh = linalg.svd(a, hermitian=True)
        return values, u * values @ vh, linalg.pinv(a, hermitian=True), linalg.matrix_rank(a, hermitian=True)

    agree(program, np.diag([3.0, -5, 1, -2]) + 0.25, close=10, normwise=[LINE, MATRIX, MATRIX, None])


@pytest.mark.parametrize("n", [5, 37])
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_no_square_overflows_or_underflows(n, scale):
    a = sample("f8", (n, n)) * scale
    agree(lambda a: (linalg.qr(a), linalg.eigvalsh(a), linalg.svdvals(a)), a, close=20, normwise=[MATRIX, LINE, LINE])


@pytest.mark.parametrize("n", [5, 37])
def test_what_is_not_finite_spreads_or_raises(n):
    a = definite("f8", (2, n, n))
    a[1, 2, 1] = a[1, 1, 2] = np.nan
    for function in (linalg.eigh, linalg.svd, linalg.pinv, lambda a: linalg.lstsq(a[1], a[0])):
        with pytest.raises(linalg.LinAlgError):
            function(vk.asarray(a))
    infinite = np.nan_to_num(a, nan=np.inf)
    cases = [(f, a) for f in (linalg.inv, linalg.det, linalg.cholesky, lambda a: linalg.qr(a).R)]
    for function, spoilt in [*cases, (linalg.eigvalsh, infinite), (linalg.svdvals, infinite)]:
        result = function(vk.asarray(spoilt))
        assert np.isnan(np.asarray(result)[1]).any()
        assert_same(result[0], function(a[0]), close=100, normwise=(None, LINE, MATRIX)[result.ndim - 1])


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_rank_deficient_systems(dtype, storage):
    def program(a, b):
        ranks = linalg.matrix_rank(a), linalg.matrix_rank(a, tol=[1e-3, 1e9]), linalg.matrix_rank(a, rtol=0.999)
        return ranks, linalg.pinv(a), linalg.pinv(a, rtol=None), linalg.pinv(a, [0.999, 1e-4]), linalg.lstsq(a[0], b)

    a = np.stack([of_rank(2, dtype, 7, 4), np.ones((7, 4), dtype)])
    axes = [None, MATRIX, MATRIX, MATRIX, [LINE, None, None, LINE]]
    agree(program, a, sample(dtype, 7), storage=storage, close=10, normwise=axes)


@pytest.mark.parametrize(("shape", "rcond"), [((41, 3), None), ((3, 5), -1), ((5, 5), 0.5)])
def test_least_squares(shape, rcond):
    a, b = sample("f8", shape), sample("f8", (shape[0], 2), 1)
    agree(lambda a, b: linalg.lstsq(a, b, rcond), a, b, close=10, normwise=[COLUMN, None, None, LINE])


def test_condition_numbers_are_infinite_for_singular_matrices():
    a = well_conditioned("f8", (3, 4, 4))
    agree(lambda a: [linalg.cond(a, p) for p in (None, -2, "nuc")], a, close=10)
    a[1, 0], a[2, 0, 0] = 0, np.nan
    agree(lambda a: [linalg.cond(a, p) for p in (1, -np.inf, "fro")], a, close=10)
    agree(linalg.cond, np.zeros((2, 2)))


@pytest.mark.parametrize("dtype", ["i4", "c8"])
def test_norms(dtype, storage):
    def program(x):
        vectors = [linalg.norm(x, order, 1) for order in (None, 0, 1, 2.5, np.inf, -np.inf)]
        matrices = [linalg.norm(x, order, (2, 0), True) for order in ("fro", "nuc", 1, -2, -np.inf)]
        return vectors, matrices, linalg.norm(x), linalg.vector_norm(x, axis=(0, 2), ord=1), linalg.matrix_norm(x)

    agree(program, sample(dtype, (3, 4, 5)), storage=storage, close=4)


def test_products_and_powers(storage):
    def program(a, v):
        powers = [linalg.matrix_power(a, n) for n in (0, 1, 5)]
        chain = linalg.multi_dot([v, a[0], a[1], a[0, :, :2]])
        products = linalg.cross(a, v), np.cross(a, a[::-1], axis=1), linalg.outer(v, v), linalg.vecdot(a, v)
        others = linalg.matmul(a, v), linalg.tensordot(a, v, axes=1), linalg.matrix_transpose(a)
        return powers, chain, products, others, linalg.trace(a, offset=1), np.trace(a), linalg.diagonal(a)

    a = well_conditioned("f8", (2, 3, 3))
    agree(program, a, sample("f8", 3), storage=storage, close=0.25, terms=True)
    agree(lambda a: linalg.matrix_power(a, -2), a, storage=storage, close=4, normwise=MATRIX)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cross_takes_pairs_if_numpy_does():
    agree(lambda a: (np.cross(a[:, :2], a[0, 1:]), np.cross(a[:, :2], a)), sample("i4", (4, 3)))


def test_tensor_systems():
    def program(a, b):
        return linalg.tensorinv(a), linalg.tensorsolve(a, b), linalg.tensorsolve(np.moveaxis(a, 2, 0), b, axes=(0,))

    a = well_conditioned("f8", (6, 6)).reshape(2, 3, 6)
    agree(program, a, sample("f8", (2, 3)), close=10, normwise=[(0, 1, 2), LINE, LINE])


@pytest.mark.parametrize(
    "array",
    [np.zeros(shape, "f4") for shape in [(0, 0), (0, 3), (3, 0), (2, 0, 0), (0, 3, 3), (0, 2, 3), (), (3,)]]
    + [np.eye(2, dtype="f2")],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_empty_and_unsuitable_arrays(array, storage):
    names = "cholesky cond det eigh eigvalsh inv matrix_rank norm pinv qr slogdet svd svdvals"
    for name in names.split():
        agree(getattr(linalg, name), array, storage=storage, close=1)
    agree(lambda a: linalg.qr(a, "complete"), array, storage=storage)
    for right in (np.ones(array.shape[-2:-1], "f4"), np.ones((*array.shape[-2:-1], 2), "f4")):
        agree(linalg.solve, array, right, storage=storage)
        agree(linalg.lstsq, array, right, storage=storage, close=1)


@pytest.mark.parametrize(
    "program",
    [
        lambda a: linalg.solve(a, a[:2]),
        lambda a: linalg.lstsq(a, a[:2]),
        lambda a: linalg.qr(a, "thin"),
        lambda a: linalg.eigh(a, "X"),
        lambda a: linalg.norm(a, 3),
        lambda a: linalg.norm(a[0], "fro"),
        lambda a: linalg.norm(a, axis=(0, -2)),
        lambda a: linalg.cond(a[:2], 1),
        lambda a: linalg.pinv(a, 0.1, rtol=0.1),
        lambda a: linalg.pinv(a, [0.1, 0.2]),
        lambda a: linalg.matrix_rank(a, 0.1, rtol=0.1),
        lambda a: linalg.matrix_power(a, 1.5),
        lambda a: linalg.multi_dot([a]),
        lambda a: linalg.tensorinv(a, 0),
        lambda a: linalg.cross(a[:, :2], a[:, :2]),
        lambda a: linalg.outer(a, a),
    ],
)
def test_bad_arguments_raise_as_in_numpy(program):
    with pytest.raises((TypeError, ValueError)) as expected:
        program(np.eye(3))
    with pytest.raises(expected.type):
        program(vk.eye(3))
