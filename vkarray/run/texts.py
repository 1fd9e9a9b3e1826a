"""Text that a script gives to `eval` or `exec`. It gets the hooks that hide large arrays."""

from __future__ import annotations
import __future__

import ast
import builtins
import sys
from typing import Any

from ..caches import cached
from ..device import opened
from . import sites
from .rewrite import HOOKS, imports_numba, rewritten_text

__all__ = ["evaluate", "execute"]


@cached(1024)
def _compiled(text: str, mode: str, flags: int, shadowed: frozenset[str]) -> Any:
    try:
        source = text.lstrip(" \t") if mode == "eval" else text
        tree: Any = compile(source, "<string>", mode, flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        if imports_numba(tree):
            return text
        vars(builtins).update(HOOKS)  # The text's globals are the script's business.
        return compile(rewritten_text(tree, dict.fromkeys(shadowed)), "<string>", mode, flags, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):  # The built-in function will raise it, or cope.
        return text


def _arguments(mode: str, text: Any, *spaces: Any) -> tuple[Any, ...]:
    """Rewriting takes time, so it waits for a large array, unless the text defines something for later."""
    is_relevant = type(text) is str and (opened or sites.large_arrays or "def " in text or "lambda" in text)
    if not is_relevant or not all(x is None or type(x) is dict for x in spaces):
        return text, *spaces
    frame = sys._getframe(2)
    given = [x for x in spaces if x is not None]
    variables = given if spaces and spaces[0] is not None else [frame.f_globals, *(given or [frame.f_locals])]
    if variables[0].get("__builtins__", builtins) not in (builtins, vars(builtins)):
        return text, *spaces
    shadowed = frozenset(name for space in variables for name in vars(builtins).keys() & space.keys())
    return _compiled(text, mode, frame.f_code.co_flags & __future__.annotations.compiler_flag, shadowed), *spaces


def evaluate(*args: Any) -> tuple[Any, ...]:
    """`eval(*evaluate(text, ...))`."""
    return _arguments("eval", *args)


def execute(*args: Any) -> tuple[Any, ...]:
    return _arguments("exec", *args)
