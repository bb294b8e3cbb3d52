"""Parquet files, with the types that pandas and polars record in them, and the folders that partition them."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path
from urllib.parse import unquote

from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.sources.frames import dictionary_levels
from reportgen.data.sources.part import Part, Reading, file_literal
from reportgen.data.sql import literal, literals

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")


class Parquet(Part):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.relation = f"read_parquet({file_literal(path)}, hive_partitioning=false)"
        stored = set(self.first_column(f"SELECT name FROM parquet_schema({file_literal(path)})"))
        # DuckDB renames `Age` to `Age_1` if there is an `age`, which would send a spec's `Age` to the wrong one.
        self.header = [
            stem if name not in stored and (stem := name.rpartition("_")[0]) in stored else name
            for name in self.first_column(f"DESCRIBE FROM {self.relation}")
        ]
        self._kinds = self.first_column(f"SELECT column_type FROM (DESCRIBE FROM {self.relation})")
        self._columns = [f"#{number}" for number in range(1, len(self.header) + 1)]  # the SQL for each
        if self.first_column(f"FROM parquet_kv_metadata({file_literal(path)}) WHERE key = 'ARROW:schema'"):
            self._apply_arrow_types(path)
        for name, value in _partitions(path, reading).items():
            if not Header(self.header).positions(name):
                self.header.append(name)
                self._kinds.append("VARCHAR")
                self._columns.append("NULL::VARCHAR" if value in _NO_VALUE else literal(value))

    def may_hold_text(self, position: int) -> bool:
        return self._kinds[position] == "VARCHAR"

    def select(self, positions: Sequence[int]) -> str:
        return f"SELECT {', '.join(self._columns[position] for position in positions)} FROM {self.relation}"

    def _apply_arrow_types(self, path: Path) -> None:
        """Categories, periods and durations are stored as plain values, with a note that DuckDB ignores."""
        import pyarrow
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(path) as file:
            schema = file.schema_arrow
            noted = (schema.pandas_metadata or {}).get("columns", [])
            categories = {column.get("field_name") for column in noted if column["pandas_type"] == "categorical"}
            pandas_types = {column.get("field_name"): column.get("numpy_type") or "" for column in noted}
            for position, field in enumerate(schema):
                if pyarrow.types.is_duration(field.type):
                    ticks = self._columns[position]
                    self._columns[position] = f"to_microseconds(({ticks} * {_MICROSECONDS[field.type.unit]})::BIGINT)"
                elif pandas_types.get(field.name, "").startswith("period["):
                    self._columns[position] = self._period_names(self._columns[position], pandas_types[field.name])
                elif getattr(field.type, "ordered", False):
                    order = dictionary_levels(file.read([field.name]).column(0))
                    self.declared[field.name] = Variable(type="categorical", order=order)
                elif field.name in categories:
                    self.declared[field.name] = Variable(type="categorical")

    def _period_names(self, column: str, pandas_type: str) -> str:
        """SQL for a period's name, as 2024-01, where the file has its number since 1970."""
        import pandas as pd

        numbers = self.first_column(f"SELECT DISTINCT {column} FROM {self.relation} WHERE {column} NOT NULL")
        names = pd.PeriodIndex.from_ordinals(numbers, freq=pandas_type.removeprefix("period[")[:-1]).astype(str)
        return f"([{literals(names)}]::VARCHAR[])[list_position({numbers}::BIGINT[], {column})]"


def _partitions(path: Path, reading: Reading) -> dict[str, str]:
    """Folders such as month=2024-01 that a glob runs over. One above those is a column only if the spec uses it."""
    pattern = Path(reading.options.path or "").expanduser().parent.parts
    if not (globbed := list(dropwhile(lambda folder: not re.search(r"[*?[]", folder), pattern))):
        return {}
    folders, fixed = path.parent.parts, pattern[: -len(globbed)]
    wanted, depth = Header(reading.wanted), len(Path(reading.folder, *fixed).parts)
    found = {}
    for index, folder in enumerate(folders):
        name, is_partition, value = map(unquote, folder.partition("="))
        if is_partition and (index >= depth or wanted.positions(name)):
            found[name] = value
    return found
