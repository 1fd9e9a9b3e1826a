"""Special functions, named as SciPy's ufuncs are."""

from spirv import Complex, cmath
from spirv.cmath.classes import iszero
from spirv.math import bessel, beta, digamma, error_function, gamma, probability

from .table import define


def _complex_xlogy(x: Complex, y: Complex) -> Complex:
    return (x * cmath.log(y)).unless(iszero(x) & ~cmath.isnan(y), 0, 0)


def _complex_xlog1py(x: Complex, y: Complex) -> Complex:
    return (x * cmath.log1p(y)).unless(iszero(x) & ~cmath.isnan(y), 0, 0)


define("erfcx", 70, f=error_function.erfcx)
define("erfinv", 60, f=probability.erfinv)
define("ndtr", 55, f=probability.ndtr)
define("ndtri", 65, f=probability.ndtri)
define("expit", 28, f=probability.expit)
define("logit", 50, f=probability.logit)
define("xlogy", 30, f=probability.xlogy)
define("xlogy", 140, c=_complex_xlogy)
define("xlog1py", 35, f=probability.xlog1py)
define("xlog1py", 150, c=_complex_xlog1py)
define("entr", 30, f=probability.entr)
define("rel_entr", 70, f=probability.rel_entr)
define("gamma", 280, f=gamma.gamma)
define("gammaln", 250, f=gamma.gammaln)
define("psi", 100, f=digamma.digamma)
define("betaln", 800, f=beta.betaln)
define("i0", 60, f=bessel.i0)
define("i1", 60, f=bessel.i1)
define("j0", 80, f=bessel.j0)
define("j1", 80, f=bessel.j1)
