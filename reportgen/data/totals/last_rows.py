"""Refuse a table that ends in a row named Total. It is sought before typing, as it need not fit its columns."""

import re

from reportgen.data.reader import ReadCarefully, Reader
from reportgen.data.totals.labels import is_total
from reportgen.errors import InputError

_MOST_NOTES = 50


def forbid_final_total(reader: Reader, columns: list[str]) -> None:
    """Averages and notes may follow it. A label that recurs in its file, or that the spec names, is a category."""
    request = reader.request
    named = request.named_levels | set(re.findall("'([^']*)'", " ".join(request.options.where)))
    single = "SELECT min(rowid), part, label FROM raw WHERE label NOT NULL GROUP BY part, label HAVING sum(n) = 1"
    filled = " + ".join(f"(trim({column}::VARCHAR) <> '' IS TRUE)::INT" for column in columns)
    for row, part, label in reader.ask(f"{single} ORDER BY 1"):
        if not is_total(label) or label in named:
            continue
        if reader.merged:
            raise ReadCarefully
        beneath = reader.ask(
            f"SELECT label NOT NULL OR {filled} <= 1 FROM raw WHERE part = {part} AND rowid > {row} LIMIT {_MOST_NOTES}"
        )
        if len(beneath) < _MOST_NOTES and all(is_note for (is_note,) in beneath):
            footer = f"Set `data: {{footer: {request.options.footer + 1 + len(beneath)}}}` to leave it out."
            mend = footer if reader.parts[part].is_page else "Leave it out with `where`."
            place = reader.place(f"rowid = {row}")
            raise InputError(
                f"{place}: the last row is named {label!r}, so it looks like totals, not data. "
                f"{mend} If it is data, name {label!r} in its column's `levels`."
            )
