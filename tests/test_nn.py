"""`vkarray.nn` against the textbook formulas in float64, and 0-D arrays as any other rank."""

import numpy as np
import pytest
from scipy import special
from support import agree, assert_same, sample

import vkarray as vk
from vkarray import nn

FORMULAS = {
    "elu": (nn.elu, lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0)))),
    "gelu": (nn.gelu, lambda x: x * special.ndtr(x)),
    "gelu tanh": (
        lambda x: nn.gelu(x, "tanh"),
        lambda x: 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    ),
    "hardswish": (nn.hardswish, lambda x: x * np.clip(x + 3, 0, 6) / 6),
    "leaky_relu": (nn.leaky_relu, lambda x: np.where(x > 0, x, 0.01 * x)),
    "mish": (nn.mish, lambda x: x * np.tanh(np.logaddexp(0, x))),
    "relu": (nn.relu, lambda x: np.maximum(x, 0)),
    "relu6": (nn.relu6, lambda x: np.clip(x, 0, 6)),
    "sigmoid": (nn.sigmoid, special.expit),
    "swish": (nn.swish, lambda x: x * special.expit(x)),
    "softplus": (nn.softplus, lambda x: np.logaddexp(0, x)),
    "scale": (lambda x: nn.scale(x, 0.5, -1.0), lambda x: x * 0.5 - 1),
}
HUGE = np.array([-3e38, -1e20, -1e4, -100, 100, 1e4, 1e20, 3e38], "f4")


@pytest.mark.parametrize("name", FORMULAS)
def test_activation_at_any_rank_and_size(name, storage):
    function, formula = FORMULAS[name]
    for x in (np.array(-0.75, "f4"), np.append(sample("f4", 37), HUGE).reshape(5, 3, 3)):
        got = function(vk.asarray(x, storage=storage))
        assert (got.shape, got.dtype, got.storage) == (x.shape, x.dtype, storage)
        expected = formula(x.astype("f8"))
        # In the tails, the rounding of an exponent counts for more. Subnormal results may be flushed.
        allowed = 2e-6 * abs(expected) + np.clip(4e-6 * abs(expected), np.finfo("f4").tiny, 2e-7)
        np.testing.assert_array_less(abs(np.asarray(got) - expected), allowed)


@pytest.mark.parametrize("axis", [-1, 1])
def test_softmax_and_its_gradients(axis, storage):
    x, dy = sample("f4", (2, 5, 3, 11)) + 1000, sample("f4", (2, 5, 3, 11), 1)
    y, log_y = special.softmax(x, axis), special.log_softmax(x, axis)
    on = lambda array: vk.asarray(array, storage=storage)  # noqa: E731
    total = lambda array: array.sum(axis, keepdims=True)  # noqa: E731
    assert_same([nn.softmax(on(x), axis), nn.log_softmax(on(x), axis)], [y, log_y], close=1, terms=[None, 1])
    got, terms = nn.softmax_grad(on(y), on(dy), axis), y * (abs(dy) + total(y * abs(dy)))
    assert_same(got, y * (dy - total(y * dy)), close=0.33, terms=terms)
    got, terms = nn.log_softmax_grad(on(log_y), on(dy), axis), abs(dy) + y * total(abs(dy))
    assert_same(got, dy - np.exp(log_y) * total(dy), close=0.33, terms=terms)


@pytest.mark.parametrize("number", [-2.5, 3e38])
def test_softmax_of_a_0d_array(number, storage):
    x = vk.asarray(np.float32(number), storage=storage)
    got = [nn.softmax(x), nn.log_softmax(x), nn.softmax_grad(nn.softmax(x), x), nn.log_softmax_grad(x * 0, x)]
    assert [(y.shape, y.dtype, float(y)) for y in got] == [((), np.float32, want) for want in (1, 0, 0, 0)]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_0d_in_gives_0d_out(dtype, storage):
    def program(x):
        return np.abs(-x), np.exp(x), np.sqrt(x), np.tanh(x), np.round(x), np.clip(x, 0, 2), x.astype("i2")

    agree(program, np.array(2.5, dtype), storage=storage, close=1)
