"""Statements repeated while their slices move, grow, shrink and come to overlap; masked updates; and row totals."""

from .exact import ExactStatements

# `A` and `B` are keys of one shape into `x` and `y`, which may be one array, and `t` counts the turns.
WRITES = [
    "x[{A}] = y[{B}]",
    "x[{A}] += y[{B}]",
    "x[{A}] = x[{A}] * y[{B}] + y[{A}]",
    "x[{A}] = np.where(y[{B}] > {t} / 2, x[{A}], y[{B}])",
    "x[{A}] = np.roll(y[{B}], {t}, {axis})",
    "x[{A}] = (y[{B}] > 1).sum({axis}, keepdims=True) % 5",
    "x[{A}] = {t} % 4",
    "x[{A}][y[{B}] > 1] += x.dtype.type(1)",
]
VALUES = [
    "x[{A}] + y[{B}] * {t}",
    "(x[{A}] > y[{B}]).sum({axis})",
    "(x[{A}] != 0).astype('f8').mean({axis})",
    "(x[{A}] > y[{B}]).astype('f4').sum()",
    "(x[{A}] + 0).max({axis})",
    "x[{A}].argmax({axis})",
    "np.concatenate([x[{A}], y[{B}]], {axis})",
    "np.stack([x[{A}], y[{B}], x[{B}]], {axis})",
    "np.diff(x[{A}], axis={axis})",
    "np.pad(x[{A}], 1)",
    "np.clip((x[{A}] != 0) * 3.0, {t} / 4, 2.5)",
    "(x[{A}] > 1).astype('i4') @ (y[{B}] > 0).astype('i4').reshape(-1, x[{A}].shape[-1])[0]",
    "x[{A}].take(xp.arange({t} + 1) % x[{A}].shape[{axis}], {axis})",
    "x[{A}].reshape(-1) + y[{B}].T.ravel()",
]
MASKED = [
    "x[{M}] += x.dtype.type(1)",
    "x[{M}] = y[{M}]",
    "x[{M}] = x[{M}] + y[{M}] * (x[{M}] > 2)",
    "x[{M}] = np.where(y[{M}] > 1, x[{M}], y[{M}])",
    "kept = x[{M}] + 0; x[{M}] = y[{M}]; y[{M}] = kept",
    "kept = y[{M}]; kept += kept; x[{M}] = kept",
    "kept = x[{M}]; x[...] = 1; x[{M}] = kept",
    "kept = x[{M}]; mask[...] = ~mask; kept = kept + 0",
]
# `K` reduces along some axes and keeps them. The order of summation cannot show in any of these.
SPREAD = [
    "x >= (y != 0).sum({K}) % 4",
    "np.where(y > 1, x, (x + 0).max({K}))",
    "(x + 0 == (x + 0).min({K})).sum({K})",
    "(x > 1) / (1 + (y > 1).astype('f4').sum({K}))",
    "((x > 1) - (x > 1).astype('f8').sum({K})).sum({K}) + (y > 2)",
    "(x > 0) + x.argmax(-1, keepdims=True) + y.any({K})",
    "np.flip(x) > np.flip((y > 1).sum({K}), 0)",
]


class LoopStatements(ExactStatements):
    def pair(self):
        """Names an array `x`, and `y`: the same, or another of its shape and dtype."""
        name, x = self.pick(lambda x: x.ndim and 1 < x.size <= 8 * self.most and x.flags.writeable)
        if name:
            other = self.random.choice([name, name, f"np.flip({name}).copy('C')", f"np.flip({name}).copy('F')"])
            self.execute(f"x, y = {name}, {other}")
        return x

    def path(self, extent, turns):
        """For each turn, two slices of one length along an axis."""
        kind = self.random.choice(["whole", "still", "moves", "moves", "grows", "shrinks", "jumps"])
        step = self.random.choice([1, 1, 1, 2, -1]) if extent > 2 else 1
        most = -(-extent // abs(step))
        pace, length = self.random.choice([1, 1, 2, 4, max(1, most // turns)]), self.random.randint(1, most)
        for turn in range(turns):
            lengths = {"whole": most, "grows": 1 + turn * pace, "shrinks": most - turn * pace}
            now = self.random.randint(1, most) if kind == "jumps" else min(max(lengths.get(kind, length), 1), most)
            reach = (now - 1) * abs(step) + 1
            room = extent - reach + 1
            first = self.random.randrange(room) if kind == "jumps" else turn * pace * (kind == "moves") % room
            # The second starts at the far end and comes the other way, so the two meet and part.
            starts = first, room - 1 - first
            yield [
                f"{s}:{s + reach}:{step}" if step > 0 else f"{s + reach - 1}:{s - 1 if s else ''}:-1" for s in starts
            ]

    def loop(self):
        x = self.pair()
        if x is None:
            return
        turns = self.random.randint(5, 12 if x.size < 100_000 else 6)
        paths = [[*self.path(n, turns)] for n in x.shape]
        if dropped := x.ndim > 1 and self.random.random() < 0.4:
            n = x.shape[along := self.random.randrange(x.ndim)]
            paths[along] = [(str(turn % n), str(-1 - turn % n)) for turn in range(turns)]
        axis = self.random.randrange(x.ndim - dropped)
        body, eagerness = self.random.sample(WRITES + VALUES, self.random.randint(1, 2)), self.random.random()
        for turn, items in enumerate(zip(*paths)):
            a, b = (", ".join(key) for key in zip(*items))
            for form in body:
                line = form.format(A=a, B=b, t=turn, axis=axis).replace("*", self.times)
                if form in WRITES:
                    target, equals, source = line.partition(" = ")
                    self.execute(line, f"{target} = np.array({source})" if equals else None)
                    continue
                self.define(f"({line}).copy()")
                if self.random.random() < 2 * eagerness:
                    self.read(f"v{self.count}")
                    self.execute(f"del v{self.count}")
        self.execute("del x, y")

    def spread(self):
        """Reductions whose results meet the rows that they came from."""
        x = self.pair()
        if x is None:
            return
        axes = self.random.choice([-1, -1, -1, 0, tuple(range(self.random.randrange(x.ndim), x.ndim))])
        for form in self.random.sample(SPREAD, self.random.randint(1, 2)):
            self.define(f"({form.format(K=f'{axes}, keepdims=True')}).copy()")
        if self.random.random() < 0.3:
            self.execute(f"x[...] = (x > 1) + (y > 1).sum({axes}, keepdims=True) % 3")
        self.execute("del x, y")

    def update_masked(self):
        x = self.pair()
        if x is None:
            return
        first = self.random.choice([0, 0, self.random.randrange(x.ndim)])
        stop = self.random.choice([x.ndim, self.random.randint(first + 1, x.ndim)])
        flags = f"y[{'0, ' * first}{':, ' * (stop - first)}{'-1, ' * (x.ndim - stop)}] > {self.random.randint(0, 3)}"
        self.execute(f"mask, kept = {flags}, x")
        form = self.random.choice(MASKED)
        # Written out, the mask is made again at each mention, which must happen before anything is written.
        mask = flags if ";" not in form and self.random.random() < 0.5 else "mask"
        self.execute(form.format(M=":, " * first + mask).replace("*", self.times))
        self.define("kept.copy()")
        self.execute("del x, y, mask, kept")
