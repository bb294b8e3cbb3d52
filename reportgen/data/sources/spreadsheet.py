"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from reportgen import limits
from reportgen.data.sources.heading import find_header, heading_of
from reportgen.data.sources.part import Part, Reading
from reportgen.data.sources.rows import Numbered, data_rows
from reportgen.data.sources.workbook_xml import Cell, markup_of
from reportgen.errors import InputError, Problem, import_extra, quoted, suggest


class Spreadsheet(Part):
    is_page = True
    hides_percent = True

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        calamine = import_extra("python_calamine", "excel")
        lists_merges = path.suffix.lower() != ".ods"
        try:
            with calamine.CalamineWorkbook.from_path(str(path)) as workbook:
                shown = calamine.SheetVisibleEnum.Visible
                visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == shown]
                names = self._candidates(workbook.sheet_names, visible)
                sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=lists_merges) for name in names}
            best = self._best(sheets)
            markup = markup_of(path, best)
        except (calamine.CalamineError, OSError, BadZipFile, KeyError, ParseError) as error:
            raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None
        self.name, self.sheet = f"{path.name}, sheet {best!r}", sheets[best]
        if hidden := [name for name in workbook.sheet_names if name not in (*visible, best)]:
            self.advice = f"A hidden sheet ({quoted(hidden)}) is read only if `sheet` names it."
        self.uncalculated = markup.uncalculated
        self.merged = self.sheet.merged_cell_ranges if lists_merges else markup.merged
        head = self._head(self.sheet)
        index = find_header(head, reading)[1]
        self.header, header_row, self.subheader = heading_of(head, index, head[index + 1 :], reading, self.name)
        self.above = 0 if header_row is None else header_row + 1

    def select(self, positions: Sequence[int]) -> str:
        options = self.reading.options
        records = islice(self._records(self.sheet, self.merged), self.above, None)
        rows = data_rows(records, self.header, self.subheader, options.footer, f"{self.name}, row")
        query = self.spool(rows, positions)
        first = options.skip + self.above + self.subheader + 1
        last = self._lines[-1] if options.footer and self._lines else float("inf")
        for row, column in self.uncalculated:
            if first <= row + 1 <= last and (position := column - self.sheet.start[1]) in positions:
                raise InputError(
                    f"{self.name}, row {row + 1}, column {self.header[position]!r}: the cell holds a formula that has "
                    "never been calculated. Open the workbook in a spreadsheet program, recalculate it and save it."
                )
        return query

    def _candidates(self, names: list[str], visible: list[str]) -> list[str]:
        """Sheets are numbered as their tabs are seen."""
        if (asked := self.reading.options.sheet) is None:
            return visible
        if named := [name for name in names if name.strip().casefold() == asked.casefold()]:
            return named
        if asked.isdecimal() and 1 <= int(asked) <= len(visible):
            return [visible[int(asked) - 1]]
        raise InputError(Problem(f"{self.name} has no sheet {asked!r}. {suggest(asked, names)}", ("data", "sheet")))

    def _best(self, sheets: dict[str, Any]) -> str:
        heads = {name: self._head(sheet) for name, sheet in sheets.items()}
        merits = {name: find_header(head, self.reading)[0] for name, head in heads.items() if head}
        if not merits:
            raise InputError(f"{self.name} is empty: it has no header and no rows.")
        complete = [name for name, merit in merits.items() if merit.names_found == len(self.reading.wanted)]
        if len(complete) > 1:
            message = f"In {self.name}, the data could be on any of the sheets {quoted(complete)}."
            raise InputError(Problem(f"{message} Name one with `sheet`.", ("data",)))
        return max(merits, key=merits.__getitem__)

    def _head(self, sheet: Any) -> list[Sequence[str]]:
        return [cells for _, cells in islice(self._records(sheet, []), limits.LINES_ABOVE_HEADER)]

    def _records(self, sheet: Any, merged: list[tuple[Cell, Cell]]) -> Iterator[Numbered]:
        for number, row in islice(enumerate(_rows(sheet, merged), 1), self.reading.options.skip, None):
            yield number, list(map(self.text_of, row))


def _rows(sheet: Any, merged: list[tuple[Cell, Cell]]) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows gives its value to each of them."""
    if not sheet.height:
        return
    continued = defaultdict(list)
    for (first_row, left), (last_row, _) in merged:
        if 0 <= (column := left - sheet.start[1]) < sheet.width:
            for index in range(first_row + 1, min(last_row, sheet.end[0]) + 1):
                continued[index].append(column)
    above: list[Any] = []
    for index, row in enumerate(sheet.iter_rows()):
        for column in continued.get(index, []):
            row[column] = above[column]
        yield (above := row)
