"""A reduction whose result is spread back over its rows shares a kernel with what comes before and after it."""

from unittest import mock

import numpy as np
import pytest
from oracles import templates_checked
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk
from vkarray import nn
from vkarray.kernels.common.access import Buffer


def softmax(x, keep=lambda x: x):
    weights = keep(np.exp(x - keep(x.max(-1, keepdims=True))))
    return weights / keep(weights.sum(-1, keepdims=True))


def log_softmax(x, keep=lambda x: x):
    shifted = keep(x - keep(x.max(-1, keepdims=True)))
    return shifted - np.log(keep(np.exp(shifted).sum(-1, keepdims=True)))


def layer_norm(x, keep=lambda x: x):
    deviations = keep(x - keep(x.mean(-1, keepdims=True)))
    return deviations / np.sqrt(keep((deviations * deviations).mean(-1, keepdims=True)) + 1e-5) + 4


def unit_length(x, keep=lambda x: x):
    return x / keep(np.linalg.norm(x, axis=-1))[..., None]


PROGRAMS = [softmax, log_softmax, layer_norm, unit_length]


def stored(x):
    vk.evaluate(x)
    return x


def rows(shape, dtype):
    return np.random.default_rng(0).random(shape).astype(dtype)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((700,), "f8"), ((333, 10), "f4"), ((5, 7, 131), "f4"), ((4200, 1027), "f4"), ((3, 4096), "f8")],
)
def test_it_is_one_kernel_and_has_the_bits_of_several(program, shape, dtype):
    host = rows(shape, dtype)
    x = stored(vk.asarray(host, storage="buffer"))
    with tuned():
        with vk.profile() as profile:
            fused = stored(program(x))
        # In software, float64 arithmetic for a whole row would make one kernel too long to compile.
        assert profile.dispatches == 1 or (dtype == "f8" and not x.device.adapter.float64 and profile.dispatches <= 3)
        assert_same(fused, np.asarray(program(x, stored)))
    assert_same(fused, program(host), close=32)


@pytest.mark.parametrize("function", [nn.softmax, nn.log_softmax, lambda x: x.std(-1), lambda x: np.nanvar(x, -1)])
def test_so_are_the_library_functions(storage, function):
    x = stored(vk.asarray(rows((2, 6, 9, 200), "f4"), storage=storage))
    with tuned(), vk.profile() as profile:
        stored(function(x))
    assert profile.dispatches == 1


def test_the_check_of_templates_in_random_programs_keeps_nothing_from_fusing():
    x = stored(vk.asarray(rows((50, 1000), "f4")))
    with tuned(), templates_checked():
        before = vk.memory().used
        total = stored(np.exp(x).sum(1))
        assert vk.memory().used - before < 2 * max(total.nbytes, 256)


def test_the_input_is_read_once(monkeypatch, tmp_path):
    monkeypatch.setenv("VKARRAY_CACHE_DIR", str(tmp_path))
    x = stored(vk.asarray(rows((16, 8192), "f4")))
    with tuned(), mock.patch.object(Buffer, "load_run", autospec=True, side_effect=Buffer.load_run) as loads:
        vk.caches.clear(compiled=True)
        stored(softmax(x))
    assert sum(call.args[2] for call in loads.call_args_list) * x.device.limits.group_size == 8192


@pytest.mark.parametrize("shape", [(0, 20), (3, 1), (2, 9), (6, 5, 37), (3, 2, 4, 260), (2, 9001)])
@pytest.mark.parametrize("gpu", [False, True])
def test_exact_programs(storage, shape, gpu):
    def program(x):
        peaks, flipped = x.max(-1, keepdims=True), x[..., ::-1]
        gaps = peaks - x
        ties = (gaps == 0).sum(-1)
        firsts = flipped - flipped.argmin(-1, keepdims=True)
        by_planes = x - x.sum((-2, -1), keepdims=True)
        if isinstance(x, vk.VkArray):
            vk.evaluate(peaks, gaps, ties, firsts, by_planes)
        x -= (x > x.min(-1, keepdims=True)).sum(-1, keepdims=True, dtype="i4")
        return peaks, gaps, ties, firsts, by_planes, x

    with tuned(gpu=gpu):
        agree(program, sample("i4", shape), storage=storage)


def test_a_total_that_is_spread_over_other_rows_than_its_own():
    with tuned():
        agree(
            lambda x: (x - x.sum(1), x.T - x.sum(1), x - x.sum(1)[::-1, None], x[:9] - x.sum(1)[:9, None]),
            sample("i8", (40, 40)),
        )


def test_more_states_than_shared_memory_holds_at_once():
    def program(x):
        return sum((x + i).argmax(-1, keepdims=True) * (x % (i + 2)).sum(-1, keepdims=True) for i in range(5)) + x

    with tuned():
        agree(program, sample("i8", (11, 60)))
