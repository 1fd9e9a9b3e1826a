"""Substitution reads one triangle, wherever it lies."""

import numpy as np
import pytest
from support import assert_same, sample

import vkarray as vk
from vkarray.routines.linalg.triangular import substituted


@pytest.mark.parametrize(("lower", "unit"), [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize(
    ("dtype", "shape"), [("f8", (1, 1)), ("f8", (301, 1)), ("f8", (2, 140, 3)), ("f8", (260, 35)), ("c8", (130, 2))]
)
def test_substitution(dtype, shape, lower, unit):
    n, b = shape[-2], sample(dtype, shape, 1)
    a = (sample(dtype, (n, n)) / (4 * n) + 2 * np.eye(n)).astype(dtype)
    is_read = np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=-unit, dtype=bool).T
    expected, given = np.linalg.solve(np.where(is_read, a, np.eye(n, dtype=dtype)), b), np.where(is_read, a, np.nan)
    for on_device in (vk.asarray(given), vk.asarray(given[::-1].T.copy()).T[::-1]):
        assert_same(substituted(on_device, vk.asarray(b), lower=lower, unit=unit), expected, close=10, normwise=-2)
