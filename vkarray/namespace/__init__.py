"""What it takes, beyond the routines, for `import vkarray as np` to stand in for NumPy."""

from typing import Any

import numpy as np

from .. import routines  # noqa: F401
from ..routines.creation.ndarray import ndarray
from ..routines.dtypes import finfo, iinfo
from .control import evaluate, memory, synchronize, texels, trim_memory
from .index_tricks import c_, mgrid, ogrid, r_
from .inspection import Info
from .numbers_only import NeverAMethod, NumbersOnlyUfunc, numbers_only, served
from .python_functions import frombuffer, isscalar, nditer, vectorize

# Each of NumPy's public names that means something else here, and our own.
OURS: dict[str, Any] = {
    **served(np, "vkarray"),
    **{name: NumbersOnlyUfunc(x) for name, x in vars(np).items() if isinstance(x, np.ufunc)},
    "c_": c_, "isscalar": isscalar, "mgrid": mgrid, "ndarray": ndarray, "ogrid": ogrid, "r_": r_,
    "frombuffer": numbers_only(frombuffer, np.frombuffer), "nditer": NeverAMethod(nditer), "vectorize": vectorize,
    "__array_namespace_info__": Info, "evaluate": evaluate, "finfo": finfo, "iinfo": iinfo,
    "memory": memory, "synchronize": synchronize, "texels": texels, "trim_memory": trim_memory,
}  # fmt: skip
