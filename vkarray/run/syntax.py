"""What can be told about a script's values from its syntax alone."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from typing import TypeAlias

from .provenance import UFUNCS

OWN = "<own>"  # The path of a function or a class that is certain to be the script's.
Earlier: TypeAlias = Mapping[str, str | None]  # The variables of a notebook, with the names of those that are modules.
_MOST_COPIED_NODES = 64
_DISPLAYS: dict[type, str] = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict"}


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST) -> str:
    """`a`, of `a.b(c)[d].e`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_constant(node: ast.AST, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value == value


def _items(nodes: list[ast.expr]) -> list[ast.expr]:
    return [item for node in nodes for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


def is_short(node: ast.AST) -> bool:
    """Whether it may be compiled twice. Doing so at each link of a long chain would double the code every time."""
    return len(list(islice(ast.walk(node), _MOST_COPIED_NODES + 1))) <= _MOST_COPIED_NODES


def has_effects(node: ast.AST) -> bool:
    """Whether evaluating it may bind a variable, which then must not be looked at beforehand."""
    return any(isinstance(x, ast.Call | ast.NamedExpr | ast.Await | ast.Yield) for x in ast.walk(node))


def is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def is_literal(node: ast.AST) -> bool:
    match node:
        case ast.UnaryOp(_, operand):
            return is_literal(operand)
        case ast.Tuple(items) | ast.List(items):
            return all(map(is_literal, items))
    return isinstance(node, ast.Constant | ast.JoinedStr | ast.Lambda)


def operands(node: ast.AST) -> set[str] | None:
    """The variables of an expression that has nothing but them, operators and literals. Otherwise None."""
    match node:
        case ast.Name(name):
            return {name}
        case ast.UnaryOp(_, operand):
            parts = [operand]
        case ast.BinOp(left, _, right):
            parts = [left, right]
        case ast.Tuple(items):
            parts = items
        case ast.Slice():
            return set()
        case _:
            return set() if is_literal(node) else None
    found = [operands(part) for part in parts]
    return None if None in found else {name for names in found for name in names or ()}


def looks_like_array(key: ast.AST) -> bool:
    """Whether a subscript has a comparison, a negated mask or a method's or a module's function in it."""
    return any(
        isinstance(x, ast.Compare | ast.Invert) or (isinstance(x, ast.Call) and isinstance(x.func, ast.Attribute))
        for x in ast.walk(key)
    )


def parameters(function: ast.FunctionDef | ast.Lambda) -> set[str]:
    return {x.arg for x in ast.walk(function.args) if isinstance(x, ast.arg)}


def annotations_in(tree: ast.AST) -> set[ast.AST]:
    return {x for node in ast.walk(tree) for field in ("annotation", "returns") if (x := getattr(node, field, None))}


def _bindings(node: ast.AST) -> list[tuple[str, str | None]]:
    """The names that a node binds, each with the path of what it binds them to, if that is known."""
    match node:
        case ast.Import(names):
            return [(x.asname, x.name) if x.asname else (x.name.partition(".")[0],) * 2 for x in names]
        case ast.ImportFrom(module, names, level):
            return [(x.asname or x.name, None if level else f"{module}.{x.name}") for x in names]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [(node.name, None if node.decorator_list else OWN)]
        case ast.ClassDef():
            return [(node.name, None if node.decorator_list or node.bases or node.keywords else OWN)]
        case ast.Assign([ast.Name(name)], value) if type(value) in _DISPLAYS:
            return [(name, f"builtins.{_DISPLAYS[type(value)]}")]
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.MatchAs(_, str(name)):
            return [(name, None)]
    return []


class Names:
    """What holds for a name throughout a module, in all of its scopes."""

    def __init__(self, tree: ast.Module, earlier: Earlier | None = None) -> None:
        """With `earlier`, it is a notebook's cell. Later ones may pass its functions on, or bind their names again."""
        self._is_cell = earlier is not None
        self._paths: dict[str, set[str | None]] = defaultdict(set, {n: {path} for n, path in (earlier or {}).items()})
        self._called: set[str] = set()
        self._passed: set[str] = set()
        self._assigned: set[str] = set()  # Attributes.
        callees, explained = set[ast.AST](), set[ast.AST]()
        for node in ast.walk(tree):  # It visits a node before the node's children.
            for name, path in [] if node in explained else _bindings(node):
                is_import = isinstance(node, ast.Import | ast.ImportFrom)
                self._paths[name].add(path if is_import or not self._is_cell else None)
                explained.update(node.targets if isinstance(node, ast.Assign) else ())
            if isinstance(node, ast.Call):
                callees.add(node.func)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._assigned.add(node.attr)
            elif isinstance(node, ast.Name | ast.Attribute):
                (self._called if node in callees else self._passed).add(last_name(node))

    def path(self, node: ast.AST) -> str | None:
        """What an expression stands for, such as "numpy.fft.rfft" or "builtins.len", if that is certain."""
        if isinstance(node, ast.Attribute):
            if is_self(node.value):
                return OWN if self.is_method(node.attr) else None
            parent = self.path(node.value)
            return f"{parent}.{node.attr}" if parent and parent != OWN else None
        if not isinstance(node, ast.Name):
            return None
        if node.id not in self._paths:
            return f"builtins.{node.id}" if hasattr(builtins, node.id) else None
        paths = self._paths[node.id]
        return next(iter(paths)) if len(paths) == 1 else None

    def is_method(self, name: str) -> bool:
        """Whether an attribute of this name, on an object of the module's, can only be one of its own methods."""
        return self._paths.get(name) == {OWN} and name not in self._assigned

    def may_be_array(self, node: ast.AST) -> bool:
        path = self.path(node) or ""
        return not (is_literal(node) or path == OWN or path.startswith(("builtins.", "numpy.")))

    def may_be_callback(self, function: ast.FunctionDef) -> bool:
        """False for a function that the module calls by name, and never passes to anyone."""
        is_only_called = function.name in self._called and function.name not in self._passed
        return self._is_cell or bool(function.decorator_list) or not is_only_called


class Scope:
    """Guesses about variables, by what they were last assigned in the order of the source."""

    def __init__(self, columns: set[str], libraries: set[str], counters: set[str]) -> None:
        self.columns = columns  # Something with a new axis.
        self.libraries = libraries  # An installed library, or something that came from one.
        self.counters = counters  # The variable of a loop over a `range`.

    def without(self, names: set[str]) -> Scope:
        return Scope(self.columns - names, self.libraries - names, self.counters - names)

    def after(self, targets: list[ast.expr], value: ast.expr) -> Scope:
        targets, values = _items(targets), _items([value])
        values = values if len(values) == len(targets) else [value] * len(targets)
        assigned = {x.id: value for x, value in zip(targets, values) if isinstance(x, ast.Name)}
        scope = self.without(set(assigned))
        scope.columns |= {name for name, value in assigned.items() if self.has_new_axis(value)}
        scope.libraries |= {name for name, value in assigned.items() if root_name(value) in self.libraries}
        return scope

    def has_new_axis(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(name):
                return name in self.columns
            case ast.Subscript(value, key):
                added = any(_is_constant(x, None) or last_name(x) == "newaxis" for x in _items([key]))
                return added or last_name(value) == "ogrid"
            case ast.UnaryOp(_, value) | ast.Attribute(value, "T"):
                return self.has_new_axis(value)
            case ast.BinOp(left, _, right):
                return self.has_new_axis(left) or self.has_new_axis(right)
            case ast.Call(function, args, keywords):
                name = last_name(function)
                if name in UFUNCS:
                    return any(map(self.has_new_axis, args))
                if name == "reshape":
                    return any(_is_constant(x, 1) for x in _items(args))
                return name in ("atleast_2d", "expand_dims", "ix_") or any(x.arg == "sparse" for x in keywords)
        return False

    def may_spread(self, a: ast.expr, b: ast.expr) -> bool:
        """Whether an elementwise operation on these may be much larger than either."""
        literal = isinstance(a, ast.Constant) or isinstance(b, ast.Constant)
        return not literal and (self.has_new_axis(a) or self.has_new_axis(b))
