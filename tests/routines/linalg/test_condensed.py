"""Eigenvalues and singular values of matrices too large for one dispatch, by way of tridiagonal and bidiagonal form."""

import numpy as np
import pytest
from numpy import linalg
from support import LINE, agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from tools.residuals import matrix
from vkarray.device import default_device
from vkarray.kernels.linalg import bisection
from vkarray.routines.linalg import condensed, jacobi

N = 45


def test_values_alone(storage):
    def program(a):
        return linalg.eigvalsh(a[::-1], "U"), linalg.svdvals(a[3:]), linalg.svd(a, compute_uv=False, hermitian=True)

    agree(program, sample("f8", (N, N)), storage=storage, close=10, normwise=LINE)


def test_a_stack_whose_first_steps_are_shared_among_workgroups():
    with tuned(shrunk=["CONDENSED_BY_ONE_GROUP"]):
        a = sample("c8", (2, 41, 37))
        agree(lambda a: (linalg.eigvalsh(a[:, 4:]), linalg.svdvals(a)), a, close=10, normwise=LINE)


def test_rows_beyond_one_workgroup_and_a_search_in_several_dispatches(monkeypatch):
    monkeypatch.setattr(bisection, "_MOST_TURNS", 5000)
    a = sample("f8", (261, 261))
    agree(lambda a: (linalg.eigvalsh(a), linalg.svdvals(a[:, :175])), a, close=10, normwise=LINE)


def test_a_diagonal_matrix_gives_exact_results():
    diagonal = np.r_[sample("f8", N - 5), 0, 0, 1, 1, 1e-200]
    a = np.diag(diagonal)
    assert_same(linalg.eigvalsh(vk.asarray(a)), np.sort(diagonal))
    assert_same(linalg.svdvals(vk.asarray(a)), np.sort(abs(diagonal))[::-1])
    assert_same(abs(linalg.eigh(vk.eye(N)).eigenvectors), np.eye(N))


def test_small_singular_values_keep_their_digits():
    grades = np.geomspace(1, 1e-180, N)
    bidiagonal = np.triu(np.tril(sample("f8", (N, N)), 1)) * grades
    tall = sample("f8", (3 * N, N)) * grades
    agree(lambda *matrices: [linalg.svdvals(a) for a in matrices], bidiagonal, tall, close=10)


@pytest.mark.parametrize(("n", "most"), [(N, 12), (140, 24)])
def test_a_column_takes_one_dispatch_until_few_are_left(n, most):
    a = vk.asarray(sample("f8", (n, n)))
    with vk.profile() as counts:
        np.asarray(linalg.eigvalsh(a))
    assert counts.dispatches <= (most if default_device().adapter.float64 else n + 12)


def _with_eigenvalues(values):
    q = linalg.qr(sample("f8", (N, N))).Q
    a = q * values @ q.T
    return (a + a.T) / 2


def _glued():
    """Wilkinson's matrices, whose eigenvalues come in close pairs, weakly joined."""
    beside = np.where(np.arange(1, N) % 15, 1, 1e-10)
    return np.diag(abs(np.arange(N) % 15 - 7.0)) + np.diag(beside, 1) + np.diag(beside, -1)


@pytest.mark.parametrize(
    "a",
    [
        _with_eigenvalues(np.arange(N) % 2 + 1),
        _with_eigenvalues(1 + 1e-14 * np.arange(N)),
        _with_eigenvalues(np.geomspace(1, 1e-30, N)),
        np.ones((N, N)),
        _glued(),
        np.stack([np.zeros((N, N)), matrix("random", "f8", N, N, "hermitian")]),
    ],
    ids=["repeated", "clustered", "graded", "rank one", "glued", "mixed"],
)
def test_vectors_of_close_eigenvalues(a):
    found, eps = linalg.eigh(vk.asarray(a)), np.finfo(float).eps
    assert_same(found.eigenvalues, linalg.eigvalsh(a), close=10, normwise=LINE)
    values, v = map(np.asarray, found)
    assert (np.diff(values) >= 0).all()
    assert (linalg.matrix_norm(a @ v - v * values[..., None, :]) <= 8 * eps * linalg.matrix_norm(a)).all()
    assert (linalg.matrix_norm(v.mT @ v - np.eye(N)) <= 4 * eps * N**0.5).all()


def test_separate_eigenvalues_need_no_sweeps(monkeypatch):
    monkeypatch.setattr(condensed, "_BLOCK", 23)
    monkeypatch.delattr(jacobi, "in_blocks")
    a = matrix("random", "f8", N, N, "hermitian")
    agree(lambda a: abs(linalg.eigh(a).eigenvectors), a, close=100, normwise=LINE)


@pytest.mark.parametrize("rank", [35, 20])
def test_least_squares_of_a_tall_matrix(rank):
    a = sample("f8", (80, rank)) @ sample("f8", (rank, 35), 1) if rank < 35 else sample("f8", (80, 35))
    agree(linalg.lstsq, a, sample("f8", 80, 2), close=20, normwise=[LINE, None, None, LINE])


def test_a_nan_on_the_right_spoils_only_its_own_solution():
    a, b = sample("f8", (80, 35)), sample("f8", (80, 2), 1)
    b[3, 0] = np.nan
    for columns in (1, 2):
        x, _, rank, values = linalg.lstsq(vk.asarray(a), vk.asarray(b[:, :columns]))
        assert np.isnan(np.asarray(x)[:, 0]).all()
        assert rank == 35
        assert_same(values, linalg.svdvals(a), close=10, normwise=LINE)
    assert_same(x[:, 1], linalg.lstsq(a, b[:, 1])[0], close=20, normwise=LINE)
