"""Letting a test go on past a check that fails, so that an expected failure cannot hide a wrong value after it."""

import ast
import contextlib
import traceback

import pytest

_OTHER_DATA = "a VkArray holds numbers and booleans"

_failures = None  # Of the test that is running, each as text.


def _note(error):
    """Keep the exception, after the innermost statement of a test module on its way."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    frame = next((frame for frame in reversed(frames) if "tests/test_" in frame.filename.replace("\\", "/")), None)
    text = f"{f'line {frame.lineno}: {frame.line}' if frame else ''}\n{type(error).__name__}: {error}"
    if text not in _failures:
        _failures.append(text)


@contextlib.contextmanager
def gathering():
    """Gives a list, which at the end of the block has its failed checks and the exception that ended it, if any."""
    global _failures
    _failures = []
    try:
        yield _failures
    except (Exception, pytest.fail.Exception) as error:
        if isinstance(error, pytest.xfail.Exception):
            raise
        _note(error)
    finally:
        _failures = None


@contextlib.contextmanager
def _going_on():
    try:
        yield
    except (AssertionError, pytest.fail.Exception, TypeError) as error:
        is_check = not isinstance(error, TypeError | pytest.xfail.Exception)
        if _failures is None or not (is_check or _OTHER_DATA in str(error)):
            raise
        _note(error)


BUILTINS = {"__going_on__": _going_on}


def _guarded(statements):
    call = ast.Call(ast.Name("__going_on__", ast.Load()), [], [])
    return ast.copy_location(ast.With([ast.withitem(call)], statements), statements[0])


class _GuardChecks(ast.NodeTransformer):
    """Guards each assertion, each `with` block, and each pass of a loop, which is often a pass for one dtype."""

    def visit_Assert(self, node):
        return _guarded([node])

    def visit_Expr(self, node):
        is_check = isinstance(node.value, ast.Call) and "assert" in ast.unparse(node.value.func)
        return _guarded([node]) if is_check else node

    def visit_With(self, node):
        """What is inside `pytest.raises` must be left to raise."""
        expects_error = any("raises" in ast.unparse(item) for item in node.items)
        return _guarded([node if expects_error else self.generic_visit(node)])

    def visit_For(self, node):
        self.generic_visit(node)
        node.body = [_guarded(node.body)]
        return node


def compile_module(path):
    return compile(ast.fix_missing_locations(_GuardChecks().visit(ast.parse(path.read_bytes()))), path, "exec")
