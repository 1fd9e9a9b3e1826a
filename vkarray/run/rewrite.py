"""The two changes made to a script's syntax tree. Positions are kept, so tracebacks show the source as written.

1. A name that is imported from NumPy is bound again, to its stand-in.
2. An operation that looks as if it may spread two small arrays into a large one, such as `x[:, None] - x`, goes
   through `combine`. Two ndarrays offer no hook of their own, and a check at every operator would slow scalar code.
"""

from __future__ import annotations

import ast

import numpy as np

_HELPERS = {name: f"__vkarray_{name}__" for name in ("combine", "stand_in", "stand_in_all")}
_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne",
}  # fmt: skip
_UFUNCS = {name: x for name, x in vars(np).items() if isinstance(x, np.ufunc)}


def _last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _is_constant(node: ast.AST, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value == value


def _items(nodes: list[ast.expr]) -> list[ast.expr]:
    return [item for node in nodes for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


def _is_numpy(module: str | None) -> bool:
    """`pylab` hands on all of NumPy's names."""
    return (module or "").partition(".")[0] in ("numpy", "pylab")


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.used: set[str] = set()
        self.columns: set[str] = set()  # The variables that were last assigned something with a new axis.

    def _helper(self, name: str, at: ast.AST, *args: ast.expr) -> ast.Call:
        self.used.add(name)
        return ast.copy_location(ast.Call(ast.Name(_HELPERS[name], ast.Load()), list(args), []), at)

    def _rebinding(self, at: ast.stmt, variable: str, member: str = "") -> ast.stmt:
        value = self._helper("stand_in", at, ast.Name(variable, ast.Load()), ast.Constant(member))
        return ast.copy_location(ast.Assign([ast.Name(variable, ast.Store())], value), at)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        variables = [x.asname or x.name.partition(".")[0] for x in node.names if _is_numpy(x.name)]
        return [node, *(self._rebinding(node, variable) for variable in variables)]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.level or not _is_numpy(node.module):
            return [node]
        if node.names[0].name == "*":
            variables = ast.Call(ast.Name("globals", ast.Load()), [], [])
            return [node, ast.copy_location(ast.Expr(self._helper("stand_in_all", node, variables)), node)]
        return [node, *(self._rebinding(node, x.asname or x.name, x.name) for x in node.names)]

    def _has_new_axis(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return name in self.columns
            case ast.Subscript(value, key):
                added = any(_is_constant(x, None) or _last_name(x) == "newaxis" for x in _items([key]))
                return added or _last_name(value) == "ogrid"
            case ast.UnaryOp(_, value) | ast.Attribute(value, "T"):
                return self._has_new_axis(value)
            case ast.BinOp(left, _, right):
                return self._has_new_axis(left) or self._has_new_axis(right)
            case ast.Call(function, args, keywords):
                name = _last_name(function)
                if name == _HELPERS["combine"] or name in _UFUNCS:
                    return any(map(self._has_new_axis, args))
                if name == "reshape":
                    return any(_is_constant(x, 1) for x in _items(args))
                return name in ("atleast_2d", "expand_dims", "ix_") or any(x.arg == "sparse" for x in keywords)
        return False

    def _may_spread(self, a: ast.expr, b: ast.expr) -> bool:
        literal = isinstance(a, ast.Constant) or isinstance(b, ast.Constant)
        return not literal and (self._has_new_axis(a) or self._has_new_axis(b))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not (isinstance(node.op, ast.MatMult) or self._may_spread(node.left, node.right)):
            return node
        return self._helper("combine", node, ast.Constant(_OPERATORS[type(node.op)]), node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        name, right = _OPERATORS.get(type(node.ops[0])), node.comparators[0]
        if not name or len(node.ops) > 1 or not self._may_spread(node.left, right):
            return node
        return self._helper("combine", node, ast.Constant(name), node.left, right)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if len(node.args) != 2 or node.keywords or any(isinstance(x, ast.Starred) for x in node.args):
            return node
        name = _last_name(node.func)
        outer = name == "outer" and isinstance(node.func, ast.Attribute) and _last_name(node.func.value) in _UFUNCS
        if outer or name == "matmul" or (name in _UFUNCS and self._may_spread(*node.args)):
            return self._helper("combine", node, node.func, *node.args)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        targets = _items(node.targets)
        values = _items([node.value]) if len(_items([node.value])) == len(targets) else [node.value] * len(targets)
        found = {x.id: self._has_new_axis(value) for x, value in zip(targets, values) if isinstance(x, ast.Name)}
        self.columns = (self.columns - found.keys()) | {name for name, has in found.items() if has}
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        outside = self.columns
        self.columns = outside - {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)}
        self.generic_visit(node)
        self.columns = outside
        return node


def rewritten(tree: ast.Module) -> ast.Module:
    rewriter = _Rewriter()
    rewriter.visit(tree)
    if rewriter.used:
        first = int(ast.get_docstring(tree) is not None)
        while isinstance(line := tree.body[first], ast.ImportFrom) and line.module == "__future__":
            first += 1
        names = [ast.alias(name, _HELPERS[name]) for name in sorted(rewriter.used)]
        tree.body.insert(first, ast.copy_location(ast.ImportFrom(f"{__package__}.namespace", names, 0), line))
    return ast.fix_missing_locations(tree)
