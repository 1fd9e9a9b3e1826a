"""`numpy.lib.stride_tricks`. A view that shows an element twice is read-only."""

from numpy.lib import stride_tricks as _numpys

from ..namespace.numbers_only import numbers_only as _numbers_only
from ..routines.indexing import as_strided_sliding_window_view as _ours

__all__ = ["as_strided", "sliding_window_view"]

as_strided = _numbers_only(_ours.as_strided, _numpys.as_strided, __name__)
sliding_window_view = _numbers_only(_ours.sliding_window_view, _numpys.sliding_window_view, __name__)
