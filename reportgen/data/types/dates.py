"""Dates written as text. The order of day and month is decided by the whole column, or else refused."""

import re

from reportgen.data.sql import literal, literals
from reportgen.data.types.cells import Cells, Shape, Typed, stored
from reportgen.errors import InputError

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
# Hours ahead of UTC. DuckDB would take an abbreviation for a place, and BST for Bangladesh.
_ZONES = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11}
# These name several zones. Each is known where the column also holds the same place's other season.
_SHARED_ZONES = {"BST": ("GMT", 1), "CST": ("CDT", -6), "PST": ("PDT", -8)}
_ZONE = r"(:\d\d(?:\.\d+)?) ?([A-Za-z]+)$"
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|dob|datum|fecha)([\W_].*)?)|.*[a-z]Date")
_EXCEL_EPOCH = "TIMESTAMP '1899-12-30'"
_SERIALS, _RECENT_SERIALS = (10_000, 60_000), (40_000, 48_000)  # 1927 to 2064, and 2009 to 2031
_FEWEST_SERIALS = 10  # to suspect a column by its values alone
_AFTER_SAS_DATES = 30_000  # SAS and Stata count from 1960, so their dates are under this until 2042


def looks_like_date(shape: Shape) -> bool:
    return bool(_DATE.fullmatch(shape.text))


def from_text(cells: Cells) -> Typed:
    if cells.values and all(re.fullmatch(r"9{5}(\.9+)?", shape.text) for shape in cells.values):
        return _from_serials(cells)
    text = _with_offsets(cells)
    readings = {order: _parsed(text, order) for order in _orders(cells)}
    moment = _only_reading(cells, readings, "true")
    # Files that part their dates differently come from different places, and say nothing of each other's order.
    marks = {found[1] for shape in cells.values if (found := re.match(r"\d\d?([-/.])", shape.text))}
    if cells.several_files and len(marks) > 1:
        for mark in sorted(marks):
            _only_reading(cells, readings, f"regexp_matches({cells.clean}, '^\\d\\d?[{mark}]')")
    # Two-digit years run from 1969 to 2068, which would put a birth in 1955 in the future.
    if late := cells.first(f"year({moment}) >= 2050 AND NOT regexp_matches({cells.clean}, '\\d{{4}}')"):
        raise cells.refuse(late, "could be in either century. Write the years with four digits.")
    return _looked_up(cells, moment)


def forbid_serials(cells: Cells, typed: Typed) -> None:
    """Excel saves a date that has lost its format as a count of days, such as 45322 for 2024-01-31."""
    if typed.kind != "numeric" or not cells.analysed or cells.variable.type:
        return
    is_named = bool(_DATE_NAME.fullmatch(cells.name))
    least, limit = _SERIALS if is_named else _RECENT_SERIALS
    if cells.ask(f"SELECT 1 FROM raw WHERE {typed.sql} NOT BETWEEN {least} AND {limit} LIMIT 1"):
        return
    most, days = cells.ask(f"SELECT max({typed.sql}), count(DISTINCT {typed.sql}) FROM raw")[0]
    if days >= (1 if is_named else _FEWEST_SERIALS) and most >= _AFTER_SAS_DATES:
        raise InputError(
            f"Column {cells.name!r} holds numbers such as {most:g}, which is how Excel stores a date. If they are "
            f"dates, set {cells.setting('type: date')}; if not, {cells.setting('type: numeric')}."
        )


def _from_serials(cells: Cells) -> Typed:
    days = f"try_cast({cells.present} AS DOUBLE)"
    if not cells.first(f"{days} >= {_AFTER_SAS_DATES}"):
        why = (
            "is a count of days, but from no known day. Make it a date with `derive`, as `DATE '1960-01-01' + x::INT`."
        )
        raise cells.refuse(cells.values[0].example, why)
    return _looked_up(cells, f"{_EXCEL_EPOCH} + to_seconds(round({days} * 86400))")


def _with_offsets(cells: Cells) -> str:
    """SQL for the text, with an offset from UTC in place of a zone's abbreviation."""
    examples = {
        found[2]: shape.example
        for shape in cells.values
        if (found := re.search(_ZONE, shape.text)) and found[2].upper() not in ("AM", "PM")
    }
    zones = _ZONES | {name: hours for name, (other, hours) in _SHARED_ZONES.items() if other in examples}
    text = cells.clean
    for name, example in examples.items():
        if name.upper() not in zones:
            why = f"is in the zone {name}, which does not name one zone only. Write its offset from UTC, as +01:00."
            raise cells.refuse(example, why)
        if name.upper() != "Z":
            text = f"regexp_replace({text}, '(\\d) ?{name}$', '\\1{zones[name.upper()]:+03}')"
    return text


def _looked_up(cells: Cells, moment: str) -> Typed:
    """Each spelling is parsed once, however many rows have it."""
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
        if cells.several_files and not neither and len(unread) > 1:
            first, second, *_ = filter(None, unread.values())
            why = f"has its day and month in another order than {second!r}: the files do not all write dates alike."
            raise cells.refuse(first, f"{why} Export them in one way.")
        raise cells.refuse(
            neither or next(filter(None, unread.values())),
            "is not a date like the others in its column. Mend it; or, if it means missing, list it under "
            "`data: {missing: [...]}`; or name the order of day, month and year with `data: {date_order: ...}`.",
        )
    if doubtful := cells.first(f"{among} AND ({' OR '.join(f'{possible[0]} <> {other}' for other in possible)})"):
        orders = " or ".join(f"`data: {{date_order: {order}}}`" for order, value in unread.items() if value is None)
        why = "could have its day, month and year in more than one order, and no other value shows which."
        if among != "true":
            why = "could have its day and month in either order, and the files do not all write dates alike."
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
