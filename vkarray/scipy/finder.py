"""Import statements that name one of SciPy's modules for which there are no kernels, such as `optimize`."""

from __future__ import annotations

import importlib.util
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from .serving import from_scipy, serve_on_host


class Finder(Loader):
    """It is the last on `sys.meta_path`, so our own modules have been found before it is asked."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{__package__}.") or "._" in name:
            return None
        from_scipy("", module := name.removeprefix(f"{__package__}."))
        real = importlib.util.find_spec(f"scipy.{module}")
        return real and ModuleSpec(name, self, is_package=real.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        serve_on_host(module)
