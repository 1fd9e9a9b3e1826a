"""Ways to draw arguments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


def any_bits(rng: np.random.Generator, dtype: type, count: int) -> np.ndarray:
    """Every exponent is equally likely; subnormals and NaNs occur."""
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def landmarks(dtype: type) -> np.ndarray:
    """The floats at which special cases begin and end."""
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny / 3, info.tiny, info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps]
    sizes += [1.5, 2, 2.5, 3, 1 / info.eps - 0.5, 1 / info.eps + 1, 2 / info.eps, info.max, np.inf, np.nan]
    return np.concatenate([np.array(sizes, dtype), -np.array(sizes, dtype)])


def combinations(*axes: np.ndarray) -> np.ndarray:
    """One row for each axis, and one column for each way to take an element from all of them."""
    return np.array([grid.ravel() for grid in np.meshgrid(*axes)])


@dataclass(frozen=True)
class Sampler:
    """Each method draws `count` real numbers for a float type."""

    rng: np.random.Generator
    dtype: type
    count: int

    @property
    def info(self) -> np.finfo:
        return np.finfo(self.dtype)

    @property
    def overflow(self) -> float:
        """Where exp overflows."""
        return np.log(float(self.info.max))

    @property
    def underflow(self) -> float:
        """Where exp reaches the smallest subnormal."""
        return np.log(float(self.info.smallest_subnormal))

    def uniform(self, low: float, high: float) -> np.ndarray:
        return self.rng.uniform(float(low), float(high), self.count)

    def binades(self, low: float, high: float) -> np.ndarray:
        """Both signs, with sizes spread evenly over the powers of two from 2**low to 2**high."""
        return self.rng.choice([-1, 1], self.count) * 2.0 ** self.uniform(low, high)

    def near(self, centre: float | np.ndarray) -> np.ndarray:
        """From one ULP of `centre` to all of it away."""
        return centre * (1 + self.binades(-self.info.nmant - 1, 0))

    def anything(self) -> np.ndarray:
        return any_bits(self.rng, self.dtype, self.count)


def everywhere(crowds: Callable[[Sampler], list[np.ndarray]]) -> Callable[[Sampler], np.ndarray]:
    """Arguments from the whole domain, and these crowds where the method changes or the result leaves the range.

    A crowd has one row for each operand, or is flat if there is just one.
    """

    def arguments(s: Sampler) -> np.ndarray:
        parts = [np.atleast_2d(crowd) for crowd in crowds(s)]
        operands = range(len(parts[0]))
        parts += [[s.anything() for _ in operands], [s.binades(-60, 60) for _ in operands]]
        return np.hstack([*parts, combinations(*(landmarks(s.dtype) for _ in operands))], dtype=s.dtype)

    return arguments
