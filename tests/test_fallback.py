"""The one door through which NumPy may compute in the device's stead."""

import numpy as np
import pytest
from support import assert_same, run_python, sample

import vkarray as vk

MATRIX = sample("f8", (4, 4))


def test_error_forbids_the_host():
    with pytest.raises(vk.FallbackError, match=r"linalg\.eigvals"):
        np.linalg.eigvals(vk.asarray(MATRIX))


def test_allow_returns_device_arrays_and_is_counted(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "allow")
    with vk.profile() as counts:
        values = np.linalg.eigvals(vk.asarray(MATRIX))
    assert counts.fallbacks == ["linalg.eigvals"]
    assert "linalg.eigvals" in str(counts)
    assert_same(values, np.linalg.eigvals(MATRIX))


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
    np.linalg.eigvals(vk.eye(2))"""
    warnings = run_python(code, VKARRAY_FALLBACK="").stderr
    assert warnings.count("FallbackWarning") == 1
    assert "<string>:4: FallbackWarning: linalg.eigvals" in warnings


def test_a_bad_policy_is_named(monkeypatch):
    monkeypatch.setenv("VKARRAY_FALLBACK", "maybe")
    with pytest.raises(ValueError, match="VKARRAY_FALLBACK='maybe'"):
        np.linalg.eigvals(vk.eye(2))
