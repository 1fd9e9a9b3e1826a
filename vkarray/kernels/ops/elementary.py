"""Elementary and special functions."""

from spirv import math

from .table import define

define("exp", 20, f=math.exp)
define("expm1", 25, f=math.expm1)
define("log", 25, f=math.log)
define("log1p", 30, f=math.log1p)
define("tanh", 30, f=math.tanh)
define("erf", 35, f=math.erf)
define("erfc", 45, f=math.erfc)
