"""Random programs, run on NumPy and on the device in step."""

from .program import Program

__all__ = ["Program"]
