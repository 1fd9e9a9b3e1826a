"""NumPy's functions, a module for each chapter. Importing a chapter enters its routines in the registry."""

import importlib
import pkgutil

from ..arrays.registry import LATE

# Their kernels take long to import, and many programs never need them.
_LATE = {"numpy.fft": ["fft"], "numpy.linalg": ["diagonalisation", "factorisations", "ranks", "spectra"]}
LATE.update({module: [f"{__name__}.{name}" for name in names] for module, names in _LATE.items()})

for _chapter in pkgutil.iter_modules(__path__):
    if not any(_chapter.name in names for names in _LATE.values()):
        importlib.import_module(f"{__name__}.{_chapter.name}")
