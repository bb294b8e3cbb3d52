"""A table as data, for CSV and spreadsheets: one thing in each column, and numbers as numbers.

`6.41 (1.72 to 27.0)` becomes three columns. A cell that is Printed gives its unrounded values, and any other gives
the numbers that it shows.
"""

import math
import re
from typing import NamedTuple

from reportgen.document.blocks import Table, Text, plain
from reportgen.document.numbers import MISSING, Printed, read_number
from reportgen.document.words import sentence

_NUMBER = r"[+−-]?(?:∞|\d[\d,]*(?:\.\d+)?(?:×10[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)?)%?"
_BRACKET = r"(?P<bracketed>N)|(?P<low>N)(?: to |, |–)(?P<high>N)|(?P<note>[a-z ]+)"
_FORMS = [
    re.compile(form.replace("N", _NUMBER))
    for form in (rf"(?P<value>N)(?: ?/ ?(?P<total>N))?(?: \((?:{_BRACKET})\))?", r"(?P<low>N) to (?P<high>N)")
]
_PARTS = ("value", "total", "share", "bracketed", "low", "high", "note")
_INTERVAL = re.compile(r"(?P<name>.*?)[ ,]*\(?(?P<level>[\d.]+% CI)\)?")


class Percentage(float):
    """A proportion that the report prints as a percentage."""


Value = str | float | None


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Value]]


def grid_of(table: Table) -> Grid:
    header: list[str] = []
    columns: list[list[Value]] = []
    for index, title in enumerate(table.header):
        cells = [row.cells[index] for row in table.rows]
        if index < table.text_columns and not (cells and all(isinstance(cell, Printed) for cell in cells)):
            header.append(title)
            columns.append([plain(cell) or None for cell in cells])
            continue
        parsed = [_parts(cell) for cell in cells]
        found = [part for part in _PARTS if any(part in parts for parts in parsed)] or ["value"]
        header += [title] if found == ["note"] else [_title(title, part, found) for part in found]
        columns += [[parts.get(part) for parts in parsed] for part in found]
    grid = Grid(header, [list(row) for row in zip(*columns, strict=True)])
    return _with_levels_apart(table, grid) if any(row.indent for row in table.rows) else grid


def _with_levels_apart(table: Table, grid: Grid) -> Grid:
    """Each level's row names its variable. A heading with nothing of its own then has no more to say."""
    rows: list[list[Value]] = []
    variable: Value = None
    has_levels = [*(row.indent for row in table.rows[1:]), False]
    for row, (label, *values), is_heading in zip(table.rows, grid.rows, has_levels, strict=True):
        if row.indent:
            rows.append([variable, label, *values])
            continue
        variable = label
        if not is_heading or any(value is not None for value in values):
            rows.append([variable, None, *values])
    return Grid([grid.header[0] or "Variable", "Level", *grid.header[1:]], rows)


def _parts(cell: Text) -> dict[str, Value]:
    text = plain(cell).strip()
    if isinstance(cell, Printed):
        kind = Percentage if "%" in text else float
        known: dict[str, Value] = {part: kind(value) for part, value in cell.values.items() if not math.isnan(value)}
        return known | {"note": cell.note} if cell.note else known
    if text in ("", MISSING):
        return {}
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return {"note": text}
    parts: dict[str, Value] = {}
    for part, shown in found.groupdict().items():
        if shown and part == "note":
            parts[part] = shown
        elif shown and shown.endswith("%"):
            parts["share" if part == "bracketed" else part] = Percentage(round(read_number(shown[:-1]) / 100, 14))
        elif shown:
            parts[part] = read_number(shown)
    return parts


def _title(title: str, part: str, found: list[str]) -> str:
    if interval := _INTERVAL.fullmatch(title):
        if part in ("low", "high"):
            return f"{interval['name']} {interval['level']} {part}".strip()
        title = interval["name"] or title
    names = re.fullmatch(r"(.+?) ?/ ?([^/(]+?)(?: \(.*)?", title)  # as in "Events/cases"
    if names and "total" in found and part in ("value", "total"):
        return names[1] if part == "value" else sentence(names[2])
    return title if part == "value" else f"{title}: {part}"
