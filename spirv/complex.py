"""A complex number as a pair of real values. `spirv.cmath` holds the functions of one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .values import Operand, Value, select


@dataclass(frozen=True, eq=False)
class Complex:
    real: Value
    imag: Value

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Complex) -> Complex:
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return Complex(a * c - b * d, a * d + b * c)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)

    def scaled(self, factor: Operand) -> Complex:
        return Complex(self.real * factor, self.imag * factor)

    def swapped(self) -> Complex:
        """i * conj(z), the mirror image in the diagonal."""
        return Complex(self.imag, self.real)

    def partwise(self, function: Callable[[Value], Value]) -> Complex:
        return Complex(function(self.real), function(self.imag))

    def unless(self, condition: Value, real: Operand, imag: Operand) -> Complex:
        """This number, but the given parts where the condition holds."""
        return Complex(select(condition, real, self.real), select(condition, imag, self.imag))
