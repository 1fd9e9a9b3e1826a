"""Running out of memory, threads and processes, Ctrl-C, and a lost device."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, run_python

import vkarray as vk
from vkarray import caches, thresholds
from vkarray.device import default_device, dispatcher, pipelines
from vkarray.graph.plans import graph_keys


def test_exhausted_memory_loses_nothing_and_work_goes_on():
    code = """
    import numpy as np, pytest, vkarray as vk
    MIB = 1 << 20
    vk.evaluate(*[vk.ones(n * MIB, "u1") for n in (3, 5, 7)])  # Only trimming the pool makes room for what follows.
    kept = [vk.asarray(np.full(4 * MIB, i, "u1")) for i in range(5)]
    waiting, image = kept[0] + kept[1], kept[2].reshape(4, 1024, 1024)
    for failing in (
        lambda: vk.evaluate(waiting), lambda: vk.evaluate(np.sort(kept[1])), lambda: vk.asarray(np.asarray(image))
    ):
        with pytest.raises(MemoryError, match="4,194,304 bytes.* 2.,...,... in use.*VKARRAY_MEMORY_LIMIT"):
            failing()
    assert [np.unique(np.asarray(x)).tolist() for x in kept] == [[i] for i in range(5)]
    del kept[3:]
    assert (np.asarray(waiting) == 1).all() and vk.memory().peak <= 22 * MIB
    """
    run_python(code, VKARRAY_MEMORY_LIMIT=str(22 << 20))


def test_an_impossible_shape_is_refused_at_the_call():
    with pytest.raises(MemoryError, match="heap"):
        vk.zeros((1 << 25, 1 << 25))
    with pytest.raises(ValueError, match="too big"):
        vk.zeros((1 << 40, 1 << 40))
    column = np.broadcast_to(vk.ones(1), (1 << 28, 1))
    with pytest.raises(MemoryError):
        column + column.T


def test_trimming_gives_pooled_memory_back():
    vk.evaluate(vk.ones(1 << 20), vk.ones((4, 300, 300), "f4"))
    assert vk.memory().pooled >= 8 << 20
    vk.trim_memory()
    assert vk.memory().pooled == 0


def test_old_pipelines_are_destroyed(monkeypatch):
    compiled, x = default_device().pipelines, vk.asarray(np.arange(5))
    monkeypatch.setattr(pipelines, "_MOST_PIPELINES", 8)
    monkeypatch.setattr(compiled, "_compiled", {})
    for dtype in ("i1", "i2", "i4", "u1", "u2", "u4"):
        assert_same([np.cumsum(x, dtype=dtype)], [np.cumsum(np.arange(5), dtype=dtype)])
        assert_same([np.cumprod(x, dtype=dtype)], [np.cumprod(np.arange(5), dtype=dtype)])
    assert len(compiled._compiled) <= 8
    assert len(compiled._retired) <= 2


@pytest.mark.parametrize("most_rows", [65535, 100])
def test_a_long_kernel_is_submitted_in_parts(most_rows, monkeypatch):
    size = 9_000_017
    monkeypatch.setattr(dispatcher, "_MOST_ROWS", most_rows)
    monkeypatch.setattr(thresholds, "LONGEST_DISPATCH", size)
    stream, x = default_device().stream, vk.arange(size, dtype="i4")[::-1].astype("u1")
    before = stream.submitted
    vk.evaluate(x)
    assert stream.submitted - before > 1
    assert_same(x, np.arange(size, dtype="i4")[::-1].astype("u1"))


@pytest.mark.parametrize(("seconds", "fewest", "most"), [(1e-9, 16, 1000), (1e3, 1, 1)])
def test_submissions_follow_the_speed_that_a_kernel_has_shown(seconds, fewest, most, monkeypatch):
    """By the first standard every device is slow, and by the second fast. Neither changes a bit."""

    def submissions_for_product():
        vk.synchronize()
        before = stream.submitted
        vk.evaluate(product := x @ x)
        stream.submit()
        return stream.submitted - before, np.asarray(product)

    stream, x = default_device().stream, vk.asarray(np.random.default_rng(0).random((300, 300), "f4"))
    whole = submissions_for_product()[1]
    monkeypatch.setattr(thresholds, "UNTRIED_SUBMISSION", 1 << 19)
    monkeypatch.setattr(thresholds, "SUBMISSION_SECONDS", seconds)
    monkeypatch.setattr(default_device().pipelines, "_compiled", {})
    caches.clear()
    (first, tried), (second, known) = submissions_for_product(), submissions_for_product()
    caches.clear()
    assert first > 1
    assert fewest <= second <= most
    assert whole.tobytes() == tried.tobytes() == known.tobytes()


def test_the_parts_of_a_reduction_do_not_make_it_count_as_long(monkeypatch):
    x = vk.asarray(np.ones(1 << 21))
    monkeypatch.setattr(thresholds, "LONGEST_DISPATCH", 8 * x.nbytes)
    monkeypatch.delattr(dispatcher.Dispatcher, "_in_slices")
    with vk.profile() as counts:
        assert float(x.sum()) == x.size
    assert counts.dispatches == 2


def test_threads_share_arrays_and_the_device():
    table, shared = vk.zeros((8, 500), "i8"), vk.arange(500)

    def work(row):
        for step in range(40):
            table[row] += shared * step
            if step % 7 == 0:
                assert int(table[row, -1]) == 499 * step * (step + 1) // 2

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert_same(table, np.tile(np.arange(500) * sum(range(40)), (8, 1)))


def test_spawn_works_and_fork_is_a_clear_error():
    code = """
    import multiprocessing, os, numpy as np, vkarray as vk
    x = vk.arange(4.0) + 1
    vk.evaluate(x)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(np.sum, [x]))
    if os.fork() == 0:
        for use in (x.tolist, lambda: np.exp(x).tolist(), lambda: vk.asarray(np.ones(10**6))):
            try:
                use()
            except vk.DeviceError as error:
                print(error, flush=True)
        os._exit(0)
    os.wait()
    print(x.sum())
    """
    first, *errors, last = run_python(code, PYTHONUNBUFFERED="1").stdout.splitlines()
    assert first == last == "10.0"
    assert ["'spawn'" in error for error in errors] == [True] * 3


def test_ctrl_c_at_any_moment_leaves_arrays_usable():
    def step(x, count):
        x[...] = x * 3 + 1
        x[:50] = x[-50:]
        count[...] = x[0]

    def states(steps):
        """Every value that `x` may have after an interruption."""
        x = np.arange(3000)
        for _ in range(steps):
            yield x.tobytes()
            x = x * 3 + 1
            yield x.tobytes()
            x[:50] = x[-50:]

    possible, chance = set(states(31)), random.Random(0)
    previous, interruptions = signal.signal(signal.SIGALRM, signal.default_int_handler), 0
    try:
        for trial in range(150):
            x, count = vk.asarray(np.arange(3000)), vk.zeros((), int)
            try:
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-4, 3e-3) if trial else 0)
                for _ in range(30):
                    step(x, count)
                    int(count)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interruptions += 1
            assert np.asarray(x).tobytes() in possible
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert interruptions > 50


def test_a_selection_whose_count_is_known_lets_an_interrupted_plan_end_first(monkeypatch):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    host = np.linspace(0, 1, 100)
    mask = vk.asarray(host > 0.5)
    np.flatnonzero(mask)
    y = np.exp(np.sin(vk.asarray(host)))
    selected = y[mask]
    monkeypatch.setattr(default_device().stream, "recorded", interrupt)
    with pytest.raises(KeyboardInterrupt):
        y[1:] + y[:-1]
    assert selected.shape == (50,)
    assert_same([selected, y], [np.exp(np.sin(host))[50:], np.exp(np.sin(host))], close=1)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, MemoryError])
def test_faults_between_the_passes_of_a_reduction_that_overwrites_its_input(fault, monkeypatch):
    x = vk.asarray(np.arange(1 << 20))
    before, launch, launched = vk.memory().used, dispatcher.Dispatcher._bound, []

    def failing_twice(*arguments):
        launched.append(vk.memory().used - before)
        if len(launched) in (2, 3):
            raise fault
        return launch(*arguments)

    x += 1
    total = x.sum()
    monkeypatch.setattr(dispatcher.Dispatcher, "_bound", failing_twice)
    for use in (total.item, x.tolist):
        with pytest.raises(fault):
            use()
    assert max(launched) < x.nbytes // 2
    assert_same([total, x], [np.arange(1, 1 + (1 << 20)).sum(), np.arange(1, 1 + (1 << 20))])


def test_an_array_may_die_while_its_readers_are_being_planned(monkeypatch):
    """Another thread, or the garbage collector, can drop it at any moment."""
    holder, find_shared = [vk.asarray(np.arange(100))], graph_keys._shared

    def find_and_drop(*arguments):
        found = find_shared(*arguments)
        holder.clear()
        return found

    first, second = holder[0] + 1, holder[0] * 2
    monkeypatch.setattr(graph_keys, "_shared", find_and_drop)
    vk.evaluate(first)
    assert not holder
    assert_same(second, np.arange(100) * 2)


def test_exit_is_clean_with_work_in_flight():
    code = "import numpy as np, vkarray as vk; vk.evaluate(np.sin(vk.arange(5e6))); x = vk.ones(3) + 1"
    assert run_python(code).stderr == ""


def test_a_lost_device_raises_from_then_on():
    code = """
    import pytest, vkarray as vk
    from vkarray.device import stream

    class Loses:
        def __getattr__(self, name):
            return (lambda *_: stream.vk.VK_ERROR_DEVICE_LOST) if name == "vkQueueSubmit" else getattr(real, name)

    x = vk.arange(5) * 2
    real, stream.lib = stream.lib, Loses()
    with pytest.raises(vk.DeviceError, match="lost"):
        x.tolist()
    stream.lib = real
    for use in (x.tolist, vk.synchronize, lambda: vk.asarray([1.0, 2.0])):
        with pytest.raises(vk.DeviceError, match="lost"):
            use()
    """
    run_python(code)


def test_a_kernel_that_fails_to_compile_loses_nothing(monkeypatch):
    def refuse():
        raise MemoryError("no room to compile")

    x = vk.asarray(np.arange(7))
    monkeypatch.setattr(default_device().pipelines, "_compiled", {})
    monkeypatch.setattr(pipelines.disk_cache, "load", lambda key: None)
    caches.clear()
    x *= 3
    with monkeypatch.context() as patch, pytest.raises(MemoryError, match="no room"):
        patch.setattr(pipelines, "compiler_of", lambda *arguments: refuse)
        vk.evaluate(x)
    assert_same(x, np.arange(7) * 3)
    caches.clear()
