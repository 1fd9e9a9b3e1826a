"""Shapes on both sides of the sizes at which kernels change their method."""

import math

from tuning import USUAL

# Besides the thresholds: workgroups, tiles of scans and sorts, and the most workgroups in one dimension.
BOUNDARIES = sorted({256, 2048, 4096, 8192, 16384, 65535, 1 << 17, 1 << 21, *USUAL.values()})
THIN = [1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 64, 129]


def small_shape(random):
    return [random.choice([1, 2, 3, 4, 4, 5, 7, 8, 9, 12]) for _ in range(random.choice([0, 1, 2, 2, 3, 3, 4, 4, 5]))]


def size_near_a_boundary(random, most):
    boundary = random.choice([n for n in BOUNDARIES if most // 16 < n <= most])
    return boundary + random.choice([-boundary // 3, -1, 0, 0, 1, 3, boundary // 5])


def shape_of(random, size):
    """About this many elements: in a line, thin, square or as a stack of images."""
    thin = [random.choice(THIN) for _ in range(random.choice([0, 1, 1, 2]))]
    rest = -(-size // math.prod(thin))
    if random.random() < 0.3:
        side = math.isqrt(rest) + random.randint(0, 3)
        return [*thin, side, -(-rest // side)]
    thin.insert(random.choice([0, len(thin)]), rest)
    return thin
