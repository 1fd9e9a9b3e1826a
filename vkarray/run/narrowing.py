"""A call on the device under `--float32`.

Its arguments are put in single precision, so that the routine computes in that by NumPy's ordinary rules. The results
that NumPy would have given in double precision are then marked as narrowed. One that still comes out in double
precision is rounded, so a function that the tables here do not know is only slower.
"""

from __future__ import annotations

import inspect
import operator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import DTypeLike, NDArray

from ..arrays import VkArray, cast
from ..arrays.registry import routine_for
from ..arrays.trees import leaves, map_leaves
from ..caches import cached
from .lending import NUMERIC, Function, Kwargs
from .precision import DOUBLE, SINGLE, announce, narrowed, rounded, seen_dtype

_WEAK = (int, float, complex)  # Python's numbers take the precision of the arrays that they meet.
_TYPED = (VkArray, ndarray, np.generic)

_ARITHMETIC = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide,
    "mod": np.remainder, "pow": np.power, "matmul": np.matmul,
}  # fmt: skip
_IN_PLACE = {getattr(operator, f"i{name}"): ufunc for name, ufunc in _ARITHMETIC.items()}
UFUNC_OF: dict[Function, np.ufunc] = {
    **{getattr(operator, name): ufunc for name, ufunc in _ARITHMETIC.items()}, **_IN_PLACE, divmod: np.divmod,
    operator.lt: np.less, operator.le: np.less_equal, operator.gt: np.greater, operator.ge: np.greater_equal,
    operator.eq: np.equal, operator.ne: np.not_equal,
}  # fmt: skip

# The tables go by name, which a method shares with its function.
# These promote the arguments at the given positions to one dtype, as a ufunc does.
_PROMOTED = {
    **dict.fromkeys(["column_stack", "concatenate", "dstack", "hstack", "stack", "vstack"], slice(1)),
    **dict.fromkeys(["append", "convolve", "correlate", "cross", "dot", "inner", "kron", "outer"], slice(2)),
    **dict.fromkeys(["allclose", "isclose", "solve", "tensordot", "vdot"], slice(2)),
    "clip": slice(3), "einsum": slice(None), "select": slice(1, 3), "where": slice(1, 3),
}  # fmt: skip
_DOUBLE_BY_DEFAULT = {"corrcoef", "cov", "empty", "eye", "identity", "ones", "tri", "zeros"}
_RANGES = {"arange", "linspace"}
_ON_BYTES = {"byteswap", "setfield"}
_ON_DTYPES = {"can_cast", "common_type", "min_scalar_type", "result_type"}


class NeedsNumPy(Exception):
    """The call would mean something else on the device. Nothing has been written, and NumPy is to make it."""


def in_single(function: Function, routine: Function | None, args: list[Any], kwargs: Kwargs, threshold: float) -> Any:
    """Call the function, or the routine that stands for it. The script's arrays come as their twins."""
    name, routine = function.__name__, routine or function
    is_plain_ufunc = not kwargs and (function in UFUNC_OF or type(function) is np.ufunc)
    if is_plain_ufunc and all(type(x) in _WEAK or _is_narrowed(x) for x in args):  # Time loops are made of these.
        return map_leaves(partial(_marked, args, True, False, threshold), routine(*args))
    if name in _ON_DTYPES:
        return function(*[np.empty(0, seen_dtype(x)) if type(x) is VkArray else x for x in args], **kwargs)
    arguments: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}  # By position or by name.
    given = [x for x in leaves(arguments) if isinstance(x, _TYPED)]
    dtype_key = _key_of(function, "dtype", len(args))
    dtype = _requested_dtype(name, arguments, dtype_key)
    out_key = _key_of(function, "out", len(args))
    out = arguments.get(out_key)
    updated = _updated_ndarray(arguments, out_key)
    if _needs_numpy(name, arguments, dtype) or (updated is not None and updated.size >= threshold):
        raise NeedsNumPy
    if updated is not None:  # The kernel is small, and NumPy would need all of the other operand's base on the host.
        return routine(*args, **kwargs)

    promoted = _promoted_operands(function, args, kwargs) if dtype is None else None
    is_double: bool | None  # Whether NumPy would give float results in double precision. None if that is not known.
    if dtype is not None:
        if is_double := dtype in SINGLE:
            arguments[dtype_key] = SINGLE[dtype]
            _round_host_operands(arguments, out_key)
    elif promoted is not None:
        if is_double := bool(promoted):
            arguments |= _promoted_to_single(function, promoted)
    else:
        if _may_round(name, args, given):
            _round_host_operands(arguments, out_key)
        is_double = _precision_of(given, leaves(arguments))

    result = routine(*[arguments.pop(i) for i in range(len(args))], **arguments)
    if promoted:  # A comparison, say, has no result that would tell.
        announce()
    is_conversion = dtype is not None and all(x is None for x in leaves(out))
    return map_leaves(partial(_marked, given, is_double, is_conversion, threshold), result)


def _seen(x: Any) -> Any:
    return seen_dtype(x) if type(x) is VkArray else x.dtype


def _is_narrowed(x: Any) -> bool:
    return type(x) is VkArray and x._base in narrowed


def _key_of(function: Function, parameter: str, count: int) -> int | str:
    """The parameter's position if it is among the `count` positional arguments, or else its name."""
    names = _positional(function)[:count]
    return names.index(parameter) if parameter in names else parameter


@cached(1024)
def _positional(function: Function) -> list[str]:
    """The routine is asked, since NumPy's compiled functions may have no signature. A method goes by its function's."""
    routine = routine_for(function) or routine_for(vars(np).get(function.__name__))
    parameters = inspect.signature(routine).parameters.values() if routine else ()
    return [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]


def _requested_dtype(name: str, arguments: dict[Any, Any], key: int | str) -> np.dtype[Any] | None:
    """The dtype that the call names, or that the function takes by default whatever its arguments' precision."""
    named: DTypeLike | None = arguments.get(key)
    if named is not None:
        return np.dtype(named)
    if name in _DOUBLE_BY_DEFAULT:
        return np.result_type(float, *[x.dtype for x in leaves(arguments) if isinstance(x, _TYPED)])
    fill = arguments.get(1, arguments.get("fill_value")) if name == "full" else None
    return np.dtype(type(fill)) if isinstance(fill, float | complex) else None


def _needs_numpy(name: str, arguments: dict[Any, Any], dtype: np.dtype[Any] | None) -> bool:
    if name == "view":  # The bytes that the script means exist only on the host.
        other = arguments.get(1, dtype)
        return other is not None and (_is_narrowed(arguments[0]) or np.dtype(other) in SINGLE)
    if name in _ON_BYTES:
        return _is_narrowed(arguments[0])
    if name in _RANGES:  # A step in single precision would add up its error, and so would miss the far end.
        has_floats = name == "linspace" or any(isinstance(x, float | np.floating) for x in arguments.values())
        return has_floats if dtype is None else dtype in SINGLE
    return "signature" in arguments or (dtype is not None and dtype not in NUMERIC)


def _updated_ndarray(arguments: dict[Any, Any], out_key: int | str) -> NDArray[Any] | None:
    """The one of `totals += x`. It keeps its digits, since it is small, or else a file's or a library's memory."""
    outs = [x for x in leaves(arguments.get(out_key)) if type(x) is ndarray and x.dtype in SINGLE]
    inputs = [x for key, x in arguments.items() if key != out_key and type(x) is ndarray]
    return next((out for out in outs for x in inputs if np.may_share_memory(x, out)), None)


def _promoted_operands(function: Function, args: list[Any], kwargs: Kwargs) -> dict[int, Any] | None:
    """By position, the arguments that NumPy would cast to double precision. None if its rule is not known."""
    ufunc = getattr(function, "__self__", None) if function.__name__ == "outer" else UFUNC_OF.get(function, function)
    if isinstance(ufunc, np.ufunc):
        operands = [np.asarray(x) if _is_list_of_numbers(x) else x for x in args]
        if not all(isinstance(x, (*_TYPED, *_WEAK)) for x in operands):
            return None
        return {i: operands[i] for i in _double_inputs(ufunc, *map(_kind, operands))}
    positions = range(len(args))[_PROMOTED.get(function.__name__, slice(0))]
    by_name = leaves([x for key, x in kwargs.items() if key != "out"])
    operands = [x for x in leaves([args[i] for i in positions]) if isinstance(x, (*_TYPED, *_WEAK))]
    if not operands or any(isinstance(x, _TYPED) for x in by_name):
        return None
    common = np.result_type(*[_seen(x) if isinstance(x, _TYPED) else x for x in operands])
    return {i: args[i] for i in positions if common in SINGLE}


def _kind(x: Any) -> Any:
    """An operand as `resolve_dtypes` takes it."""
    if isinstance(x, _TYPED):
        return _seen(x)
    return type(x) if type(x) in _WEAK else np.asarray(x).dtype


def _is_list_of_numbers(x: Any) -> bool:
    return isinstance(x, list | tuple) and VkArray not in map(type, leaves(x))


@cached(1024)
def _double_inputs(ufunc: np.ufunc, *kinds: Any) -> list[int]:
    loop = ufunc.resolve_dtypes((*kinds, *[None] * ufunc.nout))
    return [i for i in range(ufunc.nin) if loop[i] in SINGLE]


def _promoted_to_single(function: Function, operands: dict[int, Any]) -> dict[int, Any]:
    """Integers are cast too, since an int32 or an int64 would promote a float32 back to float64."""
    if function in _IN_PLACE:  # A copy of the destination would take the write with it.
        return {1: _single(operands[1])} if 1 in operands else {}
    if any(isinstance(x, VkArray | ndarray) for x in leaves(operands)):
        return dict(map_leaves(_single, operands))
    return dict(map_leaves(lambda x: rounded(np.asarray(x))[()], operands))  # As in `np.where(mask, 1.0, 0.0)`.


def _single(x: Any) -> Any:
    if isinstance(x, np.generic):
        return x.item()
    if not isinstance(x, VkArray | ndarray) or x.dtype in DOUBLE:
        return x
    return rounded(x) if isinstance(x, ndarray) else cast(x, np.complex64 if x.dtype.kind == "c" else np.float32)


def _is_short_float(x: Any) -> bool:
    """Whether the script itself has chosen less than double precision for it."""
    return bool(x.dtype.kind in "fc" and _seen(x) not in SINGLE)


def _may_round(name: str, args: list[Any], given: list[Any]) -> bool:
    """Not values that meet only integers on the device, nor the ndarray that `np.add.at` is to update."""
    arrays = [x for x in given if type(x) is VkArray]
    if (arrays and not any(map(_is_narrowed, arrays))) or (name == "at" and type(args[0]) is ndarray):
        return False
    return not any(map(_is_short_float, given))


def _round_host_operands(arguments: dict[Any, Any], out_key: int | str) -> None:
    def round_one(x: Any) -> Any:
        return _single(x) if isinstance(x, ndarray | np.generic) and x.dtype in SINGLE else x

    arguments |= {key: map_leaves(round_one, x) for key, x in arguments.items() if key != out_key}


def _precision_of(given: list[Any], passed: list[Any]) -> bool | None:
    """Whether results in single precision stand for double ones, by what became of the arguments."""
    kept = set(map(id, passed))
    if not any(_is_narrowed(x) or id(x) not in kept for x in given):
        return False
    return None if any(map(_is_short_float, given)) else True


def _marked(given: list[Any], is_double: bool | None, is_conversion: bool, threshold: float, x: Any) -> Any:
    """One result, in single precision and marked as narrowed if the script is to see it in double."""
    if not isinstance(x, _TYPED) or x.dtype.kind not in "fc":
        return x
    if type(x) is VkArray and any(type(y) is VkArray and y._base is x._base for y in given):
        # `asarray(x, dtype)` skips the copy if the device's dtypes agree, but it is those seen that count.
        if not is_conversion or _is_narrowed(x) == is_double or x.dtype not in DOUBLE:
            return x
        x = x._detached()
    elif any(x is y for y in given):
        return x
    if x.dtype in SINGLE:
        if not isinstance(x, VkArray) or x.size < threshold:
            return x
        x = cast(x, SINGLE[x.dtype])
    elif is_double is False or x.dtype not in DOUBLE:
        return x
    elif is_double is None:
        raise NeedsNumPy
    announce()
    if not isinstance(x, VkArray):
        return x.astype(DOUBLE[x.dtype])
    if x._base.layout.dtype not in DOUBLE:  # A view of bits, whose base could not be widened.
        x = x._detached()
    narrowed.add(x._base)
    return x
