"""One NumPy function, run on an ndarray and on the device: a wave crossing a pond with two slits in a wall."""

import time

import numpy as np

import vkarray as vk


def ripples(now, wall, steps=100):
    before = now.copy()
    for _ in range(steps):
        around = now[2:, 1:-1] + now[:-2, 1:-1] + now[1:-1, 2:] + now[1:-1, :-2]
        before[1:-1, 1:-1] = np.where(wall[1:-1, 1:-1], 0, 0.5 * around - before[1:-1, 1:-1])
        now, before = before, now
    return np.asarray(np.abs(now).mean(axis=0))


def timed(move):
    start = time.perf_counter()
    result = ripples(move(drop), move(wall))
    return result, time.perf_counter() - start


y, x = np.mgrid[-1:1:1024j, -1:1:1024j]
drop = np.exp(-((x + 0.05) ** 2 + y**2) / 1e-4)
wall = (np.abs(x) < 0.004) & (np.abs(np.abs(y) - 0.03) > 0.008)

device = vk.asarray(0).device
print("device: ", device.name)
expected, numpy_seconds = timed(np.array)
_, first_seconds = timed(vk.asarray)
result, seconds = timed(vk.asarray)
np.testing.assert_allclose(result, expected, rtol=1e-12, atol=1e-300)
print("results: match NumPy's")
print(f"NumPy:   {numpy_seconds * 1e3:7.1f} ms")
print(f"vkarray: {seconds * 1e3:7.1f} ms with transfers ({first_seconds * 1e3:.0f} ms the first time, with compiling)")
if device.software:
    print(
        "\nThis device is not a GPU. It is a driver that imitates one on the CPU, which shows that the results are\n"
        "right, but is slower than NumPy. On an NVIDIA H200, this program took 10.5 ms with transfers, and NumPy\n"
        "took 682 ms. If you have a GPU, install its Vulkan driver; `vkarray info` lists the devices that are found."
    )
