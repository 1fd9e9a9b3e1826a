"""`numpy.random` on a counter-based generator. Draws are pending nodes, and fuse into their readers."""

import numpy as _np

from .generator import Generator, default_rng
from .legacy import RandomState

_shared = RandomState()
ranf = sample = _shared.random_sample

__all__ = ["Generator", "RandomState", "default_rng", "ranf", "sample"]
# The rest are methods of the shared generator, but for the classes of seeds and bit generators, which are NumPy's.
_FROM_NUMPY = {
    name: getattr(_shared, name, None) or getattr(_np.random, name)
    for name in _np.random.__all__
    if name not in __all__
}
globals().update(_FROM_NUMPY)
__all__ += sorted(_FROM_NUMPY)
