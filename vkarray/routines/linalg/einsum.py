"""`einsum`, as views, sums and matrix products of two operands at a time."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import VkArray, arrays, cast, deliver, implements
from ...layout import subscripts
from ...layout.subscripts import Labels
from ...layout.views import View, as_order
from .matmul_dot_tensordot import contract, summing_dtype


class _Term(NamedTuple):
    """An array with a different label on each axis."""

    array: VkArray
    labels: Labels

    def arranged(self, labels: Sequence[int]) -> VkArray:
        """A view with these axes, of length one where the term lacks the label."""
        offset, shape, strides = self.array._view
        axes = dict(zip(self.labels, zip(shape, strides)))
        wanted = [axes.get(label, (1, 0)) for label in labels]
        return self.array._with_view(View(offset, tuple(n for n, _ in wanted), tuple(s for _, s in wanted)))

    def summed_to(self, kept: Collection[int]) -> _Term:
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in kept)
        if not axes:
            return self
        return _Term(self.array.sum(axes, self.array.dtype), tuple(label for label in self.labels if label in kept))


def _term(array: VkArray, labels: Labels, lengths: Mapping[int, int]) -> _Term:
    """A repeated label becomes a diagonal, and an axis that is only broadcast is dropped."""
    strides: dict[int, int] = {}
    for label, n, stride in zip(labels, array.shape, array._view.strides):
        if n == lengths[label]:
            strides[label] = strides.get(label, 0) + stride
    view = View(array._view.offset, tuple(lengths[label] for label in strides), tuple(strides.values()))
    return _Term(array._with_view(view), tuple(strides))


def _multiply(a: _Term, b: _Term, kept: set[int]) -> _Term:
    a, b = a.summed_to({*kept, *b.labels}), b.summed_to({*kept, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label not in kept]
    rows, columns = ([label for label in x.labels if label not in y.labels] for x, y in ((a, b), (b, a)))
    labels = (*batch, *rows, *columns)
    if not inner:
        return _Term(a.arranged(labels) * b.arranged(labels), labels)
    left, right = a.arranged(batch + rows + inner), b.arranged(batch + inner + columns)
    return _Term(contract(left, right, len(batch), len(inner)), labels)


def _split(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts as a string, and the operands."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str | bytes):
        return arguments[0] if isinstance(arguments[0], str) else arguments[0].decode(), arguments[1:]
    output = "->" + subscripts.spell(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(subscripts.spell, arguments[1::2])) + output, arguments[:-1:2]


@implements(np.einsum)
def einsum(
    *arguments: Any,
    out: Any = None,
    optimize: Any = False,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: Any = "safe",
) -> Any:
    """Operands are always contracted in a greedy order, whatever `optimize` says."""
    notation, given = _split(arguments)
    if not (out is None or isinstance(out, VkArray | np.ndarray)):
        raise TypeError(f"einsum: out must be an array, not {type(out).__name__}")
    operands, order = arrays(*given), as_order(order, "KCFA")
    np.can_cast(bool, np.dtype(dtype), casting)  # NumPy checks these two even for a result that is a view.
    # NumPy has a second parser for optimised calls, which sums over an ellipsis that the output leaves out.
    inputs, output = subscripts.parse(notation, [x.ndim for x in operands], sums_ellipsis=optimize is not False)
    lengths = subscripts.extents(inputs, [x.shape for x in operands])
    if len(operands) == 1 and out is None and len(output) == len(lengths):
        view = _term(operands[0], inputs[0], lengths).arranged(output)
        return view if output else deliver(view.copy())

    dtypes = [x.dtype for x in operands] + ([] if out is None else [out.dtype])
    dtype = np.result_type(*dtypes) if dtype is None else np.dtype(dtype)
    for source in dtypes:
        if not np.can_cast(source, dtype, casting):
            raise TypeError(
                f"einsum: cannot cast an operand from {source} to {dtype} according to the rule {casting!r}"
            )
    terms = [_term(cast(cast(x, dtype), summing_dtype(dtype)), labels, lengths) for x, labels in zip(operands, inputs)]
    while len(terms) > 1:
        i, j, kept = subscripts.next_pair([term.labels for term in terms], output, lengths)
        terms[i] = _multiply(terms[i], terms.pop(j), kept)
    result = cast(terms.pop().summed_to(output).arranged(output), dtype)
    if out is not None and out.ndim == result.ndim:
        result = result._with_view(result._view.broadcast(out.shape))
    if order == "A":
        order = "F" if all(x.flags.f_contiguous for x in operands) else "C"
    if optimize is not False and len(operands) > 1:  # NumPy then assigns the product of the last pair to `out`.
        casting = "unsafe"
    return deliver(result.astype(dtype, order=order, copy=False), out, casting)


@implements(np.einsum_path)
def einsum_path(*operands: Any, **options: Any) -> Any:
    """A path depends on shapes alone, so NumPy plans it for stand-ins that hold no data."""
    stand_ins = (np.broadcast_to(0, x.shape) if isinstance(x, VkArray) else x for x in operands)
    return np.einsum_path(*stand_ins, **options)
