"""Whole NumPy programs, in the sets in which they were written."""

from . import further_sciences, loops, more_workloads, other_sciences, scipy_workloads, unseen, workloads

_MODULES = workloads, more_workloads, loops, other_sciences, further_sciences, unseen, scipy_workloads
SETS = {module.__name__.rpartition(".")[2]: module for module in _MODULES}
