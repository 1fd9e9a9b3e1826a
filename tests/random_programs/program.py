"""One random program: how the device is tuned, how large its arrays are, and what it does."""

import numpy as np
from oracles import templates_checked
from tuning import SHRUNK, tuned

from . import rounded
from .loops import LoopStatements

# The share of programs, and the size of their arrays. Zero is a few elements along each axis.
SCALES = [(0.3, 0), (0.38, 8192), (0.24, 1 << 17), (0.06, 1 << 20), (0.018, 1 << 22), (0.002, 1 << 24)]


class Program(LoopStatements):
    def __init__(self, seed, scale=None):
        super().__init__(seed)
        (drawn,) = self.random.choices([size for _, size in SCALES], [share for share, _ in SCALES])
        self.scale = drawn if scale is None else scale
        self.as_gpu = self.random.random() < 0.7
        shrinks = self.scale <= 8192 and self.random.random() < 0.6
        names = [name for name in SHRUNK if not name.endswith("_PER_TEMPLATE")]
        self.shrunk = [name for name in names if shrinks and self.random.random() < (0.8 if SHRUNK[name] else 0.2)]

    def run(self, steps=12, *, loops=False):
        actions = [self.view, self.compute, self.write, self.reduce, self.combine] * 3
        actions += [self.update, self.drop, self.repeat, self.scatter, self.round] * 2
        actions += [self.rearrange, self.create, self.read, self.evaluate, self.count_in_floats]
        if loops:
            actions += [self.loop] * 14 + [self.update_masked, self.spread] * 6
            self.shrunk += ["PLANS_PER_TEMPLATE", "CALLS_PER_TEMPLATE"] if self.random.random() < 0.8 else []
        self.lines.append(f"# tuned(gpu={self.as_gpu}, shrunk={self.shrunk})")
        try:
            with tuned(gpu=self.as_gpu, shrunk=self.shrunk), templates_checked(), np.errstate(all="ignore"):
                self.create()
                for _ in range(steps if self.scale < 1 << 20 else steps // 2):
                    self.random.choice(actions)()
                for name in self.random.sample(list(self.host), len(self.host)):
                    self.read(name)
        except Exception as error:
            error.add_note("\n".join(self.lines))
            raise

    def round(self):
        name, x = self.pick(lambda x: x.ndim and x.size and abs(x.real).max() < 1e7 and np.isfinite(x).all())
        if name is None or self.may_underflow():
            return
        dtype = self.random.choice(["c8", "c16"] if x.dtype.kind == "c" else ["f4", "f8"])
        floats, axis = f"{name}.astype({dtype!r})", self.random.randrange(x.ndim)
        forms = [f"{floats} * 0.37", f"np.roll({floats}, 1, {axis}) + 0.1", f"{floats} - np.flip({floats}, {axis}) / 3"]
        forms.append(f"{floats} / 7 + {name}.any({axis}, keepdims=True)")
        rounded.check(self.random, self.random.choice(forms), self.device, self.lines)
