"""Code that a kernel repeats, held once if it is long.

Drivers inline every operation of software float64, each a hundred instructions or more, and their time to compile
grows faster than a kernel's length. Beside such operations, a loop that picks its operands costs little.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .elements import Element, Local, choose, parts


def each(function: Callable[..., Element], *operands: Sequence[Element]) -> list[Element]:
    """`map(function, *operands)`: written out or, for emulated operands, as a loop. Results are of the first's type."""
    first = parts(operands[0][0])[0]
    k = first.k
    if not k.target.emulates(first.type):
        return list(map(function, *operands))
    results = [Local(x) for x in operands[0]]
    with k.loop(0, k.hidden_zero() + len(results)) as turn:  # A driver would unroll a count that it knew.
        picked = [choices[0] for choices in operands]
        for i in range(1, len(results)):
            picked = [choose(turn == i, choices[i], x) for choices, x in zip(operands, picked)]
        computed = function(*picked)
        for i, result in enumerate(results):
            result.store(choose(turn == i, computed, result.load()))
    return [result.load() for result in results]
