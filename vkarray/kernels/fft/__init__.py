"""Discrete Fourier transforms along the middle axis of a dense (outer, length, inner) buffer."""

from .transforms import Transform, run_length, transform

__all__ = ["Transform", "run_length", "transform"]
