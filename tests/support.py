"""Running one program on NumPy and on the device, and comparing what comes out."""

import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

import vkarray as vk

ROOT = Path(__file__).parents[1]
INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
FLOATS = ["f2", "f4", "f8"]
REALS = ["?", *INTEGERS, *FLOATS]
DTYPES = [*REALS, "c8", "c16"]
# Relative, by the bytes of a real component: a few roundings.
TOLERANCE = {2: 2e-3, 4: 2e-6, 8: 1e-14}
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}


def sample(dtype, shape, seed=0, *, special=False):
    """Random numbers of moderate size. With `special`, NaN, infinities, zeros and integer extremes among them."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "c":
        numbers = np.empty(shape, dtype)
        numbers.real, numbers.imag = (sample(numbers.real.dtype, shape, seed + i, special=special) for i in (0, 1000))
        return numbers
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "f":
        numbers, odd = rng.uniform(-4, 4, shape), [np.nan, np.inf, -np.inf, 0.0, -0.0]
    else:
        numbers, odd = rng.integers(0 if dtype.kind == "u" else -50, 50, shape), [0, *iinfo_ends(dtype)]
    numbers = np.asarray(numbers).astype(dtype)
    if special:
        numbers = np.where(rng.random(shape) < 0.2, rng.choice(np.array(odd, dtype), shape), numbers)
    return numbers


def iinfo_ends(dtype):
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def leaves(results):
    if isinstance(results, tuple | list):
        return [leaf for item in results for leaf in leaves(item)]
    return [results]


def assert_same(got, expected, *, close=0):
    """Shapes, dtypes and values agree, signs of zeros included. `close` allows that many times `TOLERANCE`."""
    got, expected = leaves(got), leaves(expected)
    assert len(got) == len(expected), f"{len(got)} results, not {len(expected)}"
    vk.evaluate(*(x for x in got if isinstance(x, vk.VkArray)))  # Together, they need fewer kernels.
    for i, (result, want) in enumerate(zip(got, expected)):
        if not isinstance(want, np.ndarray | np.generic):
            assert result == want, f"result {i}"
            continue
        assert isinstance(result, vk.VkArray), f"result {i} is not on the device"
        result, want = np.asarray(result), np.asarray(want)
        assert (result.shape, result.dtype) == (want.shape, want.dtype), f"result {i}"
        if close and want.dtype.kind in "fc":
            tolerance = close * TOLERANCE[want.real.itemsize]
            scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
            np.testing.assert_allclose(result, want, tolerance, tolerance * scale, err_msg=f"result {i}")
        else:
            np.testing.assert_array_equal(result, want, err_msg=f"result {i}")
            if want.dtype.kind == "f":
                assert (np.signbit(result) == np.signbit(want))[want == 0].all(), f"result {i}: signs of zeros"


def agree(program, *inputs, storage=None, close=0):
    """`program(*inputs)` gives NumPy's results or raises NumPy's exception, and leaves its inputs as NumPy does.

    An input that is too large for a texture goes in a buffer.
    """
    on_host = [np.array(x, order="K") for x in inputs]
    on_device = [upload(x, storage) for x in inputs]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = program(*on_host)
        except Exception as error:
            with pytest.raises(next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))):
                program(*on_device)
        else:
            assert_same(program(*on_device), expected, close=close)
    assert_same(on_device, on_host, close=close)


def upload(x, storage):
    try:
        return vk.asarray(x, storage=storage)
    except ValueError:
        return vk.asarray(x, storage="buffer")


def run_python(code, *, check=True, **environment):
    """Run code in a fresh interpreter, with these variables added to its environment."""
    environment = {**os.environ, **environment, "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path[1:]])}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)  # The validation layers write there.
    return done
