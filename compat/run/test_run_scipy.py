"""Under `vkarray run`, a script's own calls of SciPy stay on the device, and it prints what `python` prints."""

import json

from running import assert_same_text, output, python, run, write

SCRIPT = """
import copy, json, pickle, sys
import numpy as np, scipy.fft, vkarray as vk
from scipy import fftpack, interpolate, linalg, ndimage, signal, sparse
from scipy.ndimage import gaussian_filter as blur
from scipy.sparse.linalg import cg
from scipy.spatial.distance import cdist

moved = {}

def show(*results):
    print(*(f"{type(x).__name__} {np.sum(x * np.arange(1, 1 + np.size(x)).reshape(np.shape(x))):.9e}" for x in results))

def steps(name, step, x):
    x = step(step(x + 0))
    with vk.profile() as counts:
        for _ in range(3):
            x = step(x)
        total = x.sum()
    moved[name] = counts.uploaded + counts.downloaded, counts.dispatches
    print(f"{total:.9e}")

n = 90_000
v = np.arange(n) % 977 / 977
image, points = v.reshape(300, 300), np.sin(np.arange(900.0)).reshape(300, 3)
A = sparse.diags([-1.0, 4.0, -1.5], [-1, 0, 1], (n, n), format="csr")
B, S, sos = sparse.dia_array(A), (A + A.T).tocsc(), signal.butter(2, 0.2, output="sos")
table = interpolate.RegularGridInterpolator((np.linspace(-1, 2, 9),), np.cos(np.arange(9.0)))
steps("filter", lambda x: blur(x * x, 1.5), image)
steps("map", lambda x: next(map(ndimage.laplace, [x])) + x, image)
steps("signal", lambda x: signal.sosfilt(sos, x), v)
steps("fft", lambda x: scipy.fft.ifft(scipy.fft.fft(x) / 2).real, v)
steps("rfft", lambda x: scipy.fft.irfft(scipy.fft.rfft(x) / 2), v)  # Its spectrum is a small array.
steps("numpy's rfft", lambda x: np.fft.irfft2(np.fft.rfft2(x)), image)
damping = np.exp(-np.arange(151) / 900)
def through_a_variable(x):
    spectrum = scipy.fft.rfftn(x, axes=(0, 1))
    return scipy.fft.irfftn(spectrum * damping, x.shape) + scipy.fft.irfft2(spectrum) + np.fft.irfft2(spectrum)
steps("spectrum", through_a_variable, image)
steps("fftpack", lambda x: fftpack.idct(fftpack.dct(fftpack.ifft2(fftpack.fft2(x), x.shape).real)) / 600, image)
steps("in place", lambda x: scipy.fft.dct(x, overwrite_x=True) / 600 + x / 600, image)
steps("pairs", lambda x: x + cdist(points, points), image)
steps("product", lambda x: A @ x + A.dot(x) + A * x + B @ x, v)
steps("transpose", lambda x: A.T @ (A @ x) / 40 + A.T.dot(x) + B.T @ x, v)
M = sparse.csr_matrix(A)
steps("on the right", lambda x: x @ A + x * M + x @ B.T, v)
steps("scaled", lambda x: 0.1 * A @ x + -A @ x + M / 3 * x + M.T * x, v)
steps("composed", lambda x: 0.1 * A.T @ x + 0.1 * A / 2 @ x + -M.T * 0.1 * x, v)
steps("solver", lambda x: cg(S, x, rtol=1e-13)[0], v)
band = sparse.diags([1 / 900] * 899, range(-400, 499), (1000, 1000), format="csr")
steps("small vector", lambda x: band @ x, v[:1000].copy())
def weighted(x):
    labels = (x * 4).astype(int) % 4
    means = ndimage.mean(x, labels, range(4))
    return means[labels] + x + sparse.issparse(x)
steps("labels", weighted, image)
steps("table", lambda x: (table(x[:, None]) + table(xi=(x,), method="linear")) / 2, v)

out = np.zeros((2, 300, 300))
print(ndimage.laplace(image, out[1]).base is out)
show(out, signal.sosfilt(sos, v[:9]), ndimage.fourier_gaussian(image, 1), signal.resample(v, 80_000, window=abs))
show(fftpack.rfft(v), fftpack.dct(wide := image + 0, n=200, overwrite_x=True), wide)
show((M * np.array(2.0)).data, (2 * M * 3 @ M.T).data, (v * B).data, (-B.T * v).data, (B.T * 2).data)
for _ in range(3):
    show(abs(scipy.fft.rfft(v)), abs(np.fft.rfft(v)[:5] * 2), scipy.fft.irfft(scipy.fft.rfft(v)[:9] / 2))
    show(scipy.fft.irfft(scipy.fft.rfft(v + 0, overwrite_x=True), n=np.int64(n)), scipy.fft.irfft(x=np.fft.rfft(v)))
    print(type(scipy.fft.rfft(v) / 2).__name__, json.dumps(scipy.fft.rfft(v)[0].real.round(6)))
show(linalg.norm(v), linalg.norm(image), linalg.norm(image, 1))
holed = np.where(image > 0.99, np.nan, image)
show(*map(np.nan_to_num, [ndimage.uniform_filter(holed), ndimage.median_filter(input=holed, size=3)]))
gap = np.where(np.arange(n) == 7, np.nan, v)
print(np.isnan(signal.oaconvolve(gap, v[:30])).sum())
print(np.isnan(ndimage.median_filter(image, 3, mode="constant", cval=np.nan)).sum())
twice = sparse.coo_array((np.full(2 * n, 100, "i1"), (np.arange(2 * n) // 2,) * 2))
zeros, C = sparse.diags(np.arange(n) % 7 * 1.0), A.copy()
def doubled():
    C.data = 2 * C.data
    return v
for _ in range(3):
    print((twice @ v)[1].round(9), (zeros @ gap)[7], (C.T @ doubled())[1].round(9))
    print((2 * A.T * 3).data[:3], (-B / 2 * v).nnz)
for multiply in lambda: A.T @ v[1:], lambda: A.T.dot(v[1:]), lambda: A.T.dot(2).data.sum(), lambda: (A.T @ A).nnz:
    try:
        print(multiply())
    except ValueError as error:
        print(error)
try:
    blur(image, 1, mode="sideways")
except RuntimeError as error:
    print(error)

def assign():
    A[5, 6] = 9
def through_a_copy():
    copy.copy(A).data[7] = 3
def through_a_transpose():
    A.T.data[8] = 4
def scale():
    A.data *= 2
def replace():
    A.data = A.data[::-1].copy()
def through_vars():
    vars(A)["data"][5] = 6
def hold_vars():
    global held
    held = A.__dict__
def through_held_vars():
    held["data"][6] = 7
def hold():
    global held
    held = A.data[10:]
def through_a_view():
    held[0] = -8
def move():
    A.indices[3] = 40

for change in (
    assign, through_a_copy, through_a_transpose, scale, replace, through_vars, hold_vars, through_held_vars, hold,
    through_a_view, move,
):
    for _ in range(10):
        y = A.T @ (A @ v)
    change()
    print(change.__name__, (A @ v)[:12].round(9), (A.T @ v)[:12].round(9), abs(pickle.loads(pickle.dumps(A)) - A).sum())
print(json.dumps(moved), file=sys.stderr)
"""


def test_scipys_calls_stay_on_the_device_and_see_every_change_of_a_matrix(tmp_path):
    write(tmp_path, script=SCRIPT)
    done = run(tmp_path, "script.py")
    assert_same_text(output(done), output(python(tmp_path, "script.py")))
    for name, (nbytes, dispatches) in json.loads(done.stderr).items():
        assert dispatches >= 3 and nbytes < 60_000, name
