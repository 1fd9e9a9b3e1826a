"""The recorded commands order every hazard. Validation layers cannot see accesses made by address."""

import itertools

import pytest
from random_programs import Program

import vkarray as vk
from vkarray.device import default_device, stream


@pytest.fixture
def commands(monkeypatch):
    """What reaches the real driver from now on: None for a barrier, or the blocks that a command reads and writes."""
    log, queue, real = [], default_device().stream, stream.lib
    record = queue.record

    class Listener:
        def __getattr__(self, name):
            return getattr(real, name)

        def vkCmdPipelineBarrier(self, *args):
            if args[5] == queue._to_device:
                log.append(None)
            real.vkCmdPipelineBarrier(*args)

    def listen(reads, writes):
        buffer = record(reads, writes)
        if reads or writes:
            log.append((set(reads), set(writes)))
        return buffer

    vk.synchronize()
    monkeypatch.setattr(stream, "lib", Listener())
    monkeypatch.setattr(queue, "record", listen)
    return log


def hazards(first, second):
    kinds = {
        "read after write": first[1] & second[0],
        "write after read": first[0] & second[1],
        "write after write": first[1] & second[1],
    }
    return {kind for kind, blocks in kinds.items() if blocks}


def last_two(commands):
    """The hazards between the last two commands, and whether a barrier stands between them."""
    first, second = [command for command in commands if command][-2:]
    return hazards(first, second), commands[-2] is None


def stored(count):
    arrays = [vk.arange(1000.0) + i for i in range(count)]
    vk.evaluate(*arrays)
    vk.evaluate(arrays[0] + arrays[-1])  # Its barrier ends their history.
    return arrays


def test_a_read_waits_for_the_write(commands):
    (x,) = stored(1)
    vk.evaluate(y := x + 1)
    vk.evaluate(y + 1)
    assert last_two(commands) == ({"read after write"}, True)


def test_a_write_waits_for_the_read(commands):
    (x,) = stored(1)
    vk.evaluate(_kept := x + 1)
    x[:5] = 0
    vk.evaluate(x)
    assert last_two(commands) == ({"write after read"}, True)


def test_a_write_waits_for_the_write(commands):
    (x,) = stored(1)
    x[:5] = 0
    x[3:9] = 1
    vk.evaluate(x)
    assert last_two(commands) == ({"write after write"}, True)


def test_pooled_memory_waits_for_its_last_reader(commands):
    (x,) = stored(1)
    vk.evaluate(_kept := x + 1)
    del x
    vk.evaluate(vk.ones(1000))
    assert last_two(commands) == ({"write after read"}, True)


def test_a_scalar_is_read_where_it_lies_once_its_kernel_has_ended(commands):
    (x,) = stored(1)
    for step in range(50):
        del commands[:]
        assert float((x + step).sum()) == 499_500 + 1000 * step
        assert len([command for command in commands if command]) == 2 - default_device().pool._shows_scalars


def test_independent_kernels_run_without_a_barrier(commands):
    x, y = stored(2)
    vk.evaluate(_first := x + 1)
    vk.evaluate(_second := x + y)
    assert last_two(commands) == (set(), False)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_hazard_of_a_random_program_goes_without_a_barrier(commands):
    for seed in range(3):
        Program(seed).run()
    epochs = [list(group) for is_command, group in itertools.groupby(commands, bool) if is_command]
    assert max(map(len, epochs)) > 1
    assert not [pair for epoch in epochs for pair in itertools.combinations(epoch, 2) if hazards(*pair)]
