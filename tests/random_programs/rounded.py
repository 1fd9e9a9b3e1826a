"""Operations that round in an order of their own, so that their results cannot go on into an exact program.

Each is checked on the spot: element by element against a bound on its error, and bit for bit between an operand that
is fused and one that is stored.
"""

import numpy as np

import vkarray as vk

FFT_LENGTHS = [1, 2, 3, 7, 12, 17, 64, 67, 120, 257, 1000, 1009, 4096, 4099, 65536, 100_003]


def sums(random, x):
    axes = tuple(random.sample(range(x.ndim), random.randint(1, x.ndim)))
    return f"t.{random.choice(['sum', 'sum', 'mean'])}({axes})", 300


def running_sums(random, x):
    axis = random.randrange(x.ndim)
    return f"t.cumsum({axis})", x.shape[axis]


def products(random, x):
    axis = random.randrange(x.ndim)
    factors = f"(1 + np.sin(t.real) / {x.shape[axis] + 1})"
    return f"np.{random.choice(['prod', 'cumprod'])}({factors}, {axis})", 4 * x.shape[axis]


def matrix_products(random, x):
    if x.ndim == 1:
        return "t @ t[::-1]", 300
    return ("t.mT @ t[..., :40]", x.shape[-2]) if x.shape[-2] > x.shape[-1] else ("t @ t[..., :40, :].mT", x.shape[-1])


def check_bounded(source, roundings, got, host):
    """The error of each element is at most so many roundings of the sum of its terms' magnitudes."""
    wide = host.astype(np.result_type(host, "f8" if "mT" in source else np.longdouble))
    expected = eval(source, {"np": np, "t": wide})
    scale = abs(expected) if "prod" in source else eval(source, {"np": np, "t": abs(wide)})
    assert got.dtype == eval(source, {"np": np, "t": host}).dtype and got.shape == expected.shape
    assert (abs(got - expected) <= (roundings + 4) * 2 * np.finfo(got.dtype).eps * scale).all()


def transforms(random, x):
    axis = random.randrange(x.ndim)
    n = random.choice([n for n in FFT_LENGTHS if n <= 2 * x.shape[axis]][-4:])
    name = random.choice(["fft", "ifft", "rfft"] if x.dtype.kind == "f" else ["fft", "ifft"])
    return f"np.fft.{name}(t, {n}, {axis}, 'ortho')", axis


def check_transform(source, axis, got, host):
    """A transform's error is spread over its line."""
    expected = eval(source, {"np": np, "t": host.astype(np.result_type(host, "f8"))})
    assert got.dtype == np.result_type(host, "c8") and got.shape == expected.shape
    errors, norms = (np.linalg.norm(x, axis=axis) for x in (got - expected, expected))
    assert (errors <= 64 * np.finfo(got.dtype).eps * norms).all()


KINDS = [(sums, check_bounded)] * 6 + [(running_sums, check_bounded), (matrix_products, check_bounded)] * 2
KINDS += [(products, check_bounded), (transforms, check_transform)]


def check(random, operand, variables, lines):
    """`operand` is the source of an array of floats with at least one axis and one element."""
    stored = eval(operand, {"np": np}, variables)
    make, judge = random.choice(KINDS)
    source, parameter = make(random, stored)
    lines.append(f"t = {operand}; {source}")
    del stored
    fused = eval(f"(lambda t: {source})({operand})", {"np": np, **variables})
    got = np.asarray(fused)
    stored = eval(operand, {"np": np}, variables)
    vk.evaluate(stored)
    assert np.asarray(eval(source, {"np": np, "t": stored})).tobytes() == got.tobytes(), "laziness shows"
    judge(source, parameter, got, np.asarray(stored))
