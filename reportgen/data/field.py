"""A column, as the typed table holds it."""

from dataclasses import dataclass

from reportgen.data.options import Variable
from reportgen.data.sample import Kind


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    kind: Kind  # as it is held here: numeric codes for categories are still numeric
    variable: Variable
