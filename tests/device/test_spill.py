"""With less memory than data, arrays wait on the host."""

import pytest
from support import VALIDATION, run_python

PRELUDE = """
    import warnings, numpy as np, pytest, vkarray as vk
    LIMIT = 80 << 20
    def pattern(i, shape=(4, 1000, 1000)):
        return (np.arange(np.prod(shape), dtype="i4") * (i + 1) % 1009).reshape(shape)
"""


def run(code, **environment):
    return run_python(PRELUDE + code, **{"VKARRAY_MEMORY_LIMIT": str(80 << 20), "VKARRAY_SPILL": "1", **environment})


@pytest.mark.parametrize("storage", ["buffer", "texture"])
def test_sixteen_arrays_work_in_the_room_of_five(storage):
    code = """
    hosts = [pattern(i) for i in range(16)]
    with warnings.catch_warnings(record=True) as caught, vk.profile() as counts:
        warnings.simplefilter("always")
        arrays = [vk.asarray(host) for host in hosts]
        assert vk.memory().spilled >= 11 * hosts[0].nbytes
        for group in hosts, arrays:
            for i, x in enumerate(group):
                x += group[i - 5]
                x[1, 3:9] = group[i - 1][0, :6]
        assert np.array_equal(np.asarray(sum(arrays)), sum(hosts))
        assert [int(x.max()) for x in arrays] == [x.max() for x in hosts]
        assert all(np.array_equal(np.asarray(x), host) for x, host in zip(arrays, hosts))
        assert int(arrays[0][3, 7, 5]) == hosts[0][3, 7, 5]
    assert len(caught) == 1 and "VKARRAY_SPILL=0" in str(caught[0].message), caught
    assert counts.spilled and "spilled" in str(counts) and "spilled" in repr(vk.memory())
    used, pooled, peak = vk.memory()
    assert peak <= LIMIT and used + pooled <= LIMIT
    del arrays, group, x
    assert vk.memory().spilled == 0
    """
    # Older validation layers do not know cooperative matrices.
    done = run(code, VKARRAY_STORAGE=storage, VKARRAY_DISABLE="coherent cooperative_matrix", **VALIDATION)
    assert "Validation" not in done.stdout + done.stderr


def test_what_was_used_least_recently_goes_first():
    run("""
    arrays = [vk.asarray(pattern(i, 4_000_000)) for i in range(5)]
    int(arrays[0].sum())
    arrays.append(vk.asarray(pattern(5, 4_000_000)))
    for number, comes_back in (0, False), (5, False), (1, True):
        with vk.profile() as counts:
            assert int(arrays[number].max()) == 1008
        assert (counts.uploaded >= 16_000_000) == comes_back, number
    """)


def test_algorithms_and_their_tables_come_back():
    run("""
    line = np.random.default_rng(0).random(100_003)
    x, small = vk.asarray(line), [vk.asarray(np.arange(5) + i) for i in range(300)]
    tall = vk.asarray(pattern(1, (3, 1100, 1000)), storage="texture")
    texels = vk.texels(tall)
    for _ in range(2):
        assert np.allclose(np.asarray(np.fft.fft(x)), np.fft.fft(line))
        assert np.array_equal(np.asarray(np.sort(x)), np.sort(line))
        crowd = [vk.asarray(pattern(i, 4_000_000)) for i in range(6)]
        assert np.array_equal(vk.texels(tall), texels)
    assert np.asarray(sum(small)).tolist() == sum(np.arange(5) + i for i in range(300)).tolist()
    assert np.array_equal(np.asarray(tall + 1), pattern(1, (3, 1100, 1000)) + 1)
    """)


def test_an_operation_whose_own_operands_do_not_fit_raises_and_loses_nothing():
    run("""
    a, b = (vk.asarray(pattern(i, 8_000_000)) for i in range(2))
    c = vk.asarray(pattern(2, 8_000_000))
    with pytest.raises(MemoryError, match="VKARRAY_MEMORY_LIMIT"):
        a[...] = np.where(a, b, c)
    pending = a * 1, b * 1, c * 1  # Nothing tells yet that these will have to be stored together.
    assert np.array_equal(np.asarray(np.where(*pending)), np.where(*(pattern(i, 8_000_000) for i in range(3))))
    del pending
    with pytest.raises(MemoryError, match="VKARRAY_MEMORY_LIMIT"):
        vk.asarray(np.ones(LIMIT + 1, "u1"))
    assert all(np.array_equal(np.asarray(x), pattern(i, 8_000_000)) for i, x in enumerate((a, b, c)))
    assert vk.memory().peak <= LIMIT
    """)


def test_the_host_holds_no_more_than_its_bound():
    run("""
    vk.ones(1).device.spill.most_bytes = 40 << 20
    arrays = []
    with pytest.raises(MemoryError, match="host holds as much .* 41,943,040 bytes"):
        for i in range(16):
            arrays.append(vk.asarray(pattern(i, 4_000_000)))
    assert len(arrays) == 7 and vk.memory().spilled <= 40 << 20
    assert all(np.array_equal(np.asarray(x), pattern(i, 4_000_000)) for i, x in enumerate(arrays))
    """)


@pytest.mark.parametrize("setting", ["", "0"])
def test_a_limit_alone_is_an_error_at_the_limit(setting):
    code = """
    with pytest.raises(MemoryError, match="VKARRAY_MEMORY_LIMIT"):
        arrays = [vk.asarray(pattern(i)) for i in range(16)]
    assert vk.memory().spilled == 0
    """
    run(code, VKARRAY_SPILL=setting)


@pytest.mark.parametrize(("setting", "spills"), [("", True), ("0", False)])
def test_without_a_limit_a_device_with_memory_of_its_own_spills(setting, spills):
    code = f"""
    from dataclasses import replace
    from vkarray.device import list_adapters
    small = [replace(x, host_heap_bytes=1 << 30, limits=replace(x.limits, heap_bytes=LIMIT)) for x in list_adapters()]
    list_adapters()[:] = small
    try:
        arrays = [vk.asarray(pattern(i, 4_000_000)) for i in range(8)]
    except MemoryError:
        assert not {spills}
    assert bool(vk.memory().spilled) == {spills}
    """
    run(code, VKARRAY_MEMORY_LIMIT="", VKARRAY_SPILL=setting)


def test_random_programs_whose_arrays_are_spilled_at_any_allocation():
    run(
        """
    import random
    from random_programs import Program
    device, chance = vk.ones(1).device, random.Random(0)
    lend = device.pool._lend

    def lend_after_spilling(block):
        if chance.random() < 0.3 and not device.pool._overflows:
            list(device.spill._make_room(0))
        return lend(block)

    device.pool._lend = lend_after_spilling
    with vk.profile() as counts:
        for seed in 400028, 400042, 400043, *range(8):
            Program(seed).run(12)
    assert counts.spilled
    """,
        VKARRAY_MEMORY_LIMIT=str(1 << 30),
    )
