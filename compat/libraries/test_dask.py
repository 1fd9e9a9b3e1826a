"""VkArrays as the chunks of Dask arrays: on threads, on a cluster, and past the device's memory."""

import os
from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed import Client, Nanny, Scheduler, SpecCluster
from downstream import cases, check
from support import LINE, assert_same, run_python, sample

import vkarray as vk

HOST = sample("f8", (24, 16))

CALLS = {
    "elementwise": lambda x: da.where(x > 0, np.exp(x), x * 2),
    "reductions": lambda x: (x.sum(), x.mean(1), x.std(0), x.argmax(0)),
    "cumsum": lambda x: x.cumsum(0),
    "matmul": lambda x: x @ x.T,
    "rechunk and index": lambda x: (x.rechunk((8, 16)), x[3:20:2, ::-1], x[[1, 20, 3]], x[x > 0]),
    "map_overlap": lambda x: x.map_overlap(lambda block: block - np.roll(block, 1, 0), 1, boundary="reflect"),
    "histogram": lambda x: da.histogram(x, 5, (-4, 4))[0],
    "percentile": lambda x: da.percentile(x[:, 0], [25, 50]),
    "fft": lambda x: da.fft.rfft(x.rechunk((12, 16))),
}


def chunked(a):
    return da.from_array(a, (12, 8), name=False)  # A name would be a hash of the downloaded data.


@cases(CALLS)
def test_chunks_stay_on_the_device_under_threads(name):
    def call(a):
        return dask.compute(CALLS[name](chunked(a)), scheduler="threads", num_workers=4)

    adds = name in ("reductions", "cumsum", "matmul")
    check(call, {"a": HOST}, close=1, terms=True if adds else None, normwise=LINE if name == "fft" else None)


def test_dask_arrays_and_vkarrays_mix():
    def mixed(a):
        return dask.compute(chunked(a) + a[0], a[0] * chunked(a), np.maximum(a[0], chunked(a)))

    check(mixed, {"a": HOST}, stays=False, close=0)  # Dask names the bare operand by its values.


def test_names_follow_values():
    a = vk.asarray(HOST)
    name = dask.tokenize.tokenize(a)
    assert name == dask.tokenize.tokenize(a.copy()) != dask.tokenize.tokenize(HOST)
    a[0, 0] = 9
    assert dask.tokenize.tokenize(a) != name


def test_chunks_weigh_what_they_hold():
    assert 8000 <= sizeof(vk.zeros(1000)) < 8500


@pytest.mark.parametrize("imports", ["import dask.array, vkarray", "import vkarray, dask.array"])
def test_imports_in_either_order(imports):
    run_python(f"{imports}; assert type((dask.array.ones(3) + vkarray.ones(3)).compute()) is vkarray.VkArray")


def test_vkarray_imports_no_library_by_itself():
    run_python("import sys, vkarray; vkarray.ones(3).tolist(); assert not {'dask', 'einops'} & set(sys.modules)")


def test_data_four_times_the_memory_limit():
    code = """
        import dask.array as da, numpy as np, vkarray as vk

        host = da.random.default_rng(0).random((2048, 2048), chunks=256)
        for call in (lambda x: (x * x).sum(0), lambda x: np.sqrt(x)[::64, ::64]):
            got = call(host.map_blocks(vk.asarray)).compute(num_workers=2)
            assert type(got) is vk.VkArray
            np.testing.assert_allclose(np.asarray(got), call(host).compute(), rtol=1e-13)
        assert 0 < vk.memory().peak <= host.nbytes // 4
    """
    run_python(code, VKARRAY_MEMORY_LIMIT=str(8 << 20))


@pytest.fixture
def cluster(tmp_path):
    """Two workers, and the index of each one's device. With a single device, both open it for themselves."""
    indices = [device.adapter.index for device in vk.__array_namespace_info__().devices()]
    devices = {"first": indices[0], "last": indices[-1]}
    # Without a host, Dask looks for an outward interface. It serves HTTP even with no dashboard.
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    each = {**loopback, "nthreads": 2, "local_directory": str(tmp_path)}
    workers = {
        name: {"cls": Nanny, "options": {**each, "env": {"VKARRAY_DEVICE": str(index)}}}
        for name, index in devices.items()
    }
    with (
        mock.patch.dict(os.environ),  # A Nanny sets thread counts and a hash seed in this process too.
        SpecCluster(workers, {"cls": Scheduler, "options": {**loopback, "port": 0}}) as started,
        Client(started, set_as_default=False) as client,
    ):
        yield client, devices


def test_a_cluster_with_a_device_per_worker(cluster):
    client, devices = cluster
    halves = [
        client.persist(da.from_array(half, (12, 8)).map_blocks(vk.asarray), workers=name)
        for name, half in zip(devices, np.split(HOST, 2))
    ]
    for half, (name, index) in zip(halves, devices.items()):
        chunk = client.futures_of(half)[0]
        where = client.submit(lambda x: (os.environ["VKARRAY_DEVICE"], x.device.adapter.index), chunk, workers=name)
        assert where.result() == (str(index), index)
    x = da.concatenate(halves)
    # Both need chunks to travel between the workers.
    got = client.compute([x @ x.T, x - x.mean(0)], sync=True)
    terms = [abs(HOST) @ abs(HOST).T, abs(HOST) + abs(HOST).mean(0)]
    assert_same(got, [HOST @ HOST.T, HOST - HOST.mean(0)], close=1, terms=terms)
