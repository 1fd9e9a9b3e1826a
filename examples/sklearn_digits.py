"""scikit-learn on the device: recognise noisy handwritten digits with PCA and linear discriminant analysis."""

import argparse
import os

os.environ["SCIPY_ARRAY_API"] = "1"  # Before SciPy is imported, which scikit-learn does.

import matplotlib.pyplot as plt
import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import vkarray as vk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("size", type=int, nargs="?", default=100_000, help="noisy copies to train on")
parser.add_argument("--out", default="sklearn_digits.png")
args = parser.parse_args()

sklearn.set_config(array_api_dispatch=True)
rng = vk.random.default_rng(0)


def noisy(images):
    return images + 2 * rng.standard_normal(images.shape)


images, digits = map(vk.asarray, load_digits(return_X_y=True))  # They come with scikit-learn.
train, test, train_digits, test_digits = train_test_split(images, digits, test_size=0.4, random_state=0)
chosen = rng.integers(len(train), size=args.size)
model = make_pipeline(PCA(32, svd_solver="covariance_eigh"), LinearDiscriminantAnalysis())
model.fit(noisy(train[chosen]), train_digits[chosen])
test = noisy(test)
accuracy = model.score(test, test_digits)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
mosaic = model[0].components_[:16].reshape(4, 4, 8, 8).transpose(0, 2, 1, 3).reshape(32, 32)
left.imshow(mosaic, cmap="RdBu_r", vmin=-0.4, vmax=0.4)
left.set(title="The first 16 principal components", xticks=[7.5, 15.5, 23.5], yticks=[7.5, 15.5, 23.5])
left.tick_params(length=0, labelbottom=False, labelleft=False)
left.grid(color="black")
dots = right.scatter(*model.transform(test)[:, :2].T, c=test_digits, cmap="tab10", vmin=-0.5, vmax=9.5, s=14)
right.set(title="Unseen digits", xlabel="first discriminant", ylabel="second discriminant")
figure.colorbar(dots, ticks=range(10), label="digit")
figure.savefig(args.out)
print(f"accuracy {accuracy:.3f} on {len(test)} unseen digits; wrote {args.out}")
