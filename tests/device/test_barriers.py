"""The recorded commands order every hazard. Validation layers cannot see accesses made by address."""

import itertools

import numpy as np
import pytest
from support import assert_same, sample

import vkarray as vk
from vkarray.device import default_device, stream


@pytest.fixture
def commands(monkeypatch):
    """What reaches the real driver from now on: None for a barrier, or the blocks that a kernel is given and changes.

    Kernels are run one at a time, and memory is compared before and after, so this does not rely on what plans say.
    """
    log, device, real, is_listening = [], default_device(), stream.lib, [False]
    run = device.dispatcher.run

    class Listener:
        def __getattr__(self, name):
            return getattr(real, name)

        def vkCmdPipelineBarrier(self, *args):
            if is_listening[0] and args[5] == device.stream._to_device:
                log.append(None)
            real.vkCmdPipelineBarrier(*args)

    def contents(block):
        device.transfers.download(block, 0, data := np.empty(block.size, np.uint8))
        return data.tobytes()

    def one_at_a_time(planned, memories, table, origins):
        for command in planned:
            parameters = command.binding.parameters(table)
            before = {x.block: contents(x.block) for x in memories if x.block.address in parameters}
            is_listening[0] = True
            run([command], memories, table, origins)
            is_listening[0] = False
            log.append((set(before), {block for block, data in before.items() if contents(block) != data}))

    vk.synchronize()
    monkeypatch.setattr(stream, "lib", Listener())
    monkeypatch.setattr(device.dispatcher, "run", one_at_a_time)
    return log


def epochs(commands):
    return [list(group) for is_command, group in itertools.groupby(commands, bool) if is_command]


def independent_sums(a, b):
    return a.sum(0), b[:50].max(1), (a[7:] * 2).min(0)


def temporaries_that_hand_their_memory_on(a, b):
    for _ in range(3):
        a, b = np.cumsum(a - a.max(0), 0) % 7, np.sort(b + b[::-1], 0)
    return a, b


def writes_after_reads(a, b):
    first, total = a[0] * 2, b.sum(1)
    a[0], b[:, 3] = b[1], total
    a[1:9] = a[:8]
    b[a[2] % 5] = first
    return a, b, first


def long_sorts_and_products(a, b):
    return np.argsort(np.tile(a, 3), None, stable=True), np.sort(b, None), a @ b.T


@pytest.mark.parametrize(
    "program", [independent_sums, temporaries_that_hand_their_memory_on, writes_after_reads, long_sorts_and_products]
)
def test_no_hazard_goes_without_a_barrier(program, commands):
    host = [sample("i4", (70, 60), seed) for seed in range(2)]
    results = program(*map(vk.asarray, host))
    vk.evaluate(*results)
    assert commands[0] is None and any(changed for _, changed in filter(None, commands))
    for epoch in epochs(commands):
        for (given, changed), (other_given, other_changed) in itertools.combinations(epoch, 2):
            assert changed.isdisjoint(other_given) and other_changed.isdisjoint(given)
    assert_same(results, program(*host))


def test_independent_kernels_of_one_plan_run_without_a_barrier(commands):
    vk.evaluate(*independent_sums(*[vk.asarray(sample("i4", (70, 60)))] * 2))
    assert [*map(len, epochs(commands))] == [3]


def test_each_plan_waits_for_those_before_it(commands):
    x = vk.asarray(np.arange(1000.0))
    vk.evaluate(y := x + 1)
    x[:5] = 0
    vk.evaluate(x, y)
    assert [*map(len, epochs(commands))] == [1, 1]


def test_a_scalar_is_read_where_it_lies_once_its_kernel_has_ended(monkeypatch):
    x, device = vk.asarray(np.arange(1000.0)), default_device()
    if device.pool._shows_scalars:
        monkeypatch.setattr(device.transfers, "_fetch", lambda *_: pytest.fail("the scalar was copied"))
    for step in range(50):
        assert float((x + step).sum()) == 499_500 + 1000 * step
