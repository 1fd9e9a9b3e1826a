"""Random statements. Every operation in them is exact, so results must agree to the bit whatever is fused."""

import math
import random

import numpy as np
from support import DTYPES, assert_same, sample

import vkarray as vk

from . import sizes

# Above this, a number times a difference of numbers is never a float32 subnormal, which a device may flush.
SMALLEST_FACTOR = 1e-15


class ExactStatements:
    """Keeps each variable twice, as an ndarray and as a VkArray, and runs the same source text on both."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.host, self.device, self.lines = {}, {}, []
        self.count = 0
        self.dtypes = self.random.sample([*DTYPES, "f4"], 2)
        self.last = None
        self.scale = 0

    @property
    def most(self):
        """The size of arrays that may still grow."""
        return min(max(self.scale, 25_000), 1 << 21)

    @property
    def times(self):
        """`*` where it is exact. NumPy's complex products depend on the processor."""
        return "+" if {"c8", "c16"} & set(self.dtypes) or self.may_underflow() else "*"

    def may_underflow(self):
        wide = (x for x in self.host.values() if x.dtype in ("f4", "f8"))
        return any(((x != 0) & (abs(x) < SMALLEST_FACTOR)).any() for x in wide)

    def execute(self, line, on_host=None):
        self.lines.append(line)
        self.last = line, on_host
        exec(on_host or line, {"np": np, "xp": np}, self.host)
        exec(line, {"np": np, "xp": vk}, self.device)

    def repeat(self):
        """A line that has run before takes the short cuts of a loop."""
        if self.last and not self.last[0].startswith("del") and not self.may_underflow():
            self.execute(*self.last)

    def evaluate(self):
        names = self.random.sample(list(self.host), self.random.randint(1, len(self.host)))
        self.lines.append(f"vk.evaluate({', '.join(names)})")
        vk.evaluate(*map(self.device.get, names))

    def define(self, expression):
        self.count += 1
        self.execute(f"v{self.count} = {expression}")

    def pick(self, wanted=lambda x: True):
        names = [name for name, x in self.host.items() if wanted(x)]
        # Views and reductions make ever smaller arrays, which would soon crowd out the large ones.
        weights = [1 + math.isqrt(self.host[name].size) // 16 for name in names]
        name = self.random.choices(names, weights)[0] if names else None
        return name, self.host.get(name)

    def shape(self):
        if self.scale and (not self.host or self.random.random() < 0.7):
            return sizes.shape_of(self.random, sizes.size_near_a_boundary(self.random, self.scale))
        shape = sizes.small_shape(self.random)
        if shape and self.random.random() < 0.03:
            shape[self.random.randrange(len(shape))] = 0
        return shape

    def create(self):
        shape, dtype = self.shape(), self.random.choice(self.dtypes)
        storage = self.random.choice(["texture", "buffer"])
        if math.prod(shape[:-2]) > 500 or max(shape, default=0) > 4096:
            storage = "buffer"
        self.random.choice([self.upload] * 3 + [self.generate] * 3 + [self.draw])(shape, dtype, storage)

    def upload(self, shape, dtype, storage):
        self.count += 1
        name, order = f"v{self.count}", self.random.choice("CCCF")
        self.lines.append(
            f"{name} = vk.asarray(sample({dtype!r}, {shape}, {self.count}), order={order!r}, storage={storage!r})"
        )
        self.host[name] = np.asarray(sample(dtype, shape, self.count), order=order)
        self.device[name] = vk.asarray(self.host[name], storage=storage)

    def generate(self, shape, dtype, storage):
        """An array that no kernel needs to load."""
        size, rows = math.prod(shape), shape[0] if shape else 1
        columns = size // max(rows, 1)
        ranges = ", ".join(f"xp.arange({n}) % 11" for n in shape)
        options = [f"xp.arange({size})", f"(xp.arange({size}) * 7919 % 101)", f"xp.linspace(0, 40, {size})"]
        options += [f"xp.ones({size})", f"xp.eye({rows}, {columns}, 1)", f"xp.tri({rows}, {columns})"]
        options += [f"sum(xp.meshgrid({ranges}, indexing='ij'))"] if shape else []
        self.define(f"{self.random.choice(options)}.astype({dtype!r}).reshape({shape})")

    def draw(self, shape, dtype, storage):
        """NumPy's side gets the numbers of a second draw from the same seed."""
        self.count += 1
        call = self.random.choice(["random({}) * 4", "integers(0, 9, {})", "standard_normal({}) + 8"]).format(shape)
        source = f"vk.asarray(vk.random.default_rng({self.count}).{call}).astype({dtype!r})"
        self.lines.append(f"v{self.count} = {source}")
        self.host[f"v{self.count}"], self.device[f"v{self.count}"] = np.array(eval(source)), eval(source)

    def stretch(self, extent, length):
        """A slice that picks `length` of `extent` elements."""
        if not length:
            return "0:0"
        step = self.random.choice([s for s in (1, 1, 1, 2, 3) if (length - 1) * s < extent])
        first = self.random.randint(0, extent - 1 - (length - 1) * step)
        last = first + (length - 1) * step
        return (
            f"{last}:{first - 1 if first else ''}:{-step}"
            if self.random.random() < 0.2
            else f"{first}:{last + 1}:{step}"
        )

    def key(self, shape):
        items = []
        for n in shape:
            if n and self.random.random() < 0.2:
                items.append(str(self.random.randrange(-n, n)))
            else:
                items.append(
                    self.stretch(n, self.random.choice([n, n, max(n - 1, 0), self.random.randint(min(n, 1), n)]))
                )
        return ", ".join([*items, "..."])

    def operand(self, shape):
        """An expression that broadcasts to `shape`, cut from any variable that is large enough."""
        name, x = self.pick(lambda x: x.size)
        if name is None or self.random.random() < 0.15:
            return str(self.random.randint(0, 3))
        axes = self.random.sample(range(x.ndim), x.ndim) if self.random.random() < 0.3 else list(range(x.ndim))
        wanted = [None] * (x.ndim - len(shape)) + list(shape[max(0, len(shape) - x.ndim) :])
        extents = [x.shape[axis] for axis in axes]
        items = [
            "-1" if n is None else self.stretch(extent, n if n <= extent else 1) for n, extent in zip(wanted, extents)
        ]
        return f"{name}.transpose({axes})[{', '.join([*items, '...'])}]"

    def view(self):
        name, x = self.pick()
        factors = [p for p in (2, 3, 4, 5) if x.size and x.size % p == 0]
        options = [
            f"{name}[{self.key(x.shape)}]",
            f"{name}[{self.key(x.shape)}]",
            f"{name}.transpose({self.random.sample(range(x.ndim), x.ndim)})",
            f"{name}.reshape(-1)",
            f"{name}.reshape({self.random.choice(factors or [1])}, {-1 if x.size else 0})",
            f"{name}.squeeze()",
        ]
        if x.ndim < 5 and x.size <= self.most:
            options.append(f"np.expand_dims({name}, {self.random.randint(-x.ndim - 1, x.ndim)})")
            options.append(f"np.broadcast_to({name}, {(self.random.randint(1, 3), *x.shape)})")
        self.define(self.random.choice(options))

    def expression(self, first, shape):
        second, third = self.operand(shape), self.operand(shape)
        forms = ["{} + {}", "{} * {}", "{} > {}", "np.where({} > 1, {}, {})", "({} + {}) * {}", "({} != {}) + {}"]
        return self.random.choice(forms).replace("*", self.times).format(first, second, third)

    def compute(self):
        name, x = self.pick()
        self.define(self.expression(name, x.shape))

    def reduce(self):
        name, x = self.pick(lambda x: x.size)
        if name is None:
            return
        axes = tuple(self.random.sample(range(x.ndim), self.random.randint(0, x.ndim)))
        keep = f"keepdims={self.random.random() < 0.5}"
        axis = self.random.choice([None, *range(x.ndim)])
        options = [f"({name} > 1).sum({axes}, {keep})", f"{name}.any({axes}, {keep})", f"{name}.argmax({axis}, {keep})"]
        # Adding zero leaves one sign of zero, so that the order of comparisons cannot show.
        options.append(f"({name} + 0).max({axes}, {keep})")
        if x.dtype.kind not in "fc":
            options.append(f"{name}.sum({axes}, {keep})")
        self.define(self.random.choice(options))

    def rearrange(self):
        name, x = self.pick(lambda x: x.ndim and 0 < x.size <= self.most)
        if name is None:
            return
        axis = self.random.randrange(x.ndim)
        indices = [self.random.randrange(-x.shape[axis], x.shape[axis]) for _ in range(self.random.randint(1, 6))]
        options = [f"np.take({name}, {indices}, {axis})", f"np.take({name}, {indices[0]}, {axis})"]
        options.append(f"np.roll({name}, {indices[0]}, {axis}).copy()")
        options.append(f"np.concatenate([{name}, {name} + 2][::-1] * {self.random.choice([1, 3])}, {axis}).copy()")
        options.append(f"{name}.copy({self.random.choice('CFK')!r})")
        self.define(self.random.choice(options))

    def combine(self):
        """Kernels that are not fused."""
        name, x = self.pick(lambda x: x.ndim and 0 < x.size <= 2 * self.most)
        if name is None:
            return
        axis = self.random.randrange(x.ndim)
        options = [f"{name}[{name} > 1]", f"np.sort({name} + 0, {axis})", f"np.argsort({name}, {axis}, stable=True)"]
        options += [f"({name} > 1).cumsum({axis})", f"np.nonzero({name})[{axis}]", f"{name}[{self.fancy(x)}]"]
        options.append(f"{name}.take({self.indices(x.shape[axis], x.shape[axis])}, {axis})")
        if math.prod(n + 2 for n in x.shape) <= 4 * self.most:
            options.append(f"np.pad({name}, 1, {self.random.choice(['constant', 'edge', 'wrap'])!r})")
        if x.dtype.kind != "c":
            options.append(f"np.maximum.accumulate({name} + 0, {axis})")
        if x.dtype.kind in "biu":
            options += self.of_integers(name, x, axis)
        self.define(f"{self.random.choice(options)}.copy()")

    def of_integers(self, name, x, axis):
        flat, taps = f"{name}.ravel()", self.random.choice([3, 9, 130])
        options = [f"{name}.cumsum({axis})", f"np.unique({name})", f"np.searchsorted(np.sort({flat}), {name})"]
        options += [f"np.bincount({flat}.astype('i8') & {self.random.choice([7, 8191])})"]
        options += [f"np.bincount({flat}.astype('i8') & 63, {flat} > 1)", f"np.median({name}.astype('i4'))"]
        options += [f"np.convolve({flat}.astype('i4'), xp.arange({taps}, dtype='i4'))"]
        if x.ndim > 1 and min(x.shape[-2:]) < 300:
            options += [f"({name} @ {name}.mT)" if x.shape[-2] <= x.shape[-1] else f"({name}.mT @ {name})"] * 2
        return options

    def count_in_floats(self):
        """Sums of small whole numbers, and products of signs, are exact in any order. One lost term would show."""
        name, x = self.pick(lambda x: x.ndim and 0 < x.size < 1 << 24)
        if name is None:
            return
        flags, axis = f"({name} != 0).astype({self.random.choice(['f4', 'f8'])!r})", self.random.randrange(x.ndim)
        options = [f"{flags}.sum()", f"{flags}.sum({axis})", f"{flags}.cumsum({axis})"]
        options += [f"(1 - 2 * {flags}).cumprod({axis})", f"(1 - 2 * {flags}).prod({axis})"]
        if x.ndim > 1:
            options += [f"({flags}[..., :150, :] @ {flags}[..., :200, :].mT)"] * 2 if x.size <= 2 * self.most else []
        self.define(f"{self.random.choice(options)}.copy()")

    def indices(self, count, extent):
        """Generated ones, with repeats and negative ones among them."""
        return f"(xp.arange({count}) * {self.random.choice([1, 3, 7919])} % {2 * extent} - {extent})"

    def fancy(self, x):
        count = self.random.randint(1, 5)
        lists = self.random.sample(range(x.ndim), self.random.randint(1, min(2, x.ndim)))
        picks = {a: [self.random.randrange(-x.shape[a], x.shape[a]) for _ in range(count)] for a in lists}
        return ", ".join(str(picks.get(axis, "::-1")) for axis in range(x.ndim))

    def scatter(self):
        name, x = self.pick(lambda x: x.ndim and x.size and x.flags.writeable)
        if name and self.random.random() < 0.5:
            count = self.random.choice([len(x), len(x) // 3 + 1, 2 * len(x)])
            key = self.indices(count, len(x))
            values = f"(xp.arange({count}) % 5).astype({name}.dtype).reshape({[-1] + [1] * (x.ndim - 1)})"
            adds = x.dtype.kind in "iu" and self.random.random() < 0.5
            self.execute(f"np.add.at({name}, {key}, {values})" if adds else f"{name}[{key}] = {values}")
        elif name:
            key, number = self.random.choice([self.fancy(x), f"{name} > 2"]), self.random.randint(0, 3)
            self.execute(f"{name}[{key}] {self.random.choice(['=', '+='] if x.dtype != bool else ['='])} {number}")

    def target(self):
        name, x = self.pick(lambda x: isinstance(x, np.ndarray) and x.flags.writeable)
        if name is None:
            return None, None
        target = f"{name}[{self.key(x.shape)}]"
        return target, eval(target, {}, self.host)

    def castable(self, source, dtype):
        """Floats out of an integer's range have no defined value, and NumPy warns of that."""
        unsafe = np.result_type(eval(source, {"np": np}, self.host)).kind in "fc" and dtype.kind in "iu"
        return f"({source}) > 0" if unsafe else source

    def write(self):
        target, x = self.target()
        if target:
            source = self.operand(x.shape)
            if self.random.random() < 0.5 and not source.isdigit():
                source = self.expression(source, x.shape)
            source = self.castable(source, x.dtype)
            # NumPy's own assignment does not see every overlap, so its side is given a copy.
            self.execute(f"{target} = {source}", f"{target} = np.array({source})")

    def update(self):
        target, x = self.target()
        if target:
            source = self.operand(x.shape)
            if not np.can_cast(np.result_type(x, eval(source, {}, self.host)), x.dtype, "same_kind"):
                source = f"{source} > 1"
            self.execute(f"{target} {self.random.choice('+' + self.times)}= {source}")

    def read(self, name=None):
        name = name or self.pick()[0]
        self.lines.append(f"np.asarray({name})")
        got, expected = self.device[name], self.host[name]
        assert_same(got, expected)
        if got.storage == "texture" and got.base is None and got.size and got.itemsize <= 4:
            channels = (1, 1, 1, *got.shape)[-3]
            quads = vk.texels(got).reshape(-1, -(-channels // 4), *(1, 1, *got.shape)[-2:], 4)
            assert not quads[:, -1, ..., channels % 4 or 4 :].view(np.uint8).any(), "padding is not zero"

    def drop(self):
        if len(self.host) > 2:
            self.execute(f"del {self.pick()[0]}")
