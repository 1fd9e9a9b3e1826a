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
LINE, MATRIX = -1, (-2, -1)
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


def assert_same(got, expected, *, close=0, terms=None, normwise=None):
    """Shapes, dtypes and values agree, signs of zeros included.

    `close` allows each element an error of that many times `TOLERANCE`, relative to its own size. Two kinds of
    operation have errors that do not shrink with the element, and a test must say so:

    - Sums may cancel. `terms` is shaped like `expected`, and has for each element the sum of the absolute values of
      what was added up for it, or None in the place of a result that needs none.
    - Transforms and factorisations spread their errors over a `LINE` or a `MATRIX`. `normwise` gives the axes of one,
      and its largest element then counts for all of it. A list has an entry, or None, for each item of the results.
    """
    axes = _for_each(normwise, expected)
    got, expected = leaves(got), leaves(expected)
    terms = [None] * len(expected) if terms is None else leaves(terms)
    assert len(got) == len(expected), f"{len(got)} results, not {len(expected)}"
    assert len(terms) == len(expected), f"terms for {len(terms)} results, not {len(expected)}"
    vk.evaluate(*(x for x in got if isinstance(x, vk.VkArray)))  # Together, they need fewer kernels.
    for i, (result, want) in enumerate(zip(got, expected)):
        if not isinstance(want, np.ndarray | np.generic):
            assert result == want, f"result {i}"
            continue
        assert isinstance(result, vk.VkArray), f"result {i} is not on the device"
        result, want = np.asarray(result), np.asarray(want)
        assert (result.shape, result.dtype) == (want.shape, want.dtype), f"result {i}"
        if close and want.dtype.kind in "fc":
            allowed = close * TOLERANCE[want.real.itemsize] * _scale(want, terms[i], axes[i])
            _assert_within(result, want, allowed, f"result {i}")
        else:
            np.testing.assert_array_equal(result, want, err_msg=f"result {i}")
            if want.dtype.kind == "f":
                assert (np.signbit(result) == np.signbit(want))[want == 0].all(), f"result {i}: signs of zeros"


def _for_each(normwise, results):
    if isinstance(normwise, list):
        return [axes for pair in zip(normwise, results, strict=True) for axes in _for_each(*pair)]
    return [normwise] * len(leaves(results))


def _widened(x):
    return np.asarray(x, np.result_type(x, np.float64))


def _finite_size(x):
    return np.where(np.isfinite(x), abs(_widened(x)), 0)


def _scale(want, terms, axes):
    """What each element's error is relative to. Subnormal numbers are no closer together than the least normal ones."""
    scale = _finite_size(want)
    if axes is not None and want.size:
        scale = scale.max(axes, keepdims=True)
    if terms is not None:
        scale = np.maximum(scale, _finite_size(np.broadcast_to(terms, want.shape)))
    return np.broadcast_to(np.where(scale > 0, np.maximum(scale, np.finfo(want.dtype).tiny), 0), want.shape)


def _assert_within(result, want, allowed, name):
    with np.errstate(all="ignore"):
        error = abs(_widened(result) - want)
        good = (result == want) | np.isnan(result) & np.isnan(want) | (error <= allowed)
    if want.dtype != np.float16:  # A device may flush a subnormal result.
        good |= (result == 0) & (abs(want) < np.finfo(want.dtype).tiny)
    if not good.all():
        at = tuple(np.argwhere(~good)[0].tolist())
        raise AssertionError(
            f"{name}: {np.count_nonzero(~good)} of {want.size} elements are off. The first, at {at}, is {result[at]} "
            f"and not {want[at]}: an error of {error[at]:.3g}, where {allowed[at]:.3g} is allowed"
        )


def agree(program, *inputs, storage=None, close=0, terms=None, normwise=None):
    """`program(*inputs)` gives NumPy's results or raises NumPy's exception, and leaves its inputs as NumPy does.

    The tolerances are those of `assert_same`, but here `terms` is a program, which is given the absolute values of the
    inputs. True stands for `program` itself, and suits one that only adds and multiplies.

    An input that is too large for a texture goes in a buffer.
    """
    on_host = [np.array(x, order="K") for x in inputs]
    on_device = [upload(x, storage) for x in inputs]
    sizes = [np.abs(x, out=np.empty_like(x)) for x in on_host] if terms else [None] * len(inputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            expected = program(*on_host)
        except Exception as error:
            with pytest.raises(next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))):
                program(*on_device)
        else:
            sums = (program if terms is True else terms)(*sizes) if terms else None
            assert_same(program(*on_device), expected, close=close, terms=sums, normwise=normwise)
    vk.evaluate(*on_device)
    for given, left, want, size in zip(inputs, on_device, on_host, sizes):
        if np.asarray(given).tobytes() == want.tobytes():
            assert_same(left, want)
        else:
            assert_same(left, want, close=close, terms=size, normwise=None if isinstance(normwise, list) else normwise)


def covariance_terms(matrix):
    """By the Cauchy-Schwarz inequality, the terms of a covariance come to at most the product of the deviations."""
    deviations = np.sqrt(abs(np.atleast_2d(matrix).diagonal()))
    return np.outer(deviations, deviations).reshape(matrix.shape)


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
