"""The three changes made to a script's syntax tree. Positions are kept, so tracebacks show the source as written.

1. A name that is imported from NumPy is bound again, to its stand-in.
2. An operation that looks as if it may spread two small arrays into a large one, such as `x[:, None] - x`, goes
   through `combine`. Two ndarrays offer no hook of their own, and a check at every operator would slow scalar code.
3. A call that leads into an installed library hands it ndarrays, since compiled code takes nothing else.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from .. import special
from .syntax import UFUNCS, Scope, last_name, root_name

_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne",
}  # fmt: skip
_OUTPUTS = ("dst", "out", "output")  # Keywords for arrays that a library writes to.


def _alias(helper: str) -> str:
    return f"__vkarray_{helper}__"


def _is_numpy(module: str | None) -> bool:
    """`pylab` hands on all of NumPy's names."""
    return (module or "").partition(".")[0] in ("numpy", "pylab")


class _Rewriter(ast.NodeTransformer):
    """Each method judges its node before rewriting the children, so that it sees the source as it was written."""

    def __init__(self, is_installed: Callable[[str], bool]) -> None:
        self.used: set[str] = set()
        self._scope, self._is_installed = Scope(set(), {"open"}), is_installed

    def _helper(self, name: str, at: ast.AST, *args: ast.expr) -> ast.Call:
        self.used.add(name)
        return ast.copy_location(ast.Call(ast.Name(_alias(name), ast.Load()), list(args), []), at)

    def _rebinding(self, at: ast.stmt, variable: str, member: str = "") -> ast.stmt:
        value = self._helper("stand_in", at, ast.Name(variable, ast.Load()), ast.Constant(member))
        return ast.copy_location(ast.Assign([ast.Name(variable, ast.Store())], value), at)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        self._scope.libraries |= {
            x.asname or x.name.partition(".")[0] for x in node.names if self._is_installed(x.name)
        }
        variables = [x.asname or x.name.partition(".")[0] for x in node.names if _is_numpy(x.name)]
        return [node, *(self._rebinding(node, variable) for variable in variables)]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.module and not node.level and self._is_installed(node.module):
            self._scope.libraries |= {x.asname or x.name for x in node.names}
        if node.level or not _is_numpy(node.module):
            return [node]
        if node.names[0].name == "*":
            variables = ast.Call(ast.Name("globals", ast.Load()), [], [])
            return [node, ast.copy_location(ast.Expr(self._helper("stand_in_all", node, variables)), node)]
        return [node, *(self._rebinding(node, x.asname or x.name, x.name) for x in node.names)]

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        spreads = isinstance(node.op, ast.MatMult) or self._scope.may_spread(node.left, node.right)
        self.generic_visit(node)
        name = ast.Constant(_OPERATORS[type(node.op)])
        return self._helper("combine", node, name, node.left, node.right) if spreads else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        name = _OPERATORS.get(type(node.ops[0])) if len(node.ops) == 1 else None
        spreads = name and self._scope.may_spread(node.left, node.comparators[0])
        self.generic_visit(node)
        return self._helper("combine", node, ast.Constant(name), node.left, *node.comparators) if spreads else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, spreads = last_name(node.func), False
        leaves = root_name(node) in self._scope.libraries and name not in special.__all__  # Those have kernels.
        if len(node.args) == 2 and not node.keywords and not any(isinstance(x, ast.Starred) for x in node.args):
            outer = name == "outer" and isinstance(node.func, ast.Attribute) and last_name(node.func.value) in UFUNCS
            spreads = outer or name == "matmul" or (name in UFUNCS and self._scope.may_spread(*node.args))
        self.generic_visit(node)
        if not leaves:
            return self._helper("combine", node, node.func, *node.args) if spreads else node
        node.args = [self._lent(x, "lend") for x in node.args]
        for keyword in node.keywords:
            keyword.value = self._lent(keyword.value, "lend_to_write" if keyword.arg in _OUTPUTS else "lend")
        return self._helper("receive", node, node)

    def _lent(self, node: ast.expr, helper: str) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = [self._lent(x, helper) for x in node.elts]
        elif isinstance(node, ast.Dict):
            node.values = [self._lent(x, helper) for x in node.values]
        elif not isinstance(node, ast.Constant | ast.JoinedStr | ast.Lambda | ast.Starred):
            return self._helper(helper, node, node)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        scope = self._scope.after(node.targets, node.value)
        self.generic_visit(node)
        self._scope = scope
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        scope = self._scope.after([node.optional_vars], node.context_expr) if node.optional_vars else self._scope
        self.generic_visit(node)
        self._scope = scope
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outside = self._scope
        self._scope = outside.without({x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)})
        self.generic_visit(node)
        self._scope = outside.without({node.name})
        return node


def _imports_numba(tree: ast.Module) -> bool:
    """Numba compiles bytecode, in which it knows NumPy's own functions only."""
    modules = [x.name for node in ast.walk(tree) if isinstance(node, ast.Import) for x in node.names]
    modules += [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return any(module.partition(".")[0] == "numba" for module in modules)


def rewritten(tree: ast.Module, is_installed: Callable[[str], bool]) -> ast.Module:
    if _imports_numba(tree):
        return tree
    rewriter = _Rewriter(is_installed)
    rewriter.visit(tree)
    if rewriter.used:
        first = int(ast.get_docstring(tree) is not None)
        while isinstance(line := tree.body[first], ast.ImportFrom) and line.module == "__future__":
            first += 1
        names = [ast.alias(name, _alias(name)) for name in sorted(rewriter.used)]
        tree.body.insert(first, ast.copy_location(ast.ImportFrom(f"{__package__}.namespace", names, 0), line))
    return ast.fix_missing_locations(tree)
