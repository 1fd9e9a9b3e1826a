"""What shares a kernel, what is stored, and what is compiled: counted, not timed."""

import numpy as np
from support import agree, assert_same, sample

import vkarray as vk


def most_memory_in(work):
    """How many more bytes than before were in use at any moment."""
    pool = vk.asarray(0).device.pool
    before = pool.peak = vk.memory().used
    work()
    return vk.memory().peak - before


def test_nothing_runs_until_a_value_is_read(storage):
    with vk.profile() as counts:
        x = np.exp(vk.linspace(0, 1, 99, storage=storage)) + vk.arange(99) + vk.zeros(99)
    assert (counts.dispatches, counts.uploaded) == (0, 0)
    with vk.profile() as counts:
        vk.evaluate(x)
    assert (counts.dispatches, counts.uploaded, counts.downloaded) == (1, 0, 0)


def test_an_expression_under_a_sum_is_never_stored(storage):
    host = sample("f4", (4, 300, 301)) / 4
    a, b = vk.asarray(host, storage=storage), vk.asarray(host, storage=storage)
    total = np.exp(a * b + 1).sum()
    assert most_memory_in(lambda: vk.evaluate(total)) < host.nbytes // 20
    assert_same(total, np.exp(host * host + 1).sum(), close=1)


def test_values_that_are_still_held_come_out_of_the_same_kernel():
    x = vk.asarray(sample("f4", 1001))
    held = np.sqrt(abs(x))
    with vk.profile() as counts:
        vk.evaluate(held * 2 + 1)
        vk.evaluate(held)
    assert counts.dispatches == 1


def test_scalars_and_sizes_are_not_part_of_a_kernel():
    x = vk.asarray(sample("f4", 120))
    vk.evaluate(x[1:100] * 2.5)
    with vk.profile() as counts:
        for n in range(101, 120):
            vk.evaluate(x[1 + n % 3 : n] * float(n))
    assert counts.compiles == 0


def test_a_stencil_loop_settles_on_its_kernels_in_flat_memory(storage):
    def advance(u, steps):
        for step in steps:
            rate = 0.1 + 1e-4 * step
            u[1:-1, 1:-1] += rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
            u[0] = rate

    host = sample("f4", (33, 47))
    u = vk.asarray(host, storage=storage)
    early = most_memory_in(lambda: advance(u, range(100)))
    with vk.profile() as counts:
        late = most_memory_in(lambda: advance(u, range(100, 1000)))
    assert counts.compiles == 0
    assert late <= early
    advance(host, range(1000))
    assert_same(u, host)


def test_a_loop_of_element_writes_never_copies_the_array(storage):
    host = np.zeros((500, 500), "f4")
    x = vk.asarray(host, storage=storage)

    def fill(x):
        for i in range(1, 200):
            x[i, i] = x[i - 1, i - 1] + i

    assert most_memory_in(lambda: (fill(x), vk.evaluate(x))) < host.nbytes // 2
    fill(host)
    assert_same(x, host)


def test_a_chain_of_any_depth_is_evaluated():
    x = vk.zeros(5, "i8")
    for step in range(5000):
        x = x + step
    assert_same(x, np.full(5, sum(range(5000))))


def test_an_ndarray_operand_is_captured_at_the_call():
    host = np.arange(100_000.0)
    result = vk.ones(host.size) + host
    host[:] = -1
    assert_same(result, np.arange(100_000.0) + 1)


def test_a_solver_loop_updates_its_vectors_in_place():
    def descend(b, x, r, p):
        for _ in range(8):
            product = 3 * p
            product[1:] -= p[:-1]
            step = 1 / (2 + abs(p @ product))
            x += step * p
            r -= step * product
            assert r @ r > 0
            p = r + 0.5 * p
        return x

    host = [sample("f8", 1 << 20, seed) for seed in range(4)]
    b, x, r, p = map(vk.asarray, host)
    # Beside its arguments it needs `product`, and a new `p` while the stencil reads the old.
    assert most_memory_in(lambda: vk.evaluate(descend(b, x, r, p))) < 3.1 * b.nbytes
    assert_same(x, descend(*host), close=10)


def test_a_result_that_is_never_read_does_not_ride_along():
    def relax(u):
        for _ in range(10):
            new = u.copy()
            new[1:-1] = (u[2:] + u[:-2]) / 2 + np.sin(u[1:-1])
            _change, u = new - u, new
        vk.evaluate(u)

    u = vk.asarray(sample("f8", 1 << 16))
    assert most_memory_in(lambda: relax(u)) <= 2 * u.nbytes


def test_temporaries_of_one_evaluation_hand_their_memory_on():
    def normalise(x):
        for _ in range(6):
            x = np.exp(x / abs(x).max())
        return x

    host = sample("f8", 1 << 18)
    x = vk.asarray(host)
    assert most_memory_in(lambda: vk.evaluate(normalise(x))) < 1.1 * x.nbytes
    assert_same(normalise(x), normalise(host), close=1)


def test_reading_an_edge_does_not_store_the_whole():
    x = vk.asarray(sample("f4", (500, 400)))

    def work():
        grown = np.exp(np.sin(x))
        spread = grown.max(axis=1) - grown[:, -1]
        del grown
        vk.evaluate(spread)

    assert most_memory_in(work) < x.nbytes // 10


def test_long_reductions_start_once_the_program_has_moved_on():
    def stage(x, shift):
        y = x + shift
        shift = y.max() - y.min()
        for _ in range(12):
            shift = shift + 1
        return shift

    x = np.broadcast_to(vk.arange(4096, dtype="i4"), (4096, 4096))
    with vk.profile() as counts:
        first = stage(x, 0)
        assert counts.dispatches == 0
        second = stage(x, first)
        assert counts.dispatches > 0
    assert int(second) == 4095 + 12


def test_blocks_fit_their_arrays_and_serve_slightly_larger_ones_from_then_on():
    vk.trim_memory()
    size = 10 << 20
    assert most_memory_in(lambda: vk.evaluate(vk.ones(size + 1, "u1"))) <= size * 1.01
    for extra in range(1, 8):
        vk.evaluate(vk.ones(size + (extra << 16), "u1"))
    assert vk.memory().pooled < 2.1 * size


def test_a_zero_that_the_driver_can_foresee_still_takes_signs_and_nans():
    def program(x, i):
        return (x > x) * x, (i - i) * x, (i ^ i).astype("f4") * x

    agree(program, sample("f4", 99, special=True), sample("i4", 99))
