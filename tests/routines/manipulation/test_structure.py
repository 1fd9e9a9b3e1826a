"""Routines that move elements about without computing with them."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import agree, assert_same, sample

import vkarray as vk

LINE, MATRIX, CUBE = sample("i4", 7), sample("f4", (5, 3), special=True), sample("f4", (3, 3, 3))
LOOKED_UP = ["edge", "wrap", "reflect", "symmetric"]


def mirror_ends(line, widths, axis, options):
    line[: widths[0]], line[len(line) - widths[1] :] = options["first"], line[widths[0]]


@pytest.mark.parametrize("mode", ["constant", *LOOKED_UP])
def test_pad_matches_numpy_for_narrow_and_wide_borders(mode, storage):
    agree(lambda a: [np.pad(a, ((2, 1), (0, 2)), mode), np.pad(a[::-2, :1], (9, 4), mode)], MATRIX, storage=storage)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("constant", {"constant_values": ((1, 2), (3.7, -4))}),
        ("linear_ramp", {"end_values": (5, -3)}),
        ("maximum", {"stat_length": 2}),
        ("minimum", {"stat_length": ((1, 9), (2, 1))}),
        ("mean", {}),
        ("median", {}),
        ("reflect", {"reflect_type": "odd"}),
        ("symmetric", {"reflect_type": "odd"}),
        (mirror_ends, {"first": 9}),
    ],
)
def test_pad_decides_corners_and_rounds_integers_as_numpy_does(mode, options):
    agree(lambda a: np.pad(a, ((1, 2), (7, 1)), mode, **options), sample("i4", (4, 3)))


@pytest.mark.parametrize("mode", ["constant", *LOOKED_UP])
def test_pad_fuses_into_a_stencil(mode):
    u = vk.asarray(sample("f4", (33, 17)))
    with vk.profile() as profile:
        p = np.pad(u, 1, mode)
        laplacian = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * u
        del p
        vk.evaluate(laplacian)
    assert (profile.dispatches, profile.uploaded, profile.downloaded) == (1, 0, 0)


ON_BOTH_STORAGES = {
    "append": lambda v, m, c: [np.append(m, v), np.append(m, m[::-2], 0)],
    "block": lambda v, m, c: np.block([[m, m[:, :1]], [v[:3], 1]]),
    "delete": lambda v, m, c: [np.delete(c, -2, 1), np.delete(v, np.s_[5::-2]), np.delete(m, v[:2] % 5, 0)],
    "insert": lambda v, m, c: [np.insert(m, 1, v[:5], 1), np.insert(v, [7, -1, 2, 2], [1, 2, 3, 4])],
    "resize": lambda v, m, c: np.resize(m.T, (4, 9)),
    "diag": lambda v, m, c: [np.diag(v[::2], -1), np.diag(m, -3)],
    "fill_diagonal": lambda v, m, c: [np.fill_diagonal(c, [1, 2]), np.fill_diagonal(m, 5, wrap=True)],
    "rot90": lambda v, m, c: [np.rot90(c, 3, (2, 0)), np.fliplr(m), np.flipud(v), np.rollaxis(c, 0, -1)],
    "windows": lambda v, m, c: sliding_window_view(c[::-1], (2, 2), (0, 2)).max((-1, -2)),
}
PROGRAMS = {
    "pad nothing": lambda v, m, c: [np.pad(v[0], 2), np.pad(m[:0], 1), np.pad(m[:0], {-1: (1, 2)}, "wrap")],
    "pad keeps column order": lambda v, m, c: np.pad(m.T, 1, "edge").strides,
    "pad copies": lambda v, m, c: [np.shares_memory(m, np.pad(m, 0, mode)) for mode in ("constant", "wrap", "mean")],
    "block of one": lambda v, m, c: [np.block([[[v]]]), np.shares_memory(np.block(m), m)],
    "delete by mask and none": lambda v, m, c: [np.delete(v, v > 0), np.delete(v, []), np.delete(v, np.s_[2:4])],
    "insert columns": lambda v, m, c: [np.insert(m, [1], m[:, :2], 1), np.insert(m, np.s_[::2], 0.5, 0)],
    "insert by mask and none": lambda v, m, c: [
        np.insert(v, v > 0, 0),
        np.insert(v, [], 0),
        np.insert(v[:0], [0, 0], 1),
    ],
    "resize from nothing": lambda v, m, c: [np.resize(v[:0], 3), np.resize(v[0], 2), np.resize(v, (0, 2))],
    "trim_zeros": lambda v, m, c: [np.trim_zeros(np.pad(v, 2), "b"), np.trim_zeros(np.pad(m, 1), axis=1)],
    "trim all": lambda v, m, c: [np.trim_zeros(v * 0), np.trim_zeros(v[:0]), np.trim_zeros(np.zeros_like(m), "f", 0)],
    "diagflat": lambda v, m, c: [np.diagflat(m[:2].T, 2), np.diag(v[:0], 1)],
    "indices_from": lambda v, m, c: [np.diag_indices_from(c), np.tril_indices_from(m, -1), np.triu_indices_from(m)],
    "ix_": lambda v, m, c: [np.ix_(v, [], v > 0), m[np.ix_(v % 5, [2, 0])]],
    "ravel_multi_index": lambda v, m, c: np.ravel_multi_index((v, v, v % 3), (4, 9, 3), ("wrap", "clip", "raise"), "F"),
    "unravel_index": lambda v, m, c: [np.unravel_index(v % 12, (3, 4), "F"), np.unravel_index(c.argmax(), c.shape)],
    "apply_along_axis": lambda v, m, c: np.apply_along_axis(lambda x, k: np.diag(x) * k, 1, c[:2, :, :1], k=2),
    "apply_over_axes": lambda v, m, c: np.apply_over_axes(np.max, c, (0, -1)),
    "require": lambda v, m, c: [np.require(m, "f8", "FW").strides, np.require(m[1:], None, ["OWNDATA"]).base is None],
    "sharing": lambda v, m, c: [
        (np.shares_memory(a, b), np.may_share_memory(a, b))
        for a, b in [(v[::2], v[1::2]), (v[::-1], v[3:4]), (v[:3], v[3:]), (m, c), (v.view("u1")[5:6], v[1:]), (v, [1])]
    ],
    "types": lambda v, m, c: [np.min_scalar_type(v.max()), np.min_scalar_type(v), np.common_type(v, m)],
    "text": lambda v, m, c: [np.array2string(m, precision=2, separator=","), np.array_repr(v), np.array_str(v)],
}
MISTAKES = {
    "negative width": lambda v, m, c: np.pad(v, -1),
    "fractional width": lambda v, m, c: np.pad(v, 1.5),
    "too many widths": lambda v, m, c: np.pad(m, [(1, 1)] * 3),
    "unknown mode": lambda v, m, c: np.pad(v, 1, "mirror"),
    "keyword of another mode": lambda v, m, c: np.pad(v, 1, "edge", constant_values=1),
    "no edge": lambda v, m, c: np.pad(v[:0], 1, "edge"),
    "uneven blocks": lambda v, m, c: np.block([[m], m]),
    "tuple of blocks": lambda v, m, c: np.block([(m, m)]),
    "delete outside": lambda v, m, c: np.delete(v, 7),
    "delete some outside": lambda v, m, c: np.delete(v, v),
    "delete by short mask": lambda v, m, c: np.delete(v, v[1:] > 0),
    "delete by floats": lambda v, m, c: np.delete(v, m),
    "insert outside": lambda v, m, c: np.insert(v, 8, 0),
    "insert some outside": lambda v, m, c: np.insert(v, [1, 20], 0),
    "insert by matrix": lambda v, m, c: np.insert(v, [[1, 2]], 0),
    "diag of cube": lambda v, m, c: np.diag(c),
    "diagonal of box": lambda v, m, c: np.fill_diagonal(c[1:], 0),
    "fliplr of line": lambda v, m, c: np.fliplr(v),
    "rot90 about one axis": lambda v, m, c: np.rot90(m, 1, (0, -2)),
    "roll too far": lambda v, m, c: np.rollaxis(m, 0, 3),
    "window too long": lambda v, m, c: sliding_window_view(v, 8),
    "write to windows": lambda v, m, c: sliding_window_view(v, 2).fill(0),
    "coordinates outside": lambda v, m, c: np.ravel_multi_index((v, v), (9, 9)),
    "number outside": lambda v, m, c: np.unravel_index(v, (3, 4)),
    "unravel floats": lambda v, m, c: np.unravel_index(m, (3, 4)),
    "no lines": lambda v, m, c: np.apply_along_axis(np.sum, 1, m[:0]),
}


@pytest.mark.parametrize("name", ON_BOTH_STORAGES)
def test_rearrangements_match_numpy(name, storage):
    agree(ON_BOTH_STORAGES[name], LINE, MATRIX, CUBE, storage=storage)


@pytest.mark.parametrize("name", PROGRAMS)
def test_other_arguments_match_numpy(name):
    PROGRAMS[name](LINE, MATRIX, CUBE)
    agree(PROGRAMS[name], LINE, MATRIX, CUBE)


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_raise_as_in_numpy(name):
    with pytest.raises((IndexError, TypeError, ValueError)):
        MISTAKES[name](LINE, MATRIX, CUBE)
    agree(MISTAKES[name], LINE, MATRIX, CUBE)


def test_as_strided_reads_and_writes_the_whole_base(storage):
    def program(tricks, a):
        tricks.as_strided(a[1], (2, 2), (24, -8))[...] = [[1, 2], [3, 4]]
        return tricks.as_strided(a[0], (4, 3), (16, 4)), tricks.as_strided(a, (2, 4))

    got = program(vk.lib.stride_tricks, vk.asarray(MATRIX, storage=storage))
    assert_same(got, program(np.lib.stride_tricks, MATRIX.copy()))


@pytest.mark.parametrize(("shape", "strides"), [((7,), (4,)), ((3,), (-4,)), ((2,), (6,)), ((2, 2), (4,))])
def test_as_strided_refuses_what_is_not_an_element_of_the_base(shape, strides):
    with pytest.raises(ValueError, match="strides"):
        vk.lib.stride_tricks.as_strided(vk.asarray(LINE)[1:], shape, strides)


def test_a_view_that_shows_an_element_twice_is_read_only():
    line = vk.asarray(LINE)
    assert not vk.lib.stride_tricks.as_strided(line, (3, 3), (4, 4)).flags.writeable
    assert not sliding_window_view(line, 2, writeable=True).flags.writeable
    assert sliding_window_view(line, 7, writeable=True).flags.writeable
