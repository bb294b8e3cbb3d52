"""CSV, TSV and their kin, as people save them."""

import csv
import gzip
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from reportgen import limits
from reportgen.data.sources.layout import Numbered, data_rows, find_header
from reportgen.data.sources.part import Part, Reading, select_csv
from reportgen.data.sql import literal
from reportgen.errors import InputError

DIRECT_FROM_BYTES = 1_000_000
_DELIMITERS = ",;\t|"


class Delimited(Part):
    """DuckDB reads a large, plain file directly. Any other is tidied first, record by record."""

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.path = path
        self.gzipped = path.suffix.lower() == ".gz"
        options = reading.options
        with closing(self._read_lines()) as lines:
            head = list(islice(lines, options.skip, options.skip + limits.LINES_ABOVE_HEADER))
        if not any(map(str.strip, head)):
            raise InputError(f"{self.name} is empty: it has no header and no rows.")
        if "\0" in head[0]:
            raise self._wrong_encoding()
        announced = re.match(r'"?sep=(.)', head[0], re.IGNORECASE)
        delimiters = options.delimiter or (announced[1] if announced else _DELIMITERS)
        found = {mark: find_header([_split(line, mark) for line in head], reading.wanted) for mark in delimiters}
        self.delimiter = max(found, key=lambda mark: found[mark][0])
        self.semicolons = self.delimiter == ";"
        index = found[self.delimiter][1]
        self.above = options.skip + index
        self.header = [name.strip() for name in _split(head[index], self.delimiter)]
        plain = options.encoding == "utf-8" and not (options.footer or options.skip or self.delimiter == " ")
        plain = plain and '"' not in "".join(head[:index]) and f'{self.delimiter} "' not in "".join(head)
        self.traceable = reading.careful or not plain or path.stat().st_size < DIRECT_FROM_BYTES

    def select(self, positions: Sequence[int]) -> str:
        if self.traceable:
            footer = self.reading.options.footer
            return self.spool(data_rows(self._records(), self.header, footer, f"{self.name}, line"), positions)
        compression = "gzip" if self.gzipped else "none"
        settings = f"delim={literal(self.delimiter)}, skip={self.above}, header=true, compression='{compression}'"
        return select_csv(self.path, positions, len(self.header), settings)

    def place(self, row: int) -> str:
        return f"{self.name}, line {self._lines[row]}"

    def _read_lines(self) -> Generator[str, None, None]:
        opener = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rt", encoding=self.reading.options.encoding) as file:
                for line in file:
                    yield line.lstrip("\ufeff").rstrip("\x1a")
        except UnicodeError:
            raise self._wrong_encoding() from None
        except (OSError, EOFError) as error:
            raise InputError(f"{self.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.reading.options.encoding} text. Name its encoding, as "
            "`data: {encoding: cp1252}` (Excel's CSV on Windows) or `utf-16` (Excel's Unicode text)."
        )

    def _records(self) -> Iterator[Numbered]:
        lines = islice(self._read_lines(), self.above + 1, None)
        reader = csv.reader(
            _unpadded(lines, self.delimiter), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        first = line = self.above + 2
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {line}: a quote is not closed, or has text after it ({error}). "
                'Close the quote, and write a quote inside a value twice, as "5 ft 2"" tall".'
            ) from None


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Lines without the spaces after a closing quote, which the csv module refuses."""
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    return (padding.sub('"', line) if '" ' in line and delimiter != " " else line for line in lines)


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
