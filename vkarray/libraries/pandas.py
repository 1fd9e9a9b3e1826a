"""pandas knows masks and numbers by their types, and so would take a VkArray for positions or for an object.

It has no list of array types to join. The functions through which it looks at keys and elements are wrapped instead,
and act as before on anything that is not a VkArray.
"""

from __future__ import annotations

import functools
import importlib
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import VkArray
from ..arrays.convert import holds_arrays
from ..arrays.host import downloaded
from ..arrays.trees import map_leaves


def _wrap(module_name: str, name: str, wrapper: Callable[..., Any]) -> None:
    module = importlib.import_module(module_name)
    original = getattr(module, name)
    setattr(module, name, functools.wraps(original)(functools.partial(wrapper, original)))


def _download_key(apply_if_callable: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Every key of `[]`, `loc` and `iloc` passes through here, as do the arguments of `where` and `assign`."""
    key = apply_if_callable(*args, **kwargs)
    return map_leaves(downloaded, key) if holds_arrays((key,)) else key


def _download_subject(classify: Callable[..., Any], subject: Any, /, *args: Any, **kwargs: Any) -> Any:
    """These functions say what kind of thing their first argument is."""
    return classify(downloaded(subject), *args, **kwargs)


def _holds_scalars(objects: Any) -> bool:
    """Whether the first element that is no number stands for one. A column of text costs a single look."""
    if not (type(objects) is np.ndarray and objects.dtype == object and objects.ndim == 1):
        return False
    first = next((x for x in objects if not (x is None or isinstance(x, numbers.Number | np.bool))), None)
    return isinstance(first, VkArray) and first._scalar


def _download_scalars(infer: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """These functions choose a dtype for Python objects, which is `object` if there are 0-D arrays among them."""
    result = infer(*args, **kwargs)
    if not (kwargs.get("convert", True) and _holds_scalars(result)):
        return result
    elements = np.fromiter(map(downloaded, result), object, len(result))
    return importlib.import_module("pandas._libs.lib").maybe_convert_objects(elements)


def tell_pandas() -> None:
    _wrap("pandas.core.common", "apply_if_callable", _download_key)
    _wrap("pandas.core.common", "is_bool_indexer", _download_subject)
    _wrap("pandas.core.dtypes.cast", "infer_dtype_from_scalar", _download_subject)
    _wrap("pandas._libs.lib", "maybe_convert_objects", _download_scalars)
    _wrap("pandas._libs.lib", "map_infer", _download_scalars)
