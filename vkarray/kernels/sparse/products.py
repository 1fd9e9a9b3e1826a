"""Products of compressed rows with dense columns, which take the same time however long each row is.

The work is a path with a step for each entry and one for the end of each row (Merrill and Garland's merge path), and
is cut into tiles of equally many steps. A tile stores the rows that end in it. What it has summed of the next row is
its carry, which a second kernel adds to that row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spirv import U32, Kernel, Value, minimum, select

from ..common.access import Buffer
from ..common.elements import Element, Local, Shared, constant
from ..common.launch import In, Launcher, Record
from ..common.tiles import Skewed, real, striped
from ..common.walks import Indexer, Strided
from ..linalg.scalars import plus, times

SHARED_TILE = 1024  # Steps that a workgroup takes together, for one column.
WALKED_TILE = 128  # Steps that a thread takes alone, while its neighbours have the neighbouring columns.
_BLOCK = 16  # Terms whose sum a long row takes in one step.
_TEAM = 32  # Threads that add up the carries of a row in shared tiles.
_MOST_CARRIES = 1 << 14  # For one thread, if a single row should cross all tiles.


class _Path(NamedTuple):
    """`firsts` has the row in which each tile begins, and then the number of rows."""

    indptr: Buffer
    firsts: Buffer
    steps: Value
    tiles: Value
    columns: Value

    def start(self, row: Value) -> Value:
        return real(self.indptr[row]).to(U32)

    def corner(self, tile: Value, length: int) -> tuple[Value, Value]:
        """The row and the entry at which a tile begins."""
        row = real(self.firsts[tile]).to(U32)
        return row, minimum(tile * length, self.steps) - row

    def split(self, item: Value) -> tuple[Value, Value]:
        """The tile and the column of a carry."""
        tile = item // self.columns
        return tile.to(U32), item - tile * self.columns

    def place(self, row: Value, column: Value) -> Value:
        return row.to(column.type) * self.columns + column


class _Terms(NamedTuple):
    """Without a dense operand, the terms are the entries themselves."""

    data: Buffer
    indices: Buffer | None
    dense: Buffer | None
    offset: Value
    row_stride: Value
    column_stride: Value

    def at(self, entry: Value, column: Value) -> Element:
        if not (self.indices and self.dense):
            return self.data[entry]
        row = real(self.indices[entry]).to(column.type)
        return times(self.data[entry], self.dense[self.offset + row * self.row_stride + column * self.column_stride])


def multiply_rows(
    launcher: Launcher, data: Strided, indptr: Strided, firsts: Strided, indices: Strided | None,
    dense: Strided | None, length: int,
) -> In:  # fmt: skip
    """The product with a 2-D `dense`, or else the sums of the rows. The indices have been checked."""
    rows, tiles, columns = indptr.view.size - 1, firsts.view.size - 1, dense.view.shape[1] if dense else 1
    out = Strided.empty(launcher, (rows, columns), data.dtype)
    carries = Strided.empty(launcher, (tiles, columns), data.dtype)
    team = max(_TEAM if length == SHARED_TILE else 1, 1 << (tiles // _MOST_CARRIES).bit_length())
    team, items = min(team, launcher.limits.group_size), tiles * columns
    view = dense.view if dense else out.view
    index = Indexer(view, out.view, carries.view)
    sizes = np.uint32(rows + data.view.size), np.uint32(tiles), *index(columns)
    path = Record(_Path, (indptr.read, firsts.read, *sizes))
    terms = Record(
        _Terms, (data.read, indices and indices.read, dense and dense.read, *index(view.offset, *view.strides))
    )
    body, groups = (_share_tile, items) if length == SHARED_TILE else (_walk_tile, launcher.groups_for(items))
    nbytes = data.view.size * columns * (2 * data.dtype.itemsize + 4)
    launcher.launch(body, groups, path, terms, out.written, carries.written, nbytes=nbytes)
    if tiles > 1:
        launcher.launch(
            _add_carries, launcher.groups_for(items * team), path, out.written, carries.read, np.uint32(length),
            np.uint32(team),
        )  # fmt: skip
    return out.read


def _deliver(
    k: Kernel, path: _Path, out: Buffer, carries: Buffer, item: Value, row: Value, last: Value, total: Element
) -> None:
    with k.when(row < last):
        out[path.place(row, path.split(item)[1])] = total
    with k.when(row == last):
        carries[item] = total


def _share_tile(k: Kernel, path: _Path, terms: _Terms, out: Buffer, carries: Buffer) -> None:
    """Neighbouring threads load neighbouring terms into shared memory, and then each thread sums a row of them."""
    item, blocks, zero = k.group.to(path.columns.type), SHARED_TILE // _BLOCK, constant(k, 0, out.dtype)
    tile, column = path.split(item)
    (first, begin), (last, end) = path.corner(tile, SHARED_TILE), path.corner(tile + 1, SHARED_TILE)
    shared, count = Skewed(k, out.dtype, SHARED_TILE + blocks), end - begin
    with k.when(count > 0):  # Surplus threads repeat the last term, so that no branch keeps the loads apart.
        slots = striped(k, SHARED_TILE // k.group_size)
        for slot, term in zip(slots, [terms.at(begin + minimum(slot, count - 1), column) for slot in slots]):
            shared[slot] = term
    k.barrier()
    with k.loop(k.thread, count // _BLOCK, k.group_size) as block:
        subtotal = shared[block * _BLOCK]
        for i in range(1, _BLOCK):
            subtotal = plus(subtotal, shared[block * _BLOCK + i])
        shared[SHARED_TILE + block] = subtotal
    k.barrier()
    with k.loop(first + k.thread, last + 1, k.group_size) as row:
        position, total = k.variable(select(row == first, 0, path.start(row) - begin)), Local(zero)
        stop = select(row == last, count, path.start(minimum(row + 1, last)) - begin)
        with k.loop_while(lambda: position.load() < stop):
            at = position.load()
            is_block = (at & _BLOCK - 1 == 0) & (at + _BLOCK <= stop)
            total.store(plus(total.load(), shared[select(is_block, SHARED_TILE + at // _BLOCK, at)]))
            position.store(select(is_block, at + _BLOCK, at + 1))
        _deliver(k, path, out, carries, item, row, last, total.load())


def _walk_tile(k: Kernel, path: _Path, terms: _Terms, out: Buffer, carries: Buffer) -> None:
    item = k.group.to(path.columns.type) * k.group_size + k.thread.to(path.columns.type)
    tile, column = path.split(item)
    tile, is_wanted = minimum(tile, path.tiles - 1), tile < path.tiles
    (first, begin), (last, end) = path.corner(tile, WALKED_TILE), path.corner(tile + 1, WALKED_TILE)
    with k.when(is_wanted), k.loop(first, last + 1) as row:
        total = Local(constant(k, 0, out.dtype))
        stop = select(row == last, end, path.start(minimum(row + 1, last)))
        with k.loop(select(row == first, begin, path.start(row)), stop, unroll=4) as entry:
            total.store(plus(total.load(), terms.at(entry, column)))
        _deliver(k, path, out, carries, item, row, last, total.load())


def _add_carries(k: Kernel, path: _Path, out: Buffer, carries: Buffer, length: Value, team: Value) -> None:
    """A team for each tile and column. If the tile's first row ends in it, that row takes the earlier carries."""
    type, member = path.columns.type, k.thread & team - 1
    tile, column = path.split(
        k.group.to(type) * (team.like(k.group_size) // team).to(type) + (k.thread // team).to(type)
    )
    tile, is_wanted = minimum(tile, path.tiles - 1), tile < path.tiles
    row = real(path.firsts[tile]).to(U32)
    ends_here = is_wanted & (row < real(path.firsts[tile + 1]).to(U32))
    earliest = select(ends_here, (path.start(row) + row) // length, tile)
    subtotals, total = Shared(k, out.dtype, k.group_size), Local(constant(k, 0, out.dtype))
    with k.loop(earliest + member, tile, team, unroll=4) as earlier:
        total.store(plus(total.load(), carries[path.place(earlier, column)]))
    subtotals[k.thread] = total.load()
    k.barrier()
    with k.when((member == 0) & (earliest < tile)):
        with k.loop(1, minimum(team, tile - earliest)) as other:
            total.store(plus(total.load(), subtotals[k.thread + other]))
        out[path.place(row, column)] = plus(total.load(), out[path.place(row, column)])
