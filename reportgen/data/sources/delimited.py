"""CSV, TSV and their kin, as people save them."""

import csv
import gzip
import re
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from reportgen import limits
from reportgen.data.sources.heading import find_header, heading_of
from reportgen.data.sources.part import Part, Reading, select_csv
from reportgen.data.sources.rows import Numbered, data_rows, is_rule
from reportgen.data.sql import column_name, literal
from reportgen.errors import InputError

_DELIMITERS = ",;\t|"
_COMMA = re.compile(r"-?[\d.]*\d,(\d\d?|\d{4,})")
_HEADER_LINES = 20  # a header's cells may be wrapped over several lines
_QUOTED = r'"(?:[^"]|"")*+"'
_BARE_IN_R = re.compile(r"|NA|NaN|-?Inf|TRUE|FALSE|[-+\d][-+\d.,:e ]*")
_UNDECODED = re.compile("[\udc80-\udcff]")
_END_OF_FILE = "\x1a"  # Ctrl-Z, which DOS programs append
_BARE_NA = _END_OF_FILE  # as no line keeps that character, it can stand for R's NA while rows are tidied


class Delimited(Part):
    """DuckDB reads every file. One that is not plain is first tidied, record by record."""

    is_page = True
    stores_numbers = False

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.path = path
        self.gzipped = path.suffix.lower() == ".gz"
        options = reading.options
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        with closing(self._read_lines()) as lines:
            head = list(islice(lines, options.skip, options.skip + limits.LINES_ABOVE_HEADER))
        if not any(map(str.strip, head)):
            raise InputError(f"{self.name} is empty: it has no header and no rows.")
        if "\0" in head[0]:
            raise self._wrong_encoding()
        announced = re.match(r'"?sep=(.)', head[0], re.IGNORECASE)
        self.above = options.skip  # the lines before the first row of data
        if announced:
            head, self.above = head[1:] or [""], self.above + 1
        delimiters = options.delimiter or (announced[1] if announced else _DELIMITERS)
        rows = {mark: [_record_at(head, index, mark)[0] for index in range(len(head))] for mark in delimiters}
        found = {mark: find_header(rows[mark], reading) for mark in delimiters}
        self.delimiter = max(found, key=lambda mark: (found[mark][0], bool(options.names) and mark != ","))
        index = found[self.delimiter][1]
        end = index + _record_at(head, index, self.delimiter)[1]
        if _UNDECODED.search("".join(head[index:end])):
            raise self._wrong_encoding()
        beneath = rows[self.delimiter][end:]
        self.header, header_row, self.subheader = heading_of(rows[self.delimiter], index, beneath, reading, self.name)
        if header_row is None:
            end = 0
        self.above += end
        cells = (cell for row in beneath for cell in row)
        self.comma_likely = self.delimiter == ";" or (self.delimiter != "," and any(map(_COMMA.fullmatch, cells)))
        self.quotes_labels = not reading.na_is_label and _quotes_labels(head[index:], self.delimiter)
        self.traceable = reading.careful or not self._is_plain(head, end)

    def select(self, positions: Sequence[int]) -> str:
        if self.traceable:
            footer = self.reading.options.footer
            rows = data_rows(self._records(), self.header, self.subheader, footer, f"{self.name}, line")
            try:
                return self.spool(rows, positions, _BARE_NA if self.quotes_labels else "")
            except UnicodeError:
                raise self._wrong_encoding() from None
        settings = f"delim={literal(self.delimiter)}, compression='{'gzip' if self.gzipped else 'none'}'"
        settings += f", skip={self.above - 1}, header=true" if self.above else ", header=false"
        if self.quotes_labels:
            settings += ", nullstr='NA', allow_quoted_nulls=false"
        return select_csv(self.path, positions, len(self.header), settings)

    def needs_tidying(self, positions: Sequence[int], table: str) -> bool:
        if self.traceable:
            return False

        def any_row(source: str, condition: str) -> bool:
            return bool(self.reading.database.execute(f"SELECT 1 FROM {source} WHERE {condition} LIMIT 1").fetchall())

        names = {column_name(index): self.header[position] for index, position in enumerate(positions)}
        is_header = " AND ".join(f"contains({column}, {literal(name)})" for column, name in names.items())
        is_padded = " OR ".join(f"starts_with({column}, '  ')" for column in names)  # DuckDB would miss a quote there
        if any_row(table, f"({is_header}) OR {is_padded}"):
            return True
        # The columns in use are at hand. Only if a row is blank in all of those are the others read.
        everywhere = range(len(self.header))
        return any_row(table, _all_blank(names)) and any_row(
            f"({self.select(everywhere)})", _all_blank(f"f{position}" for position in everywhere)
        )

    def place(self, row: int) -> str:
        return f"{self.name}, line {self._lines[row]}"

    def _is_plain(self, head: list[str], start: int) -> bool:
        """Whether the file starts as DuckDB expects. Its rows begin at `start`."""
        options = self.reading.options
        if options.encoding != "utf-8" or options.footer or options.skip or self.subheader or self.delimiter == " ":
            return False
        if '"' in "".join(head[: max(start - 1, 0)]) or f'{self.delimiter} "' in "".join(head):
            return False
        return not is_rule(_record_at(head, start, self.delimiter)[0])

    def _read_lines(self) -> Generator[str, None, None]:
        opener = gzip.open if self.gzipped else open
        try:
            # As DuckDB does, this lets pass a byte that is not text, until it is in a column that is read.
            with opener(self.path, "rt", encoding=self.reading.options.encoding, errors="surrogateescape") as file:
                for line in file:
                    yield line.lstrip("\ufeff").replace(_END_OF_FILE, "")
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
        lines: Iterable[str] = islice(self._read_lines(), self.above, None)
        if self.quotes_labels:
            lines = _marking_bare_na(lines, self.delimiter)
        reader = csv.reader(
            _unpadded(lines, self.delimiter), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        first = line = self.above + 1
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


def _quotes_labels(lines: list[str], delimiter: str) -> bool:
    """Whether every name and label in some lines is in quotes, as R's write.csv and write.table leave them."""
    text = re.sub(_QUOTED, "", "".join(lines)).partition('"')[0]  # the last line may stop inside a quote
    cells = (cell for line in text.splitlines() for cell in line.split(delimiter))
    return any('"' in line for line in lines) and all(map(_BARE_IN_R.fullmatch, cells))


def _marking_bare_na(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    edge = re.escape(delimiter)
    bare = re.compile(rf"({_QUOTED})|(?<![^{edge}])NA(?={edge}|$)")
    return (bare.sub(lambda found: found[1] or _BARE_NA, line) if "NA" in line else line for line in lines)


def _all_blank(columns: Iterable[str]) -> str:
    return " AND ".join(f"({column} IS NULL OR ({column} < '!' AND trim({column}) = ''))" for column in columns)
