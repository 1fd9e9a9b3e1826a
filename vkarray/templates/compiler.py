"""From a tape to a Python function. Its source is made of integers, operators and generated names alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, TypeAlias, cast

from ..layout.views import View
from .structures import Later, Parametric, described, has_moved
from .symbols import Guard, Symbol, Tape, resolved

Template: TypeAlias = Callable[[Any], Any]  # From items to the result, or to None if a guard fails.


class Compiler:
    def __init__(self, tape: Tape) -> None:
        self._tape, self._serials = tape, count()
        self._globals: dict[str, Any] = {"new": tuple.__new__, "blank": object.__new__, "alike": _alike}
        self._varying: set[str] = set()  # The names of what differs from call to call. The rest is made once.
        self._by_source: dict[str, str] = {}  # So that what is used twice, or is an input, is not made again.
        self._seen: dict[Parametric, str] = {}
        self._once: list[str] = []
        self._unpacking: list[str] = []
        self._making: list[str] = []

    def compile(self, items: tuple[Any, ...], common: Any, result: Any) -> Template:
        """`items` were opened by `common`, to the tape's inputs in order, and `result` was worked out from them."""
        self._unpack(items, common, "items", iter(self._tape.inputs))
        returned = self._name(result)
        body = [*self._unpacking, *self._arithmetic(), *self._making, f"return {returned}"]
        source = "\n".join([*self._once, "\n    ".join(["def template(items):", *body])])
        exec(compile(source, "<template>", "exec"), self._globals)
        return self._globals.pop("template")  # type: ignore[no-any-return]

    def _unpack(self, item: Any, common: Any, name: str, inputs: Iterator[Symbol]) -> None:
        if not has_moved(common):
            self._require(item, name)
        elif not isinstance(item, Parametric):
            names, place = list[str](), len(self._unpacking)
            for inner, shared in zip(item, common):
                names.append(repr(next(inputs)) if shared is None else self._fresh())
                if shared is not None:
                    self._unpack(inner, shared, names[-1], inputs)
            self._unpacking.insert(place, f"[{', '.join(names)}] = {name}")
            if type(item) is View or None in common:
                self._offer(item, name)
        elif item in self._seen:
            self._unpacking.append(f"if {name} is not {self._seen[item]}: return")
        else:
            self._unpack(item.arguments, common, f"{name}.arguments", inputs)
            self._seen[item] = name

    def _require(self, item: Any, name: str) -> None:
        """Guard a part of the input that has never moved. The result may use it as a constant."""
        if isinstance(item, Parametric):
            known = self._seen[item] = self._constant(item)
            like = "" if type(item).interned else f" and not alike({name}, {known})"
            self._unpacking.append(f"if {name} is not {known}{like}: return")
        elif type(item) is tuple and any(type(x) is tuple or isinstance(x, Parametric) for x in item):
            names = [self._fresh() for _ in item]
            self._unpacking.append(f"[{', '.join(names)}] = {name}")
            for inner, own in zip(item, names):
                self._require(inner, own)
        elif type(item) in (int, tuple, View):
            self._unpacking.append(f"if {name} != {self._constant(item)}: return")

    def _constant(self, value: Any) -> str:
        self._globals[name := f"c{id(value):x}"] = value
        return name

    def _offer(self, part: tuple[Any, ...], name: str) -> None:
        """Let the result use this part of the input as it is."""
        names = [*map(self._name, part)]
        if self._varies(names):
            self._by_source.setdefault(self._sequence(type(part), names), name)

    def _arithmetic(self) -> list[str]:
        """All guards, and the symbols that they or the result need."""
        lines = []
        for entry in reversed(self._tape.entries):
            if isinstance(entry, Guard):
                lines.append(f"if not {self._expression(entry)}: return")
                continue
            if check := _range_check(entry):
                lines.append(f"if {check}: return")
            if entry.source and (check or repr(entry) in self._varying):
                lines.append(f"{entry} = {self._expression(entry)}")
        return lines[::-1]

    def _expression(self, entry: Symbol | Guard) -> str:
        self._varying.update(repr(x) for x in entry.operands if type(x) is Symbol)
        return entry.source.format(*(x if type(x) in (int, Symbol) else self._constant(x) for x in entry.operands))

    def _name(self, value: Any) -> str:
        """What stands for a part of the result, once the lines that make it have been written."""
        if type(value) is Symbol:
            if type(value := resolved(value)) is Symbol:
                self._varying.add(repr(value))
            return repr(value)
        if type(value) is int:
            return repr(value)
        if isinstance(value, Later):
            return self._call(*value.call)
        if isinstance(value, Parametric):
            if value not in self._seen:
                interned = type(value).interned
                self._seen[value] = self._call(interned, *value.arguments) if interned else self._copy(value)
            return self._seen[value]
        if isinstance(value, tuple | list):
            names = [*map(self._name, value)]
            return self._assign(self._sequence(type(value), names), names)
        return self._constant(value)

    def _sequence(self, kind: type, names: list[str]) -> str:
        listed = "".join(f"{name}, " for name in names)
        return (
            f"[{listed}]"
            if kind is list
            else f"({listed})"
            if kind is tuple
            else f"new({self._name(kind)}, ({listed}))"
        )

    def _call(self, function: Any, *arguments: Any) -> str:
        names = [*map(self._name, arguments)]
        return self._assign(f"{self._name(function)}({', '.join(names)})", names)

    def _copy(self, original: Parametric) -> str:
        """Setting the attributes is far quicker than working them out again."""
        own, slots = cast(tuple[Any, Any], original.__getstate__())
        names = {attribute: self._name(x) for attribute, x in (slots | (own or {})).items()}
        name = self._fresh(varies := self._varies(names.values()))
        lines = self._making if varies else self._once
        lines.append(f"{name} = blank({self._name(type(original))})")
        lines += [f"{name}.{attribute} = {x}" for attribute, x in names.items()]
        return name

    def _assign(self, source: str, names: list[str]) -> str:
        if source not in self._by_source:
            name = self._by_source[source] = self._fresh(varies := self._varies(names))
            (self._making if varies else self._once).append(f"{name} = {source}")
        return self._by_source[source]

    def _varies(self, names: Iterable[str]) -> bool:
        return not self._varying.isdisjoint(names)

    def _fresh(self, varies: bool = True) -> str:
        name = f"v{next(self._serials)}"
        if varies:
            self._varying.add(name)
        return name


def _alike(a: Parametric, b: Parametric) -> bool:
    return a.arguments == b.arguments or bool(described(a) == described(b))


def _range_check(symbol: Symbol) -> str:
    """A condition that holds if the symbol is outside the range that it was narrowed to."""
    if symbol.low == symbol.high:
        return f"{symbol} != {symbol.low}"
    low, high = symbol.implied
    checks = [f"{symbol} < {symbol.low}"] * (symbol.low > low) + [f"{symbol} > {symbol.high}"] * (symbol.high < high)
    return " or ".join(checks)
