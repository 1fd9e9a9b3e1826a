"""What it takes, beyond the routines, for `import vkarray as np` to stand in for NumPy."""

from typing import Any

import numpy as np

from .. import libraries, routines  # noqa: F401
from ..arrays.either import ndarray
from ..arrays.registry import exports
from .index_tricks import c_, mgrid, ogrid, r_
from .numbers_only import NumbersOnlyUfunc, numbers_only
from .python_functions import isscalar, nditer, vectorize

# Each of NumPy's public names that means something else here.
REPLACED: dict[str, Any] = {
    **{name: numbers_only(routine, getattr(np, name)) for name, routine in exports(np).items()},
    **{name: NumbersOnlyUfunc(x) for name, x in vars(np).items() if isinstance(x, np.ufunc)},
    "c_": c_, "isscalar": isscalar, "mgrid": mgrid, "ndarray": ndarray, "nditer": nditer, "ogrid": ogrid, "r_": r_,
    "vectorize": vectorize,
}  # fmt: skip
