"""What can be told about a script's values from its syntax alone."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

from .provenance import UFUNCS

OWN = "<own>"  # The path of a function or a class that is certain to be the script's.
Earlier: TypeAlias = Mapping[str, str | None]  # The variables of a notebook, with the names of those that are modules.
_MOST_COPIED_NODES = 64
LONGEST_DISPLAY = 32  # Of a list or a tuple whose items may be steps.
# Of NumPy and of SciPy. A spectrum has half as many elements as its signal, so it may be small where that is large.
REAL_TRANSFORMS = {"irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftn"}
# Functions and methods whose small results are worth leaving on the device, beside operators and ufuncs.
FOLLOWED = {
    "abs", "all", "amax", "amin", "any", "argmax", "argmin", "astype", "average", "bincount", "clip", "column_stack",
    "concatenate", "conj", "copy", "count_nonzero", "cumsum", "diff", "dot", "einsum", "expand_dims", "flatten",
    "hstack", "inner", "max", "mean", "median", "min", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "norm",
    "outer", "prod", "ptp", "ravel", "repeat", "reshape", "roll", "searchsorted", "squeeze", "stack", "std", "sum",
    "take", "tensordot", "transpose", "var", "vdot", "vstack", "where", *REAL_TRANSFORMS,
}  # fmt: skip
_ARITHMETIC = ast.UnaryOp(ast.UAdd(), ast.Constant(0))
_DISPLAYS: dict[type, str] = {ast.List: "list", ast.ListComp: "list", ast.Dict: "dict", ast.DictComp: "dict"}


class Watched(ast.IfExp):
    """An expression in both its forms: `steps if SITES[site].hot else plain`."""

    site: int


# Fields that hold no node, or none with anything in it. Leaving them out halves the time of a walk.
_BARE = {"arg", "attr", "conversion", "ctx", "id", "kind", "level", "module", "name", "op", "ops", "type_comment"}
_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: ()}


def fields_of(kind: type[ast.AST]) -> tuple[str, ...]:
    if kind not in _FIELDS:
        _FIELDS[kind] = tuple(name for name in kind._fields if name not in _BARE)
    return _FIELDS[kind]


def children(node: ast.AST) -> list[ast.AST]:
    found = []
    for name in fields_of(type(node)):
        value = getattr(node, name, None)
        if type(value) is list:
            found += [x for x in value if isinstance(x, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def walk(tree: ast.AST) -> list[ast.AST]:
    """Each node comes before its children."""
    nodes = [tree]
    for node in nodes:
        nodes += children(node)
    return nodes


def locate(tree: ast.Module) -> ast.Module:
    """As `ast.fix_missing_locations`, but quick where parts of the tree are shared."""
    nodes, seen = list[ast.AST](tree.body), set[ast.AST]()
    for node in nodes:
        for child in children(node):
            if child not in seen:
                seen.add(child)
                nodes.append(child)
                if not hasattr(child, "lineno"):
                    for name in ast.expr._attributes:
                        setattr(child, name, getattr(node, name))
    return tree


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST) -> str:
    """`a`, of `a.b(c)[d].e`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def in_place_of(call: ast.Call, function: ast.expr, args: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
    """Python reports a method call in a chain of several lines at the line that has the method's name."""
    new, method = ast.copy_location(ast.Call(function, args, keywords), call), call.func
    if isinstance(method, ast.Attribute) and method.end_lineno and method.end_lineno != call.lineno:
        new.lineno, new.col_offset = method.end_lineno, max(0, (method.end_col_offset or 0) - len(method.attr))
    return new


def _items(nodes: list[ast.expr]) -> list[ast.expr]:
    return [item for node in nodes for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


def is_short(node: ast.AST) -> bool:
    """Whether it may be compiled twice. Doing so at each link of a long chain would double the code every time."""
    nodes = [node]
    for x in nodes:
        if len(nodes) > _MOST_COPIED_NODES:
            return False
        nodes += [x.orelse] if type(x) is Watched else children(x)
    return True


def has_effects(node: ast.AST) -> bool:
    """Whether evaluating it may bind a variable, which then must not be looked at beforehand."""
    return any(isinstance(x, ast.Call | ast.NamedExpr | ast.Await | ast.Yield) for x in walk(node))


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
    """The variables of an expression that has nothing but them, operators and literals. Otherwise None.

    A site that is hot can make a large array of small ones, so its number counts as a variable.
    """
    match node:
        case ast.Name(name):
            return {name}
        case Watched():
            plain = operands(node.orelse)
            return None if plain is None else {str(node.site), *plain}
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
        for x in walk(key)
    )


def parameters(function: ast.FunctionDef | ast.Lambda) -> set[str]:
    return {x.arg for x in walk(function.args) if isinstance(x, ast.arg)}


def annotations_among(nodes: list[ast.AST]) -> set[ast.AST]:
    return {x for node in nodes for field in ("annotation", "returns") if (x := getattr(node, field, None))}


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

    def __init__(self, nodes: list[ast.AST], earlier: Earlier | None = None) -> None:
        """With `earlier`, it is a notebook's cell. Later ones may pass its functions on, or bind their names again."""
        self._is_cell = earlier is not None
        self._paths: dict[str, set[str | None]] = defaultdict(set, {n: {path} for n, path in (earlier or {}).items()})
        self._called: set[str] = set()
        self._passed: set[str] = set()
        self._assigned: set[str] = set()  # Attributes.
        callees, explained = set[ast.AST](), set[ast.AST]()
        for node in nodes:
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


def _is_computed_with(child: ast.AST, parent: ast.AST) -> bool:
    match parent:
        case ast.BinOp() | ast.UnaryOp() | ast.Attribute() | ast.Subscript() | ast.FormattedValue():
            return True
        case ast.Compare(_, [op], _):
            return not isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn)
        case ast.Call(function):
            return last_name(function) in FOLLOWED or last_name(function) in (*UFUNCS, "len", "print")
        case ast.Assign(targets):
            return all(isinstance(x, ast.Subscript) for x in targets)
    return isinstance(parent, ast.AugAssign)


def find_confined(scope: ast.AST, found: dict[ast.AST, set[str]]) -> set[str]:
    """Note the variables that are only computed with, for each scope. Returns the outer ones that may be passed on."""
    bound, passed, nodes = set[str](), set[str](), [(child, scope) for child in children(scope)]
    for node, parent in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            passed |= find_confined(node, found)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            passed.update(node.names)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif not isinstance(node, ast.Name):
            is_part = isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript) and parent.slice is node
            nodes += [(child, _ARITHMETIC if is_part else node) for child in children(node)]
        elif isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        elif not _is_computed_with(node, parent):
            passed.add(node.id)
    declared = {name for node, _ in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    found[scope] = bound - passed
    return passed - (bound - declared)


class Scope:
    """Guesses about variables, by what they were last assigned in the order of the source."""

    def __init__(self, libraries: set[str], counters: set[str]) -> None:
        self.libraries = libraries  # An installed library, or something that came from one.
        self.counters = counters  # The variable of a loop over a `range`.

    def without(self, names: set[str]) -> Scope:
        return Scope(self.libraries - names, self.counters - names)

    def after(self, targets: list[ast.expr], value: ast.expr) -> Scope:
        targets, values = _items(targets), _items([value])
        values = values if len(values) == len(targets) else [value] * len(targets)
        assigned = {x.id: value for x, value in zip(targets, values) if isinstance(x, ast.Name)}
        scope = self.without(set(assigned))
        scope.libraries |= {name for name, value in assigned.items() if root_name(value) in self.libraries}
        return scope
