"""The calls behind docs/coverage.md."""

import numpy as np
import pytest

from tools.coverage.calls import CALLS
from tools.coverage.check import REASONS, failure, survey
from tools.coverage.page import PAGE, render


def test_at_least_385_overridable_names_run_on_the_device():
    failures = survey()
    assert list(failures.values()).count(None) >= 385
    # A later NumPy may have functions that there is no call of yet.
    called = {name: why for name, why in failures.items() if name in CALLS or hasattr(getattr(np, name, 0), "nin")}
    assert {name: why for name, why in called.items() if bool(why) != (name in REASONS)} == {}
    if f"NumPy {np.__version__.rpartition('.')[0]} " in PAGE.read_text():
        assert PAGE.read_text() == render(failures), "run `python -m tools.coverage`"


def on_device(a):
    return not isinstance(a, np.ndarray)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda f, x: f(x.v) + 1e-9 * on_device(x.v), "Not equal"),
        (lambda f, x: f(x.i).astype("i4" if on_device(x.i) else "i8"), "dtypes"),
        (lambda f, x: x.v.fill(on_device(x.v)), "Not equal"),
        (lambda f, x: f(np.asarray(x.v)), "not on the device"),
        (lambda f, x: np.linalg.eigvals(np.eye(130, like=x.v)), "FallbackError"),
    ],
)
def test_a_name_does_not_count_if_it_differs_or_leaves_the_device(call, complaint, monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    assert complaint in failure(np.copy, call)
