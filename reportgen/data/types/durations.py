"""Lengths of time, which are read as a number of days, or of the variable's own unit."""

import re

from reportgen.data.types.cells import Cells, Typed
from reportgen.errors import InputError

DEFAULT_UNIT = "day"
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800, "year": 31_557_600}
_SECONDS |= {"month": _SECONDS["year"] // 12}
_SHORT_NAMES = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_WRITTEN = r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?)?"  # as pandas and databases print one


def are_durations(cells: Cells) -> bool:
    """3 days 04:00:00 is one. Plain 3 days may be a label, and 04:00:00 a time of day, unless a unit is given."""
    if not _are_written_so(cells):
        return False
    in_full = any(" day" in shape.text and ":" in shape.text for shape in cells.values)
    return in_full or (may_be_durations(cells) and _unit(cells) in _SECONDS and bool(cells.variable.unit))


def may_be_durations(cells: Cells) -> bool:
    """Without its seconds, 4:30 could be hours and minutes, or minutes and seconds."""
    return _are_written_so(cells) and all(shape.text.count(":") != 1 for shape in cells.values)


def from_text(cells: Cells) -> Typed:
    days, sign, hours, minutes, seconds = (f"regexp_extract({cells.present}, '^{_WRITTEN}$', {n})" for n in range(1, 6))

    def amount(text: str, unit: str) -> str:
        return f"coalesce(try_cast({text} AS DOUBLE), 0) * {_SECONDS[unit]}"

    clock = f"{amount(hours, 'hour')} + {amount(minutes, 'minute')} + {amount(seconds, 'second')}"
    total = f"{amount(days, 'day')} + if({sign} = '-', -1, 1) * ({clock})"
    return _in_unit(cells, f"CASE WHEN {cells.present} NOT NULL THEN {total} END")


def from_interval(cells: Cells) -> Typed:
    return _in_unit(cells, f"epoch({cells.sql})")


def _in_unit(cells: Cells, seconds: str) -> Typed:
    if (unit := _unit(cells)) not in _SECONDS:
        raise InputError(f"Column {cells.name!r} holds lengths of time, so its `unit` is one of {', '.join(_SECONDS)}.")
    return Typed(f"({seconds}) / {_SECONDS[unit]}", "numeric", unit)


def _unit(cells: Cells) -> str:
    unit = (cells.variable.unit or DEFAULT_UNIT).lower()
    unit = unit.removesuffix("s") or unit
    return _SHORT_NAMES.get(unit, unit)


def _are_written_so(cells: Cells) -> bool:
    return bool(cells.values) and not cells.labels and all(re.fullmatch(_WRITTEN, each.text) for each in cells.values)
