"""The array, and the one registry behind its protocols, its methods and the namespace."""

from . import pickles, ufuncs
from .array import VkArray
from .convert import arrays, as_array, assign, cast, deliver, device_of, new_array, supported
from .fallback import door
from .registry import implements

__all__ = [
    "VkArray", "arrays", "as_array", "assign", "cast", "deliver", "device_of", "door", "implements", "new_array",
    "pickles", "supported", "ufuncs",
]  # fmt: skip
