"""`vkarray run` starts and ends a script as `python` does, and reports what the device did."""

import os
import re
import signal

import pytest
from running import assert_as_python, events, output, python, run, write

from vkarray.cli import main

SURROUNDINGS = """
    '''The docstring.'''
    from __future__ import annotations
    import sys, __main__, numpy
    print(__name__, __doc__, __file__, __package__, __spec__ and __spec__.name, sys.argv, sys.path)
    print(vars(__main__) is globals(), numpy.__name__, numpy.__version__, numpy.__file__)
"""
ON_DEVICE = "def on_device(x):\n    return hasattr(x, 'storage')\n"
FORK = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.parametrize("target", [["app/tool.py"], ["-m", "app.tool"], ["app"]])
def test_a_script_sees_its_usual_surroundings(tmp_path, target):
    write(tmp_path, app__tool=SURROUNDINGS)
    (tmp_path / "app/__main__.py").write_text((tmp_path / "app/tool.py").read_text())
    assert "The docstring" in output(assert_as_python(tmp_path, *target, "--profile", "--", "-m", "--t", "a b", "-h"))


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        pytest.param(f"raise SystemExit(int({' + '.join(['x[0]'] * 500)} + 3))", 3, id="a long formula"),
        ("1 +", 1),
        ("import broken", 1),
        ("np.zeros((300, 300)) + np.ones(7)", 1),
        ("x[:, None] - np.ones((2, 2))", 1),
        ("try: np.zeros(100_000)[10**6]\nexcept IndexError as error: np.linspace(0, 1, -1)", 1),
        ("for _ in 1, 2: x[:, None] / x\nx[:, None] / x; np.array(x * 1j, float)", 0),
        ("import traceback\ntry: np.ones(70_000).reshape(9, 9)\nexcept ValueError: traceback.print_exc()", 0),
        ("x = np.ones(70_000); id = len; print(eval(' type(x), id(x), x is x.T.base'), exec('y = type(x)'), y)", 0),
        ("import zlib; x = np.ones(70_000); print(eval('f(x)', {'f': zlib.crc32, 'x': x})); eval('1 +')", 1),
        pytest.param("raise KeyboardInterrupt", -signal.SIGINT, marks=FORK),
    ],
)
def test_exit_statuses_tracebacks_and_warnings_are_pythons(tmp_path, ending, status):
    write(tmp_path, script=f"import numpy as np\nx = np.arange(3.0)\n{ending}\n", broken="import numpy\nnumpy.nothing")
    assert assert_as_python(tmp_path, "script.py").returncode == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["--threshold", "0", "script.py"], "at least 2"),
        (["--trace", "script.py", "data.csv"], "would overwrite script.py"),
        (["--trace", "absent/trace.json", "script.py"], "cannot write the trace"),
        (["absent.py"], "can't open file"),
    ],
)
def test_a_wrong_command_gets_a_message(tmp_path, monkeypatch, capsys, arguments, message):
    write(tmp_path, script="print(1)")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(["run", *arguments]))
    assert message in capsys.readouterr().err and (tmp_path / "script.py").read_text() == "print(1)"


def test_own_code_gets_the_device_in_every_spelling_and_libraries_do_not(tmp_path):
    maker = "import numpy as np\ndef make():\n    return np.ones(100_000)\n"
    library = maker + "def kinds(x):\n    return type(make()).__name__, type(x).__name__\n"
    script = """
        import sys
        sys.path.append("extra")
        import numpy, numpy.linalg as la, numpy.random
        from numpy import random as draws, ones as filled
        from numpy.fft import fftfreq
        from numpy import *
        import beside, package.inner, added, installed, compiled
        from check import on_device

        def late():
            import numpy as np
            return np.arange(100_000)

        made = [
            numpy.zeros(100_000), la.matrix_power(numpy.eye(300).view(ndarray), 0), numpy.random.rand(100_000),
            draws.default_rng().random(100_000), filled(100_000), fftfreq(100_000), linspace(0, 1, 100_000), late(),
            beside.make(), package.inner.make(), added.make(),
        ]
        assert [on_device(x) for x in made] == [True] * len(made)
        assert installed.np is sys.modules["numpy"] and installed.kinds(made[0]) == ("ndarray", "ndarray")
        assert compiled.np is sys.modules["numpy"]
        assert type(numpy.zeros(65_535)) is ndarray is sys.modules["numpy"].ndarray and on_device(zeros(65_536))
    """
    write(tmp_path, script=script, check=ON_DEVICE, beside=maker, package__inner=maker, extra__added=maker)
    write(tmp_path, site__installed=library, site__numba="", compiled="import numba\n" + maker)
    output(run(tmp_path, "script.py", path=[tmp_path / "site"], PYTHONDONTWRITEBYTECODE=""))
    assert not list(tmp_path.glob("__pycache__/*")), "plain Python would load the rewritten bytecode"


def test_a_script_with_small_arrays_needs_no_device(tmp_path):
    write(tmp_path, script="import numpy as np\nprint(np.ones(300).sum())")
    done = run(tmp_path, "--profile", "script.py", VKARRAY_DEVICE="no such device")
    assert output(done) == "300.0\n" and "nothing ran on the device" in done.stderr
    done = run(tmp_path, "--threshold", "300", "script.py", VKARRAY_DEVICE="no such device")
    assert done.returncode == 1 and "no Vulkan device matches" in done.stderr


@pytest.mark.parametrize("method", [pytest.param("fork", marks=FORK), "spawn"])
def test_workers_get_arguments_globals_and_functions(tmp_path, method):
    script = """
        import multiprocessing, sys
        import numpy as np

        table = np.arange(100_000) * 2

        def work(part):
            return (part + table[::2].reshape(2, -1)[0] * np.ones(100_000)[:25_000])[-2:], table.sum()

        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                print(pool.map(work, np.split(table + 1, 4)), pool.map(np.flip, [table]), table * 2)
    """
    write(tmp_path, script=script)
    output(assert_as_python(tmp_path, "script.py", method, PYTHONWARNINGS="ignore:This process"))


def test_pickles_open_without_vkarray(tmp_path):
    saving = """
        import pickle, numpy as np
        with open("saved", "wb") as file:
            pickle.dump((np.arange(100_000) * 2, np.random.default_rng(1)), file)
    """
    loading = """
        import pathlib, pickle, sys, numpy as np
        x, rng = pickle.loads(pathlib.Path("saved").read_bytes())
        assert type(x) is np.ndarray and (x == np.arange(100_000) * 2).all()
        assert rng.random() == np.random.default_rng(1).random() and "vkarray" not in sys.modules
    """
    write(tmp_path, saving=saving, loading=loading)
    output(run(tmp_path, "saving.py"))
    output(python(tmp_path, "loading.py"))


def test_profile_and_trace_go_by_source_line_even_after_an_error(tmp_path):
    hostile = 'y = x * 2  # "}], </script> \\ é \x1b[31m'
    lines = ["import os, numpy as np", "os.chdir('..')", "x = np.random.rand(100_000)", hostile, "y[5]; np.ma.sum(y)"]
    lines += ["np.linalg.eigvals(y.reshape(250, 400)[:, :250])", "raise SystemExit(4)"]
    write(tmp_path, script="\n".join(lines))
    done = run(tmp_path, "--profile", "--trace", "trace.json", "script.py", VKARRAY_FALLBACK="allow")
    assert (done.returncode, done.stdout) == (4, "")
    rows = {row[0]: row[1:] for row in (re.split(r"  +", line) for line in done.stderr.splitlines())}
    assert rows["line"] == [
        "device ms",
        "kernels",
        "uploaded",
        "downloaded",
        "waits",
        "wait ms",
        "fallbacks",
        "host ms",
    ]
    assert float(rows["script.py:4"][0].replace(",", "")) > 0 and rows["script.py:4"][1:3] == ["1", "800.0 kB"]
    assert rows["script.py:5"][3] == "800.0 kB" and rows["script.py:6"][6] == rows["total"][6] == "1"
    assert "\nlinalg.eigvals ran on the host at script.py:6\n" in done.stderr and "\x1b" not in done.stderr
    kernel = events(tmp_path / "trace.json", "kernel")[0]
    assert kernel["args"] == {"file": str(tmp_path / "script.py"), "line": 4, "source": hostile}
    assert kernel["ph"] == "X" and kernel["ts"] > 0 and kernel["dur"] > 0
