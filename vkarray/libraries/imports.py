"""Waiting for the user to import a module, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Announcing:
    """Stands in for a module's own loader until the module runs."""

    def __init__(self, loader: Any, then: Callable[[], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then()


class _Watcher:
    def __init__(self) -> None:
        self.awaited: dict[str, Callable[[], None]] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.awaited:
            return None
        # The name stays awaited, because asking whether a module exists also comes this way.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if spec.loader:
                    spec.loader = _Announcing(spec.loader, self.awaited[name])  # type: ignore[assignment]
                return spec
        return None


_watcher = _Watcher()


def when_imported(name: str, then: Callable[[], None]) -> None:
    """Call `then` now if the module has been imported, or else as soon as it has."""
    if name in sys.modules:
        return then()
    _watcher.awaited[name] = then
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
