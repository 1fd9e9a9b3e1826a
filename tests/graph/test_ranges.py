"""Indices whose range follows from the graph are used without a wait. No proof may hide a bad one."""

import random

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk
from vkarray.graph.ranges import range_of

PROVEN = [
    lambda xp, i, x: xp.arange(100),
    lambda xp, i, x: xp.arange(99, 0, -3) - 100,
    lambda xp, i, x: (xp.arange(40)[:, None] * 2 + xp.arange(20)).T[::-1],
    lambda xp, i, x: (i + 1) % 100,
    lambda xp, i, x: np.clip((x * 50).astype(int), 0, 99),
    lambda xp, i, x: np.minimum(np.maximum(i, -100), 99),
    lambda xp, i, x: np.where(x > 0, i & 63, -1),
    lambda xp, i, x: np.roll(np.argsort(x), 3) // 10,
    lambda xp, i, x: np.searchsorted(xp.arange(100.0), x) - 1,
    lambda xp, i, x: (i.astype("u1") >> 2)[xp.arange(10) * 3],
    lambda xp, i, x: np.concatenate([i % 7, xp.arange(50)]),
    lambda xp, i, x: (x > 0).astype("i4"),
    lambda xp, i, x: x.reshape(10, 100).argmax(1),
]


@pytest.mark.parametrize("indices", PROVEN)
def test_indices_that_cannot_be_out_of_range_are_not_checked(indices):
    def program(xp, table, i, x):
        chosen = indices(xp, i, x)
        table[chosen[..., :5]] = 7
        return table[chosen], table.take(chosen)

    given = np.arange(100), sample("i8", 1000) * 1000, sample("f8", 1000)
    on_device = [*map(vk.asarray, given)]
    with vk.profile() as profile:
        results = program(vk, *on_device)
        vk.evaluate(*results)
    assert profile.downloaded == 0
    for result, expected in zip(results, program(np, *given)):
        assert np.array_equal(np.asarray(result), expected)


def test_random_integers_and_what_follows_from_a_checked_array_are_not_checked():
    table, uploaded = vk.arange(100.0), vk.asarray(np.arange(99))
    table[uploaded]
    with vk.profile() as profile:
        table[uploaded + 1], table[vk.random.default_rng(0).integers(-100, 100, 500)]
    assert profile.downloaded == 0
    with pytest.raises(IndexError):
        table[vk.random.default_rng(0).integers(0, 100, 5000, endpoint=True)]


@pytest.mark.parametrize(
    "indices",
    [
        lambda i: i % 101,
        lambda i: i % -102,
        lambda i: (i % 100).astype("i1") + np.int8(100),
        lambda i: np.minimum((i % 100).astype("u1") - np.uint8(1), 255),
        lambda i: np.minimum(abs((i % 256).astype("i1")), 50),
        lambda i: np.clip(i, 200, 5) * 20,
        lambda i: np.minimum(i % 3 * 2**62, 5),
        lambda i: (i % 256).astype("u1").view("i1") % np.int8(-128),
        lambda i: np.concatenate([i % 5, i[-1:]]),
    ],
)
def test_an_index_that_overflows_or_is_out_of_range_still_raises(indices):
    with pytest.raises(IndexError):
        np.arange(100)[indices(np.arange(1000))]
    agree(lambda table, i: table[indices(i)], np.arange(100), np.arange(1000))


def test_a_proof_outlasts_the_evaluation_of_the_indices():
    table, chosen = vk.arange(100), vk.asarray(np.arange(1000) * 7) % 100
    vk.evaluate(chosen)
    with vk.profile() as counts:
        vk.evaluate(found := table[chosen])
    assert counts.downloaded == 0
    assert found.tolist() == (np.arange(1000) * 7 % 100).tolist()


def test_a_write_ends_a_proof():
    def program(table, i):
        chosen = i % 100
        table[chosen]
        chosen[5] = 100
        return table[chosen]

    agree(program, np.arange(100), np.arange(1000))


UNARY = [np.negative, np.absolute, np.positive, np.square, np.invert, lambda x: np.roll(x, 1), lambda x: x[::-1].copy()]
BINARY = [np.add, np.subtract, np.multiply, np.floor_divide, np.remainder, np.minimum, np.maximum, np.bitwise_and]
BINARY += [np.right_shift, np.fmod, lambda x, y: np.where(x > y, x, y), lambda x, y: np.clip(x, y, y + 3)]
BINARY += [lambda x, y: np.concatenate([x[:9], y[9:]])]
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def test_every_element_lies_in_the_range_that_is_proven():
    """The values are NumPy's, so no kernel runs."""
    generator, narrow = random.Random(0), 0
    for _ in range(600):
        dtype, start = generator.choice(INTEGERS), generator.choice([0, 1, -20, 100, -130, 2**31 - 30, 2**63 - 41])
        pairs = [[(xp.arange(40) + start).astype(dtype) for xp in (np, vk)]]
        for _ in range(6):
            x, y = generator.choices(pairs, k=2)
            if generator.random() < 0.5:
                number = np.array(generator.choice([0, 1, 2, 7, -1, -5, 64, 127, -128, 2**62])).astype(dtype)
                y = [xp.full(40, number) for xp in (np, vk)]
            detour = generator.choice([*INTEGERS, "?"])
            function = generator.choice([*UNARY, *BINARY, *BINARY, lambda x, to=detour: x.astype(to)])
            operands = (x, y)[:: generator.choice([1, -1])] if function in BINARY else (x,)
            with np.errstate(all="ignore"):
                host, device = (function(*side).astype(dtype) for side in zip(*operands))
            low, high = range_of(device._base.node)
            assert low <= int(host.min()) and int(host.max()) <= high
            narrow += high - low < 200
            pairs.append([host, device])
    assert narrow > 1000
