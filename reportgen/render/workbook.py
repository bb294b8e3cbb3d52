"""An Excel workbook: each table on a sheet, after a sheet that lists them."""

import io
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from reportgen.document.blocks import Block, Callout, Document, Section, Table, plain, walk
from reportgen.errors import import_extra
from reportgen.render.cells import Percentage, grid_of

_HEADER_ROW = 2  # beneath the caption and a blank row
_WIDEST_COLUMN = 50


def render_xlsx(document: Document, created: datetime) -> bytes:
    file = io.BytesIO()
    with import_extra("xlsxwriter", "xlsx").Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": document.title, "created": created.replace(tzinfo=None)})
        formats = {
            "bold": book.add_format({"bold": True}),
            "header": book.add_format({"bold": True, "bottom": 1, "text_wrap": True}),
            "share": book.add_format({"num_format": "0.0#%"}),
        }
        contents = book.add_worksheet("Contents")
        contents.write_string(0, 0, document.title, formats["bold"])
        contents.write_string(1, 0, " · ".join(filter(None, [document.subtitle, document.byline])))
        contents.set_column(0, 0, 12)
        contents.set_column(1, 1, _WIDEST_COLUMN)
        lines = iter(range(3, 2**20))
        for callout in (block for block in walk(document.sections[:1]) if isinstance(block, Callout)):
            line = next(lines)
            contents.write_string(line, 0, callout.title, formats["bold"])
            contents.write_string(line, 1, plain(callout.text))
        for place, table in _tables(document.sections, []):
            name, line = f"Table {table.number}", next(lines)
            contents.write_url(line, 0, f"internal:'{name}'!A1", string=name)
            contents.write_string(line, 1, place)
            contents.write_string(line, 2, table.caption)
            _fill(book.add_worksheet(name), table, place, formats)
    return file.getvalue()


def _tables(blocks: Sequence[Block], titles: list[str]) -> Iterator[tuple[str, Table]]:
    """Each with the sections that it is in, which say whose it is: a segment's, or a model's."""
    for block in blocks:
        if isinstance(block, Table):
            yield " › ".join(titles), block
        elif isinstance(block, Section):
            yield from _tables(block.blocks, [*titles, block.title])


def _fill(sheet: Any, table: Table, place: str, formats: dict[str, Any]) -> None:
    """Text is always written as a string, so that none is taken for a formula, a link or a number."""
    grid = grid_of(table)
    sheet.write_string(0, 0, f"Table {table.number}. {table.caption}", formats["bold"])
    sheet.write_string(1, 0, place)
    sheet.freeze_panes(_HEADER_ROW + 1, 0)
    for column, title in enumerate(grid.header):
        sheet.write_string(_HEADER_ROW, column, title, formats["header"])
        lengths = [len(row[column]) for row in grid.rows if isinstance(row[column], str)]  # type: ignore[arg-type]
        sheet.set_column(column, column, min(max([12, *lengths]) + 2, _WIDEST_COLUMN))
    for line, row in enumerate(grid.rows, _HEADER_ROW + 1):
        for column, value in enumerate(row):
            if isinstance(value, str):
                sheet.write_string(line, column, value)
            elif value is not None and math.isinf(value):
                sheet.write_string(line, column, "Inf" if value > 0 else "-Inf")
            elif value is not None:
                sheet.write_number(line, column, value, formats["share"] if isinstance(value, Percentage) else None)
    if table.note:
        sheet.write_string(_HEADER_ROW + len(grid.rows) + 2, 0, table.note)
