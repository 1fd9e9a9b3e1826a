"""Runs every case in one process. Each prints under its name, after a form feed."""

import inspect
import sys
import traceback

import libraries
import memory
import numpy as np
import routes

np.set_printoptions(precision=6)
for module in (libraries, memory, routes):
    for name, case in inspect.getmembers(module, inspect.isfunction):
        if case.__module__ == module.__name__:
            print(f"\f{name}")
            try:
                case(np.random.default_rng(0))
            except Exception:
                traceback.print_exc(file=sys.stdout)
