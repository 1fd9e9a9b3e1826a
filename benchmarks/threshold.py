"""The array size from which the device beats NumPy on everyday float64 statements. It sets `vkarray run`'s threshold.

    python -m benchmarks threshold

Each cell is NumPy's time over vkarray's, for 20 steps and a final read, after a warm-up: above 1, the device wins.
"""

import math
import timeit

import numpy as np

import vkarray as vk

STEPS = 20


def update(x, y):
    x += 0.01 * y


def formula(x, y):
    x[...] = np.exp(-(y**2)) * np.sin(x) + 0.5


def stencil(x, y):
    x[1:-1, 1:-1] = 0.25 * (x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2])


def residual(x, y):
    float(np.abs(x - y).max())


def selection(x, y):
    float(x[y > 0.5].mean())


def transform(x, y):
    x[...] = np.fft.ifft2(np.fft.fft2(y)).real


STATEMENTS = [update, formula, stencil, residual, selection, transform]


def seconds(statement, xp, side):
    x, y = (xp.asarray(np.random.default_rng(seed).random((side, side))) for seed in (0, 1))

    def steps():
        for _ in range(STEPS):
            statement(x, y)
        float(x[0, 0])

    return min(timeit.repeat(steps, number=1, repeat=4))


def ratios():
    for power in range(12, 19):
        side = 8 * round(math.sqrt(2**power) / 8)
        yield str(side**2), {f.__name__: seconds(f, np, side) / seconds(f, vk, side) for f in STATEMENTS}
