"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from reportgen import limits
from reportgen.data.sources.layout import Numbered, data_rows, find_header
from reportgen.data.sources.part import Part, Reading
from reportgen.errors import InputError, Problem, import_extra, quoted, suggest


class Spreadsheet(Part):
    hides_percent = True

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        calamine = import_extra("python_calamine", "excel")
        self.merges = path.suffix.lower() != ".ods"  # calamine cannot list the merged cells of an ODS file
        try:
            with calamine.CalamineWorkbook.from_path(str(path)) as workbook:
                names = self._candidates(workbook.sheet_names)
                sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=self.merges) for name in names}
        except (calamine.CalamineError, OSError) as error:
            raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None
        heads = {
            name: [cells for _, cells in islice(self._records(sheet), limits.LINES_ABOVE_HEADER)]
            for name, sheet in sheets.items()
        }
        found = {name: find_header(head, reading.wanted) for name, head in heads.items() if head}
        if not found:
            raise InputError(f"{path.name} is empty: it has no header and no rows.")
        best = max(found, key=lambda name: found[name][0])
        if len(whole := [name for name, (merit, _) in found.items() if merit[0] == len(reading.wanted)]) > 1:
            message = f"In {path.name}, the data could be on any of the sheets {quoted(whole)}. Name one with `sheet`."
            raise InputError(Problem(message, ("data",)))
        self.name, self.sheet, self.above = f"{path.name}, sheet {best!r}", sheets[best], found[best][1]
        self.header = [name.strip() for name in heads[best][self.above]]

    def select(self, positions: Sequence[int]) -> str:
        records = islice(self._records(self.sheet), self.above + 1, None)
        options, labels = self.reading.options, self.reading.labels
        return self.spool(data_rows(records, self.header, options, labels, f"{self.name}, row"), positions)

    def _candidates(self, names: list[str]) -> list[str]:
        if (asked := self.reading.options.sheet) is None:
            return names
        if named := [name for name in names if name.strip().casefold() == asked.casefold()]:
            return named
        if asked.isdecimal() and 1 <= int(asked) <= len(names):
            return [names[int(asked) - 1]]
        raise InputError(Problem(f"{self.name} has no sheet {asked!r}. {suggest(asked, names)}", ("data", "sheet")))

    def _records(self, sheet: Any) -> Iterator[Numbered]:
        rows = _rows(sheet, (sheet.merged_cell_ranges or []) if self.merges else [])
        for number, row in islice(enumerate(rows, 1), self.reading.options.skip, None):
            yield number, list(map(self.text_of, row))


def _rows(sheet: Any, merged: list[Any]) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows gives its value to each of them."""
    if not sheet.height:
        return
    continued = defaultdict(list)
    for (top, left), (bottom, _) in merged:
        if 0 <= (column := left - sheet.start[1]) < sheet.width:
            for index in range(top + 1, min(bottom, sheet.end[0]) + 1):
                continued[index].append(column)
    above: list[Any] = []
    for index, row in enumerate(sheet.iter_rows()):
        for column in continued.get(index, []):
            row[column] = above[column]
        yield (above := row)
