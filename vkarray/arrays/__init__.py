"""The array, and the one registry behind its protocols, its methods and the namespace."""

from . import ufuncs
from .array import VkArray
from .convert import arrays, as_array, assign, cast, deliver, device_of, new_array, supported
from .registry import implements

__all__ = [
    "VkArray", "arrays", "as_array", "assign", "cast", "deliver", "device_of", "implements", "new_array",
    "supported", "ufuncs",
]  # fmt: skip
