"""Water seeps through a random rock: filters make the rock, `label` finds its open pores, and `cg` the pressure."""

import argparse

import matplotlib.pyplot as plt

import vkarray as np
from vkarray.scipy import ndimage, sparse
from vkarray.scipy.sparse.linalg import cg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", type=int, nargs="?", default=256, help="cells along each side")
parser.add_argument("--out", default="porous_flow.png")
args = parser.parse_args()
n = args.size

noise = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((n, n)), n / 64)
labels, count = ndimage.label(noise < np.percentile(noise, 68))
is_open = np.isin(labels, labels[:, 0]) & np.isin(labels, labels[:, -1]) & (labels > 0)
# Flow in a channel grows with the square of its width. The rock itself lets a little through.
conductivity = (0.05 + ndimage.distance_transform_edt(is_open) ** 2).ravel()

# One row of `gradient` for each face between two cells.
step, same = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n)), sparse.eye_array(n)
gradients = sparse.kron(same, step, format="csr"), sparse.kron(step, same, format="csr")
fluxes = [sparse.diags_array(2 / (abs(g) @ (1 / conductivity))) @ g for g in gradients]

# The pressure is held at one beyond the left edge, and at zero beyond the right.
column = np.arange(n * n) % n
inlet, outlet = (np.where(column == edge, 2 * conductivity, 0) for edge in (0, n - 1))
system = gradients[0].T @ fluxes[0] + gradients[1].T @ fluxes[1] + sparse.diags_array(inlet + outlet)
pressure, failed = cg(system, inlet, rtol=1e-9, M=sparse.diags_array(1 / system.diagonal()))
assert not failed

speed = np.hypot(*(abs(g).T @ (flux @ pressure) / 2 for g, flux in zip(gradients, fluxes))).reshape(n, n)
plt.imshow(np.where(is_open, np.sqrt(speed), np.nan), cmap=plt.get_cmap("magma").with_extremes(bad="lightgrey"))
plt.title(f"Flow from left to right, {n} x {n}")
plt.axis("off")
plt.savefig(args.out, dpi=150, bbox_inches="tight")
print(f"{count} pores; inflow {inlet @ (1 - pressure):.5f}, outflow {outlet @ pressure:.5f}; wrote {args.out}")
