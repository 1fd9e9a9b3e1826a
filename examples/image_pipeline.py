"""Clean a damaged photograph, restore its contrast and find its edges, with the image in a texture throughout."""

import argparse

import matplotlib.pyplot as plt
from matplotlib.cbook import get_sample_data

import vkarray as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", type=int, nargs="?", default=512, help="pixels along each side")
parser.add_argument("--out", default="image_pipeline.png")
args = parser.parse_args()


def neighbours(image):
    """The nine shifts of a (channel, row, column) image, in reading order."""
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)], mode="edge")
    return [padded[:, i : i + image.shape[1], j : j + image.shape[2]] for i in range(3) for j in range(3)]


def stretched(image):
    darkest, brightest = np.percentile(image, [1, 99]).astype(image.dtype)
    return np.clip((image - darkest) / (brightest - darkest), 0, 1)


def edges(image):
    """Sobel's operator, on the channel where it is strongest."""
    nw, north, ne, west, _, east, sw, south, se = neighbours(image)
    across = (ne + 2 * east + se) - (nw + 2 * west + sw)
    down = (sw + 2 * south + se) - (nw + 2 * north + ne)
    return np.hypot(across, down).max(axis=0)


with get_sample_data("grace_hopper.jpg") as file:  # It comes with matplotlib.
    pixels = plt.imread(file).transpose(2, 0, 1)
nearest = np.arange(args.size) * pixels.shape[2] // args.size
photo = np.asarray(pixels, storage="texture")[:, nearest[:, None], nearest].astype(np.float32) / 255

rng = np.random.default_rng(0)
faded = 0.3 + 0.4 * photo
damaged = np.where(rng.random(photo.shape) < 0.1, rng.random(photo.shape, dtype=np.float32), faded)
cleaned = np.median(np.stack(neighbours(damaged)), axis=0)
restored = stretched(cleaned)

figure, axes = plt.subplots(1, 4, figsize=(14, 3.8), layout="constrained")
for ax, image in zip(axes, [damaged, cleaned, restored]):
    ax.imshow(image.transpose(1, 2, 0))
axes[3].imshow(edges(restored), cmap="gray_r", vmax=1.5)
for ax, title in zip(axes, ["damaged", "median filter", "contrast restored", "edges"]):
    ax.set(title=title, xticks=[], yticks=[])
figure.savefig(args.out)
before, after = (abs(image - photo).mean() for image in (damaged, restored))
print(f"mean error {before:.3f} before and {after:.3f} after; wrote {args.out}")
