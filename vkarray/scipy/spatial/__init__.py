"""Of `scipy.spatial`, the distances run on the device."""

from ..serving import other_names as _other_names
from . import distance

__all__ = ["distance"]

__getattr__ = _other_names("spatial")
