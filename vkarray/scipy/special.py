"""Special functions, as in `scipy.special`. They are those of `vkarray.special`."""

from .. import special as _special
from .serving import other_names as _other_names

__all__ = [*_special.__all__]
globals().update({name: getattr(_special, name) for name in __all__})

__getattr__ = _other_names("special")
