"""`%load_ext vkarray`: later cells are rewritten as a script is."""

from __future__ import annotations

import ast
from types import ModuleType
from typing import Any

from ..device import open_in_background
from . import texts
from .imports import OwnFinder, is_installed
from .launch import prepare_process
from .namespace import stand_in_all
from .provenance import own_files, own_modules
from .rewrite import HOOKS, alias, imports_numba, rewritten_cell

_TIMED = ("<magic-timeit>", "<timed eval>", "<timed exec>")  # What `%timeit` and `%time` compile their code as.


def take_over(shell: Any) -> None:
    variables, parse = shell.user_ns, shell.compile.ast_parse
    ours = HOOKS | {alias(name): getattr(texts, name) for name in texts.__all__}

    def parse_and_rewrite(source: str, filename: str = "<unknown>", symbol: str = "exec") -> ast.AST:
        tree: ast.AST = parse(source, filename, symbol)
        modules = {name: x.__name__ if isinstance(x, ModuleType) else None for name, x in variables.items()}
        if not isinstance(tree, ast.Module) or imports_numba(tree):
            return tree
        own_files.add(filename)
        shell.push(ours, interactive=False)  # `%reset` may have removed them.
        return rewritten_cell(tree, filename, is_installed, modules)

    own_modules.add(variables["__name__"])
    own_files.update(_TIMED)
    OwnFinder.for_working_directory().install()
    prepare_process()
    open_in_background()
    stand_in_all(variables)
    shell.compile.ast_parse = parse_and_rewrite
