"""Flow in a lid-driven cavity, by vorticity and stream function."""

# ruff: noqa: F403, F405
from numpy import *

n = 260
h, nu = 1 / (n - 1), 0.1
dt = 0.2 * h * h / nu
psi, w = zeros((n, n)), zeros((n, n))

for _ in range(6):
    for _ in range(4):
        psi[1:-1, 1:-1] = (psi[2:, 1:-1] + psi[:-2, 1:-1] + psi[1:-1, 2:] + psi[1:-1, :-2] + h * h * w[1:-1, 1:-1]) / 4
    w[0, :] = -2 * psi[1, :] / h**2
    w[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
    w[:, 0] = -2 * psi[:, 1] / h**2
    w[:, -1] = -2 * psi[:, -2] / h**2
    u, v = gradient(psi, h)
    wy, wx = gradient(w, h)
    old = w.copy()
    laplacian = (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] - 4 * old[1:-1, 1:-1]) / h**2
    w[1:-1, 1:-1] += dt * (nu * laplacian - (u * wx - v * wy)[1:-1, 1:-1])

set_printoptions(precision=5, suppress=True)
print(u[-6:, n // 2])
print(f"top speed {sqrt(u**2 + v**2).max():.6f}, enstrophy {sum(w**2) * h * h:.4f}")
