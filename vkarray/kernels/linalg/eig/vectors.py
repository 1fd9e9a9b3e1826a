"""Eigenvalues and eigenvectors from a Schur form. A thread finds a whole vector, and both of a conjugate pair alike."""

from __future__ import annotations

from spirv import F64, I32, Complex, Value, fma, maximum, minimum, select
from spirv import math as real
from spirv.math.bits import flip_sign

from ...common.access import Buffer
from ...common.elements import Element, Local, choose, partwise
from ..scalars import multiply_add, real_part
from .sizes import EPSILON, TINY, add_square, exponent, is_nothing, largest_exponent, size, two_to
from .workspace import Table, Team, stage

_MOST_GROWTH = 32  # The exponent beyond which a new element of a vector has the others scaled down instead.


def _widened(x: Element) -> Complex:
    return x if isinstance(x, Complex) else Complex(x, x.like(0))


def _block_of(team: Team, j: Value) -> tuple[Value, Value]:
    """The first and last rows of the block on the diagonal that row `j` crosses."""
    if team.is_complex:
        return j, j
    before, after = maximum(j - 1, 0), minimum(j + 1, team.n - 1)
    return select(is_nothing(team.h[j, before]), j, before), select(is_nothing(team.h[after, j]), j, after)


def eigenvalue(team: Team, j: Value) -> Complex:
    """Of the matrix as it was scaled. In a conjugate pair, the positive imaginary part comes first."""
    h, (first, last) = team.h, _block_of(team, j)
    if team.is_complex:
        return _widened(h[j, j])
    imaginary = real.sqrt(size(h[first, last])) * real.sqrt(size(h[last, first]))
    return Complex(real_part(h[j, j]), select(first == last, 0, select(j == first, imaginary, -imaginary)))


@stage
def substitute(team: Team, solutions: Buffer) -> None:
    """The eigenvectors of the Schur form, by back substitution."""
    k, x = team.k, team.table(solutions, team.n)
    with team.each(0, team.n) as j:
        first, last = _block_of(team, j)
        value = eigenvalue(team, first)
        _start(team, x, j, first, last, value.imag)
        # Where eigenvalues repeat, a divisor is raised to this. That is a change of the matrix within rounding.
        least = maximum(size(value) * EPSILON, TINY)
        with k.loop(0, first) as done:
            i = first - 1 - done
            divisor, total = _equation(team, x, j, i, last, value)
            divisor = divisor.unless(size(divisor) < least, least, 0)
            quotient, growth = _divide(-total, divisor)
            is_large = growth > _MOST_GROWTH
            x[i, j] = quotient.scaled(two_to(select(is_large, 0, growth)))
            with k.when(is_large), k.loop(i + 1, last + 1) as m:
                x[m, j] = _widened(x[m, j]).scaled(two_to(-growth))


def _start(team: Team, x: Table, j: Value, first: Value, last: Value, imaginary: Value) -> None:
    """The eigenvector of the block itself, with the phase that LAPACK's `trevc` gives it."""
    zero, one = imaginary.like(0), imaginary.like(1)
    x[last, j] = Complex(one, zero)
    if not team.is_complex:
        with team.k.when(first < last):
            above, below = real_part(team.h[first, last]), real_part(team.h[last, first])
            is_upper = abs(above) >= abs(below)
            ratio = real.divide(imaginary, select(is_upper, above, -below))
            x[first, j] = Complex(select(is_upper, one, ratio), zero)
            x[last, j] = Complex(zero, select(is_upper, ratio, one))


def _equation(team: Team, x: Table, j: Value, i: Value, last: Value, value: Complex) -> tuple[Complex, Complex]:
    """The coefficient of `x[i, j]` in the equation that gives it, and the sum of the later terms.

    The two rows of a block are first made a triangle, by elimination with partial pivoting.
    """
    k, h = team.k, team.h

    def shifted(row: Value, column: Value) -> Complex:
        return _widened(h[row, column]) - value.unless(row != column, 0, 0)

    own, pivot, multiplier = i, i, Local(_widened(team.zero))
    if not team.is_complex:
        top, bottom = _block_of(team, i)
        corner, below = shifted(top, top), real_part(h[bottom, top])
        swaps = (top < bottom) & (abs(below) > size(corner))
        pivot = select(swaps, bottom, top)
        own = select(i == top, pivot, top + bottom - pivot)
        with k.when(i > top):
            lower = _widened(below)
            quotient, growth = _divide(*(_widened(choose(swaps, *two)) for two in [(corner, lower), (lower, corner)]))
            multiplier.store(-quotient.scaled(two_to(growth)))
    leading, total = Local(_widened(team.zero)), Local(_widened(team.zero))
    with k.loop(i, last + 1) as m:
        coefficient: Element = shifted(own, m)
        if not team.is_complex:
            coefficient = multiply_add(multiplier.load(), shifted(pivot, m), coefficient)
        leading.store(choose(m == i, coefficient, leading.load()))
        with k.when(m > i):
            total.store(multiply_add(coefficient, x[m, j], total.load()))
    return _widened(leading.load()), _widened(total.load())


def _divide(z: Complex, w: Complex) -> tuple[Complex, Value]:
    """z / w as a moderate number and an exponent, since it may be out of range."""
    above, below = maximum(exponent(z), -1022), maximum(exponent(w), -1022)
    z, w = z.scaled(two_to(-above)), w.scaled(two_to(-below))
    return (z * w.conjugate()).scaled(real.divide(w.real.like(1), add_square(None, w))), above - below


@stage
def transform(team: Team, solutions: Buffer, results: Buffer) -> None:
    """Multiply by the basis. As in LAPACK's `geev`, each vector then gets length 1 and its largest element is real."""
    k, n, x, v = team.k, team.n, team.table(solutions, team.n), team.dense(results, team.n)
    with team.each(0, n) as j:
        first, last = _block_of(team, j)
        with k.loop(0, n) as i:
            total = Local(_widened(team.zero))
            with k.loop(0, last + 1) as m:
                total.store(_add_term(total.load(), team.h[n + i, m], x[m, j]))
            v[i, j] = total.load()
        down = two_to(-largest_exponent(lambda i: v[i, j], n.like(0), n))
        squares, most, place = k.variable(k.value(F64, 0)), k.variable(k.value(F64, 0)), k.variable(k.value(I32, 0))
        with k.loop(0, n) as i:
            v[i, j] = element = _widened(v[i, j]).scaled(down)
            square = add_square(None, element)
            squares.store(squares.load() + square)
            place.store(select(square > most.load(), i, place.load()))
            most.store(maximum(most.load(), square))
        largest = _widened(v[place.load(), j])
        is_real = (first == last) & (not team.is_complex)
        # The largest element of a real matrix's vector keeps the sign of its real part.
        modulus = real.sqrt(most.load()) if team.is_complex else real.copysign(real.sqrt(most.load()), largest.real)
        phase = largest.conjugate().partwise(lambda part: real.divide(part, modulus))
        factor = phase.scaled(real.divide(modulus.like(1), real.sqrt(squares.load())))
        with k.loop(0, n) as i:
            element = _widened(v[i, j]) * factor
            imaginary = select(is_real | (i == place.load()), 0, element.imag)
            v[i, j] = Complex(element.real, select(j > first, flip_sign(imaginary), imaginary))


def _add_term(total: Element, factor: Element, x: Element) -> Element:
    if isinstance(factor, Complex):
        return multiply_add(factor, x, total)
    return partwise(lambda so_far, part: fma(factor, part, so_far), total, x)
