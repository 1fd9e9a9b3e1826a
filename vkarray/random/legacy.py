"""NumPy's older interface, whose methods are also the functions of the module."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arguments import refuse
from .generator import Generator
from .stream import Stream


class RandomState(Generator):
    """`numpy.random.RandomState` on the device. Its stream is that of `default_rng` with the same seed."""

    _COUNTERPART = np.random.RandomState

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed)

    def seed(self, seed: Any = None) -> None:
        self.bit_generator = Stream(seed)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        return self.bit_generator.state

    def set_state(self, state: dict[str, Any]) -> None:
        self.bit_generator.state = state

    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: DTypeLike = int) -> Any:
        return self.integers(low, high, size, dtype)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        low, high = (1, low) if high is None else (low, high)
        return self.integers(low, high, size, endpoint=True)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:  # type: ignore[override]
        refuse(np.ndim(a) > 1, "a must be 1-dimensional")
        return super().choice(a, size, replace, p)
