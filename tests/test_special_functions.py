"""The special functions' kernels. Their error bounds and special values are tested with the accuracy table."""

import math
import subprocess

import numpy as np
import pytest
from shaders import run

from spirv import F32, F64, Kernel, Target
from tools.accuracy.measure import targets
from tools.accuracy.special import FUNCTIONS
from vkarray.kernels.ops import OPS


@pytest.mark.parametrize(("dtype", "count"), [(np.float32, 14), (np.float64, 23)])
def test_gamma_gives_every_factorial_that_the_type_holds_exactly(dtype, count):
    for target in targets(dtype):
        got = run(OPS["gamma"].by_kind["f"], np.arange(1, count + 1, dtype=dtype), target=target)
        assert got.tolist() == [math.factorial(n) for n in range(count)]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("type", [F32, F64], ids=str)
def test_code_is_valid_and_float32_needs_no_float64(type, fused):
    k = Kernel(Target(fused_fma=fused), 1, 2)
    for function in FUNCTIONS:
        function.build(*[k.parameter(type, 0)] * (2 if function.name == "xlogy" else 1))
    assert (F64 in k.module.types) == (type is F64)
    subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=k.encode(), check=True)
