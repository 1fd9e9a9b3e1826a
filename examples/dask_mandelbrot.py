"""A picture too large for the device: Dask renders the Mandelbrot set tile by tile, and shrinks each tile there.

By default it has 512 MiB of complex points, yet runs with VKARRAY_MEMORY_LIMIT=134217728.
"""

import argparse

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
from tqdm.dask import TqdmCallback

import vkarray as vk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", type=int, nargs="?", default=1024, help="pixels along each side, of 8 x 8 points each")
parser.add_argument("--out", default="dask_mandelbrot.png")
args = parser.parse_args()
FINER, TILE, ITERATIONS = 8, 1024, 48


def escape_times(across, down):
    """One tile. Only its two edges are uploaded."""
    c = vk.asarray(across) + 1j * vk.asarray(down)
    z, count = c, vk.zeros(c.shape, np.float32)
    for _ in range(ITERATIONS):
        inside = z.real**2 + z.imag**2 < 4
        z, count = np.where(inside, z * z + c, z), count + inside
    return count


across = da.linspace(-2.1, 0.7, args.size * FINER, chunks=TILE, dtype=np.float32)
down = da.linspace(-1.4, 1.4, args.size * FINER, chunks=TILE, dtype=np.float32)
times = da.map_blocks(escape_times, across[None, :], down[:, None], meta=vk.empty((0, 0), np.float32))
with TqdmCallback(unit="task"):
    picture = da.coarsen(np.mean, times, {0: FINER, 1: FINER}).compute(num_workers=2)

plt.imsave(args.out, np.where(picture < ITERATIONS, np.log1p(picture), 0), cmap="magma")
area = (picture == ITERATIONS).mean() * 2.8**2
print(f"area about {area:.2f}, in {vk.memory().peak / 2**20:.0f} MiB of device memory; wrote {args.out}")
