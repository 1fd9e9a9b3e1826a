"""Under `vkarray run`, large and small arrays and the libraries around them give what they give under `python`."""

import pickle

import numpy as np
import pytest
from running import events, output, python, run, write

# Each is a function's body, whose last expression is its result. `B` and `V` are large, and `x` is small.
MIXING = """
s = np.zeros(300); s += B.sum(0); s *= B[1]; s[3] = B.max(); s[5:8] = B[0, :3]; np.add(s, B[2], out=s); s
x[B[0] > 0.5], x[(B * 10).astype(int)], B[x > 0.5], B[[1, 2], [3, 4]], V[V.argmax()]
s = np.zeros(4); np.add.at(s, (V * 3).astype(int), 1); np.copyto(x, B[0]); s, x
r = B[3]; [B.__setitem__((i, i), 0) for i in range(99)]; B += 1; r[:] *= 2; B[-1][2] = 5; B, r, r.base is B
[B[i].sum() for i in range(99)]; np.reshape(B[4], (10, 30))[1] = 5; r = B[5]; r.cumsum(0, None, r); B * 2
np.fill_diagonal(B[:5, :5], 0); np.clip(B[9], 0.2, 0.4, B[9]); np.cumsum(x, out=B[10]); B.T[0] = 1; B
T = B.T * 1; [T.__setitem__((i, 1), i) for i in range(99)]; T + 1, T.flags.f_contiguous
I = (B * 9).astype("i4").reshape(3, 100, 300); [I.__setitem__((1, 2, i), i) for i in range(99)]; I + 1
B.shape = (-1,); B.flat[::7] = 1; B.flat[3], B
np.stack(collections.deque([B, B])), np.array([B, B]), np.array([B[0], B[1]]), np.array([B[0, 0], 1]), sum([B, B])
np.asarray(B) is B, np.asarray(B[0]).base is B, np.shares_memory(B, B[0]), copy.deepcopy(B), np.float32(B)
h = V.view(np.ndarray).copy(); np.reshape(h, (300, 300))[0] = 1; np.asarray(h)[-1] = 2; h
isinstance(B, np.ndarray), isinstance(B[0], np.ndarray), isinstance(B.sum(), float), json.dumps([V[3], V[:2].tolist()])
repr(B), str(V), repr(B > 0.5), repr(B[:2, :2]), repr(V[0]), f"{B[0, :3]} {V[0]:.3f}", list(V[:3]), 0.5 in B
B[:9].astype(str), np.where(B > 0.5, "a", "b"), np.zeros(10**5, object), np.datetime64("2020") + np.arange(10**5)
np.ma.masked_where(B > 0.5, B).mean(), (B + np.ma.masked_less(x, 0.5)).count(), np.apply_along_axis(max, 1, B)
r = np.random.default_rng(0); r.shuffle(B); r.random(out=B[0]); r.permutation(V), B, V, r.choice(V, 5), r.normal(V)
np.random.seed(1); np.random.shuffle(V); V, np.random.rand(300, 300), np.random.RandomState(1).randn(10**5)
isinstance(np.random.default_rng().spawn(1)[0], np.random.Generator), isinstance(np.add, np.ufunc)
f = io.BytesIO(); np.save(f, B); f.seek(0); np.load(f), hashlib.sha256(V).hexdigest()
B.flags.writeable = False; B[0, 0] = 1
B[V > 0]
B[0] = V
I = np.arange(10**5); I += 0.5
np.zeros(1e5)
"""
LIBRARIES = """
s = pd.Series(V); d = pd.DataFrame({"a": V}); d["b"] = V; V[0] = 7; d.iloc[1] = 8; s[0], d.to_numpy(), V
d = pd.DataFrame({"a": V}); d.loc[V < 0.1, "a"] = 0; d[V > 0.5].to_numpy(), d.groupby(V > 0.3).a.sum().to_numpy()
type(V * pd.Series(V)).__name__, type(pd.Series(V) * V).__name__, pd.unique((V * 3).astype(int))
o = np.zeros((3, 300, 300)); ndimage.gaussian_filter(B, 2, output=o[1]); ndimage.shift(B, 1, B); o + B
optimize.curve_fit(lambda t, a, b: a * np.exp(b * t), V, 2 * np.exp(V / 2))[0].round(6), special.jv(2, V)
np.asarray(Image.fromarray((B * 255).astype("u1").T))
"""
# Large results of small arguments, and of libraries.
LARGE = """
x[:, None] - x
c = x.reshape(-1, 1); np.sin(c) * 2 * x
x < x[:, np.newaxis]
np.hypot(x[:, None], x)
np.subtract.outer(x, x)
np.outer(x, x)
x[:, None] @ x[None]
np.meshgrid(x, x)[1]
np.mgrid[:300, :300]
a, b = np.ogrid[:300, :300]; a**2 + b**2
np.tile(x, (300, 1))
np.fromfunction(lambda i, j: i * j, (300, 300))
ndimage.sobel(B)
special.erf(V)
"""
CASES = [line for text in (MIXING, LIBRARIES, LARGE) for line in text.strip().splitlines()]

PROLOGUE = """
import collections, copy, hashlib, io, json, pickle, sys
import numpy as np, pandas as pd
from PIL import Image
from scipy import ndimage, optimize, special
"""
EPILOGUE = """
outcomes = []
for case in [function for name, function in globals().items() if name.startswith("case_")]:
    rng = np.random.default_rng(0)
    try:
        result = case(rng.random((300, 300)) + 0, rng.random(90_000) + 0, np.linspace(0, 1, 300))
    except Exception as error:
        result = repr(error)
    outcomes.append((pickle.dumps(result), hasattr(result, "storage")))
with open(sys.argv[1], "wb") as file:
    pickle.dump(outcomes, file)
"""


def function(number, line):
    *statements, last = line.split("; ")
    is_statement = " = " in last or " += " in last
    return f"def case_{number}(B, V, x): {'; '.join([*statements, last if is_statement else f'return {last}'])}\n"


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    write(folder, script=PROLOGUE + "".join(function(*x) for x in enumerate(CASES)) + EPILOGUE)
    output(python(folder, "script.py", "expected"))
    output(run(folder, "script.py", "got"))
    return dict(zip(CASES, zip(*(pickle.loads((folder / name).read_bytes()) for name in ("got", "expected")))))


def assert_alike(got, expected):
    assert type(got) is type(expected), got
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, np.ndarray | np.generic) and expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, 1e-13, 1e-15, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("case", CASES, ids=[f"{n}" for n in range(len(CASES))])
def test_a_statement_gives_numpys_result(outcomes, case):
    (got, on_device), (expected, _) = outcomes[case]
    assert_alike(pickle.loads(got), pickle.loads(expected))
    assert on_device or case not in LARGE.splitlines()


def test_a_loop_fuses_as_it_does_on_plain_vkarrays(tmp_path):
    script = """
        import numpy as np, vkarray as vk
        for u in np.ones((300, 300)), vk.ones((300, 300)):
            with vk.profile() as profile:
                for _ in range(20):
                    u[1:-1] = np.where(u[2:] > 0, np.exp(-u[2:]), u[:-2]).clip(0, 2) / 2
                float(u.sum())
            print(profile.dispatches)
    """
    write(tmp_path, script=script)
    ours, plain = output(run(tmp_path, "script.py")).split()
    assert ours == plain


def test_element_loops_move_an_array_once_and_time_loops_never(tmp_path):
    lines = [
        "import numpy as np; u, p, x = np.ones((300, 300)), np.ones((30_000, 3)), np.arange(300.0)",
        "for i in range(9_000): u[i % 300, i // 300] += np.sqrt(u[0, 0])",
        "for i in range(3_000): p[i] += 0.5 * p[i - 1] / np.linalg.norm(p[i])",
        "u *= 2",
        "for _ in range(30): u[1:-1] = u[2:] + u[:-2]; u[0] = u[1]; u[-1, 0] = 0; u += x[:, None] * x",
        "u.sum()",
    ]
    write(tmp_path, script="\n".join(lines))
    output(run(tmp_path, "--trace", "trace.json", "script.py"))
    trace = tmp_path / "trace.json"
    for kind, expected in [("download", [2, 3]), ("upload", [4])]:
        assert [x["args"]["line"] for x in events(trace, kind) if x["args"]["bytes"] > 100_000] == expected
    assert len(events(trace, "download")) < 50 and len(events(trace, "kernel")) < 200
