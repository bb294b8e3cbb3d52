"""What a model or a step tells the reader to beware of."""

import math
from typing import Literal

from reportgen.schema import Number, Record


class Finding(Record):
    code: str
    severity: Literal["warning", "note"]
    message: str
    p_value: Number = math.nan  # if it rests on a test
    terms: list[str] = []  # if it concerns only some coefficients


def warning(code: str, message: str, p_value: float = math.nan) -> Finding:
    return Finding(code=code, severity="warning", message=message, p_value=p_value)


def note(code: str, message: str) -> Finding:
    return Finding(code=code, severity="note", message=message)
