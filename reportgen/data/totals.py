"""Refuse rows that hold the totals of the others, as they would count every case twice."""

from reportgen.data.columns import Field
from reportgen.data.outcome import Counts
from reportgen.data.sources.total_rows import is_total
from reportgen.data.sql import literal
from reportgen.data.table import TypedTable
from reportgen.data.types.cells import setting

_FEWEST_FOR_SUMS = 4  # among fewer rows or levels, one may well equal the rest by chance


def forbid_totals(table: TypedTable, field: Field, counts: Counts, kept: str) -> None:
    if field.kind == "categorical" and counts.trials != "1":
        _forbid_levels(table, field, counts, kept)
    elif field.kind == "numeric" and counts.grouped:
        _forbid_sums(table, field, counts, kept)


def _forbid_levels(table: TypedTable, field: Field, counts: Counts, kept: str) -> None:
    """Levels that are named like totals and have half the trials, or one that has half the events too."""
    sums = f"SELECT {field.sql}, sum(_n * {counts.events}), sum(_n * {counts.trials}) FROM typed WHERE {kept}"
    rows = table.ask(f"{sums} GROUP BY 1 ORDER BY 1")
    half = sum(row[1] for row in rows) / 2, sum(row[2] for row in rows) / 2
    unnamed = {row[0]: row[1:] for row in rows if row[0] not in field.variable.levels.values()}
    suspects = [label for label in unnamed if label.lower() == "all" or any(map(is_total, [label, *label.split()]))]
    if sum(unnamed[label][1] for label in suspects) != half[1]:
        suspects = [label for label, own in unnamed.items() if own == half and len(rows) >= _FEWEST_FOR_SUMS]
    for label in suspects:
        raise table.refuse(
            field,
            f"{kept} AND {field.sql} = {literal(label)}",
            "has as many trials as other levels together, so it looks like their totals. Leave it out with "
            f"`where`; or, if it is data, set {setting(field.name, f'levels: {{{label!r}: {label!r}}}')}.",
        )


def _forbid_sums(table: TypedTable, field: Field, counts: Counts, kept: str) -> None:
    """A row in which the predictor, the events and the trials are each the sum of those in the other rows."""
    columns = field.sql, counts.events, counts.trials
    sums = ", ".join(f"sum({sql})" for sql in columns)
    rows, *totals = table.ask(f"SELECT count(*) FILTER ({field.sql} <> 0), {sums} FROM typed WHERE {kept}")[0]
    if rows >= _FEWEST_FOR_SUMS:
        pairs = zip(columns, map(literal, map(str, totals)), strict=True)
        halves = " AND ".join(f"abs(2 * {sql} - {total}::DOUBLE) <= 1e-9 * abs({sql})" for sql, total in pairs)
        why = "is the sum of the other rows, as are its events and trials. Leave it out with `where` or `footer`."
        table.forbid(field, f"{kept} AND {halves}", why)
