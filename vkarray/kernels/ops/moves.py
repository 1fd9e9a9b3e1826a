"""Operations that pass elements on with every bit intact."""

from spirv import Complex

from ..elements import choose
from .table import define

COPY = define("copy", 0, biufce=lambda x: x)
WHERE = define("where", biufce=lambda if_true, if_false, condition: choose(condition, if_true, if_false))
REAL = define("real", 0, c=lambda z: z.real)
IMAG = define("imag", 0, c=lambda z: z.imag)
COMPLEX = define("complex", 0, f=Complex)
MOVES = (COPY, WHERE, REAL, IMAG, COMPLEX)
