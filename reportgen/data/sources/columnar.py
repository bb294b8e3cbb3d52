"""Sources that name their own columns and that DuckDB reads itself: Parquet, JSON Lines and data frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.sources.part import LIKE_THOUSANDS, Part, Reading, cell_text, file_literal, reason_for
from reportgen.data.sql import literal
from reportgen.errors import InputError


class _Relation(Part):
    relation: str

    def _first_column(self, query: str) -> list[str]:
        try:
            return [row[0] for row in self.reading.database.execute(query).fetchall()]
        except duckdb.Error as error:
            raise InputError(f"{self.name} cannot be read: {reason_for(error)}") from None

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
        if not self.header:
            raise InputError(f"{self.name} is empty: it has no records with named values.")

    def select(self, positions: Sequence[int]) -> str:
        pointers = ["/" + self.header[position].replace("~", "~0").replace("/", "~1") for position in positions]
        values = ", ".join(_json_text(f"cells[{index + 1}]") for index in range(len(positions)))
        cells = f"json_extract(json, [{', '.join(map(literal, pointers))}]) AS cells"
        return f"SELECT {values} FROM (SELECT {cells} FROM {self.relation})"


def _json_text(value: str) -> str:
    """As `cell_text`, in SQL."""
    text = f"{value}::VARCHAR"
    return f"CASE WHEN regexp_full_match({text}, '{LIKE_THOUSANDS}') THEN {text} || '0' ELSE ({value} ->> '$') END"


class ArrowFrame(_Relation):
    """A polars or Arrow table."""

    def __init__(self, frame: Any, reading: Reading) -> None:
        super().__init__("the data frame", reading)
        self.relation = _registered(frame, reading)
        self.header = self._first_column(f"DESCRIBE FROM {self.relation}")


class PandasFrame(Part):
    def __init__(self, frame: Any, reading: Reading) -> None:
        super().__init__("the data frame", reading)
        wanted = Header(reading.wanted)
        indexes = [name for name in frame.index.names if name and name not in frame and wanted.positions(str(name))]
        self.frame = frame.reset_index(indexes) if indexes else frame
        self.header = [str(name) for name in self.frame.columns]
        for name, kind in zip(self.header, self.frame.dtypes, strict=True):
            if kind.name == "category":
                order = list(map(str, kind.categories)) if kind.ordered else []
                self.declared[name] = Variable(type="categorical", order=order)

    def select(self, positions: Sequence[int]) -> str:
        names = [f"f{position}" for position in positions]
        used = self.frame.iloc[:, list(positions)].set_axis(names, axis="columns").reset_index(drop=True)
        used = used.assign(**{name: _readable(used[name]) for name in names})
        return f"FROM {_registered(used, self.reading)}"


def open_frame(frame: Any, reading: Reading) -> Part:
    if hasattr(frame, "select_dtypes"):
        return PandasFrame(frame, reading)
    if hasattr(frame, "read_next_batch"):
        raise InputError("`data` is a stream, which can be read only once. Pass its `read_all()`.")
    if not hasattr(type(frame), "schema"):
        raise InputError(f"`data` must be a pandas, polars or Arrow table, not {type(frame).__name__}.")
    return ArrowFrame(frame, reading)


def _readable(column: Any) -> Any:
    # DuckDB types a column of objects from a sample of them; as text, all its values have a say.
    if column.dtype.name == "object":
        return column.map(cell_text, na_action="ignore").astype("string")
    return column.astype("string") if column.dtype.kind in "Oc" else column


def _registered(frame: Any, reading: Reading) -> str:
    name = f"frame_{uuid4().hex}"
    try:
        reading.database.register(name, frame)
    except (duckdb.Error, TypeError) as error:
        raise InputError(f"The data frame cannot be read: {reason_for(error)}") from None
    return name
