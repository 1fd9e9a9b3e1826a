"""The sample programs, with NumPy's results and exceptions."""

import inspect

import cases
import pytest

from benchmarks import compare, workloads


def programs(module):
    return [pytest.param(f, id=name) for name, f in vars(module).items() if inspect.isfunction(f) and name[0] != "_"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", programs(cases))
def test_case(case):
    compare.run_case(case, compare.Backend("vkarray"))


@pytest.mark.parametrize("workload", programs(workloads))
def test_workload(workload):
    expected = workload(compare.Backend("numpy").dev, False)()
    compare.run_workload(workload, compare.Backend("vkarray"), False, expected)
