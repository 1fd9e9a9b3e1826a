"""What MoltenVK needs: kernels that survive SPIRV-Cross's translation to Metal's language, and a loader that is found.

The kernels run on this machine's driver, and their translations are read. Metal's own compiler never sees them here.
"""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_python

from spirv import F32, U8, U16, U32, U64, Kernel, Target, vector
from spirv.spec import Scope
from vkarray.device.api import ffi, lib, vk

METAL = Target(float64=False, via_metal=True)

PROGRAMS = """
import numpy as np
from support import MATRIX, agree, sample
from vkarray.device import default_device

assert default_device().adapter.target.via_metal

def in_place(a):
    a[:50], a[50:] = a[50:].copy(), a[:50].copy()
    a[::2] += a[1::2]

for dtype in ["u1", "i2", "f4", "i8"]:
    agree(in_place, sample(dtype, 100))

labels = np.random.default_rng(0).integers(0, 50, 20_000, "i4")
agree(lambda a: (np.sort(a), np.bincount(a)), labels)

for dtype in ["f4", "f8"]:
    # Its rows are out of order, so elimination has to exchange them.
    matrix = (sample(dtype, (24, 24)) + 30 * np.eye(24, dtype=dtype))[::-1].copy()
    agree(lambda a: (np.linalg.inv(a), np.linalg.slogdet(a)), matrix, close=20, normwise=[MATRIX, None])
    factors = np.array([0.0, -0.0, 2.0, -2.0], dtype)
    agree(lambda a, b: a[:, None] * b, factors, factors)
    x, y = sample(dtype, 1000), sample(dtype, 1000, 1)
    agree(lambda a, b, c: a * b - c, x, y, x * y)  # A fused product would leave its rounding error.

agree(lambda a, b: (np.sqrt(abs(a / b)) + np.floor(a), a.astype("f4"), a.astype("i8")), x, y)
agree(lambda a: a + a, sample("f4", (4, 8, 8)), storage="texture")
"""


def output(code, *command):
    return subprocess.run([*command, "-"], input=code, stdout=subprocess.PIPE, check=True).stdout.decode()


def translated(code):
    output(code, "spirv-val", "--target-env", "vulkan1.2")
    return output(code, "spirv-cross", "--msl", "--msl-version", "30000")


def atomic_pointers(code):
    """For each atomic on device memory, the instruction that made its pointer."""
    text = output(code, "spirv-dis")
    pointers = re.findall(rf"OpAtomic\w+ %uint (%\w+) %uint_{Scope.Device:d} ", text)
    return [re.search(rf"{pointer} = (\w+)", text)[1] for pointer in pointers]


def statements(k):
    """The lines of the translated entry point."""
    return translated(k.encode()).partition("kernel void")[2].splitlines()[1:]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    """Those with which PROGRAMS got NumPy's answers, on a device with the features that MoltenVK is taken to have."""
    cache = tmp_path_factory.mktemp("metal")
    features = "native_spirv float64 subgroups fma cooperative_matrix"
    run_python(PROGRAMS, VKARRAY_DISABLE=features, VKARRAY_CACHE_DIR=str(cache))
    return [kernel.read_bytes()[32:] for kernel in cache.glob("*/*.kernel")]


def test_real_kernels_give_numpys_answers_and_translate_without_float64(kernels):
    # Debian 12's SPIRV-Cross, like any from before March 2024, has no atomics by address in any form.
    sources = [translated(code) for code in kernels if not atomic_pointers(code)]
    assert len(sources) > 20
    assert any("spvFindUMSB" in source for source in sources)  # From the functions of `spirv.soft`.
    assert not any(re.search(r"\bdouble|spvFMul", source) for source in sources)


def test_atomics_reach_their_word_as_the_member_of_a_struct(kernels):
    atomic = [code for code in kernels if atomic_pointers(code)]
    assert {maker for code in atomic for maker in atomic_pointers(code)} == {"OpAccessChain"}
    for code in atomic:
        output(code, "spirv-val", "--target-env", "vulkan1.2")


@pytest.mark.parametrize("type", [U8, U16, F32, U64, vector(U32, 4)], ids=str)
def test_a_swap_makes_both_loads_before_its_stores(type):
    k = Kernel(METAL, 1, 4)
    first, second = (k.at(k.parameter(U64, word), type) for word in (0, 2))
    x, y = first.load(), second.load()
    first.store(y)
    second.store(x)
    # SPIRV-Cross calls the member of a struct `_m0`. On the left it is stored, and on the right it is loaded.
    sides = [line.partition(" = ") for line in statements(k)]
    accesses = [(left.count("->_m0"), right.count("->_m0")) for left, _, right in sides if "->_m0" in left + right]
    assert accesses == [(0, 1), (0, 1), (1, 0), (1, 0)]


def test_a_load_stays_before_a_barrier():
    k = Kernel(METAL, 64, 4)
    k.share_buffers()
    source, out = (k.at(k.parameter(U64, word), U32) for word in (0, 2))
    x = source.load()
    k.barrier(buffers=True)
    out.store(x)
    parts = "\n".join(statements(k)).split("threadgroup_barrier")
    assert [len(re.findall(r" = .*->_m0", part)) for part in parts] == [1, 0]


def test_products_keep_the_sign_of_zero_and_cannot_be_fused_with_sums():
    k = Kernel(METAL, 1, 5)
    x, y, z = (k.parameter(F32, word) for word in (2, 3, 4))
    k.at(k.parameter(U64, 0), F32).store(x * y + z - x * z)
    source = translated(k.encode())
    body = source.partition("kernel void")[2]
    assert "spvFMul" not in source  # That is fma(x, y, 0).
    assert (body.count(" * "), body.count(" + "), body.count(" - ")) == (2, 0, 0)
    for name in ["spvFAdd", "spvFSub"]:
        assert f"[[clang::optnone]] T {name}(" in source
        assert name in body


@pytest.fixture
def hidden_loader(tmp_path):
    """Code after which `vulkan` knows only the name that the loader has on macOS, and so does not find it."""
    package = shutil.copytree(Path(vk.__file__).parent, tmp_path / "vulkan", ignore=shutil.ignore_patterns("*.pyc"))
    module = package / "_vulkan.py"
    source, edits = re.subn(r"_lib_names = .*", "_lib_names = ('libvulkan.dylib',)", module.read_text())
    assert edits == 1
    module.write_text(source)
    return f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"


@pytest.mark.parametrize("variable", ["VULKAN_SDK", "HOMEBREW_PREFIX"])
def test_the_loader_is_found_outside_the_search_path(hidden_loader, tmp_path, variable):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libvulkan.dylib").symlink_to(loader_path())
    code = "import vkarray as vk; print(vk.asarray([0, 1, 2]).tolist())"
    assert run_python(hidden_loader + code, **{variable: str(tmp_path)}).stdout.strip() == "[0, 1, 2]"


def loader_path():
    """The file of the loader that this process has open."""
    info = (ctypes.c_char_p * 4)()  # A Dl_info, which begins with the file's name.
    address = int(ffi.cast("uintptr_t", lib.vkCreateInstance))
    assert ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), info)
    return info[0].decode()


def test_moltenvk_is_told_to_heed_float_controls_unless_the_user_has_chosen(monkeypatch):
    setting = "MVK_CONFIG_FAST_MATH_ENABLED"
    monkeypatch.delenv(setting, raising=False)
    code = f"""
    import os, sys, vkarray
    sys.platform = "darwin"
    import vkarray.device.api
    print(os.environ["{setting}"])
    """
    assert run_python(code).stdout.strip() == "2"
    assert run_python(code, **{setting: "0"}).stdout.strip() == "0"
