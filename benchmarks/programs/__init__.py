"""Whole NumPy programs, in the sets in which they were written."""

from . import further_sciences, loops, more_workloads, other_sciences, workloads

SETS = {x.__name__.rpartition(".")[2]: x for x in (workloads, more_workloads, loops, other_sciences, further_sciences)}
