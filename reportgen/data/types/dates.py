"""Dates written as text. The order of day and month is decided by the whole column, or else refused."""

import re

from reportgen.data.sql import literal, literals
from reportgen.data.types.cells import Cells, Shape, Typed, stored

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_DATE = re.compile(
    rf"(?:{_WEEKDAY})?(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/])\d\d?\3\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?([-/.]) ?\d\d?\4 ?\d{{4}}|\d{{4}}年\d\d?月\d\d?日"
    rf"|{_DAY}[-/. ]*{_MONTH}[-/, ]*\d\d(\d\d)?|{_MONTH}[-/ ]{_DAY},?[-/ ]\d{{4}})([ t,:]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_NAMED = [f"%d {month} {year}" for month in ("%b", "%B") for year in ("%y", "%Y")] + ["%b %d %Y", "%B %d %Y"]
_ORDERS = {"dmy": ["%d %m %y", "%d %m %Y"], "mdy": ["%m %d %y", "%m %d %Y"], "ymd": ["%y %m %d"]}
# Rewrite every spelling with single spaces between its parts.
_REWRITES = [
    (f"(?i)^{_WEEKDAY}", ""),
    ("[年月日]", " "),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"(\d)T(\d)", r"\1 \2"),
    (r"([A-Za-z])(\d)", r"\1 \2"),
    (r"(\d)([A-Za-z])", r"\1 \2"),
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3"),
    (r"^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)[,:]? *", r"\1 \2 \3 "),
    (r"\bSept\b", "Sep"),
]


def looks_like_date(shape: Shape) -> bool:
    return bool(_DATE.fullmatch(shape.text))


def from_text(cells: Cells) -> Typed:
    readings = {order: _parsed(cells.clean, order) for order in _orders(cells)}
    moment = _only_reading(cells, readings, "true")
    # Files that part their dates differently come from different places, and say nothing of each other's order.
    marks = {found[1] for shape in cells.values if (found := re.match(r"\d\d?([-/.])", shape.text))}
    for mark in sorted(marks) * (cells.several_files and len(marks) > 1):
        _only_reading(cells, readings, f"regexp_matches({cells.clean}, '^\\d\\d?[{mark}]')")
    # Two-digit years run from 1969 to 2068, which would put a birth in 1955 in the future.
    if late := cells.first(f"year({moment}) >= 2050 AND NOT regexp_matches({cells.clean}, '\\d{{4}}')"):
        raise cells.refuse(late, "could be in either century. Write the years with four digits.")
    # Each spelling is parsed once, however many rows have it.
    table = f"dates{cells.sql}"
    known = without_codes(cells, Typed("moment", "time")).sql
    parsed = f"SELECT {cells.sql} AS text, {moment} AS moment FROM {cells.distinct}"
    cells.ask(f"CREATE TABLE {table} AS SELECT text, {known} AS moment FROM ({parsed})")
    typed = stored(cells.database, table, "moment", "TIMESTAMP")
    assert typed
    return Typed(f"(SELECT {typed.sql} FROM {table} WHERE text = {cells.sql})", typed.kind)


def without_codes(cells: Cells, typed: Typed) -> Typed:
    """A code is a moment, however the column spells it: 1900-01-01 is also 1900-01-01 00:00:00."""
    codes = [f"try_cast({literal(code)} AS TIMESTAMP)" for code in cells.codes if re.match(r"\d{4}-", code)]
    is_code = " OR ".join(f"{typed.sql} = {code}" for code in codes)
    return typed._replace(sql=f"CASE WHEN ({is_code}) IS NOT TRUE THEN {typed.sql} END") if codes else typed


def _only_reading(cells: Cells, readings: dict[str, str], among: str) -> str:
    """SQL for the one order that reads all of some values."""
    present = f"{among} AND {cells.present} IS NOT NULL"
    unread = {order: cells.first(f"{present} AND {sql} IS NULL") for order, sql in readings.items()}
    possible = [readings[order] for order, value in unread.items() if value is None]
    if not possible:
        neither = cells.first(f"{present} AND coalesce({', '.join(readings.values())}) IS NULL")
        raise cells.refuse(
            neither or next(filter(None, unread.values())),
            "is not a date like the others in its column. Mend it; or, if it means missing, list it under "
            "`data: {missing: [...]}`; or name the order of day, month and year with `data: {date_order: ...}`.",
        )
    if doubtful := cells.first(f"{among} AND ({' OR '.join(f'{possible[0]} <> {other}' for other in possible)})"):
        orders = " or ".join(f"`data: {{date_order: {order}}}`" for order, value in unread.items() if value is None)
        why = "could have its day, month and year in more than one order, and no other value shows which."
        raise cells.refuse(doubtful, f"{why} Set {orders}.")
    return possible[0]


def _orders(cells: Cells) -> list[str]:
    if cells.options.date_order:
        return [cells.options.date_order]
    short_iso = all(re.match(r"\d\d-\d\d-\d\d\b", shape.text) for shape in cells.values)
    return ["dmy", "mdy", "ymd"] if short_iso else ["dmy", "mdy"]


def _parsed(text: str, order: str) -> str:
    spaced = text
    for pattern, replacement in _REWRITES:
        spaced = f"regexp_replace({spaced}, '{pattern}', '{replacement}', 'g')"

    def parse(days: list[str]) -> str:
        return f"try_strptime(trim({spaced}), [{literals(day + time for day in days for time in _TIMES)}])"

    iso = f"try_cast({text} AS TIMESTAMPTZ)::TIMESTAMP"
    return (
        f"(CASE WHEN regexp_matches({spaced}, '^\\d{{4}}') THEN coalesce({iso}, {parse(['%Y %m %d'])}) "
        f"ELSE {parse(_ORDERS[order] + _NAMED)} END)"
    )
