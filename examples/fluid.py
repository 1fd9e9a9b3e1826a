"""Two shear layers roll up into vortices: the 2-D Navier-Stokes equations, by a pseudo-spectral method."""

import argparse

import matplotlib.pyplot as plt
from tqdm import trange

import vkarray as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", type=int, nargs="?", default=256, help="grid points along each side")
parser.add_argument("--out", default="fluid.png")
args = parser.parse_args()
n = args.size

# The box is a periodic unit square. Time steps and viscosity shrink with the cells, to keep the flow resolved.
steps, dt, viscosity = 4 * n, 0.25 / n, 0.02 / n
kx = 2 * np.pi * np.fft.rfftfreq(n, 1 / n)
ky = 2 * np.pi * np.fft.fftfreq(n, 1 / n)[:, None]
k2 = kx**2 + ky**2
to_stream = 1 / np.where(k2 > 0, k2, np.inf)
unaliased = (abs(kx) < 2 * np.pi * n / 3) & (abs(ky) < 2 * np.pi * n / 3)


def change(vorticity):
    """The time derivative of the vorticity's spectrum."""
    stream = vorticity * to_stream
    u, v, dx, dy = np.fft.irfft2(1j * np.stack([ky * stream, -kx * stream, kx * vorticity, ky * vorticity]), (n, n))
    return -np.fft.rfft2(u * dx + v * dy) * unaliased - viscosity * k2 * vorticity


y, x = np.mgrid[:n, :n] / n
jet = np.tanh(50 * (0.25 - abs(y - 0.5)))
nudge = 0.05 * np.sin(4 * np.pi * x) + 0.02 * np.cos(2 * np.pi * x)
vorticity = 1j * (kx * np.fft.rfft2(nudge) - ky * np.fft.rfft2(jet)) * unaliased

for _ in trange(steps, unit="step"):
    # Third-order Runge-Kutta.
    first = vorticity + dt * change(vorticity)
    second = 0.75 * vorticity + 0.25 * (first + dt * change(first))
    vorticity = (vorticity + 2 * (second + dt * change(second))) / 3

field = np.fft.irfft2(vorticity, (n, n))
strongest = float(abs(field).max())
plt.imshow(field, cmap="RdBu_r", vmin=-strongest, vmax=strongest, origin="lower", extent=(0, 1, 0, 1))
plt.colorbar(label="vorticity")
plt.title(f"Kelvin-Helmholtz vortices, {n} x {n}")
plt.savefig(args.out, dpi=150, bbox_inches="tight")
print(f"strongest vorticity {strongest:.1f}; wrote {args.out}")
