"""The changes made to a script's syntax tree. Positions are kept, so tracebacks show the source as written.

1. A name that is imported from NumPy is bound again, to its stand-in.
2. An expression that combines arrays, or whose result goes into one, gets a second form. See `sites`.
3. Wherever an array may pass to a library, a hook finds out at run time whether it does, and then hands over an
   ndarray, since compiled code takes nothing else. Those places are calls, subscripts, assignments to attributes,
   and the results of callbacks and generators.
4. `type`, `id` and `is` take an array for the ndarray that it stands for, also in text for `eval` and `exec`.
5. A handler of an exception first removes vkarray's frames from it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from . import hooks, steps
from .provenance import FORWARDERS, is_known_direct
from .sites import new_site
from .syntax import (
    OWN,
    Earlier,
    Names,
    Scope,
    Watched,
    annotations_among,
    fields_of,
    find_confined,
    has_effects,
    in_place_of,
    is_self,
    is_short,
    last_name,
    locate,
    looks_like_array,
    operands,
    parameters,
    root_name,
    walk,
)
from .watching import Steps

_MOST_NESTED_SITES = 3  # Each doubles the code of those inside it.
_MOST_GLANCES = 4  # Looking at this many variables' types takes about as long as calling a hook.
_WATCHABLE = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Call, ast.Assign, ast.AugAssign)
_EVALUATORS = ("eval", "query")  # Methods that look up the variables of an expression in their caller's frame.


def alias(helper: str) -> str:
    return f"__vkarray_{helper}__"


HOOKS = {alias(name): getattr(module, name) for module in (hooks, steps) for name in module.__all__}
_OF_TEXTS = {"builtins.eval": "evaluate", "builtins.exec": "execute"}


def _is_numpy(module: str | None) -> bool:
    """`pylab` hands on all of NumPy's names."""
    return (module or "").partition(".")[0] in ("numpy", "pylab")


def _has_plain_arguments(call: ast.Call, count: int) -> bool:
    return len(call.args) == count and not call.keywords and not any(isinstance(x, ast.Starred) for x in call.args)


def _either(glance: ast.expr | None, hooked: ast.expr, plain: ast.expr) -> ast.expr:
    return ast.copy_location(ast.IfExp(glance, hooked, plain), plain) if glance else hooked


class _Rewriter(ast.NodeTransformer):
    """Each method judges its node before rewriting the children, so that it sees the source as it was written."""

    def __init__(
        self, tree: ast.AST, file: str, is_installed: Callable[[str], bool], earlier: Earlier | None = None
    ) -> None:
        self.used: set[str] = set()
        nodes = walk(tree)
        self._names, self._annotations = Names(nodes, earlier), annotations_among(nodes)
        libraries = {name for name, path in (earlier or {}).items() if path and is_installed(path)}
        self._scope, self._is_installed = Scope(libraries, set()), is_installed
        self._in_callback = self._in_subclass = False
        self._file, self._depth = file, 0 if file else _MOST_NESTED_SITES
        self._confined_in: dict[ast.AST, set[str]] = {}
        find_confined(tree, self._confined_in)
        self._confined = self._confined_in[tree] if earlier is None else set()  # A later cell may pass anything on.
        self._bound: set[ast.AST] = set()  # The values of confined variables.
        self._plain: set[ast.AST] = set()  # Parts of a site, and what else is not to become one.
        self._steps: set[ast.AST] = set()
        self._factors: set[ast.AST] = set()  # The operands of matrix products.
        self._done: dict[ast.AST, Any] = {}  # What is not a step is shared by both forms of a site.

    def visit(self, node: ast.AST) -> Any:
        """An annotation may be kept as text, which `dataclasses` and others read."""
        if type(node) is ast.Name or type(node) is ast.Constant or node in self._annotations:
            return node
        if node in self._steps:
            return self.generic_visit(node)
        if node not in self._done:
            if isinstance(node, ast.If | ast.While | ast.Assert | ast.IfExp):
                self._plain.add(node.test)  # A truth value is neither large nor for the device.
            self._done[node] = self._watched(node) or super().visit(node)
        return self._done[node]

    def generic_visit(self, node: ast.AST) -> ast.AST:
        for name in fields_of(type(node)):
            value = getattr(node, name, None)
            if type(value) is list:
                visited = [self.visit(x) if isinstance(x, ast.AST) else x for x in value]
                value[:] = [item for x in visited for item in (x if type(x) is list else [x])]
            elif isinstance(value, ast.AST):
                setattr(node, name, self.visit(value))
        return node

    def _site(self, number: ast.expr) -> ast.expr:
        self._steps.add(site := ast.Subscript(self._hook("SITES"), number, ast.Load()))
        return site

    def _watched(self, node: Any) -> ast.AST | None:
        """The node in both its forms, if it is to be a site."""
        if not isinstance(node, _WATCHABLE) or node in self._plain or self._depth == _MOST_NESTED_SITES:
            return None
        number = ast.Constant(None)
        builder = Steps(self._names, self._scope, self._hook, site := self._site(number))
        if (stepped := builder.of(node, is_bound=node in self._bound)) is None:
            self._plain.update(builder.covered if builder.is_too_long else ())
            return None
        number.value = found = new_site(self._file, range(node.lineno, (node.end_lineno or node.lineno) + 1))
        self._plain.update(builder.covered)
        self._steps.update(builder.made)
        self._depth += 1
        plain, stepped, hot = super().visit(node), self.visit(stepped), ast.Attribute(site, "hot", ast.Load())
        self._depth -= 1
        if isinstance(node, ast.stmt):
            return ast.copy_location(ast.If(hot, [stepped], [plain]), node)
        both = ast.copy_location(Watched(hot, stepped, plain), node)
        both.site = found
        return both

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
        if isinstance(node.op, ast.MatMult):
            self._factors |= {node.left, node.right}
        self.generic_visit(node)
        return self._helper("product", node, node.left, node.right) if isinstance(node.op, ast.MatMult) else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        is_identity = len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot)
        identifies = is_identity and all(map(self._names.may_be_array, (node.left, *node.comparators)))
        self.generic_visit(node)
        if identifies:
            same = self._helper("same", node, node.left, *node.comparators)
            hooked = same if isinstance(node.ops[0], ast.Is) else ast.copy_location(ast.UnaryOp(ast.Not(), same), node)
            return _either(self._may_be_large(operands(ast.Tuple([node.left, *node.comparators])), node), hooked, node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, path = last_name(node.func), self._names.path(node.func) or ""
        direct = path == OWN or (path != "" and is_known_direct(path))
        leaves = root_name(node) in self._scope.libraries or path.startswith("numpy.") or name in _EVALUATORS
        if name == "dot" and isinstance(node.func, ast.Attribute) and _has_plain_arguments(node, 1):
            self._factors.add(node.func.value)
        self.generic_visit(node)
        if path == "builtins.type" and _has_plain_arguments(node, 1):
            return self._helper("type_of", node, *node.args)
        if path == "builtins.setattr" and _has_plain_arguments(node, 3):
            node.args[0] = self._helper("holder", node, node.args[0])
        if path in _OF_TEXTS and self._file and node.args and not node.keywords:
            node.args = [ast.Starred(self._helper(_OF_TEXTS[path], node, *node.args), ast.Load())]
        if path == "builtins.id" and _has_plain_arguments(node, 1):
            node.args[0] = self._helper("original", node, node.args[0])
        if direct:
            return node
        for generator in node.args:
            if isinstance(generator, ast.GeneratorExp):
                generator.elt = self._handed(generator.elt)
        if leaves:
            prepared = ast.Call(self._hook("prepare"), [node.func, *node.args], node.keywords)
            return self._helper("receive", node, in_place_of(node, prepared, [], []))
        return self._checked(node, forwards=name in FORWARDERS or path.rpartition(".")[2] in FORWARDERS)

    def _glance(self, variables: set[str] | None, at: ast.expr, test: ast.cmpop, against: str) -> ast.expr | None:
        """A test of these variables' types, which lets scalar code skip a hook. None if it would save nothing."""
        sites = sorted(filter(str.isdecimal, variables or ()))
        if not variables or len(variables) - len(sites) > _MOST_GLANCES or not is_short(at):
            return None
        kinds = [self._helper("type", at, ast.Name(name, ast.Load())) for name in sorted(variables.difference(sites))]
        tests: list[ast.expr] = [ast.Compare(kind, [test], [self._hook(against)]) for kind in kinds]
        for site in sites:
            hot = ast.Attribute(self._site(ast.Constant(int(site))), "hot", ast.Load())
            tests.append(ast.Compare(hot, [ast.IsNot()], [ast.Constant(False)]))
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
        hooked = in_place_of(call, self._helper("callee", call, call.func), call.args, call.keywords)
        if forwards or has_effects(call.func):
            return hooked
        glance = None
        if isinstance(call.func, ast.Attribute) and self._names.is_method(call.func.attr):
            glance = self._may_be_foreign(call.func.value, call)
        return _either(glance or self._glance(variables, call, ast.In(), "LENDABLE"), hooked, call)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr == "T" and node in self._factors:
            return self._helper("transposed", node, node.value)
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

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """A handler that calls anything may print the traceback."""
        may_print = node.name or any(type(x) is ast.Call for line in node.body for x in walk(line))
        self.generic_visit(node)
        if may_print:
            node.body.insert(0, ast.copy_location(ast.Expr(self._helper("trim", node.body[0])), node.body[0]))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        outside = self._scope.counters
        self._scope = self._scope.without({x.id for x in walk(node.target) if isinstance(x, ast.Name)})
        if isinstance(node.iter, ast.Call) and self._names.path(node.iter.func) == "builtins.range":
            self._scope.counters.add(last_name(node.target))
        self.generic_visit(node)
        self._scope.counters &= outside
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        outside = self._in_subclass, self._confined
        self._in_subclass, self._confined = any(self._names.path(x) != OWN for x in node.bases), set()
        self.generic_visit(node)
        self._in_subclass, self._confined = outside
        if node.col_offset:  # A class in a function must be free to die with what it holds.
            return [node]
        return [node, ast.copy_location(ast.Expr(self._helper("declare", node, ast.Name(node.name, ast.Load()))), node)]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        scope = self._scope.after(node.targets, node.value)
        match node:
            case ast.Assign([ast.Name(name)], value) if name in self._confined:
                self._bound.add(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                self._bound.update(y for x, y in zip(targets, values) if getattr(x, "id", None) in self._confined)
        self.generic_visit(node)
        self._scope = scope
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        scope = self._scope.after([node.optional_vars], node.context_expr) if node.optional_vars else self._scope
        self.generic_visit(node)
        self._scope = scope
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outside = self._scope.without({node.name}), self._in_callback, self._confined
        self._in_callback, self._confined = self._names.may_be_callback(node), self._confined_in[node]
        self._scope = self._scope.without(parameters(node))
        self.generic_visit(node)
        self._scope, self._in_callback, self._confined = outside
        return node


def imports_numba(tree: ast.Module) -> bool:
    """Numba compiles bytecode, in which it knows NumPy's own functions only."""
    nodes = walk(tree)
    modules = [x.name for node in nodes if isinstance(node, ast.Import) for x in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return any(module.partition(".")[0] == "numba" for module in modules)


def rewritten(tree: ast.Module, file: str, is_installed: Callable[[str], bool]) -> ast.Module:
    rewriter = _Rewriter(tree, file, is_installed)
    rewriter.visit(tree)
    if rewriter.used:
        first = int(ast.get_docstring(tree) is not None)
        while isinstance(line := tree.body[first], ast.ImportFrom) and line.module == "__future__":
            first += 1
        for module, offered in ("hooks", hooks.__all__), ("steps", steps.__all__), ("texts", _OF_TEXTS.values()):
            if names := [ast.alias(name, alias(name)) for name in offered if name in rewriter.used]:
                tree.body.insert(first, ast.copy_location(ast.ImportFrom(f"{__package__}.{module}", names, 0), line))
    return locate(tree)


def rewritten_cell(tree: ast.Module, file: str, is_installed: Callable[[str], bool], earlier: Earlier) -> ast.Module:
    """It finds the hooks among its globals, under their aliases."""
    _Rewriter(tree, file, is_installed, earlier).visit(tree)
    return locate(tree)


def rewritten_text(tree: ast.Module | ast.Expression, shadowed: Earlier) -> Any:
    """The same, without sites, which would never be freed."""
    _Rewriter(tree, "", lambda module: False, shadowed).visit(tree)
    return ast.fix_missing_locations(tree)
