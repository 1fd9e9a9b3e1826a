"""Writes are nodes of a plan, which orders them after the other readers of what they overwrite."""

import random

import numpy as np
import pytest
from support import agree, assert_same, sample
from tuning import tuned

import vkarray as vk

SHAPE = (4, 9, 9)
PLACES = {
    "row": ["[{c}, {i}]", "[{c}, :, {i}]", "[{c}, {i}, ::-1]"],
    "plane": ["[{c}]", "[{c}, ::-1]"],
    "block": ["[:, 1:]", "[:, :-1]", "[:, :, 1:].swapaxes(1, 2)[...]"],
    "element": ["[{c}, {i}, {j}]"],
}
VALUES = ["{x}", "{x}", "{n}", "{x} + {y}", "-{x}", "{x} * {n} - {whole}.max()", "{kept}", "{kept} + {x}"]
OTHERS = [
    "{a} += {b} % 3",
    "{a}, {b} = {b}, {a}",
    "{a} = np.cumsum({b}, 1) % 11",
    "{a} = np.sort({b}, 2)",
    "{a} = {a} @ {b} % 13",
    "{a} = np.concatenate([{b}[:, i : i + 1] for i in range(8, -1, -1)] * 2, 1)[:, ::2].copy()",
    "{a}[{c}, {b}[0, 0] % 9] = {b}[1]",
    "np.add.at({a}[{c}], {b}[1, 1] % 9, {b}[2])",
    "{a}[{c}, {i}] = {b}[{c}].sum(0) % 17",
    "totals.append({a}.sum(1))",
    "totals.append(({a}[0, 0, :, None, None] * {b}[1])[None] * {a}[:, :1, :1, None])",
    "totals[:] = totals[1:]",
    "totals.append(np.concatenate([{a}.copy(), {b}]))",
    "totals.append({a} @ {b})",
    "start(np.concatenate([*(x.ravel() for x in totals[-2:]), {a}.ravel()])[-324:] + 1)",
    "start(*[np.cumsum(x) for x in totals[-1:]])",
    "start({a})",
    "start(*totals[-1:])",
]


def random_statement(chance, kind):
    def filled(text):
        a, b = chance.sample("abc", 2)
        numbers = {"c": chance.randrange(4), "i": chance.choice([0, 1, -2, -1]), "j": chance.choice([0, -1])}
        return text.format(a=a, b=b, **numbers)

    def part():
        return chance.choice("aaabc") + filled(chance.choice(PLACES[kind]))

    value = chance.choice(VALUES).format(x=part(), y=part(), n=chance.randrange(9), whole=filled("{a}"), kept=kind)
    roll = chance.random()
    if roll < 0.6:
        return f"{part()} {chance.choice(['=', '=', '=', '+='])} {value}"
    return f"{kind} = {part()} * 1 + {value}" if roll < 0.75 else filled(chance.choice(OTHERS))


def random_program(seed):
    chance, lines = random.Random(seed), ["row, plane, block, element = 1, 2, 3, 4"]
    for _ in range(5):
        kind = chance.choice([*PLACES])
        lines += [random_statement(chance, kind) for _ in range(chance.randint(2, 7))]
    return "\n".join(lines)


def check_program(seed, storage):
    code, results = random_program(seed), []
    for convert, start in (np.array, lambda *_: None), (lambda x: vk.asarray(x, storage=storage), vk.evaluate):
        names = {name: convert(sample("i4", SHAPE, n) % 10) for n, name in enumerate("abc")}
        exec(code, names := names | {"np": np, "start": start, "totals": []})
        results.append([*(names[name] for name in (*PLACES, "c", "a", "b")), *names["totals"]])
    for expected, got in zip(*results):
        np.testing.assert_array_equal(np.asarray(got), expected, code)


@pytest.mark.parametrize("seed", range(12))
def test_writes_and_reads_in_any_order(seed, storage):
    with tuned(gpu=seed % 2):
        check_program(seed, storage)


def dispatches(statements, shape, storage):
    host = sample("f4", shape)
    a, b = vk.asarray(host, storage=storage), vk.asarray(host + 1, storage=storage)
    with vk.profile() as counts:
        exec(statements, {"a": a, "b": b, "np": np})
        vk.evaluate(a, b)
    exec(statements, expected := {"a": host.copy(), "b": host + 1, "np": np})
    assert_same([a, b], [expected["a"], expected["b"]])
    return counts.dispatches


@pytest.mark.parametrize(
    ("statements", "most"),
    [
        ("a[0] = 0; a[-1] = 1", 1),
        ("a[0] = -a[1]; a[-1] = -a[-2]; a[:, 0] = -a[:, 1]; a[:, -1] = -a[:, -2]", 2),
        ("for i, j in (0, 0), (0, -1), (-1, 0), (-1, -1): a[i, j] = (a[1 - 3 * -i, j] + a[i, 1 - 3 * -j]) / 2", 1),
        ("a[0] = 0; b[0] = 0; a[-1] = 1; b[-1] = 1", 1),
        ("a[0] = a[1]; a[1] = a[2]", 1),
        ("a[1] = a[0]; a[2] = a[1] + 1", 2),
    ],
)
def test_neighbouring_writes_share_a_dispatch(statements, most):
    assert dispatches(statements, (40, 50), "buffer") <= most


def test_channels_that_are_written_one_after_another_share_a_dispatch(storage):
    assert dispatches("for c in range(3): a[c] = b[2 - c] * 2", (4, 30, 40), storage) == 1


def test_a_reduction_is_stored_where_it_is_written():
    assert dispatches("a[3] = b.max(0) - a[3]", (40, 50), "buffer") == 1


def test_rows_that_are_swapped_between_arrays(storage):
    def program(a, b):
        for i in range(4):
            a[i], b[i] = b[i].copy(), a[i].copy()
        return a, b

    agree(program, sample("i4", (5, 30), 1), sample("i4", (5, 30), 2), storage=storage)


def test_a_routine_that_a_prologue_computes_is_kept_if_its_operand_is_overwritten():
    def product(xp):
        a = xp.asarray(np.ones(1 << 20, "f4"))
        old = a.copy()
        a[:2] = -5
        return np.dot(a.astype("f8")[:, None], old[:1])

    ours, expected = product(vk), product(np)
    assert float(np.cumsum(ours)[-1]) == expected.sum()
    assert_same(ours, expected)


def test_a_routine_that_the_plan_never_reads_is_kept_if_its_operand_is_overwritten():
    def program(a):
        a = a * 1
        float(a[0])
        old = a.copy()
        a[:2] = -5
        joined = np.concatenate([old, a])
        del old
        a += 1
        return joined, float(np.concatenate([joined, a])[16:].sum())

    for _ in range(3):
        agree(program, np.arange(1.0, 9))


def test_a_texture_outlives_a_pending_product_that_shares_its_conversion():
    host = np.arange(144, dtype="f4").reshape(12, 12)
    texture, identity = vk.asarray(host, storage="texture"), np.eye(12, dtype="f4")
    first, second = texture @ identity, texture @ identity
    total = texture + first
    del texture
    assert_same(np.concatenate([second + 1 + 1 + 1 + 1, total])[12:] * 1, 2 * host)
    assert_same(second, host)
