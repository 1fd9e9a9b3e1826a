"""A forest fire on a grid, with the sizes of the stands that survive."""

import numpy as np
from scipy import ndimage

EMPTY, TREE, FIRE = 0, 1, 2
rng = np.random.default_rng(11)
forest = rng.choice([EMPTY, TREE], size=(280, 280), p=[0.38, 0.62])
forest[:, 0][forest[:, 0] == TREE] = FIRE
burnt = []
for _ in range(30):
    fire = forest == FIRE
    near = np.roll(fire, 1, 0) | np.roll(fire, -1, 0)
    near[:, 1:] |= fire[:, :-1]
    near[:, :-1] |= fire[:, 1:]
    forest[fire] = EMPTY
    forest[near & (forest == TREE) & (rng.random(forest.shape) < 0.97)] = FIRE
    burnt.append(np.count_nonzero(fire))
print(burnt[::6], sum(burnt))

labels, stands = ndimage.label(forest == TREE)
sizes = np.bincount(labels.ravel())[1:]
print(stands, np.sort(sizes)[::-1][:5])
print(dict(zip(*np.unique(forest, return_counts=True))))
print(repr(forest))
