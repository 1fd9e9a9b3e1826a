"""Measures the error of every inexact function against mpmath, on the driver in use.

A family of functions is a module here with a list `FUNCTIONS`, named in `FAMILIES`.
"""

from . import complex, real, special

FAMILIES = (real, complex, special)
FUNCTIONS = [function for family in FAMILIES for function in family.FUNCTIONS]
