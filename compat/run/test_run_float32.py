"""`vkarray run --float32` computes in single precision, and the script sees the dtypes and bytes that it expects."""

import pickle

import numpy as np
import pytest
from running import output, python, run, write

NOTICE = "vkarray: --float32"

# Each is a function's body, whose last expression is its result. `B` is large float64, `F` large float32, `I` large
# int64, and `x` small float64. No kernel of the first group may have a float64 in it.
SINGLE = """
B * 2 + 1, B.sum(), B.mean(0), B[3, 4], B[B > 0.5][:9], B.dtype.str, B.strides, B.nbytes, np.result_type(B, F).str
I / (I + 1), np.exp(-I), I * 0.5, I * B, I.astype(float), I < B, B * np.int64(3), np.where(I > 3, 1.0, 0.0)
F * np.float64(2), F * x, F + B, F * 2, B.astype("f4"), np.asarray(B, "f4"), np.asarray(F, float), B * x.tolist()
np.zeros(B.shape), np.ones(5000, complex), np.full(5000, 0.1), np.eye(70), np.zeros_like(I, float), np.zeros_like(B)
np.linspace(1e3, 2e3, 5000) * 2, np.arange(1e3, 1005, 1e-3) * 2, x[:, None] - x, np.outer(x, x), np.meshgrid(x, x)[0]
Z = B * 1j + 1; Z.real[0] = 5; Z, Z.imag, abs(Z), Z.sum(), np.cov(F), np.fft.rfft(B)[:, 0]
B += I; B[1] = x; B[2:] *= np.float64(2); F += B; np.multiply(B, x, out=B); B, F
B @ x, np.dot(B, I), np.concatenate([B, F, I]), np.clip(B, np.float64(0.2), 0.8), np.diff(B, prepend=x[:, None])
"""
SEEN = """
I[0] = np.full(70, 2.0**40 + 1); I[1, 1] = np.float64(2**30 + 1); I * 3, I.sum(), I.mean()
I /= 2
s = np.full(70, 2.0**30); s += B[0]; s -= 2**30; t = np.zeros(70); B.sum(0, None, t); np.add.at(s, I, 1); s, t
np.broadcast_arrays(F, B)[0], np.meshgrid(F[0], B)[0], np.full_like(F, np.float64(2)), np.interp(B, x, x)
r = B[3]; [B.__setitem__((i, 0), i) for i in range(70)]; B += 1; r *= 2; B, r, np.asarray(B, float) is B
np.asarray(B, "f4")[:] = 0; np.asarray(F, float)[:] = 0; B, F
v = B.view(np.int64); v[0] = 0; B += 1; B.view(complex)[1] = 2j; v.shape, v[0], B
v = I.view(float); v[:] = 1; B.view("f4").shape, I + 1, B.byteswap().byteswap(), B.astype(">f8")
B[:] = 1; r = B[0]; B.dtype = np.int64; r[:] = 0; B + 1
I.dtype = float; I[:] = 0.5; I * 2
R = B * 2; R.resize(80, 80); R + 1
B.tofile("raw"); np.save("saved", B[:9]); np.fromfile("raw"), np.load("saved.npy"), np.frombuffer(B.tobytes())
p = B.ctypes.data_as(ctypes.POINTER(ctypes.c_double)); p[4899] = 7; B += 1; np.float64(p[0]), B, memoryview(B).format
np.random.default_rng(1).random(out=B); np.apply_along_axis(np.sum, 0, B * 2), B * 2
m = np.memmap("map", float, "w+", shape=B.shape); a = np.asarray(m); a[:] = 2**30; a += I * 1.0; m - 2**30
m = np.frombuffer(bytearray(B.nbytes)); m[:] = 1 + 2**-40; y = m + B.ravel(); (m - 1) * 2**40, y
"""
CASES = {name: text.strip().splitlines() for name, text in [("single", SINGLE), ("seen", SEEN)]}

SCRIPT = """
import ctypes, pickle, sys
import numpy as np
{functions}
outcomes = []
for case in [function for name, function in globals().items() if name.startswith("case_")]:
    rng = np.random.default_rng(0)
    B, F, I = rng.random((70, 70)) + 0, rng.random((70, 70), "f4") + 0, rng.integers(9, size=(70, 70)) + 0
    try:
        outcomes.append(case(B, F, I, np.linspace(0, 1, 70)))
    except TypeError as error:
        outcomes.append(repr(error))
with open(sys.argv[1], "wb") as file:
    pickle.dump(outcomes, file)
"""


def function(number, line):
    *statements, last = line.split("; ")
    return f"def case_{number}(B, F, I, x): {'; '.join([*statements, last if '/=' in last else f'return {last}'])}\n"


def float_widths(folder):
    """The operands of `OpTypeFloat` in the kernels that a run has left in its cache. Emulation counts as 64."""
    modules = [np.frombuffer(path.read_bytes(), np.uint32) for path in folder.rglob("*.kernel")]
    emulated = {64 for words in modules if ((words[:-3] == 5 << 16 | 54) & (words[3:] == 2)).any()}  # An `OpFunction`.
    return emulated | {int(width) for words in modules for width in words[2:][words[:-2] == 3 << 16 | 22]}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each group: the results under the flag and under `python`, the standard error, and the folder."""
    found = {}
    for name, cases in CASES.items():
        folder = tmp_path_factory.mktemp(name)
        write(folder, script=SCRIPT.format(functions="".join(function(*x) for x in enumerate(cases))))
        output(python(folder, "script.py", "expected"))
        done = run(folder, "--float32", "--threshold", 4096, "script.py", "got", VKARRAY_CACHE_DIR=str(folder))
        output(done)
        found[name] = *(pickle.loads((folder / x).read_bytes()) for x in ("got", "expected")), done.stderr, folder
    return found


def assert_alike(got, expected):
    assert type(got) is type(expected), got
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray | np.generic) and expected.dtype.kind in "fc":
        np.testing.assert_allclose(got, expected, 2e-6, 2e-7, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(("group", "number"), [(name, n) for name in CASES for n in range(len(CASES[name]))])
def test_a_statement_gives_numpys_dtypes_and_nearly_its_values(runs, group, number):
    got, expected, _, _ = runs[group]
    assert_alike(got[number], expected[number])


def test_no_kernel_has_a_float64(runs):
    assert float_widths(runs["single"][-1]) == {32}
    assert 64 in float_widths(runs["seen"][-1]), "the search must be able to find one, as in `np.interp`"


def test_it_says_so_once(runs):
    for _, _, stderr, _ in runs.values():
        assert stderr.startswith(NOTICE) and stderr.count("\n") == 1, stderr


def test_it_says_nothing_if_nothing_was_rounded(tmp_path):
    script = """
        import numpy as np
        drawn = np.random.default_rng(0).random(100_000)
        print(np.arange(100_000).sum(), np.ones(100_000, "f4").max(), np.ones(9) / 3, drawn[5], drawn.tobytes()[:8])
    """
    write(tmp_path, script=script)
    done = run(tmp_path, "--float32", "script.py")
    assert (output(done), done.stderr) == (output(python(tmp_path, "script.py")), "")
