"""`eig`, `eigvals` and `roots`. `test_linalg_residuals.py` holds them to LAPACK's accuracy."""

import numpy as np
import pytest
from numpy import linalg
from support import LINE, MATRIX, agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray.kernels.linalg.eig import sweeps
from vkarray.kernels.linalg.eig.workspace import LARGEST


def solved(a):
    return [np.asarray(x) for x in linalg.eig(vk.asarray(a))]


def assert_decomposes(a):
    values, vectors = solved(a)
    scale, n = abs(a).max(MATRIX, keepdims=True), a.shape[-1]
    scale[scale == 0] = 1
    assert abs(a / scale @ vectors - vectors * (values[..., None, :] / scale)).max() <= 16 * n * np.finfo(float).eps
    np.testing.assert_allclose(linalg.norm(vectors, axis=-2), 1, 1e-14)
    return values, vectors


def unsigned(a):
    """The sign of a real matrix's vector turns on the number of sweeps, and so on rounding."""
    values, vectors = linalg.eig(a)
    return values, vectors * np.sign(vectors[..., :1, :].real)


@pytest.mark.parametrize("storage", ["buffer", "texture"])
@pytest.mark.parametrize("dtype", ["i4", "f4", "f8", "c8", "c16"])
def test_order_dtypes_and_normalisation_are_numpys(dtype, storage):
    agree(unsigned, sample(dtype, (2, 3, 5, 5)), storage=storage, close=20, normwise=[LINE, MATRIX])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (1, 1), (3, 1, 1), (2, 2), (3,), (2, 3), ()])
@pytest.mark.parametrize("dtype", ["f2", "f4", "c16"])
def test_small_and_wrong_arguments(shape, dtype):
    agree(lambda a: (linalg.eigvals(a), linalg.eig(a)), sample(dtype, shape), close=10, normwise=LINE)


def test_views():
    agree(lambda a: linalg.eigvals(a[::-2, 1:, ::2].mT), sample("f8", (3, 5, 7)), close=20, normwise=LINE)


@pytest.mark.parametrize(
    "a",
    [[[2, 1], [0, 3]], [[2, 0], [1, 3]], [[0, 1], [-1, 0]], [[1, 2], [2, 1]], [[1, 1], [0, 1]], np.zeros((3, 3)),
     np.eye(3, dtype=bool), [[1, 0, 0], [2, 3, 0], [4, 5, 6]], [[1, 2, 3], [0, 4, 0], [5, 6, 7]],
     [[1, 1e200], [1e-200, 1]], np.diag([1e200, 1e-200])],
)  # fmt: skip
def test_textbook_matrices(a):
    agree(linalg.eig, np.array(a), close=4, normwise=LINE)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_a_long_stack_is_mostly_in_numpys_order_and_takes_few_dispatches(dtype):
    a = sample(dtype, (1001, 8, 8))
    with vk.profile() as counts:
        values, _ = assert_decomposes(a)
    assert counts.dispatches <= 20
    assert np.isclose(values, linalg.eigvals(a)).all(-1).mean() > 0.95
    assert_same(linalg.eigvals(vk.asarray(a)), values)


def test_pairs_are_exact_conjugates_and_other_vectors_are_real():
    values, vectors = solved(sample("f8", (50, 7, 7)))
    matrix, first = np.nonzero(values.imag > 0)
    assert len(first) == np.count_nonzero(values.imag < 0) > 0
    np.testing.assert_array_equal(values[matrix, first + 1], values[matrix, first].conj())
    np.testing.assert_array_equal(vectors[matrix, :, first + 1], vectors[matrix, :, first].conj())
    assert not vectors.mT[values.imag == 0].imag.any()


def hard_matrices(dtype, n):
    a, eye = sample(dtype, (n, n)), np.eye(n)
    q, grades = linalg.qr(a).Q, np.geomspace(1, 1e-120, n)
    defective = [eye + np.eye(n, k=1), q @ np.eye(n, k=1) @ q.conj().T, np.triu(a, 1), np.tril(a)]
    defective.append(np.kron(np.eye(n // 2), [[0, 1], [-1, 0]]) + np.eye(n, k=2))
    stalling = [np.roll(eye, 1, 0), q, a - a.T, np.eye(n, k=1) + np.diag(grades[1:] ** 2, -1) + np.eye(n, k=1 - n)]
    extreme = [a * 1e306, a * 1e-300, a * grades * grades[:, None], a * (abs(a) > 3), np.ones((n, n)), eye + 1e-16 * a]
    return np.array(defective + stalling + extreme, dtype)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_hard_matrices_give_the_same_bits_however_the_work_is_shared(dtype):
    a = hard_matrices(dtype, 6)
    by_threads = assert_decomposes(a)
    for shrunk in ["EIGENPROBLEM_ITERATIONS"], ["EIGENPROBLEM_ITERATIONS", "THREAD_PER_EIGENPROBLEM"]:
        with tuned(shrunk=shrunk):
            for got, expected in zip(solved(a), by_threads):
                np.testing.assert_array_equal(got, expected)


def test_balancing_keeps_the_eigenvalues_of_a_badly_scaled_matrix():
    a, scales = sample("f8", (6, 6)), np.geomspace(1e-40, 1e40, 6)
    values = np.asarray(linalg.eigvals(vk.asarray(a * scales / scales[:, None])))
    np.testing.assert_allclose(np.sort(values), np.sort(linalg.eigvals(a)), 1e-12)


def test_the_largest_matrices_stay_within_the_loop_limit():
    a = sample("f8", (LARGEST, LARGEST))
    assert_decomposes(np.stack([a, np.tril(a), np.eye(LARGEST) + np.eye(LARGEST, k=1)]))
    with pytest.raises(vk.FallbackError):
        linalg.eigvals(vk.eye(LARGEST + 1))


@pytest.mark.parametrize("odd", [np.nan, np.inf, complex(0, -np.inf)])
def test_a_matrix_that_is_not_finite_raises(odd):
    a = sample(type(odd), (70, 3, 3))
    a[67, 0, 2] = odd
    with pytest.raises(linalg.LinAlgError, match="infs or NaNs"):
        linalg.eig(vk.asarray(a))


def test_running_out_of_sweeps_raises(monkeypatch):
    monkeypatch.setattr(sweeps, "_SWEEPS_PER_ROW", 1)
    with tuned(gpu=False), pytest.raises(linalg.LinAlgError, match="did not converge"):
        linalg.eigvals(vk.asarray(sample("f8", (12, 12))))


def test_the_standards_results_are_always_complex():
    a = vk.asarray([[2.0, 1], [0, 3]])
    assert_same(vk.linalg.eigvals(a), np.array([2, 3], complex))
    assert_same(vk.linalg.eig(a), [x.astype(complex) for x in linalg.eig(np.asarray(a))], close=1)


@pytest.mark.parametrize(
    "p",
    [[3], [0, 0], [0, 2j, 0], [2, 4], [1, -2, 1], [0, 1, -6, 11, -6, 0, 0], np.float32([1, 0, 1, 0]), [1j, 2, 3, 4],
     sample("f8", 9), [1, np.nan, 1], [[1, 2]]],
)  # fmt: skip
def test_roots(p):
    agree(np.roots, np.array(p), close=10)


def test_roots_of_no_coefficients():
    assert_same(vk.roots(vk.zeros(0)), np.roots([]))
