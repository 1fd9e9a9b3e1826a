"""A template gives what its function gives, for all numbers that it accepts."""

import itertools
import math
import operator
import random

import numpy as np
import pytest

from vkarray.layout.views import View, coalesced, dense, result_order
from vkarray.templates import Untraceable
from vkarray.templates.lookup import _template
from vkarray.templates.structures import in_common
from vkarray.templates.symbols import Tape

COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]
OPERATIONS = [operator.add, operator.sub, operator.mul, min, max, *COMPARISONS]
OPERATIONS += [lambda a, b: a // b if b else 7, lambda a, b: a % b if b else 7, lambda a, b: -(-a // 4), operator.and_]
OPERATIONS += [lambda a, b: abs(a), lambda a, b: 1 << abs(b).bit_length(), lambda a, b: len(range(a % 3))]


def random_function(generator):
    steps = [(generator.choice(OPERATIONS), *generator.choices(range(6 + i), k=2)) for i in range(10)]
    constants = generator.choices(range(-2, 5), k=3)

    def function(items):
        (view,) = items
        values = [view.offset, *view.shape, *view.strides, *constants]
        for operation, i, j in steps:
            values.append(operation(values[i], values[j]))
        return values

    return function


def template_of(function, items, previous):
    """With a symbol for every number."""
    return _template(function, items, previous, tuple((None, *[(None,) * len(x.shape)] * 2) for x in items))


def as_items(numbers):
    return (View(numbers[0], (numbers[1],), (numbers[2],)),)


def test_random_arithmetic_is_right_wherever_the_guards_hold():
    generator, accepted = random.Random(0), 0
    everything = [*itertools.product(range(-4, 7), repeat=3)]
    for _ in range(400):
        function, first, before = random_function(generator), *map(as_items, generator.choices(everything, k=2))
        template = template_of(function, first, before)
        assert template(first) == function(first)
        for items in map(as_items, everything):
            if (found := template(items)) is not None:
                assert found == function(items)
                accepted += 1
    assert accepted > 10_000


def test_views_are_worked_out_for_other_extents():
    def function(items):
        part = items[0].indexed([slice(-5, None), slice(None, 1, -2)])
        return part, coalesced(part), result_order([part], 2), part.reshaped((math.prod(part.shape),))

    template = template_of(function, (dense((20, 31)),), (dense((30, 41)),))
    shapes = [*itertools.product(range(12), repeat=2)]
    results = {shape: template((dense(shape),)) for shape in shapes}
    assert all(found is None or found == function((dense(shape),)) for shape, found in results.items())
    assert results[7, 9] is not None and results[3, 9] is None


@pytest.mark.parametrize("leak", [hash, np.asarray, np.sqrt, lambda n: n * 0.5, lambda n: n < 2.5, lambda n: {n}])
def test_a_symbol_goes_nowhere_that_a_tape_cannot_follow(leak):
    with pytest.raises(Untraceable):
        leak(Tape().input(5))


@pytest.mark.parametrize("use", [int, float, lambda n: [*range(n)], lambda n: "abcdefgh"[n]])
def test_taking_the_value_of_a_symbol_fixes_it(use):
    template = template_of(lambda items: [use(items[0].offset)], as_items((5, 2, 2)), as_items((4, 3, 3)))
    assert template(as_items((5, 9, 9))) == [use(5)]
    assert template(as_items((6, 9, 9))) is None


def test_numbers_that_have_never_moved_are_constants():
    first, second = View(3, (8, 5), (5, 1)), View(4, (9, 5), (5, 1))
    template = _template(lambda items: [items[0].bounds], (first,), (second,), in_common((first,), (second,)))
    assert template((other := View(70, (20, 5), (5, 1)),)) == [other.bounds]
    assert template((View(3, (8, 6), (5, 1)),)) is None and template((View(3, (8, 5), (6, 1)),)) is None
