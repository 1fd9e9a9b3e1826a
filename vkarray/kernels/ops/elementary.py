"""Elementary and special functions."""

from collections.abc import Callable

import numpy as np

from spirv import Value, math

from .table import define


def _proportional(ufunc: np.ufunc) -> Callable[[Value], Value]:
    """NumPy rounds its factor in steps of its own, so ask it for the one it uses."""
    return lambda x: x * float(ufunc(np.ones((), f"f{x.type.nbytes}")))


define("exp", 20, f=math.exp)
define("exp2", 20, f=math.exp2)
define("expm1", 25, f=math.expm1)
define("log", 25, f=math.log)
define("log2", 25, f=math.log2)
define("log10", 25, f=math.log10)
define("log1p", 30, f=math.log1p)
define("logaddexp", 70, f=math.logaddexp)
define("logaddexp2", 75, f=math.logaddexp2)
define("cbrt", 35, f=math.cbrt)
define("hypot", 25, f=math.hypot)

define("sin", 60, f=math.sin)
define("cos", 60, f=math.cos)
define("tan", 60, f=math.tan)
define("arcsin", 30, f=math.asin)
define("arccos", 30, f=math.acos)
define("arctan", 25, f=math.atan)
define("arctan2", 45, f=math.atan2)
for _ufunc in (np.deg2rad, np.radians, np.rad2deg, np.degrees):
    define(_ufunc.__name__, f=_proportional(_ufunc))

define("sinh", 35, f=math.sinh)
define("cosh", 30, f=math.cosh)
define("tanh", 30, f=math.tanh)
define("arcsinh", 55, f=math.asinh)
define("arccosh", 50, f=math.acosh)
define("arctanh", 45, f=math.atanh)

define("erf", 35, f=math.erf)
define("erfc", 45, f=math.erfc)
