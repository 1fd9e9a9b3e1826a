"""NumPy's functions, grouped as its reference groups them. Importing a module enters its routines in the registry."""

import importlib
import pkgutil

from ..arrays.registry import LATE

# Their kernels take long to import, and many programs never need them.
_FACTORISATIONS = ["cholesky_qr", "eig", "eigh_svd", "jacobi", "lstsq_pinv_rank_cond", "solve_inv_det"]
LATE["numpy.linalg"] = [f"{__name__}.linalg.{name}" for name in _FACTORISATIONS]
LATE["numpy.fft"] = [f"{__name__}.fft"]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    if not any(_module.name in names for names in LATE.values()):
        importlib.import_module(_module.name)
