"""vkarray.scipy.linalg, against SciPy."""

import numpy as np
import pytest
import scipy.linalg
from scipy_support import agree_with_scipy
from support import MATRIX, leaves, sample

import vkarray as vk

N = 20  # More than one panel.
A, B = sample("f8", (N, N)), sample("f8", (N, 3), 1)
DOMINANT = A + 4 * N * np.eye(N)
POSITIVE = A @ A.T + N * np.eye(N)


def agree(program, *inputs, close=20, **options):
    """Errors are relative to the largest element of each matrix or vector."""

    def run(scipy, *arrays):
        results = leaves(program(scipy.linalg, *arrays))
        return [(vk if scipy is vk.scipy else np).asarray(x)[None, None] for x in results]

    agree_with_scipy(run, *inputs, close=close, normwise=MATRIX, **options)


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_triangular_systems(dtype):
    def program(linalg, a, b):
        return [linalg.solve_triangular(a, b, trans, lower) for trans in (0, "T", "C") for lower in (False, True)]

    agree(program, sample(dtype, (N, N)) + DOMINANT.astype(dtype), sample(dtype, (N, 3)))


def test_a_triangular_system_with_many_right_hand_sides():
    def program(linalg, a, b):
        return linalg.solve_triangular(a, b), linalg.solve_triangular(a / 80, b, lower=True, unit_diagonal=True)

    agree(program, sample("f8", (37, 37)) + 80 * np.eye(37), sample("f8", (37, 4100)))


def test_triangular_systems_of_other_shapes():
    def program(linalg, a, b):
        solve = linalg.solve_triangular
        stacked = solve(np.stack([a, a.T]), b[::-1, 0], unit_diagonal=True)
        return stacked, solve(a[:1, :1], b[:1]), solve(a, b[:, :0]), solve(a[:0, :0], b[:0, 0])

    agree(program, DOMINANT / 80, B, storage="texture")


@pytest.mark.parametrize("shape", [(2, N, 3), (N, 37), (1, 1), (0, 0)])
def test_lu_has_lapacks_pivots(shape):
    agree(lambda linalg, a: linalg.lu_factor(a), sample("f8", shape))


def test_the_three_forms_of_a_permutation():
    def program(linalg, a):
        return linalg.lu(a), linalg.lu(a, permute_l=True), linalg.lu(a, p_indices=True)

    agree(program, sample("f8", (2, N, 3)))


def test_factors_solve_systems():
    def program(linalg, a, positive, b):
        by_lu = [linalg.lu_solve(linalg.lu_factor(a), b, trans) for trans in (0, 1)]
        factors = [linalg.cho_factor(positive, lower) for lower in (False, True)]
        solutions = [linalg.cho_solve(factor, b[:, 0]) for factor in factors]
        return by_lu, solutions, linalg.cholesky(positive), linalg.cholesky(positive, True)

    agree(program, A, POSITIVE, B)


def test_a_zero_pivot_is_a_warning_and_one_out_of_range_an_error():
    with pytest.warns(scipy.linalg.LinAlgWarning, match="singular"):
        factors, pivots = vk.scipy.linalg.lu_factor(np.ones((N, N)))
    with pytest.raises(ValueError, match="pivot"):
        vk.scipy.linalg.lu_solve((factors, pivots + 1), B)
    assert np.isnan(vk.scipy.linalg.lu_solve((A, pivots - 10**6), B, check_finite=False)).all()


@pytest.mark.parametrize("structure", [None, "pos", "her", "diagonal", "tridiagonal", "lower triangular"])
def test_solve_reads_only_what_the_structure_needs(structure):
    agree(lambda linalg, a, b: linalg.solve(a, b, True, assume_a=structure, transposed=True), DOMINANT, B)


def test_what_numpy_has_too():
    def program(linalg, a, b):
        tall = a[:, :3]
        factors = linalg.qr(tall), linalg.qr(tall, mode="r")
        fitted = linalg.lstsq(tall, b), linalg.pinv(tall, return_rank=True)
        return factors, fitted, linalg.inv(a), linalg.det(a), linalg.norm(b * 1e200)

    agree(program, A[:5, :5], B[:5, 0])


def test_eigenvalues():
    def program(linalg, a, b):
        pairs = [linalg.eigh(a, b, type=type, subset_by_index=(1, 3)) for type in (1, 3)]
        chosen = linalg.eigvalsh(a, lower=False, subset_by_value=(0, np.inf))
        return [(values, abs(vectors)) for values, vectors in pairs], chosen

    agree(program, A[:4, :4], POSITIVE[:4, :4])


def test_each_exponential_of_a_stack_is_scaled_for_itself():
    a = A[:5, :5]
    stack = np.stack([a * 0, a / 100, a * 5, np.triu(a) - np.diag([1e6, 0, 0, 0, 0])])
    agree(lambda linalg, a: [*linalg.expm(a), linalg.expm(a[0, :0, :0])], stack)
    stack[0] = np.diag([2000, -np.inf, 0, 1, 2])
    np.testing.assert_array_equal(vk.scipy.linalg.expm(stack)[0] != 0, np.diag([1, 0, 1, 1, 1]))


@pytest.mark.parametrize("bands", [(1, 1), (1, 0), (0, 1)])
def test_stacks_of_tridiagonal_systems_pivot(bands):
    ab = sample("f8", (4, sum(bands) + 1, 6))
    ab[:, 1, ::2] *= 0 if all(bands) else 1
    agree(
        lambda linalg, ab, b: (linalg.solve_banded(bands, ab, b), linalg.solve_banded(bands, ab[1], b[:, 0])), ab, B[:6]
    )


@pytest.mark.parametrize("diagonal", [10, 0])
def test_a_long_tridiagonal_system_is_cut_only_where_that_is_stable(diagonal):
    """With zeros on the diagonal, every piece is singular, though the whole is not."""
    ab, b = np.array([[1.0], [diagonal], [-1]]) + np.zeros(2100), sample("f8", 2100)
    agree(lambda linalg, ab, b: linalg.solve_banded((1, 1), ab, b), ab, b)


@pytest.mark.parametrize("side", [-1.0, 1.0])
def test_a_long_singular_system_is_found_out_even_if_it_has_solutions(side):
    ab = np.array([[side], [2], [side]]) + np.zeros(2100)
    ab[1, [0, -1]] = 1
    for b in sample("f8", 2100), np.zeros(2100), np.pad([1, side], (0, 2098)):
        with pytest.raises(np.linalg.LinAlgError):
            vk.scipy.linalg.solve_banded((1, 1), ab, b)


@pytest.mark.parametrize(("diagonal", "waits"), [(2, 1), (1.3, 4)])
def test_a_long_regular_system_is_seen_to_be_so(diagonal, waits):
    """By the dominance of its diagonal, or else by a solution for noise."""
    ab, b = vk.asarray(np.array([[-1.0], [diagonal], [-1]]) + np.zeros(2100)), vk.asarray(sample("f8", 2100))
    with vk.profile() as profile:
        vk.scipy.linalg.solve_banded((1, 1), ab, b, check_finite=False)
    assert profile.downloaded == waits


@pytest.mark.parametrize(
    "program",
    [
        lambda linalg, a, b: linalg.solve_triangular(a * 0, b),
        lambda linalg, a, b: linalg.solve_triangular(a * 0, b * np.nan),
        lambda linalg, a, b: linalg.solve_triangular(a, b[1:]),
        lambda linalg, a, b: linalg.solve(a * 0, b),
        lambda linalg, a, b: linalg.solve(a, b, assume_a="round"),
        lambda linalg, a, b: linalg.inv(a[1:]),
        lambda linalg, a, b: linalg.cholesky(a * 0),
        lambda linalg, a, b: linalg.lu_factor(a * np.nan),
        lambda linalg, a, b: linalg.solve_banded((1, 1), a[:3] * 0, b),
        lambda linalg, a, b: linalg.solve_banded((1, 1), a, b),
        lambda linalg, a, b: linalg.expm(b),
        lambda linalg, a, b: linalg.eigh(a, subset_by_index=(0, N)),
        lambda linalg, a, b: linalg.qr(a, mode="reduced"),
    ],
)
def test_mistakes_raise_what_scipy_raises(program):
    agree(program, A, B)


def test_positions_that_differ_between_releases_are_left_to_scipy():
    with pytest.raises(vk.FallbackError, match="by keyword"):
        vk.scipy.linalg.eigvals(A, None, False, False, True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # SciPy is to drop float16 and booleans.
def test_result_dtypes_are_scipys():
    for dtype in ["?", "i1", "i4", "f2", "f4", "c8"]:
        a = np.ones((0, 0), dtype)
        for name, count in {"solve_triangular": 2, "solve": 2, "cholesky": 1, "inv": 1, "expm": 1, "det": 1}.items():
            got, expected = (getattr(linalg, name)(*[a] * count) for linalg in (vk.scipy.linalg, scipy.linalg))
            assert got.dtype == expected.dtype, (name, dtype)


@pytest.mark.parametrize("name", ["solve_triangular", "solve"])
def test_finiteness_and_singularity_take_one_download(name):
    a, b = vk.asarray(DOMINANT), vk.asarray(B)
    with vk.profile() as profile:
        getattr(vk.scipy.linalg, name)(a, b)
    assert profile.downloaded == np.dtype(int).itemsize
