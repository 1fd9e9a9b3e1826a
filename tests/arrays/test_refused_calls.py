"""A call means the same through the fallback door as on the device, wherever in it the refusal comes."""

import contextlib
import operator
import warnings
from functools import partial
from operator import methodcaller, setitem

import numpy as np
import pytest
from refusals import calls_refused, steps_refused
from support import leaves

import vkarray as vk
from tools.coverage.check import REASONS, Inputs, call_of, compare, overridable

MOST_REFUSALS = 8  # Of one call's steps, spread from its first to its last.


SURVEYED = {
    name: partial(call, function)
    for name, function in overridable().items()
    if (call := call_of(name, function)) and "dates" not in REASONS.get(name, "")
}


def updated(operation, target, key, value):
    target[key] = operation(target[key], value)


def each(module, names, call, label=""):
    """The same call of several functions."""
    return {name + label: partial(call, getattr(module, name)) for name in names.split()}


def methods(names, array, *arguments):
    return {name: partial(lambda f, x: f(getattr(x, array)), methodcaller(name, *arguments)) for name in names.split()}


METHODS = {
    **methods("all any argmax argmin argsort cumprod cumsum max mean min prod round sort std sum var", "m", 0),
    **methods("byteswap conj copy diagonal flatten nonzero ravel tolist trace transpose", "z"),
    "argpartition": lambda x: x.v.argpartition(2)[2],
    "astype": lambda x: (x.m.T.astype("f4"), x.m.astype("f8", copy=False), x.v[1].astype("f4"), x.i.astype("f8")),
    "byteswap in place": lambda x: x.i.byteswap(True),
    "choose": lambda x: x.i.choose(x.v, x.w, 0, 1),
    "clip": lambda x: (x.v.clip(0), x.v.clip(max=x.w)),
    "compress": lambda x: x.v.compress(x.i),
    "dot": lambda x: x.m.dot(x.square),
    "fill": lambda x: x.i.fill(x.v[0]),
    "fields": lambda x: (x.z.getfield("f8", 8), x.z.setfield(x.i[:3], "f8", 8)),
    "item": lambda x: (x.m.item(4), x.m.T.item(4), x.m.item(1, 2)),
    "partition": lambda x: x.v[:2].partition(1),
    "parts": lambda x: (x.z.real, x.z.imag, x.m.real, x.m.imag, x.m.T, x.cube.mT),
    "part set": lambda x: setattr(x.z, "imag", x.i[:3]),
    "put": lambda x: x.m.T.put(x.j, x.i),
    "repeat": lambda x: x.v.repeat(x.i),
    "reshape": lambda x: (x.m.reshape(2, 6), x.m.T.reshape(-1), x.m[::2].reshape(2, 3, 1), x.m.T.ravel("F")),
    "searchsorted": lambda x: x.rising.searchsorted(x.i, "right"),
    "squeeze": lambda x: x.m[None].squeeze(),
    "swapaxes": lambda x: x.cube.swapaxes(0, 2),
    "take": lambda x: x.m.take(x.j, 1, mode="wrap"),
    "to_device": lambda x: x.m.to_device(x.m.device),
    "view": lambda x: (x.z.view("f8"), x.i[1:].view("u1")),
}

OPERATORS = {
    **each(operator, "add sub mul truediv floordiv mod pow", lambda f, x: (f(x.w, x.v), f(2.5, x.w))),
    **each(operator, "lt le gt ge eq ne", lambda f, x: (f(x.i, 2), f(np.ones(6), x.i))),
    **each(operator, "and_ or_ xor lshift rshift", lambda f, x: (f(x.j, x.i), f(3, x.i))),
    **each(operator, "iadd isub imul itruediv ifloordiv imod ipow", lambda f, x: f(x.w[1:], x.w[:-1])),
    **each(operator, "iand ior ixor ilshift irshift", lambda f, x: f(x.j, x.i)),
    "unary": lambda x: (-x.v, +x.v, abs(x.z), ~x.i, round(x.v[0], 1), round(x.v[0])),
    "divmod": lambda x: (divmod(x.v, x.w), divmod(2, x.w)),
    "matmul": lambda x: (x.m @ x.square, np.ones(4) @ x.m),
    "imatmul": lambda x: operator.imatmul(x.m, x.square),
    "iadd that casts": lambda x: operator.iadd(np.zeros_like(x.v, "f4"), x.w),
    "iadd to a scalar": lambda x: operator.iadd(x.v[0], 1),
    "contains": lambda x: (2 in x.i, 0.5 in x.v, x.v == None),  # noqa: E711
}

SUBSCRIPTS = {
    "basic": lambda x: (x.m[1], x.m[1, 2], x.m[1, 2, ...], x.m[None, ::-1], x.m[x.i.argmax(), :]),
    "integers": lambda x: (x.m[x.i], x.m[x.i[:3], [0, 2, 1]], x.cube[..., x.i]),
    "masks": lambda x: (x.v[x.mask], x.m[x.m > 0], x.m[:, x.mask[:3]]),
    "set basic": lambda x: setitem(x.m, (1, slice(None, None, -1)), x.i[:3]),
    "set element": lambda x: setitem(x.i, 2, x.v[0]),
    "set integers": lambda x: setitem(x.v, x.i, x.j),
    "set through a view": lambda x: setitem(x.z.imag.T, ([0, 2], [1, 1]), x.j[:2]),
    "set mask": lambda x: setitem(x.v, x.mask, x.i[:3]),
    "set mask to a number": lambda x: setitem(x.m, x.m > 0, 7),
    "update integers": lambda x: updated(operator.iadd, x.v, x.i, x.w),
    "update mask": lambda x: updated(operator.imul, x.v, x.mask, 3),
    "flat": lambda x: (x.m.T.flat[x.j], x.m.flat[2:9:2], x.m.flat[5], x.m.flat > 0),
    "set flat": lambda x: setitem(x.m.T.flat, slice(5), x.i[:2]),
    "set flat integers": lambda x: setitem(x.m.flat, x.j, x.i),
    "set all of flat": lambda x: setattr(x.m.T, "flat", x.i[:5]),
}

KEYWORDS = {
    **each(np, "sum prod mean std var max min ptp median", lambda f, x: f(x.m, 0, out=x.m[1]), " out"),
    **each(np, "nansum nanmax nanmean nanstd nanvar nanmedian", lambda f, x: f(x.m, 0, out=x.m[1]), " out"),
    **each(np, "sum prod mean std var any all nanmean nanvar", lambda f, x: f(x.m, 1, where=x.mask[:3]), " where"),
    "max where": lambda x: np.max(x.m, 1, initial=0, where=x.mask[:3]),
    "ufunc out": lambda x: np.add(x.v[::-1], x.v, x.v),
    "ufunc out that casts": lambda x: np.multiply(x.v, 3, out=x.i, casting="unsafe"),
    "ufunc out where": lambda x: np.subtract(x.w, x.v, out=x.v, where=x.mask),
    "ufunc out on the host": lambda x: np.add(x.v, 1, out=(out := np.zeros(6))) is out,
    "ufunc dtype": lambda x: np.add(x.i, x.j, dtype="f4", order="F"),
    "two outs": lambda x: np.divmod(x.j, 3, out=(x.j, x.v)),
    "two outs where": lambda x: np.divmod(x.j, 3, out=(x.j, x.v), where=x.mask),
    "two outs of one base": lambda x: np.modf(x.m[:, 0], out=(x.m[:, 0], x.m[:, 1])),
    "two outs that overlap": lambda x: np.divmod(x.w[:5], 0.25, out=(x.v[:5], x.v[1:]), where=np.arange(5) % 2 == 0),
    "reduce": lambda x: np.add.reduce(x.m, 1, None, x.v[:4], initial=1, where=x.mask[:3]),
    "reduce in order": lambda x: np.subtract.reduce(x.m, 1, initial=2),
    "accumulate": lambda x: np.maximum.accumulate(x.v[::-1], out=x.v),
    "reduceat": lambda x: np.add.reduceat(x.v, x.i, out=x.w),
    "outer": lambda x: np.multiply.outer(x.v[:4], x.i[:3], out=x.m),
    "at": lambda x: np.add.at(x.v, x.i, x.j),
    "at through a view": lambda x: np.add.at(x.z.real, (x.i, 1), x.w),
    "argmax out": lambda x: np.argmax(x.m, 0, x.i[:3]),
    "choose out": lambda x: np.choose(x.i, [x.j, x.w, 0, 1], x.v),
    "clip out where": lambda x: np.clip(x.v, 0, 1, x.w, where=x.mask),
    "concatenate out": lambda x: np.concatenate([x.i[:2], x.j[:4]], out=x.v),
    "cumsum out": lambda x: np.cumsum(x.i, out=x.v),
    "dot out": lambda x: np.dot(x.square, x.square, x.square),
    "einsum out": lambda x: np.einsum("ij,j->i", x.m, x.v[:3], out=x.v[:4]),
    "fft out": lambda x: np.fft.fft(x.z, axis=0, out=x.z),
    "mean out on the host": lambda x: np.mean(x.m, 0, None, (out := np.zeros(3))) is out,
    "nan_to_num in place": lambda x: np.nan_to_num(x.odd, copy=False),
    "quantile out": lambda x: np.quantile(x.m, 0.3, 0, x.v[:3]),
    "round out": lambda x: np.round(x.v, 1, x.w),
    "take out": lambda x: np.take(x.v, x.i, out=x.w),
    "weights": lambda x: (np.average(x.m, 1, x.w[:3], True), np.bincount(x.i, x.w), np.cov(x.m, aweights=x.w[:3])),
    "weights from flat": lambda x: np.average(x.v, weights=x.w.flat),
    "unique": lambda x: np.unique(x.j, True, True, True),
    "views after a look at the values": lambda x: (np.real_if_close(x.z, 1e300), np.trim_zeros(x.i[1:])),
    "views as results": lambda x: (np.einsum("ii->i", x.square), np.split(x.v, x.i[1:3]), np.diff(x.v, 0)),
    "views of a broadcast": lambda x: np.broadcast_to(x.v, (3, 6)).T[::2].reshape(3, 3, 1),
    "empty": lambda x: (np.sum(x.m[:0], 0), np.add(x.m[:0], 1, out=x.m[4:]), np.sort(x.m[:, :0])),
    "0-D": lambda x: (np.add(x.v[0, ...], 1, out=x.v[1, ...]), np.cumsum(x.v[0]), np.round(x.v[2], 1)),
}

GROUPS = {"surveyed": SURVEYED, "method": METHODS, "operator": OPERATORS, "subscript": SUBSCRIPTS, "keywords": KEYWORDS}


def sharing(results, inputs):
    """For each array among the results, what it has in common with the inputs, and what kind of array it is."""
    found = []
    for x in leaves(results):
        if isinstance(x, vk.VkArray | np.ndarray | np.generic):
            shared = [(name, x is given) for name, given in inputs.used.items() if np.shares_memory(x, given)]
            found.append((shared, vk.isscalar(x)))
    return found


class Trial:
    """One call, and what NumPy makes of it."""

    def __init__(self, call, storage):
        self._call, self._storage, self._on_host = call, storage, Inputs(np.array)
        self._expected = call(self._on_host)

    def run(self, refusals, *, judged=True):
        inputs = Inputs(lambda x: vk.asarray(x, storage=self._storage))
        with refusals as steps, vk.profile() as counts:
            got = self._call(inputs)
        if judged:
            compare(got, self._expected)
            compare(list(inputs.used.values()), list(self._on_host.used.values()))
            assert sharing(got, inputs) == sharing(self._expected, self._on_host)
        return steps, counts.fallbacks


@contextlib.contextmanager
def noted(failures, name):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            yield
    except Exception as error:
        failures[name] = f"{type(error).__name__}: {' '.join(str(error).split())}"


@pytest.mark.parametrize(("group", "storage"), [*((group, "buffer") for group in GROUPS), ("keywords", "texture")])
def test_a_call_that_is_refused_outright(group, storage):
    failures, fallbacks = {}, set()
    for name, call in GROUPS[group].items():
        with noted(failures, name):
            fallbacks.update(Trial(call, storage).run(calls_refused())[1])
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    assert len(fallbacks) > (300 if group == "surveyed" else 3)


@pytest.mark.parametrize("group", GROUPS)
def test_a_call_that_is_refused_at_one_of_its_steps(group):
    failures, tried = {}, 0
    for name, call in GROUPS[group].items():
        with noted(failures, name):
            trial = Trial(call, "buffer")
            trial.run(steps_refused())
            count = len(trial.run(steps_refused(lambda number: False), judged=False)[0])
            for refused in sorted({*np.linspace(0, count - 1, min(count, MOST_REFUSALS), dtype=int).tolist()}):
                with noted(failures, f"{name}, step {refused} of {count}"):
                    steps, fallbacks = trial.run(steps_refused(refused.__eq__))
                    # A call may take fewer steps the second time, since tables and counts are kept.
                    assert fallbacks or len(steps) <= refused
                    tried += len(fallbacks)
    assert not failures, "\n".join(f"{name}: {why}" for name, why in failures.items())
    assert tried > len(GROUPS[group])
