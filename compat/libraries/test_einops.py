"""einops and opt_einsum on VkArrays."""

import einops
import einops.array_api
import numpy as np
import opt_einsum
import pytest
from downstream import cases, check
from support import run_python, sample

import vkarray as vk

DATA = {"images": sample("f4", (2, 3, 8, 8)), "m": sample("f8", (12, 12)), "v": sample("f8", 12)}

PATTERNS = {
    "rearrange": lambda e, x: e.rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2),
    "rearrange a list": lambda e, x: e.rearrange([x, -x], "n b c h w -> b c h (n w)"),
    "reduce": lambda e, x: (e.reduce(x, "b c (h 2) w -> b h w", "max"), e.reduce(x, "b c h w -> b c", "mean")),
    "repeat": lambda e, x: e.repeat(x, "b c h w -> b c (h 2) w 3"),
    "pack": lambda e, x: e.unpack(*e.pack([x, x[:, 0]], "b * w"), "b * w"),
}
CONTRACTIONS = {
    "einops": lambda m, v: einops.einsum(m, v, "row column, column -> row"),
    "chain": lambda m, v: opt_einsum.contract("ab,bc,cd,d->a", m, m, m, v),
    "batched": lambda images: opt_einsum.contract("bchw,bdhw->bcd", images, images),
    "trace": lambda m: opt_einsum.contract("ii", m),
    "after an ndarray": lambda m: opt_einsum.contract("ab,bc", abs(DATA["m"]), m),
    "expression": lambda m, v: opt_einsum.contract_expression("ab,bc,c", m, m, (12,), constants=[0, 1])(v),
}


@pytest.mark.parametrize("module", [einops, einops.array_api], ids=["einops", "array_api"])
@cases(PATTERNS)
def test_patterns(module, name):
    check(lambda images: PATTERNS[name](module, images), DATA, close=0.25, terms=True)


@cases(CONTRACTIONS)
def test_contractions(name):
    check(CONTRACTIONS[name], DATA, close=0.25, terms=True)


def test_asnumpy_downloads():
    got = einops.asnumpy(vk.asarray(DATA["m"]))
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, DATA["m"])


@pytest.mark.parametrize("imports", ["import einops, vkarray", "import vkarray, einops"])
def test_imports_in_either_order(imports):
    run_python(f"{imports}; import gc; gc.collect(); assert einops.repeat(vkarray.ones(2), 'n -> n 3').shape == (2, 3)")


def test_a_version_without_the_expected_parts_still_imports(tmp_path):
    (tmp_path / "einops.py").write_text("answer = 42")
    code = f"import sys, vkarray; sys.path.insert(0, {str(tmp_path)!r}); import einops; print(einops.answer)"
    done = run_python(code)
    assert done.stdout == "42\n"
    assert "does not know this version of einops" in done.stderr
