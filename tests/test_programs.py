"""The sample programs, with NumPy's results and exceptions."""

import cases
import pytest

from benchmarks import compare, growth
from benchmarks.programs import SETS


def programs(module):
    return [pytest.param(program, id=name) for name, program in compare.programs_of(module).items()]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", programs(cases))
def test_case(case):
    compare.run_case(case, compare.Backend("vkarray"))


@pytest.mark.parametrize("workload", [p for x in SETS.values() for p in programs(x)])
def test_workload(workload):
    expected = compare.Backend("numpy").prepare(workload, False)()
    compare.run_workload(workload, compare.Backend("vkarray"), False, expected)


@pytest.mark.parametrize("program", growth.PROGRAMS)
def test_program_of_another_kind(program):
    backend = compare.Backend("vkarray")
    compare.check(backend, program(backend.dev, 6000)(), program(compare.Backend("numpy").dev, 6000)(), False)
