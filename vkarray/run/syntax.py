"""What can be told about a script's values from its syntax alone."""

from __future__ import annotations

import ast

import numpy as np

UFUNCS = {name for name, x in vars(np).items() if isinstance(x, np.ufunc)}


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


class Scope:
    """Variables, by what they were last assigned in the order of the source."""

    def __init__(self, columns: set[str], libraries: set[str]) -> None:
        self.columns = columns  # Something with a new axis.
        self.libraries = libraries  # An installed library, or something that came from one.

    def without(self, names: set[str]) -> Scope:
        return Scope(self.columns - names, self.libraries - names)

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
