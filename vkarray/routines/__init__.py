"""NumPy's functions, a module for each chapter. Importing a chapter enters its routines in the registry."""

import importlib
import pkgutil

for _chapter in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_chapter.name}")
