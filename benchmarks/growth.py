"""Programs of other kinds than the workloads, at one size and at ten times the work: time and peak memory."""

import statistics

import numpy as np

from .compare import check, timed

_WIDTH = 2000  # Of a grid, which grows by its rows.
_AROUND = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]


def life(dev, cells):
    start = dev(np.random.default_rng(0).integers(0, 2, (cells // _WIDTH, _WIDTH), np.uint8))

    def run():
        board = start
        for _ in range(20):
            around = sum(np.roll(board, shift, (0, 1)) for shift in _AROUND)
            board = ((around == 3) | ((around == 2) & (board == 1))).astype(np.uint8)
        return board

    return run


def reaction_diffusion(dev, cells):
    start = dev(np.random.default_rng(0).random((2, cells // (2 * _WIDTH), _WIDTH), np.float32))

    def laplacian(a):
        return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] - 4 * a[1:-1, 1:-1]

    def run():
        u, v = start[0].copy(), 0.3 * start[1]
        for _ in range(20):
            reaction = (u * v * v)[1:-1, 1:-1]
            u[1:-1, 1:-1] += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u[1:-1, 1:-1])
            v[1:-1, 1:-1] += 0.08 * laplacian(v) + reaction - 0.1 * v[1:-1, 1:-1]
        return u, v

    return run


def particles(dev, numbers):
    start = dev(np.random.default_rng(0).standard_normal((2, numbers // 6, 3)))

    def run():
        position, velocity = start[0].copy(), start[1].copy()
        for _ in range(20):
            velocity -= 0.01 * position / (1 + (position**2).sum(axis=1, keepdims=True)) ** 1.5
            position += 0.01 * velocity
            velocity[np.abs(position) > 3] = 0
        return position, velocity

    return run


def logistic_regression(dev, numbers):
    rng = np.random.default_rng(0)
    features, labels = dev(rng.standard_normal((numbers // 32, 32), np.float32)), dev(rng.random(numbers // 32) < 0.5)

    def run():
        weights = np.zeros_like(features[0])
        for _ in range(20):
            errors = 1 / (1 + np.exp(-(features @ weights))) - labels
            weights -= 0.5 * (features.T @ errors) / len(labels)
        return weights

    return run


def ranking(dev, numbers):
    scores = dev(np.random.default_rng(0).random(numbers // 2))
    return lambda: np.cumsum(np.sort(scores)[::-1])


PROGRAMS = [life, reaction_diffusion, particles, logistic_regression, ranking]


def measure(program, backends, size):
    """Seconds and peak bytes on each library, whose results must agree."""
    figures, expected = {}, None
    for backend in reversed(backends):
        before = backend.forget_peak()
        run = program(backend.dev, size)
        results = timed(run, backend)[1]
        if expected is None:
            expected = backend.download(results)
        check(backend, results, expected, per_element=False)
        del results
        seconds = statistics.median(timed(run, backend)[0] for _ in range(3))
        figures[backend.name] = {"seconds": seconds, "peak": backend.peak() - before}
        del run
    return figures
