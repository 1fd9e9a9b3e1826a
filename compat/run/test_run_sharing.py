"""Under `vkarray run`, no write is lost and no value is stale when something else shares a large array's memory."""

import ast
import json
from pathlib import Path

import pytest
from running import assert_as_python, assert_same_text, output, python, run, write

SHARING = Path(__file__).parent / "scripts" / "sharing"
CASES = [
    node.name
    for module in ("libraries", "memory", "routes")
    for node in ast.parse((SHARING / f"{module}.py").read_text(encoding="utf-8")).body
    if isinstance(node, ast.FunctionDef)
]

# Each may or may not be a view of `a`. It must be one just when it is under `python`.
VIEWS = """
np.asarray(a)  np.asarray(a,device="cpu")  np.array(a,copy=False,ndmin=3)  np.asfortranarray(a.T)  np.require(a)
np.asarray_chkfinite(a)  np.real_if_close(a)  np.diff(a,0)  np.einsum("ii->i",a)  np.diag(a)  np.array_split(a,7)[2]
np.trim_zeros(a[0])  np.nan_to_num(a,copy=False)  a.astype(float,copy=False)  a.view(">f8")  a.view("M8[s]")
a.getfield("u2",1)  np.broadcast_to(a,(2,300,300))  np.matrix(a,copy=False)  np.asarray(a.flat)  a.to_device("cpu")
np.ma.getdata(a)  np.ndarray(5,float,a)  np.frombuffer(a)  np.tile(a,1)  np.roll(a,0)  np.array(a)  a[[1]]
""".split()  # noqa: SIM905

# What a time loop does now and then with its state, `u`.
INTERLUDES = {
    "plot": "plt.contourf(u); plt.plot(u[0]); plt.close()",
    "save": "np.save(io.BytesIO(), u); pickle.dumps(u); io.BytesIO().write(u)",
    "filter": "u[:] = ndimage.fourier_gaussian(u, 1)",
    "mask": "np.ma.masked_less(u, 0).mean()",
    "container": "lender.double_all([u])",
    "garbage cycle": "keeper = lender.Keeper(u); keeper.itself = keeper",
    "row": "history[0] = u[3]; str(u[0, :2])",
}
LOOPS = """
import io, json, pickle
import lender, matplotlib.pyplot as plt, numpy as np, vkarray as vk
from scipy import ndimage

def steps(u):
    with vk.profile() as profile:
        for _ in range(10):
            u[1:-1] = 0.5 * (u[2:] + u[:-2])
            u.max()
    return profile.dispatches, (profile.uploaded + profile.downloaded) / u.nbytes

def after(interlude):
    u = np.random.default_rng(0).random((300, 300))
    for _ in range(2):
        steps(u)
        interlude(u)
    return steps(u)

history, counts = np.zeros((2, 300)), {}
u = np.ones((300, 300))
sharer = memoryview(u[5])
counts["shared"] = steps(u[:2])
del sharer
counts["released"] = steps(u)
"""


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """By case, what it prints under `vkarray run` and under `python`."""
    texts = [
        output(start(tmp_path_factory.mktemp("sharing"), SHARING / "main.py", path=[SHARING / "site"]))
        for start in (run, python)
    ]
    return [dict(part.split("\n", 1) for part in text.split("\f")[1:]) for text in texts]


@pytest.mark.parametrize("case", CASES)
def test_a_case_prints_what_python_prints(printed, case):
    got, expected = (texts[case] for texts in printed)
    assert expected and "Traceback" not in expected
    assert_same_text(got, expected)


def test_numpys_views_are_views_whether_or_not_the_array_is_shared(tmp_path):
    script = f"""
        import numpy as np
        for text, view in zip({VIEWS}, [{", ".join(f"lambda a: {x}" for x in VIEWS)}]):
            for shared in False, True:
                a = np.arange(1.0, 90_001).reshape(300, 300) + 0
                sharer = shared and memoryview(a)
                v = view(a)
                before = v.tobytes()
                a *= 1.37
                print(text, shared, v.tobytes() != before, v.flags.writeable, v is a, type(v))
    """
    write(tmp_path, script=script)
    output(assert_as_python(tmp_path, "script.py"))


def test_the_hooks_leave_pythons_semantics_alone(tmp_path):
    script = """
        from __future__ import annotations
        import dataclasses, functools, pickle, sys, typing, warnings, weakref, gc
        import numpy as np, lender

        @dataclasses.dataclass
        class Node:
            count: typing.ClassVar[Node] = 0
            @property
            def library(self):
                Node.count += 1
                return lender
            def depth(self, other, n):
                return n and 1 + other.depth(other, [n - 1][0])

        def define():
            global late
            late = np.ones(90_000)
            return lender

        def local_class():
            class Local:
                def get(self, x): return x
            one = Local()
            one.x = one.get(Local(*[]))
            return weakref.ref(Local)

        sys.setrecursionlimit(50_000)
        node, kind = Node(), local_class()
        gc.collect()
        print(define().identity(late).sum(), node.library.identity(late) is late, Node.count, kind())
        print(dataclasses.fields(Node), node.depth(node, 20_000), (held := [0])[len(held) - 1])
        print(pickle.loads(pickle.dumps(functools.partial(lender.identity, late)))().sum())
        (lender.Keeper(late)
            .fail(late))
    """
    write(tmp_path, script=script)
    got, expected = (start(tmp_path, "script.py", path=[SHARING / "site"]) for start in (run, python))
    assert got.stdout == expected.stdout and got.stdout.count("\n") == 3
    assert [x for x in got.stderr.splitlines() if "File" in x] == [
        x for x in expected.stderr.splitlines() if "File" in x
    ]


@pytest.fixture(scope="module")
def loop_counts(tmp_path_factory):
    """Dispatches, and transfers in whole arrays, for ten steps of a time loop."""
    folder = tmp_path_factory.mktemp("loops")
    calls = [f"def interlude(u): {code}\ncounts[{name!r}] = after(interlude)\n" for name, code in INTERLUDES.items()]
    write(folder, script=LOOPS + "".join(calls) + "print(json.dumps(counts))")
    return json.loads(output(run(folder, "script.py", path=[SHARING / "site"])))


@pytest.mark.parametrize("interlude", INTERLUDES)
def test_a_time_loop_goes_back_to_the_device(loop_counts, interlude):
    dispatches, transfers = loop_counts[interlude]
    # A sharer in a cycle is found only after a few operations.
    most = {"row": 0, "plot": 3, "garbage cycle": 3}.get(interlude, 1)
    assert dispatches >= 10 and transfers < most + 0.1


def test_an_array_stays_on_the_host_just_while_it_is_shared(loop_counts):
    assert loop_counts["shared"] == [0, 0] and loop_counts["released"][0] >= 10
