"""The changes made to a script's syntax tree. Positions are kept, so tracebacks show the source as written.

1. A name that is imported from NumPy is bound again, to its stand-in.
2. An operation that looks as if it may spread two small arrays into a large one, such as `x[:, None] - x`, goes
   through `combine`. Two ndarrays offer no hook of their own, and a check at every operator would slow scalar code.
3. Wherever an array may pass to a library, a hook finds out at run time whether it does, and then hands over an
   ndarray, since compiled code takes nothing else. Those places are calls, subscripts, assignments to attributes,
   and the results of callbacks and generators.
4. `type`, `id` and `is` take an array for the ndarray that it stands for.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from .provenance import FORWARDERS, UFUNCS, is_known_direct
from .syntax import (
    OWN,
    Earlier,
    Names,
    Scope,
    annotations_in,
    has_effects,
    is_self,
    is_short,
    last_name,
    looks_like_array,
    operands,
    parameters,
    root_name,
)

_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne",
}  # fmt: skip
_MOST_GLANCES = 4  # Looking at this many variables' types takes about as long as calling a hook.
_EVALUATORS = ("eval", "query")  # Methods that look up the variables of an expression in their caller's frame.


def alias(helper: str) -> str:
    return f"__vkarray_{helper}__"


def _is_numpy(module: str | None) -> bool:
    """`pylab` hands on all of NumPy's names."""
    return (module or "").partition(".")[0] in ("numpy", "pylab")


def _has_plain_arguments(call: ast.Call, count: int) -> bool:
    return len(call.args) == count and not call.keywords and not any(isinstance(x, ast.Starred) for x in call.args)


def _in_place_of(call: ast.Call, function: ast.expr, args: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
    """Python reports a method call in a chain of several lines at the line that has the method's name."""
    new, method = ast.copy_location(ast.Call(function, args, keywords), call), call.func
    if isinstance(method, ast.Attribute) and method.end_lineno and method.end_lineno != call.lineno:
        new.lineno, new.col_offset = method.end_lineno, max(0, (method.end_col_offset or 0) - len(method.attr))
    return new


def _either(glance: ast.expr | None, hooked: ast.expr, plain: ast.expr) -> ast.expr:
    return ast.copy_location(ast.IfExp(glance, hooked, plain), plain) if glance else hooked


class _Rewriter(ast.NodeTransformer):
    """Each method judges its node before rewriting the children, so that it sees the source as it was written."""

    def __init__(self, tree: ast.Module, is_installed: Callable[[str], bool], earlier: Earlier | None = None) -> None:
        self.used: set[str] = set()
        self._names, self._annotations = Names(tree, earlier), annotations_in(tree)
        libraries = {name for name, path in (earlier or {}).items() if path and is_installed(path)}
        self._scope, self._is_installed = Scope(set(), libraries, set()), is_installed
        self._in_callback = self._in_subclass = False

    def visit(self, node: ast.AST) -> Any:
        """An annotation may be kept as text, which `dataclasses` and others read."""
        return node if node in self._annotations else super().visit(node)

    def _hook(self, name: str) -> ast.Name:
        self.used.add(name)
        return ast.Name(alias(name), ast.Load())

    def _helper(self, name: str, at: ast.AST, *args: ast.expr) -> ast.Call:
        return ast.copy_location(ast.Call(self._hook(name), list(args), []), at)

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
        is_identity = len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot)
        identifies = is_identity and all(map(self._names.may_be_array, (node.left, *node.comparators)))
        self.generic_visit(node)
        if identifies:
            same = self._helper("same", node, node.left, *node.comparators)
            hooked = same if isinstance(node.ops[0], ast.Is) else ast.copy_location(ast.UnaryOp(ast.Not(), same), node)
            return _either(self._may_be_large(operands(ast.Tuple([node.left, *node.comparators])), node), hooked, node)
        return self._helper("combine", node, ast.Constant(name), node.left, *node.comparators) if spreads else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, path, spreads = last_name(node.func), self._names.path(node.func) or "", self._spreads(node)
        direct = path == OWN or (path != "" and is_known_direct(path))
        leaves = root_name(node) in self._scope.libraries or path.startswith("numpy.") or name in _EVALUATORS
        self.generic_visit(node)
        if path == "builtins.type" and _has_plain_arguments(node, 1):
            return self._helper("type_of", node, *node.args)
        if path == "builtins.setattr" and _has_plain_arguments(node, 3):
            node.args[0] = self._helper("holder", node, node.args[0])
        if spreads and (direct or not leaves):
            return self._helper("combine", node, node.func, *node.args)
        if path == "builtins.id" and _has_plain_arguments(node, 1):
            node.args[0] = self._helper("original", node, node.args[0])
        if direct:
            return node
        for generator in node.args:
            if isinstance(generator, ast.GeneratorExp):
                generator.elt = self._handed(generator.elt)
        if leaves:
            prepared = ast.Call(self._hook("prepare"), [node.func, *node.args], node.keywords)
            return self._helper("receive", node, _in_place_of(node, prepared, [], []))
        return self._checked(node, forwards=name in FORWARDERS or path.rpartition(".")[2] in FORWARDERS)

    def _glance(self, variables: set[str] | None, at: ast.expr, test: ast.cmpop, against: str) -> ast.expr | None:
        """A test of these variables' types, which lets scalar code skip a hook. None if it would save nothing."""
        if not variables or len(variables) > _MOST_GLANCES or not is_short(at):
            return None
        kinds = [self._helper("type", at, ast.Name(name, ast.Load())) for name in sorted(variables)]
        tests: list[ast.expr] = [ast.Compare(kind, [test], [self._hook(against)]) for kind in kinds]
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.Or(), tests)

    def _may_be_large(self, variables: set[str] | None, at: ast.expr) -> ast.expr | None:
        return self._glance(variables, at, ast.Is(), "ScriptArray")

    def _may_be_foreign(self, receiver: ast.expr, at: ast.expr) -> ast.expr | None:
        variables = {receiver.id} if isinstance(receiver, ast.Name) else None
        return self._glance(variables, at, ast.NotIn(), "OWN_CLASSES")

    def _variables(self, *nodes: ast.expr) -> set[str] | None:
        """The variables through which alone these expressions could be large arrays, if there is such a set."""
        variables = operands(ast.Tuple(list(nodes)))
        return None if variables is None else variables - self._scope.counters

    def _checked(self, call: ast.Call, *, forwards: bool) -> ast.expr:
        """A call of an unknown function."""
        variables = self._variables(*call.args, *(keyword.value for keyword in call.keywords))
        if variables == set():
            return call
        hooked = _in_place_of(call, self._helper("callee", call, call.func), call.args, call.keywords)
        if forwards or has_effects(call.func):
            return hooked
        glance = None
        if isinstance(call.func, ast.Attribute) and self._names.is_method(call.func.attr):
            glance = self._may_be_foreign(call.func.value, call)
        return _either(glance or self._glance(variables, call, ast.In(), "LENDABLE"), hooked, call)

    def _spreads(self, call: ast.Call) -> bool:
        if not _has_plain_arguments(call, 2):
            return False
        name = last_name(call.func)
        outer = name == "outer" and isinstance(call.func, ast.Attribute) and last_name(call.func.value) in UFUNCS
        return outer or name == "matmul" or (name in UFUNCS and self._scope.may_spread(*call.args))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store) and (self._in_subclass or not is_self(node.value)):
            hooked = self._helper("holder", node.value, node.value)
            node.value = _either(self._may_be_foreign(node.value, node.value), hooked, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """Scalar code cannot afford a hook for keys like `a[b[i]]`, so those get one only if an array is likely."""
        is_plain = not self._names.may_be_array(node.value)  # A list, a dict, or something of NumPy's such as `r_`.
        is_likely = root_name(node) in self._scope.libraries or looks_like_array(node.slice)
        self.generic_visit(node)
        variables = self._variables(node.slice)
        glance = None if has_effects(node.value) else self._may_be_large(variables, node.value)
        if (glance or (is_likely and variables != set())) and not is_plain and not isinstance(node.ctx, ast.Del):
            node.value = _either(glance, self._helper("holder", node.value, node.value), node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """An attribute needs no hook here, since an ndarray that is updated in place stays an ndarray."""
        if not isinstance(node.target, ast.Attribute):
            return self.generic_visit(node)
        self.generic_visit(node.target)
        node.value = self.visit(node.value)
        return node

    def _handed(self, value: ast.expr) -> ast.expr:
        variables = self._variables(value)
        if variables == set():
            return value
        return _either(self._may_be_large(variables, value), self._helper("handed", value, value), value)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self.generic_visit(node)
        node.value = self._handed(node.value) if node.value and self._in_callback else node.value
        return node

    def visit_Yield(self, node: ast.Yield) -> ast.expr:
        self.generic_visit(node)
        node.value = node.value and self._handed(node.value)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        outside, self._scope = self._scope, self._scope.without(parameters(node))
        self.generic_visit(node)
        node.body, self._scope = self._handed(node.body), outside
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        outside = self._scope.counters
        self._scope = self._scope.without({x.id for x in ast.walk(node.target) if isinstance(x, ast.Name)})
        if isinstance(node.iter, ast.Call) and self._names.path(node.iter.func) == "builtins.range":
            self._scope.counters.add(last_name(node.target))
        self.generic_visit(node)
        self._scope.counters &= outside
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        outside, self._in_subclass = self._in_subclass, any(self._names.path(x) != OWN for x in node.bases)
        self.generic_visit(node)
        self._in_subclass = outside
        if node.col_offset:  # A class in a function must be free to die with what it holds.
            return [node]
        return [node, ast.copy_location(ast.Expr(self._helper("declare", node, ast.Name(node.name, ast.Load()))), node)]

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
        outside, in_callback = self._scope, self._in_callback
        self._in_callback = self._names.may_be_callback(node)
        self._scope = outside.without(parameters(node))
        self.generic_visit(node)
        self._scope, self._in_callback = outside.without({node.name}), in_callback
        return node


def imports_numba(tree: ast.Module) -> bool:
    """Numba compiles bytecode, in which it knows NumPy's own functions only."""
    modules = [x.name for node in ast.walk(tree) if isinstance(node, ast.Import) for x in node.names]
    modules += [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return any(module.partition(".")[0] == "numba" for module in modules)


def rewritten(tree: ast.Module, is_installed: Callable[[str], bool]) -> ast.Module:
    rewriter = _Rewriter(tree, is_installed)
    rewriter.visit(tree)
    if rewriter.used:
        first = int(ast.get_docstring(tree) is not None)
        while isinstance(line := tree.body[first], ast.ImportFrom) and line.module == "__future__":
            first += 1
        names = [ast.alias(name, alias(name)) for name in sorted(rewriter.used)]
        tree.body.insert(first, ast.copy_location(ast.ImportFrom(f"{__package__}.hooks", names, 0), line))
    return ast.fix_missing_locations(tree)


def rewritten_cell(tree: ast.Module, is_installed: Callable[[str], bool], earlier: Earlier) -> ast.Module:
    """It finds the hooks among its globals, under their aliases."""
    _Rewriter(tree, is_installed, earlier).visit(tree)
    return ast.fix_missing_locations(tree)
