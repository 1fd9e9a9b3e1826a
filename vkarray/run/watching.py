"""The second form of an expression or an assignment, which calls `steps`. See `sites`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from .provenance import UFUNCS, is_known_direct
from .syntax import (
    FOLLOWED,
    LONGEST_DISPLAY,
    REAL_TRANSFORMS,
    Names,
    Scope,
    has_effects,
    in_place_of,
    last_name,
    operands,
    root_name,
)

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq",
    ast.NotEq: "ne", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}  # fmt: skip
_MOST_STEPS = 100  # The compiler recurses as deep as the steps nest.


class _TooLong(Exception):
    pass


class Steps:
    """Builds the steps of one site. What is not a step itself is left in them as it is, to be rewritten later."""

    def __init__(self, names: Names, scope: Scope, hook: Callable[[str], ast.expr], site: ast.expr) -> None:
        self._names, self._scope, self._hook, self._site = names, scope, hook, site
        self.covered: list[ast.AST] = []  # The nodes that have become steps.
        self.made: list[ast.AST] = []
        self.combines = False  # One of the steps may meet two arrays.
        self.is_too_long = False

    def of(self, node: ast.AST, *, is_bound: bool) -> ast.AST | None:
        """None if steps could gain nothing."""
        try:
            if isinstance(node, ast.Assign):
                return self._assignment(node)
            if isinstance(node, ast.AugAssign):
                return self._update(node)
            if isinstance(node, ast.expr):
                value = self._value(node)
                if self.combines or (is_bound and self.covered):
                    return self._hooked("bind" if is_bound else "finish", node, value)
        except _TooLong:
            self.is_too_long = True
        return None

    def _new(self, node: ast.expr, at: ast.AST) -> ast.expr:
        self.made.append(node)
        return ast.copy_location(node, at)

    def _hooked(self, name: str, at: ast.AST, *args: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.expr:
        return self._new(ast.Call(self._hook(name), [self._site, *args], keywords or []), at)

    def _step(self, name: str, at: ast.AST, *args: ast.expr) -> ast.expr:
        return self._new(ast.Call(self._hooked(name, at, *args), [], []), at)

    def _may_be_array(self, node: ast.expr) -> bool:
        variables = operands(node)
        return self._names.may_be_array(node) and (variables is None or bool(variables - self._scope.counters))

    def _cover(self, node: ast.expr, *parts: ast.expr) -> None:
        self.covered.append(node)
        if len(self.covered) > _MOST_STEPS:
            raise _TooLong
        self.combines = self.combines or sum(map(self._may_be_array, parts)) > 1

    def _is_subscript(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Subscript) or root_name(node) in self._scope.libraries:
            return False
        return self._names.may_be_array(node.value) and not _has_star([node.slice])

    def _is_table(self, name: str, key: ast.Name) -> bool:
        """What came from a library may well be an ndarray, as in `sizes[labels]`."""
        return name in self._scope.libraries and self._may_be_array(key)

    def _is_followed(self, node: ast.Call) -> bool:
        name, path = last_name(node.func), self._names.path(node.func)
        if (
            _has_star(node.args)
            or any(x.arg is None for x in node.keywords)
            or not (name in FOLLOWED or name in UFUNCS)
        ):
            return False
        if name in REAL_TRANSFORMS and path == f"scipy.fft.{name}":
            return True
        if path is not None:
            return path == "builtins.abs" or (path.startswith("numpy.") and is_known_direct(path))
        return root_name(node) not in self._scope.libraries and not any(type(x) is ast.GeneratorExp for x in node.args)

    def _factor(self, node: ast.expr, other: ast.expr) -> ast.expr:
        """The left operand of a product, which may be a sparse matrix that is transposed or scaled.

        Its scaling is put off, so the other operand must have no chance to change the matrix.
        """
        may_wait = type(node) is ast.Attribute or not has_effects(other)
        return self._put_off(node) if may_wait else self._value(node)

    def _put_off(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Attribute(ast.Name() | ast.Attribute() as target, "T"):
                return self._new(ast.Call(self._hook("transposed"), [target], []), node)
            case ast.BinOp(op=ast.Mult() | ast.Div()) | ast.UnaryOp(ast.USub()):
                return self._value(node, "scale")
        return self._value(node)

    def _value(self, node: ast.expr, step: str = "operate") -> ast.expr:
        last = self._put_off if step == "scale" else self._value
        match node:
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in OPERATORS and self._may_be_array(node):
                self._cover(node, a, b)
                is_product = step == "scale" or isinstance(op, ast.Mult | ast.MatMult)
                first = self._factor(a, b) if is_product else self._value(a)
                return self._step(step, node, ast.Constant(OPERATORS[type(op)]), first, last(b))
            case ast.UnaryOp(op, a) if type(op) in OPERATORS and self._may_be_array(a):
                self._cover(node)
                return self._step(step, node, ast.Constant(OPERATORS[type(op)]), last(a))
            case ast.Subscript(target, key, ast.Load()) if self._is_subscript(node):
                self._cover(node, target, key)
                return self._step("index", node, self._value(target), self._key(key, self._value))
            case ast.Subscript(ast.Name(name) as target, ast.Name() as key, ast.Load()) if self._is_table(name, key):
                self._cover(node, target, key)
                return self._step("index", node, self._new(ast.Call(self._hook("holder"), [target], []), node), key)
            case ast.Attribute(target, "T", ast.Load()) if isinstance(target, ast.Call | ast.BinOp | ast.Subscript):
                self._cover(node)
                return self._new(ast.Attribute(self._value(target), "T", ast.Load()), node)
            case ast.Call() if self._is_followed(node):
                return self._call(node)
        return node

    def _call(self, node: ast.Call) -> ast.expr:
        function, parts = node.func, [x for arg in node.args for x in getattr(arg, "elts", [arg])]
        if isinstance(function, ast.Attribute) and self._names.path(function) is None:
            self._cover(node, function.value, *parts)
            function = self._new(ast.Attribute(self._value(function.value), function.attr, ast.Load()), function)
            self.combines = self.combines or last_name(function) == "repeat"
        else:
            self._cover(node, *parts)
            self.combines = self.combines or last_name(function) in REAL_TRANSFORMS
        args = [
            self._new(type(x)([*map(self._value, x.elts)], ast.Load()), x)
            if isinstance(x, ast.List | ast.Tuple) and len(x.elts) <= LONGEST_DISPLAY
            else self._value(x)
            for x in node.args
        ]
        ready = self._hooked("call", node, function, *args, keywords=list(node.keywords))
        self.made.append(made := in_place_of(node, ready, [], []))
        return made

    def _key(self, key: ast.expr, convert: Callable[[ast.expr], ast.expr] = lambda x: x) -> ast.expr:
        items = self._new(ast.Tuple([*map(convert, key.elts)], ast.Load()), key) if type(key) is ast.Tuple else None
        return self._new(ast.Subscript(self._hook("key"), items or convert(key), ast.Load()), key)

    def _statement(self, node: ast.stmt, last: ast.expr) -> ast.stmt:
        self.made.append(statement := ast.Expr(self._hooked("finish", node, last)))
        return ast.copy_location(statement, node)

    def _assignment(self, node: ast.Assign) -> ast.stmt | None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                pass
            case _:
                targets, values = node.targets, [node.value]
        if len(targets) != len(values) or _has_star(values) or not all(map(self._is_subscript, targets)):
            return None
        rest = self._new(ast.List([*map(self._value, values)], ast.Load()), node)
        for target in targets:
            assert isinstance(target, ast.Subscript)
            rest = self._step("store", target, rest, target.value, self._key(target.slice))
        return self._statement(node, rest) if self.covered else None

    def _update(self, node: ast.AugAssign) -> ast.stmt | None:
        target, value = node.target, self._value(node.value)
        name = ast.Constant(f"i{OPERATORS[type(node.op)].rstrip('_')}")
        if isinstance(target, ast.Subscript) and self._is_subscript(target):
            fetched = self._step("fetch", target, target.value, self._key(target.slice))
            return self._statement(node, self._step("update", node, name, fetched, value))
        if isinstance(target, ast.Name) and self.covered:
            old = ast.copy_location(ast.Name(target.id, ast.Load()), target)
            new = self._hooked("finish", node, self._step("operate", node, name, old, value))
            self.made.append(statement := ast.Assign([target], new))
            return ast.copy_location(statement, node)
        return None


def _has_star(nodes: list[ast.expr]) -> bool:
    return any(type(x) is ast.Starred for node in nodes for x in getattr(node, "elts", [node]))
