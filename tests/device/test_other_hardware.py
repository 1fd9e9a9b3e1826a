"""The paths that other GPUs take, on this one; and the validation layers' opinion of them."""

import subprocess

from support import VALIDATION, run_python

SELF_TEST = "from vkarray.cli import main; raise SystemExit(main(['info', '--check']))"


def test_a_device_with_only_the_minimum_passes_validation(tmp_path):
    code = """
    import warnings; warnings.simplefilter("ignore")
    import numpy as np, vkarray as vk
    from random_programs import Program
    from vkarray.cli import main
    assert main(["info", "--check"]) == 0
    assert vk.ones(1).device.limits.images == 4
    for seed in range(4):
        Program(seed).run()
    images = [vk.full((4, 5, 5), i, "i4") for i in range(9)]
    vk.evaluate(*images)
    assert int(sum(images).max()) == 36 and np.asarray(vk.asarray(np.ones(10**7, "u1")) + 1).min() == 2
    vk.trim_memory()
    """
    features = "high_limits float64 subgroups fma cooperative_matrix host_visible coherent"
    done = run_python(
        code, VKARRAY_DISABLE=features, VKARRAY_CACHE_DIR=str(tmp_path), VK_LOADER_DEBUG="layer", **VALIDATION
    )
    assert "VK_LAYER_KHRONOS_validation" in done.stderr, "the layers were not loaded"
    assert "Validation" not in done.stdout + done.stderr.replace("Validation Layer", "")
    kernels = list(tmp_path.glob("*/*.kernel"))
    assert len(kernels) > 50
    for kernel in kernels:
        subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=kernel.read_bytes()[32:], check=True)


def test_narrow_subgroups():
    """lavapipe's subgroups are as wide as its vectors. Other drivers ignore the variable."""
    run_python(SELF_TEST, LP_NATIVE_VECTOR_WIDTH="128")
