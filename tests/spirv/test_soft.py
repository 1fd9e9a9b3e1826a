"""float64 in integer instructions: its bits, and every family of kernel on top of it."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from shaders import assert_all, run
from support import run_python

from spirv import F64, Kernel, Target, fma
from spirv.emulation import fused_fma
from spirv.math.approximate import series
from spirv.spec import Capability, Op
from tools.accuracy.sampling import combinations, landmarks
from tools.soft_float import pairs
from vkarray.device import default_device

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_each_operation_has_numpys_bits():
    code = """
    from tools import soft_float
    wrong = dict(soft_float.check(400_000))
    assert len(wrong) > 20 and not any(wrong.values()), wrong
    """
    run_python(code, VKARRAY_DISABLE="float64")


def exact_fma(x, y, z):
    if not (np.isfinite(x) and np.isfinite(y)):
        return x * y + z
    if not np.isfinite(z):
        return z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    if not exact:
        return x * y + z
    sign = 1.0 if exact > 0 else -1.0
    return sign * (np.inf if abs(exact) >= 2**1024 - 2**970 else float(abs(exact)))


def triples():
    x, y = np.tile(pairs(0, 12_000), 3)
    rng, third = np.random.default_rng(0), len(x) // 3
    z = -x * y  # What is left is the product's rounding error.
    z[:third] = np.ldexp(z[:third] * rng.choice([-1, 1, 1.5], third), rng.integers(-130, 130, third))
    z[-third:] = rng.permutation(y[:third])
    return np.concatenate([(x, y, z), combinations(*[landmarks(np.float64)[::2]] * 3)], axis=1)


def emulated(function, *arrays):
    return run(function, *arrays, target=replace(default_device().adapter.target, float64=False))


def is_same(got, expected):
    return (got.view("u8") == expected.view("u8")) | (np.isnan(got) & np.isnan(expected))


def test_a_fused_multiply_add_rounds_once():
    x, y, z = triples()
    got = emulated(fused_fma, x, y, z)
    assert_all(is_same(got, np.array(list(map(exact_fma, x, y, z)))), x, y, z, got)


def test_a_plain_multiply_add_keeps_eight_more_bits_of_its_product():
    x, y, z = triples()
    got, expected = emulated(fma, x, y, z), np.array(list(map(exact_fma, x, y, z)))
    is_near = (abs(got - expected) <= abs(x * 2.0**-30 * (y * 2.0**-30)) + np.spacing(abs(expected))) & (x * y != 0)
    assert_all(is_same(got, expected) | is_near, x, y, z, got)


def test_a_series_in_fixed_point_is_within_an_ulp():
    x = np.concatenate([np.random.default_rng(0).uniform(-1, 1, 2000), [-1, 1, 0, 1e-300, -(2.0**-63)]])
    coefficients = [(-0.4) ** n / (n + 3) for n in range(14)]
    expected = [float(sum(Fraction(c) * Fraction(t) ** n for n, c in enumerate(coefficients))) for t in x]
    np.testing.assert_array_max_ulp(emulated(lambda x: series(x, coefficients), x), expected, 1)
    assert np.isnan(emulated(lambda x: series(x, coefficients), np.array([np.nan, np.inf]))).all()


def test_a_module_holds_each_operation_once_and_asks_for_no_float64():
    k = Kernel(Target(float64=False), 1, 2)
    x = k.parameter(F64, 0)
    for _ in range(100):
        x = x * x + x
    words, ops = np.frombuffer(k.encode(), "u4")[5:], []
    while words.size:
        ops.append(words[0] & 0xFFFF)
        words = words[words[0] >> 16 :]
    assert (ops.count(Op.Function), ops.count(Op.FunctionCall)) == (3, 200)
    assert len(ops) < 1000
    assert Capability.Float64 not in k.module.capabilities


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_every_family_of_kernel_runs_without_float64(dtype):
    code = f"""
    import numpy as np, vkarray as vk
    from support import agree, sample

    def exact(x):
        x[1:, 0] = x[:-1, 1]
        x[0] += x[1]
        x[x.real > 1] = 0.1
        return x.T.copy(), np.take(x, [2, 0], 1), x - 0.1, np.sort(x), x.astype("c8"), x.real.argmax(), np.rint(x)

    assert not vk.ones(1).device.adapter.float64
    for storage in ("buffer", "texture"):
        agree(exact, sample("{dtype}", (5, 3)), storage=storage)
    x = sample("{dtype}", (12, 12))
    agree(lambda x: (np.exp(x), np.sin(x)), x, close=1)
    x += 30 * np.eye(12)  # So that it is well conditioned.
    for program in np.sum, np.std, np.cumsum, np.fft.fft, np.linalg.inv, np.linalg.svdvals, lambda x: x @ x.T:
        expected = program(x)
        assert abs(np.asarray(program(vk.asarray(x))) - expected).max() < 1e-13 * abs(expected).max(), program
    draws = vk.random.default_rng(0).normal(3, 2, 40_000)
    assert abs(float(draws.mean()) - 3) < 0.05 and abs(float(draws.std()) - 2) < 0.05
    """
    run_python(code, VKARRAY_DISABLE="float64")
