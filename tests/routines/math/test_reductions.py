import numpy as np
import pytest
from support import DTYPES, agree, sample

import vkarray as vk

FUNCTIONS = [np.any, np.all, np.sum, np.prod, np.min, np.max, np.mean, np.var, np.std, np.argmin, np.argmax]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_reduction_of_every_dtype(dtype):
    x = sample(dtype, (5, 11))
    for function in FUNCTIONS:
        bound = {"close": 1, "terms": True} if function in (np.sum, np.mean) else {"close": 4}
        # A float16 product of this length depends on where it overflows.
        agree(lambda x: function(x[:, :4] if function is np.prod else x, 1), x, **bound)  # noqa: B023


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (1, 2, 3), ()])
def test_any_axes_of_a_strided_view(axis, storage):
    def program(x):
        view = x[::-1, 1:, ::2].transpose(0, 1, 3, 2)
        return [f(view * 3, axis, keepdims=keep) for f, keep in [(np.sum, True), (np.max, False), (np.var, False)]]

    agree(program, sample("i2", (9, 7, 23, 10)), storage=storage, close=4)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,)])
def test_0d_and_empty_arrays(shape, storage):
    for function in FUNCTIONS:
        agree(function, sample("f4", shape), storage=storage, close=1)


@pytest.mark.parametrize("shape", [(300_007,), (3, 70_001), (70_001, 3), (517, 1031)])
def test_long_axes(shape):
    def program(x):
        return [f(x, axis) for f in (np.sum, np.min, np.argmax) for axis in range(x.ndim)]

    agree(program, sample("i1", shape))


def test_nan_wins_and_ties_go_to_the_first(storage):
    x = np.round(sample("f4", (40, 301))) + 0
    x[::3, 77::100] = np.nan
    agree(lambda x: [f(x, 1) for f in (np.max, np.min, np.argmax, np.argmin)], x, storage=storage)


@pytest.mark.parametrize(("dtype", "count"), [("f4", 5_000_000), ("f2", 2_000_000), ("c8", 1_000_000)])
def test_a_long_sum_is_as_accurate_as_numpys(dtype, count):
    x = (np.random.default_rng(0).random(count) / 32).astype(dtype)
    exact = x.sum(dtype="c16")
    assert abs(complex(vk.asarray(x).sum()) - exact) <= abs(complex(x.sum()) - exact)


@pytest.mark.parametrize(
    "program",
    [
        lambda x: np.add.reduce(x, 1, "f8", initial=5, where=x > 0),
        lambda x: np.maximum.reduce(x, None, initial=-1, where=x < 3, keepdims=True),
        lambda x: np.maximum.reduce(x, where=x < 3),
        lambda x: np.subtract.reduce(x, 1, initial=7),
        lambda x: np.subtract.reduce(x, (0, 1)),
        lambda x: np.bitwise_xor.reduce(x, (0, 1)),
        lambda x: np.logical_xor.reduce(x),
        lambda x: np.gcd.reduce(x * 6),
        lambda x: np.sum(x, 0, out=x[2]),
        lambda x: np.sum(x, 0, out=x[:, 2]),
        lambda x: x.sum(2),
        lambda x: x.sum((0, 0)),
        lambda x: (x.mean(1, where=x != 0), x.std(0, ddof=1), x.var(dtype="f4")),
    ],
)
def test_keywords_and_errors_are_numpys(program):
    agree(program, sample("i4", (5, 11)), close=4)
