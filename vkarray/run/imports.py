"""Which modules are the script's own, and the loading of those."""

from __future__ import annotations

import ast
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .provenance import is_carrier, own_files
from .rewrite import imports_numba, rewritten

_DEEPEST = 10_000  # Frames for rewriting a generated formula, which nests as deep as it has terms.
_LATE = ("namespace", "fft", "linalg", "run.draws", "run.texts", "device.logical")

_own_packages: set[str | None] = set()


def is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    if is_carrier(package) or package == "numpy":
        return False
    return (package in sys.modules or find_spec(package) is not None) and package not in _own_packages


def import_what_is_shadowed(directory: str) -> None:
    """A `random.py` or `string.py` beside the script would be taken for a module that vkarray imports later.

    So in that case those are imported now. The script still finds its own, unless Python had loaded the other already.
    """
    names = {module.name for module in pkgutil.iter_modules([directory])} - sys.modules.keys()
    if shadowed := names & {*sys.stdlib_module_names, "cffi", "pycparser", "vulkan"}:
        for name in _LATE:
            with suppress(OSError):  # There is no Vulkan loader, which a script with small arrays does not need.
                import_module(f"vkarray.{name}")
        for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
            del sys.modules[name]


def compile_own(source: bytes, path: str) -> CodeType:
    tree: Any = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)  # `ast.parse` would add a frame.
    if b"numba" in source and imports_numba(tree):  # It is left as it is, and so counts as a library.
        return compile(source, path, "exec", dont_inherit=True)
    own_files.add(path)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _DEEPEST)
    try:
        return compile(rewritten(tree, path, is_installed), path, "exec", dont_inherit=True)
    finally:
        sys.setrecursionlimit(limit)


class OwnLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Cached bytecode is neither read nor written, since plain `python` shares it."""
        return compile_own(self.get_data(self.path), self.path)


class OwnFinder:
    """Own modules are those in the script's directory or in one that it adds to `sys.path`, and the package of `-m`."""

    def __init__(self, directory: str, installed: Sequence[str], package: str | None) -> None:
        self._installed = {os.path.realpath(entry) for entry in installed} - {os.path.realpath(directory)}
        _own_packages.update([package, "__main__"])

    @classmethod
    def for_working_directory(cls) -> OwnFinder:
        return cls(os.getcwd(), [entry for entry in sys.path if entry], None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None:
            return None
        if path is None and self._is_own(spec):
            _own_packages.add(name)
        if name.partition(".")[0] in _own_packages and type(spec.loader) is SourceFileLoader:
            spec.loader = OwnLoader(name, spec.loader.path)
        return spec

    def _is_own(self, spec: ModuleSpec) -> bool:
        location = next(iter(spec.submodule_search_locations or ()), spec.origin)
        entry = Path(location or "").parent.resolve()
        return str(entry) not in self._installed and entry.name not in ("site-packages", "dist-packages")

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
