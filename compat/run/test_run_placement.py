"""Under `vkarray run`, work goes where it is quickest, data seldom moves, and the script cannot tell."""

import pickle
import textwrap

import numpy as np
import pytest
from running import assert_as_python, output, python, run, write

# Each is a function's body, with the most kilobytes that it may move. One of its arrays has 720.
CASES = {
    "a column that comes as an argument": (
        """
        def energy(c): return np.exp(-((c.T - c) ** 2)).sum()
        return sum(energy(points[:, k : k + 1]) for k in range(3))
        """,
        30,
    ),
    "a place that met small arrays first": (
        """
        def pairs(a, b): return np.hypot(a, b)
        totals = [pairs(x[:n, None], x[:n]).sum() for n in [5] * 3 + [300] * 30]
        return totals[-1], hasattr(pairs(x[:, None], x), "storage") or PLAIN
        """,
        30,
    ),
    "a small table and a large index": (
        """
        j = np.arange(90_000) % 300
        for k in range(9):
            V += x[j] + x.take(j) + points[j, 1] + x.searchsorted(V)
        return V.sum()
        """,
        30,
    ),
    "a ufunc that is passed on": (
        """
        from functools import reduce
        return sum(reduce(np.minimum, [B, B.T + k, 1 - B]).sum() for k in range(9))
        """,
        10,
    ),
    "the mean of a selection": ("return sum(np.mean(B[B[:, 0] > k / 50], axis=0).sum() for k in range(12))", 50),
    "a small matrix's method": ("return sum(points.T.dot(B + k).sum() for k in range(9))", 100),
    "a small matrix on the left": ("return sum((points.T @ (B + k)).sum() for k in range(9))", 100),
    "lists of large arrays": (
        """
        for k in range(9):
            slopes = np.gradient(B)
            B = np.mean([B, B.T], axis=0) + np.abs(slopes).sum(0) / 9 + np.stack([slopes, slopes])[0, 1] / 9
        return B.sum()
        """,
        10,
    ),
    "a function that makes a large array": ("return sum((np.tile(x + k, (300, 1)) * B).sum() for k in range(9))", 800),
    "methods that make a large array along an axis": (
        """
        cells = points[:30].repeat(10, 0).repeat(np.int64(100), axis=1).repeat(np.arange(300) % 2 * 2, 0)
        return (cells * B + x[None].take(np.zeros(300, int), 0) * B).sum()
        """,
        120,
    ),
    "grids and joins in square brackets": (
        """
        i, j = np.mgrid[0:1:300j, 0:3:0.01]
        return (i * j * B + np.indices((300, 300))[1]).sum(), np.r_[0, V, 1:4].sum(), np.c_[V, -V].std()
        """,
        10,
    ),
    "a large ndarray that does not change": (
        """
        held = np.frombuffer(bytearray(np.arange(90_000.0).tobytes()))
        for k in range(12):
            held[44_444] += k == 6
            V = np.maximum(V * 0.5 + held, held)
        return V.sum()
        """,
        2200,  # Its making is a download, and it changes once.
    ),
    "edges and corners": (
        """
        for k in range(30):
            B[1:-1] = 0.5 * (B[2:] + B[:-2])
            B[0], B[-1] = -B[1], 2 * B[-2]
            B[:, 0] += 0.1 * np.sin(B[:, 1])
            for i, j in (0, 0), (0, -1), (-1, 0), (-1, -1):
                B[i, j] = 0.5 * (B[1, j] + B[i, 1])
        return B.sum()
        """,
        20,
    ),
    "statistics of rows": (
        """
        for k in range(30):
            mean, spread = B.mean(1, keepdims=True), B.std(axis=1)
            B = (B - mean) / (spread[:, None] + 1) + B.max(0) / np.abs(B).sum(1).reshape(-1, 1)
            B /= np.linalg.norm(B)
        return B.sum()
        """,
        30,
    ),
    "a selection that shrinks": (
        """
        for k in range(30):
            going = V < 2
            V[going] = V[going] * 1.1 + 0.01
            left = V[V < 1]
            V[V < 1] = left + 0.001
        return V.sum()
        """,
        2100,  # Each of two sites learns from one round trip.
    ),
    "indices that grow fewer": (
        """
        going = np.arange(90_000)
        for k in range(30):
            V[going] = V[going] * 1.1 + 0.01
            going = going[V[going] < 2]
        return V.sum()
        """,
        2500,
    ),
    "what is made from a shared array": (
        """
        sharer = memoryview(B)
        for k in range(9):
            B += 0.5 * k * B * B / (1 + B) / 100
        return B.sum(), (V * 2).sum()
        """,
        730,
    ),
    "fields of records": (
        """
        cells = np.zeros((300, 300), [("u", float), ("v", float, 2), ("n", "i4"), ("on", bool), ("w", "u1", 3)])
        u = cells["u"]
        cells["v"] = 1
        for k in range(9):
            u += B * cells["v"][..., 1]
            cells[1:]["v"] *= 0.5
            cells["n"] += u > 1
            cells["on"] = u > 2
        return u.sum(), cells["v"].sum(), cells["n"].sum(), np.asarray(cells) is cells
        """,
        5800,  # Once each way.
    ),
}
# What the script finds is NumPy's own, also once a site has learnt to keep results on the device.
UNNOTICED = """
    import json, warnings
    import numpy as np

    class Probe:
        __array_ufunc__ = None
        def __add__(self, other): return print(type(other), isinstance(other, float), np.round(other, 9).sum()) or 1
        __radd__ = __getitem__ = __add__
        def __setitem__(self, key, value): self + value
        def max(self, other): return self + other

    def noisy(B):
        B[0] += 1
        return 1

    B, probe, row, log = np.arange(90_000.0).reshape(300, 300) / 7, Probe(), np.zeros(300), {}
    records, counts = np.zeros(70_000, "f8, i8"), np.zeros(70_000, "i1")
    for k in range(6):
        B += probe + B.max() * 2
        B += B.min(0) + probe
        B += probe[B[0, 0] + 1] + probe.max(-B.mean())
        probe[k] = B[1, 1] / 2
        log[k] = log[k, 0] = B.max() + 1
        log[k] += B[2, 2]
        row[:2], B[0, 0] = B[:2, 0] * 2, B[0, 1] - 1
        B[1] = B[0] * 2 + noisy(B) + B[0]
        view = B[B[:, 0].argmax()]
        view -= 1
        B[2] = [1.0] * (B > -1).sum(0)[0] + np.zeros(300) / B.max()
        records["f0"] += B.max()
        records[k] = 1, 2
        with np.errstate(divide="raise"):
            try:
                print(1 / (B.min() * 0))
            except FloatingPointError as error:
                print(error)
        try:
            counts += 0
            counts[0] = (B > -1).sum() // (1000 - 180 * k)
        except OverflowError as error:
            print(error)
        print(json.dumps([log[k], B.max() - B.min()]), eval("type(row), type(log[k])"), row.sum(), B[:3, :2].round(6))
        print(records[k], records[:2], records.dtype, isinstance(records, np.ndarray), np.sort(records)[0])
    for k in range(9):
        B[k] = B[k, : 300 - k // 8] * B.max()
"""
LONG_SCRIPT = """
    import sys, numpy as np
    x = np.random.default_rng(0).random((300, 300))
    rows, columns = np.nonzero(x < 2)
    edge, windows = x.T[0], np.lib.stride_tricks.sliding_window_view(x, 2, 0)
    for _ in range(int(sys.argv[1])):
        x += x[::-1] * 1e-3
        rows += 1
    print(f"{x.sum():.9e} {edge.sum():.9e}", rows.sum(), windows.shape)
    print("vulkan" in sys.modules, bool(getattr(sys.modules.get("vkarray.device"), "opened", 0)), file=sys.stderr)
"""


def script_of(cases):
    lines = ["import pickle, sys, numpy as np, vkarray as vk", "PLAIN, outcomes = sys.argv[1] == 'expected', []"]
    for body, _ in cases.values():
        lines += ["def case(B, V, x, points):", textwrap.indent(textwrap.dedent(body), "    ")]
        lines += ["V, x = np.arange(90_000) % 977 / 977, np.linspace(0, 1, 300)", "with vk.profile() as counts:"]
        lines += ["    result = case(V.reshape(300, 300) + 0, V, x, np.sin(np.arange(900.0)).reshape(300, 3))"]
        lines += ["outcomes.append((result, counts.dispatches, counts.uploaded + counts.downloaded))"]
    return "\n".join([*lines, "with open(sys.argv[1], 'wb') as file: pickle.dump(outcomes, file)"])


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("placement")
    write(folder, script=script_of(CASES))
    output(python(folder, "script.py", "expected"))
    output(run(folder, "script.py", "got"))
    return dict(zip(CASES, zip(*(pickle.loads((folder / name).read_bytes()) for name in ("got", "expected")))))


@pytest.mark.parametrize("name", CASES)
def test_the_device_does_the_work_and_little_moves(outcomes, name):
    (got, dispatches, moved), (expected, _, _) = outcomes[name]
    np.testing.assert_allclose(got, expected, 1e-11)
    assert dispatches and moved <= 1000 * CASES[name][1]


def test_results_that_stay_on_the_device_never_show(tmp_path):
    write(tmp_path, script=UNNOTICED)
    assert "could not broadcast" in assert_as_python(tmp_path, "script.py").stderr


def test_an_element_loop_goes_back_to_its_plain_form(tmp_path):
    script = """
        import sys, numpy as np
        u, calls = np.ones(70_000), []
        for i in range(1, 2000):
            sys.setprofile(lambda frame, event, _: calls.append(frame.f_globals["__name__"]) if i > 1000 else None)
            u[i] = 0.5 * u[i - 1] + u[i]
            sys.setprofile(None)
        print("vkarray.run.array" in calls, "vkarray.run.steps" in calls)
    """
    write(tmp_path, script=script)
    assert output(run(tmp_path, "script.py")).split() == ["True", "False"]


def test_numpy_has_a_head_start_and_a_long_script_opens_the_device_early(tmp_path):
    def opened(steps):
        done = python(tmp_path, "-m", "vkarray", "run", "script.py", steps)
        assert output(done) == output(python(tmp_path, "script.py", steps))
        return done.stderr.split()

    write(tmp_path, script=LONG_SCRIPT)
    assert opened(20) == ["False", "False"]
    assert opened(400) == ["True", "True"]
    write(
        tmp_path,
        script="import sys, threading\nprint(threading.active_count() > 1 or 'vulkan' in sys.modules)",
    )
    runs = [output(python(tmp_path, "-m", "vkarray", "run", "script.py")) for _ in range(2)]
    assert runs == ["True\n", "False\n"]


def test_a_script_may_have_any_neighbours_and_join_all_threads(tmp_path):
    script = """
        import threading, numpy as np
        print((np.fft.fft(np.ones(2**21)) + 1).real.sum(), (np.arange(2e6) + np.frombuffer(bytes(16_000_000))).max())
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join()
        import queue, hashlib
    """
    write(tmp_path, script=script, queue="print('a queue')", hashlib="print('a hash')")
    assert_as_python(tmp_path, "script.py", VKARRAY_CACHE_DIR=str(tmp_path / "cache"))


def test_a_small_script_imports_no_routines(tmp_path):
    write(
        tmp_path, script="import sys, numpy as np\nprint(np.ones(9) @ np.zeros(9), 'vkarray.routines' in sys.modules)"
    )
    assert output(run(tmp_path, "script.py")) == "0.0 False\n"
