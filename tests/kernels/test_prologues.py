"""Scans and transforms compute a cheap input for themselves. Only large ones do, but these are tried when small."""

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk
from vkarray import caches, thresholds
from vkarray.kernels.scan import prefixes as scan

CHEAP = {
    "arithmetic": lambda a: 3 + 2 * a * a,
    "a window": lambda a: a * a[0],
    "reversed": lambda a: a[::-1, ::-1],
    "an odd slice": lambda a: a[1:, 1:-2],
    "an even slice": lambda a: a[:, 2:-2],
    "padded": lambda a: np.pad(a, ((0, 0), (0, 40))),
    "a constant": lambda a: np.ones_like(a),
}
OTHERS = {
    "expensive": lambda a: np.round(np.exp(a / 50)),
    "centred": lambda a: a - a.max(),
    "two inputs": lambda a: a[1:] * a[:-1],
    "gathered": lambda a: a[:, np.arange(a.shape[1]) * 7 % a.shape[1]],
    "every other": lambda a: a[:, ::2],
}


@pytest.fixture(autouse=True)
def _any_size(monkeypatch):
    monkeypatch.setattr(thresholds, "WORTH_INLINING", 2)
    caches.clear()
    yield
    caches.clear()


@pytest.fixture(params=["rows", "columns"])
def _each_scan(request, monkeypatch):
    """A processor would always walk along columns."""
    monkeypatch.setattr(scan, "_by_rows", lambda device, op, shape: request.param == "rows" and shape.inner == 1)


def dispatches(work):
    with vk.profile() as counts:
        vk.evaluate(work())
    return counts.dispatches


@pytest.mark.usefixtures("_each_scan")
@pytest.mark.parametrize("name", CHEAP | OTHERS)
def test_a_scan_of_an_expression(name, storage):
    given = (CHEAP | OTHERS)[name]
    agree(lambda a: (given(a).cumsum(1), given(a).cumsum(0, "i4")), sample("i4", (9, 200)), storage=storage)


@pytest.mark.usefixtures("_each_scan")
def test_a_scan_in_several_parts_computes_its_input_in_each_pass():
    agree(lambda a: np.cumsum(a[::-1] > 0), sample("f4", 100_003))


@pytest.mark.parametrize("name", ["a window", "an odd slice", "padded", "centred"])
@pytest.mark.parametrize(("transform", "options"), [("rfft", {}), ("fft", {"axis": 0}), ("irfft", {"n": 512})])
def test_a_transform_of_an_expression(name, transform, options):
    given, function = (CHEAP | OTHERS)[name], getattr(np.fft, transform)
    axis = options.get("axis", -1)
    agree(lambda a: function(given(a), **options), sample("f8", (300, 320)), close=4, normwise=axis)


@pytest.mark.parametrize("name", CHEAP | OTHERS)
def test_only_a_cheap_input_goes_without_a_kernel_of_its_own(name):
    given = (CHEAP | OTHERS)[name](vk.asarray(sample("f8", (30, 50))))
    assert (dispatches(lambda: given.cumsum(0)) == 1) == (name in CHEAP)


def test_a_square_is_transformed_in_one_kernel():
    u = vk.asarray(sample("f8", (300, 512)))
    assert dispatches(lambda: np.fft.rfft(u * u)) == 1


def test_a_later_write_does_not_reach_the_input():
    def program(a):
        doubled = a * 2
        a[3] = 0
        first = doubled.cumsum()
        a += 1
        return first, doubled.cumsum(), doubled

    agree(program, sample("i8", 500))
