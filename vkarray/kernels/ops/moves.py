"""Operations that pass elements on with every bit intact."""

from spirv import Complex

from ..common.elements import choose
from .table import define

COPY = define("copy", biufce=lambda x: x)
WHERE = define("where", biufce=lambda if_true, if_false, condition: choose(condition, if_true, if_false))
REAL = define("real", c=lambda z: z.real)
IMAG = define("imag", c=lambda z: z.imag)
COMPLEX = define("complex", f=Complex)
