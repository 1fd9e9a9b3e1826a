"""Which modules are the script's own, and the loading of those."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from .rewrite import rewritten

own_files: set[str] = set()


def compile_own(source: bytes, path: str) -> CodeType:
    own_files.add(path)
    tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    return compile(rewritten(tree), path, "exec", dont_inherit=True)


class OwnLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Cached bytecode is neither read nor written, since plain `python` shares it."""
        return compile_own(self.get_data(self.path), self.path)


class OwnFinder:
    """Own modules are those in the script's directory or in one that it adds to `sys.path`, and the package of `-m`."""

    def __init__(self, directory: str, installed: Sequence[str], package: str | None) -> None:
        self._installed = {os.path.realpath(entry) for entry in installed} - {os.path.realpath(directory)}
        self._packages = {package}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None:
            return None
        if path is None and self._is_own(spec):
            self._packages.add(name)
        if name.partition(".")[0] in self._packages and type(spec.loader) is SourceFileLoader:
            spec.loader = OwnLoader(name, spec.loader.path)
        return spec

    def _is_own(self, spec: ModuleSpec) -> bool:
        location = next(iter(spec.submodule_search_locations or ()), spec.origin)
        entry = Path(location or "").parent.resolve()
        return str(entry) not in self._installed and entry.name not in ("site-packages", "dist-packages")

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
