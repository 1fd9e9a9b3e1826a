"""Drift in two populations, then their separation by principal components."""

import numpy as np
import numpy.linalg as la

rng = np.random.default_rng(5)
people, loci = 60, 1500
start = rng.beta(2, 2, loci)
genotypes = np.zeros((2 * people, loci), dtype=np.int8)
for population in range(2):
    p = start.copy()
    for _ in range(25):
        p = rng.binomial(200, p) / 200
    for i in range(people):
        genotypes[population * people + i] = rng.binomial(2, p)

frequency = genotypes.mean(axis=0) / 2
keep = (frequency > 0.05) & (frequency < 0.95)
g = genotypes[:, keep].astype(float)
g -= g.mean(0)
g /= g.std(0)
print(g.shape, "heterozygosity", round((genotypes == 1).mean(), 5))

values, vectors = la.eigh(g @ g.T / g.shape[1])
first = vectors[:, -1] * np.sign(vectors[0, -1])
print(values[::-1][:3].round(4), (first[:people] > 0).all(), (first[people:] < 0).all())

alike = [(np.sum(genotypes[i] == genotypes[j]), i, j) for i in range(25) for j in range(i)]
print("closest pair", max(alike))
bases = np.array(list("ACGT"))[rng.integers(0, 4, 100000)]
print("".join(bases[:20]), "GC", np.isin(bases, ["G", "C"]).mean())
