"""Discrete Fourier transforms along the middle axis of a dense (outer, length, inner) buffer."""

from .lines import Lines
from .transforms import complex_transform, real_forward, real_inverse

__all__ = ["Lines", "complex_transform", "real_forward", "real_inverse"]
