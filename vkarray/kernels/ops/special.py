"""Special functions, named as SciPy's ufuncs are."""

from spirv import Complex, cmath
from spirv.cmath.classes import iszero
from spirv.math import bessel, gamma, probability

from .table import define


def _complex_xlogy(x: Complex, y: Complex) -> Complex:
    return (x * cmath.log(y)).unless(iszero(x) & ~cmath.isnan(y), 0, 0)


define("erfinv", 60, f=probability.erfinv)
define("ndtr", 55, f=probability.ndtr)
define("ndtri", 65, f=probability.ndtri)
define("expit", 28, f=probability.expit)
define("logit", 50, f=probability.logit)
define("xlogy", 30, f=probability.xlogy)
define("xlogy", 140, c=_complex_xlogy)
define("gamma", 280, f=gamma.gamma)
define("gammaln", 250, f=gamma.gammaln)
define("i0", 60, f=bessel.i0)
