"""CSV, TSV and their kin, as people save them."""

import csv
import gzip
import re
import zlib
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from reportgen import limits
from reportgen.data.sources.layout import Numbered, data_rows, find_header, first_cell, is_rule
from reportgen.data.sources.part import Part, Reading, select_csv
from reportgen.data.sources.total_rows import is_total
from reportgen.data.sql import literal
from reportgen.errors import InputError

DIRECT_FROM_BYTES = 1_000_000
_DELIMITERS = ",;\t|"
_COMMA = re.compile(r"-?[\d.]*\d,(\d\d?|\d{4,})")
_HEADER_LINES = 20  # a header's cells may be wrapped over several lines
_TAIL_BYTES = 1 << 16
_LAST_LINES = 200


class Delimited(Part):
    """DuckDB reads a large, plain file directly. Any other is tidied first, record by record."""

    stores_numbers = False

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
        rows = {mark: [_record_at(head, index, mark)[0] for index in range(len(head))] for mark in delimiters}
        found = {mark: find_header(rows[mark], reading.wanted) for mark in delimiters}
        self.delimiter = max(found, key=lambda mark: found[mark][0])
        index = found[self.delimiter][1]
        cells = (cell for row in rows[self.delimiter][index + 1 :] for cell in row)
        self.comma_likely = self.delimiter == ";" or (self.delimiter != "," and any(map(_COMMA.fullmatch, cells)))
        names, height = _record_at(head, index, self.delimiter)
        self.header = [name.strip() for name in names]
        self.above = options.skip + index + height - 1  # the lines before the header's last
        self.traceable = reading.careful or path.stat().st_size < DIRECT_FROM_BYTES or not self._is_plain(head)

    def select(self, positions: Sequence[int]) -> str:
        if self.traceable:
            options, labels = self.reading.options, self.reading.labels
            return self.spool(data_rows(self._records(), self.header, options, labels, f"{self.name}, line"), positions)
        compression = "gzip" if self.gzipped else "none"
        settings = f"delim={literal(self.delimiter)}, skip={self.above}, header=true, compression='{compression}'"
        return select_csv(self.path, positions, len(self.header), settings)

    def needs_tidying(self, positions: Sequence[int], table: str) -> bool:
        if self.traceable:
            return False

        def any_row(source: str, conditions: Iterable[str]) -> bool:
            query = f"SELECT 1 FROM {source} WHERE {' AND '.join(conditions)} LIMIT 1"
            return bool(self.reading.database.execute(query).fetchall())

        # The columns in use are at hand. Only if a row is blank in all of those are the others read.
        everywhere = range(len(self.header))
        if any_row(table, (_is_blank(f"_c{index}") for index in range(len(positions)))):
            return any_row(f"({self.select(everywhere)})", (_is_blank(f"f{position}") for position in everywhere))
        return any_row(table, (f"_c{index} = {literal(self.header[at])}" for index, at in enumerate(positions)))

    def place(self, row: int) -> str:
        return f"{self.name}, line {self._lines[row]}"

    def _is_plain(self, head: list[str]) -> bool:
        """Whether the start and the end of the file are as DuckDB expects them."""
        options = self.reading.options
        if options.encoding != "utf-8" or options.footer or options.skip or options.subheader or self.delimiter == " ":
            return False
        if '"' in "".join(head[: self.above]) or f'{self.delimiter} "' in "".join(head):
            return False
        if is_rule(_record_at(head, self.above + 1, self.delimiter)[0]):
            return False
        try:
            last = self._tail().rstrip().splitlines()[-_LAST_LINES:]
        except (OSError, EOFError, zlib.error):
            return False
        starts = Counter(first_cell(_record_at([line], 0, self.delimiter)[0]) for line in last)
        return not any(is_total(start) for start, count in starts.items() if count == 1)

    def _tail(self) -> str:
        with gzip.open(self.path) if self.gzipped else self.path.open("rb") as file:
            if not self.gzipped:
                file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
            chunks = deque(iter(lambda: file.read(_TAIL_BYTES), b""), maxlen=2)
        return b"".join(chunks).decode(errors="ignore")  # it may start inside a character

    def _read_lines(self) -> Generator[str, None, None]:
        opener = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rt", encoding=self.reading.options.encoding) as file:
                for line in file:
                    yield line.lstrip("\ufeff").rstrip("\x1a")
        except UnicodeError:
            raise self._wrong_encoding() from None
        except (OSError, EOFError, zlib.error) as error:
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


def _record_at(lines: list[str], index: int, delimiter: str) -> tuple[list[str], int]:
    """The record that starts on a line, and its number of lines. A quote that is never closed ends with its line."""
    for height, strict in (_HEADER_LINES, True), (1, False):
        source = _unpadded(lines[index : index + height], delimiter)
        reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=strict)
        with suppress(csv.Error):
            return next(reader, []), reader.line_num
    return [], 1


def _is_blank(column: str) -> str:
    return f"({column} IS NULL OR ({column} < '!' AND trim({column}) = ''))"
