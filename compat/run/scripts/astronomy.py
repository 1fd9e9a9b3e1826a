"""Aperture photometry of a synthetic star field."""

import matplotlib.pyplot as plt
import numpy as np

np.random.seed(3)
n = 320
yy, xx = np.mgrid[0:n, 0:n]
image = np.zeros((n, n))
stars = np.random.uniform(20, n - 20, (8, 2))
for k, (x0, y0) in enumerate(stars):
    image += 400 * (k + 1) * np.exp(-((xx - x0) ** 2 + (yy - y0) ** 2) / (2 * 1.8**2))
image = np.random.poisson(image + 100).astype(float)
image[:, 77] = np.nan  # a dead column
image[np.isnan(image)] = np.nanmedian(image)

sky = image.ravel()
for _ in range(3):
    sky = sky[np.abs(sky - sky.mean()) < 3 * sky.std()]
print(f"sky {sky.mean():.3f} +- {sky.std():.3f} from {len(sky)} pixels")

work = image - sky.mean()
for _ in range(5):
    y, x = np.unravel_index(np.argmax(work), work.shape)
    stamp = work[y - 5 : y + 6, x - 5 : x + 6]
    centre = (stamp.sum(axis=0) * np.arange(x - 5, x + 6)).sum() / stamp.sum()
    flux = work[np.hypot(xx - x, yy - y) < 6].sum()
    print(y, x, round(centre, 2), f"mag {25 - 2.5 * np.log10(flux):.3f}")
    stamp[:] = 0

plt.imshow(np.log10(image), origin="lower")
plt.savefig("field.png")
