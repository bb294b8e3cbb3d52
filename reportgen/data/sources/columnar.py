"""Sources that name their own columns and that DuckDB reads itself: Parquet, JSON Lines and data frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from reportgen.data.options import Variable
from reportgen.data.sources.part import Part, Reading, file_literal
from reportgen.data.sql import literal
from reportgen.errors import InputError


class _Relation(Part):
    relation: str

    def _first_column(self, query: str) -> list[str]:
        try:
            return [row[0] for row in self.reading.database.execute(query).fetchall()]
        except duckdb.Error as error:
            raise InputError(f"{self.name} cannot be read: {str(error).splitlines()[0]}") from None

    def select(self, positions: Sequence[int]) -> str:
        return f"SELECT {', '.join(f'#{position + 1}' for position in positions)} FROM {self.relation}"


class Parquet(_Relation):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        # Folders such as month=2024-01 are columns when a glob runs over them.
        partitioned = "*" in str(Path(reading.options.path or "").parent)
        self.relation = f"read_parquet({file_literal(path)}, hive_partitioning={partitioned})"
        self.header = self._first_column(f"DESCRIBE FROM {self.relation}")


class JsonLines(_Relation):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.relation = f"read_json_objects({file_literal(path)}, format='auto', hive_partitioning=false)"
        layouts = f"SELECT DISTINCT json_keys(json) AS keys FROM {self.relation}"
        keys = f"SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS position FROM ({layouts})"
        self.header = self._first_column(f"SELECT key FROM ({keys}) GROUP BY key ORDER BY max(position), key")

    def select(self, positions: Sequence[int]) -> str:
        pointers = ["/" + self.header[position].replace("~", "~0").replace("/", "~1") for position in positions]
        values = ", ".join(f"cells[{index + 1}]" for index in range(len(positions)))
        cells = f"json_extract_string(json, [{', '.join(map(literal, pointers))}]) AS cells"
        return f"SELECT {values} FROM (SELECT {cells} FROM {self.relation})"


class Frame(_Relation):
    """A pandas, polars or Arrow table."""

    def __init__(self, frame: Any, reading: Reading) -> None:
        super().__init__("the data frame", reading)
        self.relation = f"frame_{uuid4().hex}"
        if is_pandas := hasattr(frame, "select_dtypes"):
            categories = frame.select_dtypes("category").columns
            self.declared = {str(name): Variable(type="categorical") for name in categories}
            self.header = [str(name) for name in frame.columns]
            # DuckDB types a column of objects from a sample of them; as text, all its values have a say.
            frame = frame.set_axis([f"f{position}" for position in range(frame.shape[1])], axis="columns")
            mixed = [name for name, kind in frame.dtypes.items() if kind.name in ("object", "category")]
            frame = frame.astype(dict.fromkeys(mixed, "string"))
        try:
            reading.database.register(self.relation, frame)
        except (duckdb.Error, TypeError):
            raise InputError(f"`data` must be a pandas, polars or Arrow table, not {type(frame).__name__}.") from None
        if not is_pandas:
            self.header = self._first_column(f"DESCRIBE FROM {self.relation}")
