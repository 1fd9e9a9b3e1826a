"""The one door through which NumPy may compute in the device's stead."""

import collections
import contextlib
import itertools

import numpy as np
import pytest
from refusals import calls_refused, steps_refused
from support import agree, assert_same, run_python, sample

import vkarray as vk

MATRIX = sample("f8", (4, 4))
LARGE = sample("f8", (130, 130))  # Its eigenvalues are left to LAPACK.


@pytest.fixture(params=[calls_refused, steps_refused])
def refused(request):
    return request.param


def with_each_step_refused(function):
    """Its results, when first its first step is refused, then its second, and so on until none is."""
    results = []
    for number in itertools.count():
        with steps_refused(number.__eq__) as steps:
            results.append(function())
        if len(steps) <= number:
            return results


def test_error_forbids_the_host():
    with pytest.raises(vk.FallbackError, match=r"linalg\.eigvals"):
        np.linalg.eigvals(vk.asarray(LARGE))


def test_allow_returns_device_arrays_and_is_counted(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    with vk.profile() as counts:
        values = np.linalg.eigvals(vk.asarray(LARGE))
    assert counts.fallbacks == ["linalg.eigvals"]
    assert "linalg.eigvals" in str(counts)
    assert_same(values, np.linalg.eigvals(LARGE))


def test_writes_to_arguments_come_back(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    double, x = np.frompyfunc(lambda number: 2 * number, 1, 1), vk.arange(6.0)
    part = x[::2]
    assert double(part, out=part, casting="unsafe") is part
    assert_same(x, np.array([0.0, 1, 4, 3, 8, 5]))


def test_the_default_warns_once_at_the_users_line():
    code = """import numpy as np, vkarray as vk, warnings
warnings.simplefilter("always")
for _ in range(3):
    np.linalg.eigvals(vk.eye(130))"""
    warnings = run_python(code, VKARRAY_FALLBACK="").stderr
    assert warnings.count("FallbackWarning") == 1
    assert "<string>:4: FallbackWarning: linalg.eigvals" in warnings


def test_a_bad_policy_is_named(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "maybe")
    with pytest.raises(ValueError, match="VKARRAY_FALLBACK='maybe'"):
        np.linalg.eigvals(vk.eye(130))


def test_the_users_call_is_the_one_that_falls_back(monkeypatch):
    x = vk.asarray(MATRIX)
    with steps_refused(), vk.profile() as counts:
        np.average(x, 0, x[0]), np.poly(x), np.lexsort(x)
        monkeypatch.setenv("VKARRAY_FALLBACK", "error")
        with pytest.raises(vk.FallbackError, match=r"^ptp cannot"):
            np.ptp(x)
        monkeypatch.undo()
    assert counts.fallbacks == ["average", "poly", "lexsort"]


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f8", "c16"])
def test_sorts_stay_stable_and_complete(dtype, refused):
    x = vk.asarray(np.tile(sample(dtype, (3, 41), special=True), 5))

    def sorts():
        flipped = x.T.copy("K")
        flipped.sort(0, descending=True)
        return [
            *(f(x, axis, descending=d) for f in (vk.sort, vk.argsort) for axis in (1, None) for d in (False, True)),
            flipped, x.argsort(kind="quicksort"), np.partition(x, 7), np.argpartition(x, 7), np.lexsort(x),
        ]  # fmt: skip

    on_device = [np.asarray(result) for result in sorts()]
    with refused():
        assert_same(sorts(), on_device)


def test_unique_stays_sorted_and_quantiles_leave_their_input(refused):
    numbers = sample("i8", 300) * 1001
    x = vk.asarray(numbers)
    with refused():
        got = np.unique(x, sorted=False), np.unique_values(x), np.median(x, overwrite_input=True), x
    assert_same(got, (np.unique(numbers), np.unique(numbers), np.median(numbers), numbers))


def test_a_write_still_reads_the_old_values(refused):
    def writes(copy, a, b, c, d):
        a[a > -9] = copy(a[::-1])
        np.place(b, b > -9, copy(b[::-1]))
        c.flat[1:] = copy(c)
        np.put(d, np.arange(1, 9), copy(d))
        return a, b, c, d

    with refused():
        got = writes(lambda x: x, *(vk.asarray(np.arange(9.0)) for _ in range(4)))
    assert_same(got, writes(np.copy, *(np.arange(9.0) for _ in range(4))))


def test_a_write_that_fails_changes_nothing(refused):
    x = vk.asarray(np.arange(4.0))
    with refused(), pytest.raises(IndexError):
        np.put(x, vk.asarray([0, 9]), 7)
    assert_same(x, np.arange(4.0))


def test_errstate_has_no_effect(refused):
    with refused(), np.errstate(all="raise"):
        assert_same(1 / vk.zeros(1), np.array([np.inf]))


def test_calls_that_numpy_would_not_take_as_written(refused):
    x, row = vk.asarray(MATRIX), MATRIX[0]
    with refused():
        got = vk.clip(x, 1), vk.clip(x, a_max=1), vk.fft.fftfreq(5, dtype="f4"), vk.fft.rfftfreq(4, 2, x.device)
        more = vk.expand_dims(x), vk.r_[0.5, x[0], 1:3], vk.mgrid[0:1:3j, 0:2], vk.linalg.eigvals(x[:1, :1])
        deque = np.concatenate(collections.deque([x, x]), dtype="f4")
    assert_same(got, (MATRIX.clip(1), MATRIX.clip(max=1), np.fft.fftfreq(5).astype("f4"), np.fft.rfftfreq(4, 2)))
    assert_same(more, (MATRIX[None], np.r_[0.5, row, 1:3], np.mgrid[0:1:3j, 0:2], row[:1] + 0j))
    assert_same(deque, np.concatenate([MATRIX, MATRIX], dtype="f4"))


def test_results_are_stored_as_on_the_device(refused, storage):
    x = vk.asarray(sample("f4", (4, 5, 6)), storage=storage)
    other = "buffer" if storage == "texture" else "texture"

    def made():
        moved = vk.asarray(x, storage=other), vk.asarray(x, "f8", storage=other, device=x.device)
        return *moved, vk.linspace(0, 1, 3, storage=storage), vk.eye(3, device=x.device), x + 1, x.max(0)

    on_device = made()
    with refused():
        got = made()
    assert [result.storage for result in got] == [result.storage for result in on_device]
    assert_same(got, [np.asarray(result) for result in on_device])


def test_a_view_that_comes_back_is_a_view(refused, storage):
    def program(z):
        with refused() if isinstance(z, vk.VkArray) else contextlib.nullcontext():
            parts, middle = np.real_if_close(z[::-1, 1:].T, 1e300), np.trim_zeros(z[1])
        parts[0], middle[-1] = 5, 6
        z += 1
        return parts, middle

    agree(program, sample("c16", (3, 5)) * [0, 1, 1, 1, 0], storage=storage)


def test_a_view_that_cannot_come_back_refuses_writes(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    x = vk.asarray(MATRIX)
    for view in (x.view(">f8"), x.view(np.recarray), x.getfield("u2", 1)):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1


def test_only_what_the_arguments_show_is_transferred():
    x = vk.asarray(np.ones((1000, 1000)), storage="buffer")
    with calls_refused(), vk.profile() as counts:
        np.add(np.broadcast_to(x[0], (50, 1000)), x[:50, :1])
    assert (counts.downloaded, counts.uploaded) == (8 * (2 * 1000 + 50), 8 * 50 * 1000)


def pad_with_sums(line, widths, axis, options):
    line[0] = line[1:].sum() / 2


CALLING_BACK = {
    "apply_along_axis": lambda xp, note, x: np.apply_along_axis(note(lambda v: np.ptp(v) if v[0] > 0 else 1), 1, x),
    "apply_over_axes": lambda xp, note, x: np.apply_over_axes(note(np.average), x, (0, 1)),
    "piecewise": lambda xp, note, x: np.piecewise(x.astype("i4"), [x, x > 1], [note(np.sqrt), note(np.cos), 2]),
    "pad": lambda xp, note, x: np.pad(x[:2, :2], 1, note(pad_with_sums)),
    "fromfunction": lambda xp, note, x: xp.fromfunction(note(np.hypot), (2, 3)),
    "mask_indices": lambda xp, note, x: xp.mask_indices(3, note(np.triu)),
    "fromiter": lambda xp, note, x: xp.fromiter((note(np.average)(row) for row in x), float),
    "stack": lambda xp, note, x: xp.stack((list if xp is np else iter)(map(note(np.flip), x)), dtype="f4"),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", CALLING_BACK)
def test_no_callback_runs_twice(name):
    def run(xp):
        calls = []

        def note(function):
            return lambda *args: (calls.append(function), function(*args))[1]

        return CALLING_BACK[name](xp, note, xp.asarray(np.arange(1.0, 13).reshape(3, 4) % 5)), len(calls)

    expected = run(np)
    for got in with_each_step_refused(lambda: run(vk)):
        assert_same(got, expected, close=1)


DRAWS = {
    "normal": lambda rng: rng.normal(vk.zeros(3), vk.ones(3, "i4")),
    "lognormal": lambda rng: rng.lognormal(size=3),
    "one number": lambda rng: rng.poisson(),
    "out": lambda rng: rng.standard_normal(out=vk.empty(3)),
    "weighted choice": lambda rng: rng.choice(vk.ones(4), 3, p=vk.full(4, 0.25, "f4")),
    "permuted": lambda rng: rng.permuted(vk.ones(3)),
    "legacy randint": lambda rng: vk.random.RandomState(rng.bit_generator).randint(0, 9, 3),
    "legacy uniform": lambda rng: vk.random.RandomState(rng.bit_generator).uniform(1, 0, 3),
    "legacy rand": lambda rng: vk.random.RandomState(rng.bit_generator).rand(3),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_takes_one_place_in_the_stream(name):
    def draw():
        rng = vk.random.default_rng(0)
        result = DRAWS[name](rng)
        return type(result), result.shape, result.dtype, rng.bit_generator.state

    *refused, on_device = with_each_step_refused(draw)
    assert refused and all(outcome == on_device for outcome in refused)


def test_a_shuffle_reaches_its_argument(refused):
    rows, items = vk.asarray(np.arange(40.0).reshape(20, 2)), [vk.asarray(i) for i in range(20)]
    with refused():
        vk.random.default_rng(0).shuffle(rows)
        vk.random.default_rng(0).shuffle(items)
    order = [int(item) for item in items]
    assert order != sorted(order) == list(range(20))
    assert_same(rows, np.arange(40.0).reshape(20, 2)[order])


@pytest.mark.parametrize("module", [vk.special, vk.nn])
@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_functions_that_numpy_lacks_fall_back_step_by_step(module, dtype):
    x = vk.asarray(np.array([0.25, 0.5, 0.75, 1, 2, 3]).astype(dtype))
    for name in module.__all__:
        arguments = [x] * getattr(getattr(module, name), "nin", 2 if name.endswith("grad") else 1)
        with steps_refused(), vk.profile() as counts:
            got = getattr(module, name)(*arguments)
        assert counts.fallbacks, name
        assert_same(got, np.asarray(getattr(module, name)(*arguments)), close=4)


def test_without_float64_calls_keep_their_meaning():
    code = """
    import numpy as np, vkarray as vk
    from support import agree, assert_same, sample

    def program(x):
        x.flat[:2] = np.zeros_like(x[0, :2], "i4")
        return np.lexsort(x), np.average(x, 0), np.ptp(x), np.nanstd(x, 0, out=x[0])

    def recut(z):
        parts = z.view("f8")
        parts[1:] += 1
        return parts, parts.view("u2")

    agree(recut, sample("c16", 5))
    ties = sample("i4", (3, 500)) // 20 * 1.0
    agree(program, ties, close=1)
    assert_same(vk.sort(vk.asarray(ties), descending=True), np.sort(ties)[:, ::-1])
    assert_same((vk.special.erf(0.0), vk.nn.gelu(0.0)), (np.float64(0), np.float64(0)))
    """
    run_python(code, VKARRAY_DISABLE="float64")


def test_numbers_that_the_namespace_leaves_to_numpy_count_as_a_fallback_and_other_data_does_not(monkeypatch):
    too_wide = [2**70, 1]
    assert vk.argsort(["b", "a"]).tolist() == [1, 0]
    with pytest.raises(vk.FallbackError, match="argsort"):
        vk.argsort(too_wide)
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    with vk.profile() as profile:
        assert vk.argsort(too_wide).tolist() == [1, 0]
    assert profile.fallbacks == ["argsort"]
