"""`for_each`: one run for each combination of some parameters' values."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

from reportgen import limits
from reportgen.data.sql import PARAMETER
from reportgen.errors import InputError, Problem
from reportgen.spec.parameters import substituted
from reportgen.spec.text import SpecText, as_text

_MONTH = r"(\d{4})-(0[1-9]|1[0-2])"
_MONTH_RANGE = re.compile(rf"{_MONTH}\s*\.\.\s*{_MONTH}")
_LIKE_A_RANGE = re.compile(r"[\d\s-]+(\.\.+|…| to )[\d\s-]*")
_FORMS = "a list, as [North, South], or a range of months, as 2024-01..2024-06"


def combinations(text: SpecText, overrides: Mapping[str, Any]) -> list[dict[str, str]]:
    """The values for each run. A parameter that is given a value takes only that one."""
    written = text.values.get("for_each", {}) if isinstance(text.values, dict) else {}
    if not isinstance(written, dict):
        raise InputError(Problem("`for_each` maps parameters to values, as {region: [North, South]}.", ("for_each",)))
    params = {name: as_text(value) for name, value in {**text.parameters, **overrides}.items() if value is not None}
    values = {name: [params[name]] if name in overrides else _values(name, written[name], params) for name in written}
    if (count := math.prod(map(len, values.values()))) > limits.RUNS:
        message = f"`for_each` makes {count:,} runs, and the limit is {limits.RUNS:,}. Run them in parts."
        raise InputError(Problem(message, ("for_each",)))
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def _values(name: str, written: Any, params: Mapping[str, str]) -> list[str]:
    def refuse(why: str) -> InputError:
        return InputError(Problem(f"`for_each.{name}` {why}", ("for_each", name)))

    items = written if isinstance(written, list) else [written]
    is_bare_list = isinstance(written, str) and "," in written
    if not items or is_bare_list or not all(item and isinstance(item, str) for item in items):
        raise refuse(f"must be {_FORMS}.")
    values: list[str] = []
    if unset := [each for each in PARAMETER.findall(" ".join(items)) if each not in params]:
        raise refuse(f"uses ${{{unset[0]}}}, which has no value. Declare it under `params`, and give it one.")
    for item in (substituted(item, params) for item in items):
        if ends := _MONTH_RANGE.fullmatch(item):
            first, last = (12 * int(ends[group]) + int(ends[group + 1]) - 1 for group in (1, 3))
            if first > last:
                raise refuse(f"has the range {item}, which ends before it starts.")
            values += [f"{month // 12:04}-{month % 12 + 1:02}" for month in range(first, last + 1)]
        elif _LIKE_A_RANGE.fullmatch(item):
            raise refuse(f"has {item!r}. It must be {_FORMS}.")
        else:
            values.append(item)
        if len(values) > limits.RUNS:
            raise refuse(f"has more than {limits.RUNS:,} values, which is the limit. Run them in parts.")
    if len({value.casefold() for value in values}) < len(values):
        raise refuse("lists a value twice, so two runs would share a folder.")
    return values
