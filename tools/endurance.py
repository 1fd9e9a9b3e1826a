"""Checks that take too long, or too large a GPU, for the test suite. Each prints its figures, and fails if it must.

python -m tools.endurance steps|shapes|size ...
"""

import argparse
import resource

import numpy as np

import vkarray as vk

_SLACK_MIB = 8


def _in_flat_memory(step, count):
    """Caches fill during the first half, so the second must add nothing."""
    marks = []
    for i in range(count):
        step(i)
        if (i + 1) % (count // 4) == 0:
            usage = vk.memory()
            marks.append(
                (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, (usage.used + usage.pooled) / 2**20)
            )
            print(f"after {i + 1:7,}: host {marks[-1][0]:7.1f} MiB, device {marks[-1][1]:6.1f} MiB", flush=True)
    assert all(last - half <= _SLACK_MIB for half, last in zip(marks[1], marks[-1])), "memory grew"


def steps():
    def advance(u, i):
        u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        u[0] = i % 7

    host, device = np.zeros((32, 32)), vk.zeros((32, 32))
    _in_flat_memory(lambda i: (advance(host, i), advance(device, i)), 100_000)
    np.testing.assert_array_equal(np.asarray(device), host)


def shapes():
    every = np.random.default_rng(0).permutation(10_000)

    def use(i):
        host = np.ones((4, 1 + every[i] // 100, 1 + every[i] % 100), np.int32)
        x = vk.asarray(host, storage=("texture", "buffer")[i % 2])
        assert int((x[:, ::-1] + x).sum()) == 2 * host.size

    _in_flat_memory(use, len(every))


def size():
    count, period = (1 << 32) + 12_345, 251
    host = np.resize(np.resize(np.arange(period, dtype=np.uint8), period << 16), count)
    x = vk.asarray(host)
    rounds, rest = divmod(count, period)
    assert int(x.sum()) == rounds * sum(range(period)) + sum(range(rest))
    places = [0, (1 << 31) + 1, (1 << 32) + 7, -1]
    y = x[::-1] + 1
    assert y[places].tolist() == (host[::-1][places] + 1).tolist()
    assert np.array_equal(np.asarray(y)[::-1009], host[::1009] + 1)
    x[-3] = x[[1 << 32]] = 255
    assert int(x.argmax()) == 1 << 32 and np.flatnonzero(x == 255).tolist() == [1 << 32, count - 3]
    wide = x[: 1 << 32].reshape(1 << 16, -1).astype(np.float32)
    vk.evaluate(wide)
    assert np.array_equal(np.asarray(wide.sum(1)[-9:]), host[: 1 << 32].reshape(1 << 16, -1)[-9:].sum(1))
    print(f"{count:,} elements: transfers, maps, reductions and indexing agree; peak {vk.memory().peak:,} bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="+", choices=["steps", "shapes", "size"])
    for check in parser.parse_args().checks:
        print(f"{check}, on {vk.zeros(1).device.name}")
        globals()[check]()
