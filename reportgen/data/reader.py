"""Open a request's source, and copy the columns in use into a confined database."""

import hashlib
import tempfile
from bisect import bisect_right
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import duckdb

from reportgen import limits
from reportgen.data.addresses import public_name, sqlite_file
from reportgen.data.names import Header
from reportgen.data.request import Request
from reportgen.data.sample import Array, SourceInfo
from reportgen.data.sources import find_files, open_file
from reportgen.data.sources.database import Query
from reportgen.data.sources.frames import open_frame
from reportgen.data.sources.part import Part, Reading, reason_for
from reportgen.data.sql import column_name
from reportgen.data.totals.labels import label_among
from reportgen.data.types import plain
from reportgen.errors import InputError, Key, Problem, near_miss, suggest

DUCKDB_VERSION = duckdb.__version__
_PROBE_ROWS, _PROBE_CELLS = 20_000, 2_000_000
_LABEL_COLUMNS = 20
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}


class ReadCarefully(Exception):
    """Something is wrong that the quick way of reading cannot place. Read again, record by record."""


class Reader:
    """Its table `raw` has a column for each one in use, and three more: `n`, the number of rows that each row stands
    for; `part`, the index of its source; and `label`, a word such as Total, if the row has one.
    """

    def __init__(self, request: Request, careful: bool, resources: ExitStack) -> None:
        self.request, self.careful, self.resources = request, careful, resources
        self.scratch = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="reportgen-")))
        memory = min(2e9, max(limits.free_memory() / 2, 2e8))  # past this, DuckDB works on disk
        settings = _SETTINGS | {"temp_directory": str(self.scratch / "spill"), "memory_limit": f"{memory:.0f}B"}
        self.database = resources.enter_context(duckdb.connect(config=settings))
        self.database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self.parts: list[Part] = []
        self.files: list[Path] = []
        self.merged = False
        self._is_files = request.frame is None and not request.options.url

    def open(self, wanted: list[str]) -> None:
        request, options = self.request, self.request.options
        missing = [options.missing, *(variable.missing for variable in request.variables.values())]
        na_is_label = [] in missing or "NA" in request.named_levels
        reading = Reading(
            options, request.params, wanted, self.database, self.scratch, request.folder, na_is_label, self.careful
        )
        if request.frame is not None:
            self.parts = [open_frame(request.frame, reading)]
        elif options.url:
            self.parts = [Query(request.folder, reading, self.resources)]
            self.files = list(filter(None, [sqlite_file(options.url, request.folder)]))
        else:
            self.files = find_files(options.path or "", request.folder)
            self._digest = self.resources.enter_context(ThreadPoolExecutor(1)).submit(_digest, self.files)
            self.parts = [open_file(file, reading) for file in self.files]
        if options.names and request.frame is None and not all(part.is_page for part in self.parts):
            message = f"`names` is for a text file or a sheet with no header, and {self.name} names its own columns."
            raise InputError(Problem(message, ("data", "names")))

    @cached_property
    def header(self) -> Header:
        return Header(self.parts[0].header)

    def locate(self, named: dict[str, Key], derived: Sequence[str]) -> list[list[int]]:
        """Each part's position for each name. All the names that cannot be placed are reported together."""
        positions = []
        for part in self.parts:
            header, problems = Header(part.header), []
            for name, key in named.items():
                if not (found := header.positions(name)):
                    problems.append(
                        Problem(f"{part.name} has no column {name!r}. {_hint(name, key, part, derived)}", key)
                    )
                elif len(found) > 1:
                    problems.append(Problem(f"{part.name} has {len(found)} columns named {name!r}. Rename one.", key))
            if problems:
                raise InputError(*problems)
            positions.append([header.positions(name)[0] for name in named])
        return positions

    def copy(self, positions: list[list[int]], keep_rows: bool, may_be_numbers: Sequence[str]) -> dict[str, str]:
        """Fill `raw`, shut the database off from files and the network, and give each column's stored type.

        The columns are named by `column_name`. Those of `may_be_numbers` are typed on the way, if they are plain.
        """
        self._names = [column_name(index) for index in range(len(positions[0]))]
        try:
            selects = [self._select(index, in_use) for index, in_use in enumerate(positions)]
            numbers = self._fill(f"({' UNION ALL '.join(selects)})", keep_rows, may_be_numbers)
            as_text = [f"if({name} IS NULL, NULL, '0') AS {name}" if name in numbers else name for name in self._names]
            for index, part in enumerate(self.parts):
                if part.needs_tidying(positions[index], f"(SELECT {', '.join(as_text)} FROM raw WHERE part = {index})"):
                    raise ReadCarefully
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            if not all(part.traceable for part in self.parts):
                raise ReadCarefully from None
            raise InputError(f"{self.name} cannot be read: {reason_for(error)}") from None
        self.database.execute("SET enable_external_access = false; SET lock_configuration = true")
        if not self.ask("SELECT 1 FROM raw LIMIT 1"):
            raise InputError(f"{self.name} has a header but no rows.")
        return dict(row[:2] for row in self.ask("DESCRIBE raw")[: len(self._names)])

    def _fill(self, source: str, keep_rows: bool, may_be_numbers: Sequence[str]) -> set[str]:
        """Gives the columns that were typed. The first rows choose the quickest way, which changes no result."""
        rows = min(_PROBE_ROWS, _PROBE_CELLS // len(self._names))
        self.ask(f"CREATE TABLE first_rows AS FROM {source} LIMIT {rows}")
        stored = dict(row[:2] for row in self.ask("DESCRIBE first_rows"))
        as_stored = {
            name: f"{name}::VARCHAR" if stored[name].startswith(("ENUM", "UUID")) else name for name in self._names
        }

        def create_raw(columns: dict[str, str]) -> None:
            selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
            count, grouping = ("count(*)", "GROUP BY ALL") if self.merged else ("1::TINYINT", "")
            self.ask(
                f"CREATE OR REPLACE TABLE raw AS SELECT {selected}, {count} AS n, part, label FROM {source} {grouping}"
            )

        self.merged = not (keep_rows or self.careful) and self._first_rows_repeat()
        if not self.merged and (numbers := plain.columns_in(self.database, "first_rows", may_be_numbers, self._names)):
            create_raw(as_stored | {name: plain.as_number(name) for name in numbers})
            if plain.were_plain(self.database, "raw", numbers, self._names):
                return set(numbers)
        create_raw(as_stored)
        return set()

    def _select(self, index: int, in_use: list[int]) -> str:
        """One part's columns in use, its index, and each row's label."""
        part = self.parts[index]
        # Reading the columns that are not in use can double the time, so it is done only where they could matter.
        first_named = next((position for position, name in enumerate(part.header) if name), 0)
        leading = range(len(part.header))[: _LABEL_COLUMNS if self.request.may_have_totals else first_named + 1]
        labelled = list(filter(part.may_hold_text, leading))
        columns = {position: column_name(number) for number, position in enumerate(dict.fromkeys([*in_use, *labelled]))}
        cells = f"({part.select(list(columns))}) AS cells({', '.join(columns.values())})"
        values = [columns[position] for position in in_use]
        if len(self.parts) > 1 and not part.is_page:
            # Beside another file's 64-bit numbers, a 32-bit 6.1 would become 6.0999999.
            kinds = dict(row[:2] for row in self.ask(f"DESCRIBE FROM {cells}"))
            values = [f"{name}::VARCHAR::DOUBLE AS {name}" if kinds[name] == "FLOAT" else name for name in values]
        label = label_among([f"{columns[position]}::VARCHAR" for position in labelled])
        return f"SELECT {', '.join(values)}, {index}::INT AS part, {label} AS label FROM {cells}"

    def release_text(self) -> None:
        """Free the copied columns once they are typed, unless they are to be written out or hashed."""
        if self._is_files and not self.request.carried:
            self.ask("CREATE OR REPLACE TABLE raw AS SELECT n, part, label FROM raw")

    def _first_rows_repeat(self) -> bool:
        """Whether the source is large, with no column that makes most rows distinct."""
        if self.ask("SELECT count(*) FROM first_rows")[0][0] < _PROBE_ROWS:
            return False
        distinct = ", ".join(f"approx_count_distinct({name})" for name in self._names)
        return max(self.ask(f"SELECT {distinct} FROM first_rows")[0]) < _PROBE_ROWS / 10

    @property
    def name(self) -> str:
        return self.parts[0].name if len(self.parts) == 1 else f"the set of {len(self.parts)} data files"

    def place(self, condition: str, table: str = "raw") -> str:
        """The file and line of the first row that meets a condition."""
        if self.merged or not all(part.traceable for part in self.parts):
            raise ReadCarefully
        row = self.ask(f"SELECT min({'rowid' if table == 'raw' else '_row - 1'}) FROM {table} WHERE {condition}")[0][0]
        starts = self.ask("SELECT min(rowid), part FROM raw GROUP BY part ORDER BY part")
        start, part = starts[bisect_right(starts, row, key=lambda entry: entry[0]) - 1]
        return self.parts[part].place(row - start)

    def describe(self) -> SourceInfo:
        if self._is_files:
            return SourceInfo(names=[file.name for file in self.files], hash=self._digest.result())
        total = self.ask(f"SELECT sum(hash({', '.join(self._names)})::HUGEINT * n) FROM raw")[0][0]
        name = self.name if self.request.frame is not None else public_name(self.request.options.url or "")
        return SourceInfo(names=[name], hash=f"rows:{total % 2**64:016x}")

    def arrays(self, query: str) -> dict[str, Array]:
        return self.database.execute(query).fetchnumpy()

    def ask(self, query: str) -> list[tuple]:
        return self.database.execute(query).fetchall()


def _hint(name: str, key: Key, part: Part, derived: Sequence[str]) -> str:
    choices = list(filter(None, [*part.header, *derived]))
    hint = suggest(name, choices)
    if len(part.header) == 1 and not part.stores_numbers:
        return f"{hint} Only one column was found: if there are more, name the `delimiter`."
    if part.advice:
        return f"{hint} {part.advice}"
    if key[:1] == ("data",) and not near_miss(name, choices):
        return f"{hint} In an expression, text takes 'single quotes'."
    return hint


def _digest(files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while chunk := file.read(1 << 22):
                digest.update(chunk)
    return f"sha256:{digest.hexdigest()}"
