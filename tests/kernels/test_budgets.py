"""Products, sorts, transforms and factorisations, as devices with few registers or no float64 run them."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import sample

from spirv import Kernel
from vkarray import caches
from vkarray.arrays.convert import from_host
from vkarray.device import adapters, default_device
from vkarray.device.api import vk
from vkarray.device.pipelines import Pipelines
from vkarray.kernels.fft import plan
from vkarray.kernels.matmul import tiles
from vkarray.kernels.sort import radix

FEWEST = 96


def gpu(registers, *, float64=True):
    """This device, planning as such a GPU does. Where it has no float64, it still has none."""
    device = copy.copy(default_device())
    adapter, limits = device.adapter, replace(device.limits, registers=registers)
    target = replace(adapter.target, float64=float64 and adapter.float64)
    device.software, device.limits, device.adapter = False, limits, replace(adapter, limits=limits, target=target)
    device.pipelines = Pipelines(device.pipelines._device, device.adapter, device.stream)
    return device


def described(registers):
    """A large GPU with float64 and subgroups, which can only be planned for."""
    limits = replace(default_device().limits, group_size=256, shared_bytes=49152, registers=registers)
    target = replace(default_device().adapter.target, float64=True, subgroup=32)
    return SimpleNamespace(software=False, limits=limits, adapter=SimpleNamespace(target=target))


def on(device, array):
    return from_host(array, device, "buffer")


@pytest.fixture(autouse=True)
def _fresh_plans():
    caches.clear()
    yield
    caches.clear()


@pytest.fixture
def lengths(monkeypatch):
    """The instructions of each kernel that is generated, counting a function's at each call."""
    found, encode = [], Kernel.encode
    monkeypatch.setattr("vkarray.device.disk_cache.load", lambda _: None)
    monkeypatch.setattr(Kernel, "encode", lambda k: found.append(k.instructions + k.called) or encode(k))
    return found


@pytest.mark.parametrize(
    ("vendor", "kind", "registers"),
    [(0x10DE, "DISCRETE_GPU", 256), (0x1002, "INTEGRATED_GPU", 256), (0x8086, "INTEGRATED_GPU", FEWEST),
     (0x106B, "INTEGRATED_GPU", 128), (0x10005, "INTEGRATED_GPU", 128), (0x10005, "CPU", 256),
     (0x5143, "INTEGRATED_GPU", FEWEST)],
    ids=["NVIDIA", "AMD", "Intel", "Apple", "Asahi", "lavapipe", "Adreno"],
)  # fmt: skip
def test_the_maker_sets_the_registers(vendor, kind, registers):
    basics = SimpleNamespace(vendorID=vendor, deviceType=getattr(vk, f"VK_PHYSICAL_DEVICE_TYPE_{kind}"))
    assert adapters._limits(basics, adapters._LOWEST_LIMITS, 1, 1, 1).registers == registers


def test_the_most_registers_allow_every_tile():
    device = described(256)
    for itemsize, choices in tiles.TILES.items():
        assert tuple(tiles._fitting(device.limits, itemsize, None)) == choices
    for words, stripes in radix._STRIPES.items():
        assert radix._tile_shape(device, words, np.dtype("u4")) == (128, stripes)
    assert [plan.thread_budget(device.limits, size, emulated=False).points for size in (8, 16)] == [32, 16]


@pytest.mark.parametrize("registers", [FEWEST, 128])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_fewer_registers_take_a_smaller_tile_for_the_same_product(registers, dtype, monkeypatch):
    sizes = np.dtype(dtype), None, 1, 4096, 4096, 4096
    small, large = (tiles.choose_tile(described(n), *sizes)[0] for n in (registers, 256))
    assert small.rows < large.rows
    monkeypatch.setattr("vkarray.kernels.matmul.products.choose_tile", lambda *_: (small, 4 * small.depth))
    a, b = sample(dtype, (131, 80), 0).round(), sample(dtype, (80, 68), 1).round()
    device = gpu(registers)
    np.testing.assert_array_equal(np.asarray(on(device, a) @ on(device, b)), a @ b)


@pytest.mark.parametrize(("registers", "dtype"), [(128, "f4"), (FEWEST, "i8"), (FEWEST, "c16")])
def test_fewer_registers_take_a_smaller_tile_for_the_same_order(registers, dtype):
    shape = np.dtype(dtype).itemsize // 4, np.dtype("u4")
    assert radix._tile_shape(described(registers), *shape) < radix._tile_shape(described(256), *shape)
    a = sample(dtype, (2, 9001)).round(1)
    np.testing.assert_array_equal(np.asarray(np.argsort(on(gpu(registers), a))), np.argsort(a, kind="stable"))


def assert_accurate(device, name, x):
    transform = getattr(np.fft, name)
    exact = transform(x.astype(np.result_type(x, np.longdouble)))
    ours, numpys = (abs(np.asarray(transform(a)) - exact) for a in (on(device, x), x))
    assert ours.max() <= 4 * numpys.max()


@pytest.mark.parametrize(
    ("name", "dtype", "length"), [("ifft", "c8", 8192), ("fft", "c16", 2048), ("fft", "c16", 4096), ("rfft", "f8", 600)]
)
def test_fewer_registers_give_as_accurate_a_transform(name, dtype, length):
    assert_accurate(gpu(FEWEST), name, sample(dtype, (3, length)))


@pytest.mark.parametrize(("name", "dtype", "length"), [("fft", "c16", 1024), ("rfft", "f8", 600)])
def test_an_emulated_transform_has_short_kernels(name, dtype, length, lengths):
    assert_accurate(gpu(128, float64=False), name, sample(dtype, (3, length)))
    assert max(lengths) < 30_000


def test_emulated_factorisations_have_short_kernels(lengths):
    a = sample("f8", (4096, 8, 8))
    a = a @ a.mT + np.eye(8)
    x, rounding = on(gpu(128, float64=False), a), 32 * np.finfo(float).eps * abs(a).max()
    u, s, vh = map(np.asarray, np.linalg.svd(x[:5]))
    np.testing.assert_allclose(u * s[:, None] @ vh, a[:5], rtol=0, atol=rounding)
    np.testing.assert_allclose(a @ np.asarray(np.linalg.solve(x, x)), a, rtol=0, atol=rounding)
    assert max(lengths) < 30_000
