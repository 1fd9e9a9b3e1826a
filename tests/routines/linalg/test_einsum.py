"""`einsum`."""

import numpy as np
import pytest
from support import agree, sample

import vkarray as vk

LENGTHS = {"i": 3, "j": 4, "k": 5, "l": 2, "B": 2, "m": 13, "n": 11, "z": 0}


@pytest.mark.parametrize(
    "notation",
    [
        "ij", "ji", "iB", "ii", "ii->i", "iji->ji", "ij->", "ijk->kj", "i,i", "i,j", "ij,ij->ij", "ij,jk", ",ij",
        "Bij,Bjk->kBi", "ijk,jil->kl", "ij,kl->ik", "ij,jk,kl->il", "i,ij,j", "ij,ij,ij->j", "Bmn,Bnm,mm->B",
        "mni,imn,nmj->jm", "mn , nm -> m", "iz,zj", "z->",
    ],
)  # fmt: skip
def test_contractions_match_numpy(notation, storage):
    terms = notation.replace(" ", "").split("->")[0].split(",")
    operands = [sample("i4", [LENGTHS[letter] for letter in term], seed) for seed, term in enumerate(terms)]
    agree(lambda *xs: np.einsum(notation, *xs), *operands, storage=storage)


@pytest.mark.parametrize(
    ("notation", "shapes"),
    [
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]), ("i...,i...->...", [(3, 2), (3, 4, 1)]), ("i...i", [(3, 2, 3)]),
        ("i,i", [(1,), (4,)]), ("ij,ij->i", [(3, 1), (1, 4)]), ("i,i", [(1,), (0,)]), ("...", [()]),
        ("i,i", [(3,), (4,)]), ("ii", [(1, 2)]), ("...i->i", [(1, 2)]), ("ij", [(3,)]), ("i", [(3, 3)]),
        ("i->ii", [(3,)]), ("i->j", [(3,)]), ("i,i", [(3,)]), ("i1", [(3, 3)]), ("..i", [(3,)]), ("ij...", [(3,)]),
    ],
)  # fmt: skip
def test_broadcasting_and_errors_match_numpy(notation, shapes):
    agree(lambda *xs: np.einsum(notation, *xs), *(sample("i4", shape, seed) for seed, shape in enumerate(shapes)))


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.einsum(a, [0, 1], a, [1, 2], [2, 0]),
        lambda a: np.einsum(a, [..., 27], a[0], [0]),
        lambda a: np.einsum(a, [0, 60]),
        lambda a: np.einsum("ij,jk,kl", a, a, a, optimize=True),
        lambda a: np.einsum("ij,jk", a.astype("i1"), a.astype("i1")),
        lambda a: np.einsum("ij,jk", a > 3, a > 0),
        lambda a: np.einsum("ij,", a, 2.0),
        lambda a: np.einsum("ij->i", a, dtype="c16"),
        lambda a: np.einsum("ij->i", a, dtype="i4"),
        lambda a: np.einsum("ij->i", a, dtype="i4", casting="unsafe"),
        lambda a: np.einsum("ij,j", a, a[1], out=a[0]),
        lambda a: np.einsum("ij,j", a, a[1], out=a[0].astype("f2")),
        lambda a: np.einsum("ij,jk", a, a, order="F").flags.f_contiguous,
        lambda a: np.einsum("ii->i", a).fill(7),
    ],
)
def test_keywords_and_views_match_numpy(program):
    agree(program, sample("f4", (4, 4)), close=1, terms=True)


def test_a_chain_is_contracted_without_its_largest_product():
    a, x = vk.ones((3000, 2), "f4"), vk.ones(3000, "f4")
    before = vk.memory().peak
    assert np.asarray(np.einsum("ij,kj,k->i", a, a, x)).tolist() == [6000] * 3000
    assert vk.memory().peak - before < 1 << 20
