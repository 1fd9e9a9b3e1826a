"""The profile shows what is slow, and a script's own timers can be made to."""

import re
import signal

import pytest
from running import output, run, write


def rows_of(done):
    return {row[0]: row[1:] for row in (re.split(r"  +", line) for line in done.stderr.splitlines())}


def test_host_time_and_numpys_work_go_by_line(tmp_path):
    script = """\
    import time, numpy as np, scipy.ndimage
    x = np.random.beta(1, 2, (400, 400))
    time.sleep(0.5)
    smooth = scipy.ndimage.fourier_gaussian(x, 1)
    kept, deadline = memoryview(x), time.process_time() + 1
    while time.process_time() < deadline: x += 1
    np.apply_along_axis(sum, 0, smooth)
    """
    write(tmp_path, script=script)
    done = run(tmp_path, "--profile", "script.py")
    assert output(done) == ""
    assert int(rows_of(done)["script.py:3"][7].replace(",", "")) > 400
    for line, reason in (2, "random draws"), (4, "fourier_gaussian is a library's"), (6, "an ndarray or a library's"):
        assert f"script.py:{line} ran in NumPy: {reason}" in done.stderr
    assert "script.py:7 ran in NumPy: " in done.stderr
    assert "hint: script.py:6 stays in NumPy while its array is shared" in done.stderr


def test_a_line_that_moves_much_data_is_never_among_the_others(tmp_path):
    lines = ["import time, numpy as np", *["time.sleep(0.04)"] * 30, "print((np.random.rand(70_000) > 2).any())"]
    write(tmp_path, script="\n".join(lines))
    done = run(tmp_path, "--profile", "script.py")
    assert output(done) == "False\n"
    assert rows_of(done)["script.py:32"][2] == "560.0 kB"
    assert [row[2] for name, row in rows_of(done).items() if name.endswith(" more")] == ["-"]


def test_there_are_at_most_three_hints(tmp_path):
    loop = "for _ in range(100): float((x + 1).sum()); time.sleep(0.008)"
    write(tmp_path, script="\n".join(["import time, numpy as np", "x = np.ones(70_000); time.time()", *[loop] * 4]))
    done = run(tmp_path, "--profile", "script.py")
    first, *others = re.findall("^hint: (.*)", done.stderr, re.M)
    assert "--sync-timers" in first
    assert ["reads 100 results" in hint for hint in others] == [True, True]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_table_is_printed_when_the_script_is_stopped(number, tmp_path):
    script = f"""
    import os, signal, numpy as np
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    x = np.ones(70_000)
    for step in range(100):
        x += float(x.mean())
        if step == 5:
            os.kill(os.getpid(), {int(number)})
    """
    write(tmp_path, script=script)
    done = run(tmp_path, "--profile", "script.py")
    assert done.returncode == -number
    assert int(rows_of(done)["total"][1]) >= 5


@pytest.mark.parametrize("clock", ["time.time_ns()", "now()", "Watch().read()", "default_timer()"])
def test_timers_wait_for_the_work_before_them(clock, tmp_path):
    script = f"""
    import logging, pickle, time, timeit, numpy as np, vkarray as vk
    from time import monotonic as now
    from timeit import default_timer

    class Watch:
        read = time.perf_counter

    a = np.ones((300, 300))
    with vk.profile() as counts:
        b = a @ a
        logging.makeLogRecord({{}})  # It reads a clock too, but is no timer of the script's.
        print(counts.dispatches > 0)
        assert {clock} > 0
        print(counts.dispatches > 0)
        before, kept = counts.dispatches, []
        timeit.timeit(lambda: kept.append(b + 1), number=1)
        print(counts.dispatches > before, pickle.loads(pickle.dumps(now)) is now)
    """
    write(tmp_path, script=script)
    assert output(run(tmp_path, "--sync-timers", "script.py")).split() == ["False", "True", "True", "True"]
    assert output(run(tmp_path, "script.py")).split() == ["False", "False", "False", "True"]
