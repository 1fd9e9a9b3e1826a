"""Operations that pass elements on with every bit intact."""

from ..elements import choose
from .table import define

COPY = define("copy", biufce=lambda x: x)
WHERE = define("where", biufce=lambda if_true, if_false, condition: choose(condition, if_true, if_false))
