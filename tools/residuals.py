"""Print the residuals of the factorisations as multiples of LAPACK's, and fail if one is over ten.

LAPACK is SciPy's, which works in the precision of its input. A residual is a Frobenius norm relative to its terms,
found in double precision on the host. Where LAPACK's is below one machine epsilon, it counts as that.
"""

import argparse
import functools
import sys

import numpy as np
import scipy.linalg

import vkarray as vk
from vkarray.kernels.linalg.eig.workspace import LARGEST

BOUND = 10
KINDS = ("random", "ill-conditioned", "rank-deficient")
DTYPES = ("float32", "float64", "complex64", "complex128")


def _normal(shape, is_complex, seed):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    return real + 1j * imag if is_complex else real


@functools.lru_cache(maxsize=4)
def _basis(rows, columns, is_complex, seed):
    return np.linalg.qr(_normal((rows, columns), is_complex, seed)).Q


def matrix(kind, dtype, rows, columns, form="general"):
    """`form` is general, hermitian (and indefinite) or definite.

    An ill-conditioned matrix has singular values that fall geometrically from 1 to 100 epsilons.
    """
    is_complex, count = np.dtype(dtype).kind == "c", min(rows, columns)
    if kind == "random":
        a = _normal((rows, columns), is_complex, 0)
        a = a @ _adjoint(a) + np.eye(rows) if form == "definite" else a
    else:
        values = np.geomspace(1, 100 * float(np.finfo(dtype).eps), count)
        if kind == "rank-deficient":
            values = np.linspace(2, 1, count) * (np.arange(count) < count // 2)
        if form == "hermitian":
            values[1::2] *= -1
        left = _basis(rows, count, is_complex, 1)
        a = left * values @ _adjoint(_basis(columns, count, is_complex, 2) if form == "general" else left)
    return (a if form == "general" else (a + _adjoint(a)) / 2).astype(dtype)


def _adjoint(a):
    return a.conj().mT


def _relative(error, *terms):
    return np.linalg.norm(error) / (np.prod([np.linalg.norm(term) for term in terms]) or 1)


def _departure(q):
    """From having orthonormal columns."""
    return _relative(_adjoint(q) @ q - np.eye(q.shape[1]), q)


def _of_solve(a, b, x):
    return {"Ax-b": _relative(a @ x - b, a, x)}


def _of_cholesky(a, lower):
    return {"LL'-A": _relative(lower @ _adjoint(lower) - a, a)}


def _of_qr(a, q, r):
    return {"QR-A": _relative(q @ r - a, a), "Q'Q-I": _departure(q)}


def _of_eigh(a, w, v):
    return {"AV-VW": _relative(a @ v - v * w, a), "V'V-I": _departure(v)}


def _of_eig(a, w, v):
    return {"AV-VW": _relative(a @ v - v * w, a)}


def _of_svd(a, u, s, vh):
    return {"USV'-A": _relative(u * s @ vh - a, a), "U'U-I, V'V-I": max(_departure(u), _departure(_adjoint(vh)))}


def _lapack_solve(a, b):
    return scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b)


# The form of the input, the residuals, our function, and the LAPACK driver that NumPy uses.
FUNCTIONS = {
    "solve": ("general", _of_solve, np.linalg.solve, _lapack_solve),
    "cholesky": ("definite", _of_cholesky, np.linalg.cholesky, functools.partial(scipy.linalg.cholesky, lower=True)),
    "qr": ("general", _of_qr, np.linalg.qr, functools.partial(scipy.linalg.qr, mode="economic")),
    "eigh": ("hermitian", _of_eigh, np.linalg.eigh, functools.partial(scipy.linalg.eigh, driver="evd")),
    "eig": ("general", _of_eig, np.linalg.eig, scipy.linalg.eig),
    "svd": (
        "general",
        _of_svd,
        *(functools.partial(f, full_matrices=False) for f in (np.linalg.svd, scipy.linalg.svd)),
    ),
}


def kinds_for(name):
    """A rank-deficient matrix has neither an inverse nor a Cholesky factor."""
    return KINDS[:2] if name in ("solve", "cholesky") else KINDS


def ratios(name, kind, dtype, rows, columns=None):
    """Each residual of a function, over LAPACK's."""
    form, residuals, ours, lapack = FUNCTIONS[name]
    inputs = [matrix(kind, dtype, rows, columns or rows, form)]
    if name == "solve":
        inputs.append(matrix("random", dtype, rows, 3))

    def judge(results):
        arrays = (np.asarray(x) for x in (*inputs, *(results if isinstance(results, tuple) else [results])))
        return residuals(*(x.astype(np.promote_types(x.dtype, np.float64)) for x in arrays))

    got, reference = judge(ours(*map(vk.asarray, inputs))), judge(lapack(*inputs))
    return {label: got[label] / max(reference[label], float(np.finfo(dtype).eps)) for label in got}


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.residuals", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[8, 100, 1000])
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--functions", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    options, passed = parser.parse_args(), True
    print(f"Each cell has the ratios for {' / '.join(KINDS)} input. For `eig`, n is at most {LARGEST}.\n")
    print("| Function | dtype | Residual |", *(f"n = {n} |" for n in options.sizes))
    print("|---" * (3 + len(options.sizes)) + "|")
    for name in options.functions:
        for dtype in options.dtypes:
            sizes = [min(n, LARGEST) for n in options.sizes] if name == "eig" else options.sizes
            cells = [[ratios(name, kind, dtype, n) for kind in kinds_for(name)] for n in sizes]
            for label in cells[0][0]:
                texts = (" / ".join(f"{found[label]:.1f}" for found in cell) for cell in cells)
                print(f"| `{name}` | {dtype} | {label} |", *(f"{text} |" for text in texts), flush=True)
                passed &= all(found[label] <= BOUND for cell in cells for found in cell)
    if not passed:
        sys.exit(f"a residual is over {BOUND} times LAPACK's")


if __name__ == "__main__":
    main()
