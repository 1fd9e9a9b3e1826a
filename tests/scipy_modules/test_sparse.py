"""Sparse matrices. Their entries are small integers, so that sums are exact in any order."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from support import assert_same

import vkarray as vk
from vkarray.scipy import sparse

KINDS = [f"{format}_{kind}" for format in ("csr", "csc", "coo") for kind in ("array", "matrix")]


def numbers(shape, dtype="f8", seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def with_rows(lengths, columns, dtype="f8", seed=0):
    """Its entries are out of order, and among them are duplicates and zeros."""
    indptr = np.cumsum([0, *lengths])
    indices = np.random.default_rng(seed).integers(0, columns, indptr[-1])
    return scipy.sparse.csr_array((numbers(indices.shape, dtype, seed), indices, indptr), (len(lengths), columns))


def assert_alike(got, expected):
    if scipy.sparse.issparse(expected):
        assert type(got) is getattr(sparse, type(expected).__name__)
        got, expected = got.to_scipy().toarray(), expected.toarray()
    else:
        assert isinstance(got, vk.VkArray)
    np.testing.assert_array_equal(np.asarray(got), np.asarray(expected), strict=True)


def check(expressions, **operands):
    """Each expression gives what it does with SciPy, or raises the same."""
    for expression in expressions:
        theirs = {"sparse": scipy.sparse, "np": np, **{name: x.copy() for name, x in operands.items()}}
        ours = {name: moved(x) for name, x in operands.items()} | {"sparse": sparse, "np": np}
        try:
            expected = eval(expression, theirs)
        except (IndexError, NotImplementedError, ValueError) as error:
            with pytest.raises(type(error)):
                eval(expression, ours)
        else:
            assert_alike(eval(expression, ours), expected)


def moved(x):
    return getattr(sparse, type(x).__name__)(x) if scipy.sparse.issparse(x) else vk.asarray(x)


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_matrix"])
@pytest.mark.parametrize("lengths", [[3, 0, 9, 1, 0, 4, 2], [0] * 7], ids=["some", "none"])
def test_operations_give_scipys_classes_and_values(kind, lengths):
    A, B = (getattr(scipy.sparse, kind)(with_rows(lengths, 5, seed=seed)) for seed in (0, 1))
    expressions = """
        A.toarray(); A.T; A.tocsr(); A.tocsc(); A.tocoo(); A.copy(); A + B; A - B.tocsr(); A + 0; A + 1
        A + B.T; D - A; -A; 2 * A; A / 4; A.multiply(B); A.multiply(x); A @ x; D.T @ A; np.ones(7) @ A; A @ B.T; A @ B
        A @ D; A.sum(); A.sum(0); A.sum(axis=-1); A.sum(2); A.diagonal(); A.diagonal(-3); A.diagonal(9); A * B.T
        sparse.csr_array(D); sparse.kron(A, B, format="csr"); A.sum_duplicates() or A; A.eliminate_zeros() or A
    """
    subscripts = [] if "coo" in kind else ["A[1:4]", "A[::-2, 1:3]", "A[4:2]", "A[[2, -1, 2]]", "A[2, 1]", "A[9:, 9]"]
    check([*map(str.strip, expressions.strip().replace("\n", ";").split(";")), *subscripts],
          A=A, B=B, x=numbers((5,)), D=numbers((7, 5)))  # fmt: skip


def test_constructors():
    check(
        [
            "sparse.diags(x, format='csr')",
            "sparse.diags([x, 2.0, x], [0, -1, 2], format='csc')",
            "sparse.diags_array([1.0, -2, 1], offsets=[-1, 0, 1], shape=(5, 7), format='coo')",
            "sparse.diags([x, x], [0, 0])",
            "sparse.diags(x, shape=(9, 9))",
            "sparse.eye(4, 6, 1, format='csr')",
            "sparse.eye_array(1, format='csr') @ x[:1]",
            "sparse.identity(0, format='csr')",
            "sparse.csc_matrix((3, 0))",
            "sparse.csr_array((x, ([0, 3, 0, 1, 0], [2, 2, 2, 0, 1])))",
        ],
        x=numbers((5,)),
    )
    assert_alike(sparse.csr_array(scipy.sparse.eye_array(3).tolil()), scipy.sparse.eye_array(3).tocsr())


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_products_with_rows_of_very_unequal_length(dtype):
    A = with_rows([0, 1, 40_000, *[0] * 2500, 1023, 1024, 17, *[5] * 500, 3000], 101, dtype)
    check(["A @ X[:, 0]", "A @ X[::-1, 1:6:2]", "A @ X"], A=A, X=numbers((101, 9), dtype))


@pytest.mark.parametrize(("longest", "dtype"), [(8, "f8"), (32, "i1"), (33, "f8"), (129, "f8")])
def test_sparse_products_and_diagonals_of_short_and_long_rows(longest, dtype):
    A, B = with_rows([0, longest, *[3] * 300, 0], 40, dtype), with_rows([0, 9, 1, 4] * 10, 50, dtype)
    B.sum_duplicates()
    expressions = ["A @ B", "A[:, ::-1] @ B[:, ::-1]", "A[:, :1] @ B[:1]", "A.diagonal(-1)", "A.diagonal(7)"]
    check(expressions if longest == 8 else expressions[::3], A=A, B=B)


def test_duplicates_are_added_before_a_cast_and_after_a_product():
    A = sparse.csr_array(([1.5, -0.5], [0, 0], [0, 2]))
    assert np.isnan((sparse.csr_array([[np.inf]]) @ A).data.item())
    A.data[1] = 0.5
    assert A.sum(dtype=int) == A.sum(1, dtype=int).item() == 2


def test_adding_a_sparse_matrix_in_place_to_a_dense_one():
    A = with_rows([3, 2, 9], 5)
    dense = vk.asarray(numbers(A.shape))
    dense += moved(A)
    assert_alike(dense, numbers(A.shape) + A)


@pytest.mark.parametrize("dtype", ["?", "i1"])
def test_products_of_narrow_integers_in_textures(dtype):
    A, X = with_rows([3, 0, 900], 5, dtype), numbers((5, 3), dtype)
    assert_alike(moved(A) @ vk.asarray(X, storage="texture"), A @ X)


def test_repeated_products_neither_upload_nor_wait():
    A, x = moved(with_rows([5] * 500, 500)), vk.asarray(numbers((500,)))
    vk.evaluate(A @ x, A.T @ x)
    with vk.profile() as counts:
        vk.evaluate(A @ x, A.T @ x)
    assert (counts.dispatches, counts.uploaded, counts.downloaded) == (4, 0, 0)


@pytest.mark.parametrize(
    ("indices", "indptr"),
    [([0, 3], [0, 1, 2]), ([-1, 0], [0, 1, 2]), ([0, 1 << 32], [0, 1, 2]), ([0, 1], [1, 1, 2]), ([0, 1], [0, 9, 2]),
     ([0, 1], [0, 1, 3]), ([0, 1], [0, 2]), ([0], [0, 1, 1])],
)  # fmt: skip
def test_bad_indices_are_refused(indices, indptr):
    with pytest.raises(ValueError, match="ind"):
        sparse.csr_array((np.ones(2), indices, indptr), (2, 3))


@pytest.mark.parametrize(("kind", "name"), [("csr", "indices"), ("csc", "indptr"), ("coo", "row")])
def test_later_writes_are_seen_and_checked(kind, name):
    theirs, x = with_rows([3, 2, 9], 5).asformat(kind), numbers((5,))
    ours = moved(theirs)
    transposed, copy, before = ours.T, ours.copy(), theirs @ x
    assert_alike(ours @ x, before)
    for matrix in ours, theirs:
        getattr(matrix, name)[1] = 0
        matrix.data[2] = 7
    assert_alike(ours @ x, theirs @ x)
    assert_alike(x @ transposed, theirs @ x)
    getattr(ours, name)[1] = 1 << 30
    for use in lambda: ours @ x, lambda: x @ transposed, ours.toarray, ours.to_scipy:
        with pytest.raises(ValueError, match=r"outside|indptr"):
            use()
    assert_alike(copy @ x, before)


@pytest.mark.parametrize("kind", KINDS)
def test_pickles(kind):
    theirs = getattr(scipy.sparse, kind)(with_rows([3, 2, 9], 5))
    assert_alike(pickle.loads(pickle.dumps(moved(theirs))), theirs)


def test_other_names_go_through_the_door(monkeypatch):
    A = with_rows([3, 2, 9], 3) + 20 * scipy.sparse.eye_array(3)
    with pytest.raises(vk.FallbackError, match="max"):
        moved(A).max()
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    check(["sparse.hstack([A, A])", "A.max()", "A > 1", "A.setdiag(2) or A", "sparse.linalg.spsolve(A, x)"],
          A=A, x=numbers((3,)))  # fmt: skip
    check(["(T := A.T, A.setdiag(2))[0]", "(T := A.T, A.__setitem__((1, 1), 5))[0]"], A=A.sorted_indices())
    assert isinstance(moved(A).tolil(), scipy.sparse.lil_array)
    assert isinstance(sparse.coo_array(np.ones(3)), scipy.sparse.coo_array)


def system(hermitian=False, n=60):
    R = with_rows([3] * n, n) / 8
    A = (R @ R.T if hermitian else R) + scipy.sparse.diags_array(np.linspace(2, 9, n))
    return A.tocsr(), numbers((n,), seed=1)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])
def test_solvers_stop_where_scipys_do(name):
    A, b = system(hermitian=name == "cg")
    jacobi = scipy.sparse.diags_array(1 / A.diagonal())
    always = {"restart": 4, "callback_type": "pr_norm"} if name == "gmres" else {}
    for options in {}, {"maxiter": 6}:
        calls, our_calls, options = [], [], options | always | {"M": jacobi, "x0": b}
        x, info = getattr(scipy.sparse.linalg, name)(A, b, callback=calls.append, **options)
        for callback in None, our_calls.append:
            got = getattr(sparse.linalg, name)(moved(A), b, callback=callback, **options)
            assert_same(got, (x, info), close=10, normwise=-1)
        assert len(our_calls) == len(calls)
    assert_same(getattr(sparse.linalg, name)(A, 0 * b), (0 * b, 0))
    with pytest.raises(ValueError, match="shape"):
        getattr(sparse.linalg, name)(A, b[1:])


def test_breakdown_is_reported():
    A, b = scipy.sparse.csr_array(np.eye(60)[::-1]), np.eye(60)[0]
    options = {"M": scipy.sparse.eye_array(60), "x0": 0 * b}
    assert_same(sparse.linalg.bicgstab(A, b, **options), scipy.sparse.linalg.bicgstab(A, b, **options))


@pytest.mark.parametrize("name", ["maxiter", "restart"])
def test_gmres_does_not_claim_success_without_a_step(name):
    with pytest.raises(ValueError, match=name):
        sparse.linalg.gmres(*system(), **{name: 0})


def test_cg_seldom_waits():
    A, b = map(moved, system(hermitian=True))
    M = sparse.csr_array(scipy.sparse.eye_array(60))
    vk.evaluate(A @ b, M @ b)
    with vk.profile() as counts:
        assert sparse.linalg.cg(A, b, b, rtol=0, maxiter=18, M=M)[1] == 18
    assert counts.downloaded == 8 * (1 + 18 // 6)
    assert counts.dispatches <= 18 * 7


@pytest.mark.parametrize("options", [{"atol": 1e-2}, {"damp": 0.7, "calc_var": True, "iter_lim": 9}, {"conlim": 5}])
def test_lsqr(options):
    A, b = system()
    A = A[:, :50]
    (x, *report, variances), expected = sparse.linalg.lsqr(A, b, **options), scipy.sparse.linalg.lsqr(A, b, **options)
    assert_same([x, variances], [expected[0], expected[-1]], close=100, normwise=-1)
    assert report == pytest.approx(expected[1:-1], rel=1e-11)


def test_eigsh():
    A, _ = system(hermitian=True)
    values, vectors = map(np.asarray, sparse.linalg.eigsh(A, 2, ncv=8))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(A.toarray())[-2:], rtol=1e-13)
    np.testing.assert_allclose(A @ vectors, vectors * values, rtol=0, atol=1e-13)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(2), rtol=0, atol=1e-13)


def test_eigsh_of_a_complex_matrix_puts_the_most_wanted_first():
    A = scipy.sparse.diags_array(np.r_[np.linspace(0, 1, 58), 5, 7] + 0j)
    values, vectors = map(np.asarray, sparse.linalg.eigsh(A, 2, ncv=8))
    np.testing.assert_allclose(values, scipy.sparse.linalg.eigsh(A, 2)[0], rtol=1e-13)
    np.testing.assert_allclose(A @ vectors, vectors * values, rtol=0, atol=1e-12)


@pytest.mark.parametrize("scale", [1, 1e-200])
def test_eigsh_finds_each_copy_of_a_repeated_eigenvalue_at_any_scale(scale):
    A = scipy.sparse.diags_array(scale * np.r_[np.linspace(1, 2, 56), 3, 4, 4, 4])
    values = sparse.linalg.eigsh(A, 3, ncv=8, tol=1e-4, v0=np.full((60, 1), scale))[0]
    np.testing.assert_allclose(np.asarray(values), [4 * scale] * 3, rtol=1e-4)


def test_eigsh_leaves_an_invariant_subspace_and_reports_failure():
    assert_same(sparse.linalg.eigsh(sparse.eye(60), 2, ncv=8)[0], np.ones(2), close=1)
    with pytest.raises(scipy.sparse.linalg.ArpackNoConvergence):
        sparse.linalg.eigsh(system(hermitian=True)[0], 2, ncv=8, maxiter=1)


def test_operators():
    A, x = with_rows([3, 2, 9], 3), numbers((3,))
    of_functions = "sparse.linalg.LinearOperator((3, 3), lambda v: A @ v, lambda v: A.T @ v, dtype=float)"
    for operator in of_functions, "sparse.linalg.aslinearoperator(A)", "sparse.linalg.aslinearoperator(A.toarray())":
        uses = "L @ x", "x @ L", "L.T(x[:, None])", "(2 * L - L.H @ L ** 2) @ x", "L.matvec(x[1:])"
        check([f"(lambda L: {use})({operator})" for use in uses], A=A, x=x)
