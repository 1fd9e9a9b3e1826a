"""Lennard-Jones argon: a few steps of molecular dynamics, and the radial distribution."""

import numpy as np
from numpy.linalg import norm

side, spacing, dt = 7, 1.12, 0.004
box = side * spacing
pos = []
for i in range(side):
    for j in range(side):
        for k in range(side):
            pos.append([i, j, k])
pos = np.array(pos) * spacing
vel = np.random.RandomState(1).randn(len(pos), 3)
vel -= vel.mean(0)


def forces(pos):
    d = pos[:, np.newaxis] - pos
    d -= box * np.round(d / box)
    r = norm(d, axis=2)
    np.fill_diagonal(r, np.inf)
    f = 24 * (2 / r**14 - 1 / r**8)
    return np.einsum("ij,ijk->ik", f, d), 2 * np.sum(r**-12 - r**-6), r


f, potential, r = forces(pos)
for step in range(20):
    vel += 0.5 * dt * f
    pos += dt * vel
    pos %= box
    f, potential, r = forces(pos)
    vel += 0.5 * dt * f
    if step % 5 == 0:
        print(f"{step:3d} E = {potential + 0.5 * (vel**2).sum():.6f}")

counts, edges = np.histogram(r[np.triu_indices(len(pos), 1)], bins=12, range=(0.9, box / 2))
print(counts)
