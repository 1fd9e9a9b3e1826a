"""The paths that other GPUs take, on this one; and the validation layers' opinion of them."""

import subprocess

from support import VALIDATION, run_python

SELF_TEST = "from vkarray.cli import main; raise SystemExit(main(['info', '--check']))"


def test_a_device_with_only_the_minimum_passes_validation(tmp_path):
    code = """
    import os, warnings; warnings.simplefilter("ignore")
    import numpy as np, vkarray as vk
    from random_programs import Program
    from vkarray.cli import main
    assert main(["info", "--check"]) == 0
    assert vk.ones(1).device.limits.images == 4
    os.environ["VKARRAY_FALLBACK"] = "allow"  # For float64.
    for seed in range(4):
        Program(seed).run()
    images = [vk.full((4, 5, 5), i, "i4") for i in range(9)]
    vk.evaluate(*images)
    assert int(sum(images).max()) == 36 and np.asarray(vk.asarray(np.ones(10**7, "u1")) + 1).min() == 2
    vk.trim_memory()
    """
    features = "high_limits float64 subgroups fma cooperative_matrix host_visible"
    done = run_python(
        code, VKARRAY_DISABLE=features, VKARRAY_CACHE_DIR=str(tmp_path), VK_LOADER_DEBUG="layer", **VALIDATION
    )
    assert "VK_LAYER_KHRONOS_validation" in done.stderr, "the layers were not loaded"
    assert "Validation" not in done.stdout + done.stderr.replace("Validation Layer", "")
    kernels = list(tmp_path.glob("*/*.kernel"))
    assert len(kernels) > 50
    for kernel in kernels:
        subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=kernel.read_bytes()[32:], check=True)


def test_without_float64_such_arrays_keep_their_dtype_and_fall_back():
    code = """
    import numpy as np, vkarray as vk
    from support import LINE, agree, sample

    def moves(x):
        x[1:, 0] = x[:-1, 1]
        return x.T.copy(), np.concatenate([x, x[::-1]]), np.take(x, [2, 0], 1), x[1, 2], np.zeros_like(x)

    def arithmetic(x):
        x[0] += x[1]
        x[x.real > 1] = 0.1
        return x * 0.1, x.sum(0), x.std(), x.cumsum(), np.sort(x), x @ x.T, x.astype("c8"), np.fft.fft(x)

    def single(x):
        return np.exp(x) / 3, x.mean(), x.std(0), np.median(x), x @ x.T, np.fft.rfft(x), np.linalg.norm(x)

    for storage in ("buffer", "texture"):
        for dtype in ("f8", "c16"):
            with vk.profile() as counts:
                agree(moves, sample(dtype, (5, 3), special=True), storage=storage)
            assert not counts.fallbacks, counts.fallbacks
            with vk.profile() as counts:
                agree(arithmetic, sample(dtype, (5, 3)), storage=storage, close=1)
            assert "multiply" in counts.fallbacks
    with vk.profile() as counts:
        x = sample("f4", (5, 30))
        terms = [None, abs(x).mean(), None, None, abs(x) @ abs(x).T, None, None]
        agree(single, x, close=0.5, terms=lambda _: terms, normwise=[*[None] * 5, LINE, None])
        assert vk.random.default_rng(0).standard_normal(9, dtype="f4").dtype == "f4"
    assert not counts.fallbacks, counts.fallbacks
    agree(lambda i: (i / 2, i.mean(), i * 0.5), sample("i4", 7))
    assert vk.linspace(0, 1, 3).tolist() == [0, 0.5, 1] and vk.arange(2.0).tolist() == [0, 1]
    """
    run_python(code, VKARRAY_DISABLE="float64", VKARRAY_FALLBACK="allow")


def test_narrow_subgroups():
    """lavapipe's subgroups are as wide as its vectors. Other drivers ignore the variable."""
    run_python(SELF_TEST, LP_NATIVE_VECTOR_WIDTH="128")
