"""Writes: a base moves on to a new value, in the old one's memory where that is safe and saves work."""

from __future__ import annotations

from functools import partial

from ..caches import cached
from ..layout.views import View, dense
from .backlog import LOCK, backlog
from .layouts import Layout, common_device, new_layout
from .nodes import LOAD_COST, Value, Window
from .plans.execution import run
from .record import map_form, pending, require_support
from .shortage import IF_THERE_IS_ROOM, store
from .specs import Form, Map, Patch, Write, copy_call

_MOST = 0.75  # Past this share of a base, one pass over all of it is as quick as a write in place, and it fuses.
_MOST_PATCHES = 6


@cached(4096)
def _patch_form(kind: type[Patch], layout: Layout, region: View, source: Layout, view: View) -> Patch:
    device = common_device([layout, source])
    if source.dtype != layout.dtype:
        require_support(device, layout.dtype, source.dtype)
    return kind(layout, region, view.broadcast(region.shape))


def _rides_along(old: Value, region: View, source: Value) -> bool:
    """Whether a write can join the pass that is still to compute the old value, as a few boundary conditions can."""
    if region.size <= 1 or source.cost > LOAD_COST or source is old:
        return False
    for _ in range(_MOST_PATCHES):
        if type(old.form) is not Patch:
            return type(old.form) is Map and old.cost > LOAD_COST
        if old.form.region.size > _MOST * old.layout.size:
            return True
        old = old.operands[0]  # type: ignore[assignment]
    return False


@cached(4096)
def _whole_pass(layout: Layout, region: View, source: Layout, view: View, fusable: bool) -> Form | None:
    """The form of a write that is best made in a pass over the whole base."""
    if region == layout.view:
        return map_form(copy_call(layout.dtype), layout, (source, view))
    if region.size and (fusable or region.size > _MOST * layout.size):
        return _patch_form(Patch, layout, region, source, view)
    return None


def write(target: Window, source: Window, *, fusable: bool = False) -> None:
    """Broadcast and cast `source` into `target`. A `fusable` write stays pending even if its region is small."""
    (base, region), (origin, view) = target, source
    form = _whole_pass(base.layout, region, origin.layout, view, fusable)
    with LOCK:
        if form is None:
            kind = Patch if _rides_along(base.value, region, origin.value) else Write
            form = _patch_form(kind, base.layout, region, origin.layout, view)
            if not region.size:
                return
        value = pending(form, (origin.value,) if type(form) is Map else (base.value, origin.value))
        if type(form) is Write:
            backlog.deferred.append(partial(_write_in_place, value))
        base.replace(value)


def stored_copy(value: Value, view: View, layout: Layout) -> Value:
    copy = Value(layout, map_form(copy_call(layout.dtype), layout, (value.layout, view)), [value])
    store([copy])
    return copy


def _held_readers(old: Value, writer: Value | None) -> list[Value]:
    dependents = {old: None}
    for value in backlog.alive():
        if value is not writer and any(operand in dependents for operand in value.operands):
            dependents[value] = None
    return [value for value in dependents if value.held and value is not old]


def exclusive(old: Value, writer: Value | None = None) -> Value:
    """A stored value equal to `old` that only `writer` depends on: `old` once its readers are stored, or a copy."""
    store([old])
    readers = _held_readers(old, writer)
    if sum(reader.layout.nbytes for reader in readers) > max(old.layout.nbytes, 4096):
        return stored_copy(old, old.layout.view, old.layout)
    store(readers)
    return old


def _write_in_place(value: Value) -> None:
    form = value.form
    if not (isinstance(form, Write) and value.held):
        return
    with IF_THERE_IS_ROOM:
        _overwrite(value, form)
    if isinstance(unmade := value.form, Write):
        # As a patch it can wait, like any other value, without holding up the arrays that do not depend on it.
        value.form = Patch(unmade.layout, unmade.region, unmade.source)


def _overwrite(value: Value, form: Write) -> None:
    old, source = value.operands
    assert isinstance(old, Value) and isinstance(source, Value)
    value.operands = [exclusive(old, value), source]
    if not run([value]):
        staging = new_layout(old.layout.device, source.layout.dtype, dense(form.source.shape), "buffer")
        staged = _patch_form(Write, old.layout, form.region, staging, staging.view)
        value.form, value.operands = staged, [value.operands[0], stored_copy(source, form.source, staging)]
        run([value])
