"""Sources that name their own columns and that DuckDB reads itself: Parquet, JSON Lines and data frames."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb

from reportgen.data.names import Header, loose
from reportgen.data.options import Variable
from reportgen.data.sources.part import LIKE_THOUSANDS, Part, Reading, file_literal, reason_for
from reportgen.data.sql import literals
from reportgen.errors import InputError


class _Relation(Part):
    relation: str

    def _first_column(self, query: str) -> list[str]:
        try:
            return [row[0] for row in self.reading.database.execute(query).fetchall()]
        except duckdb.Error as error:
            raise InputError(f"{self.name} cannot be read: {reason_for(error)}") from None

    def _names(self, stored: Collection[str]) -> list[str]:
        """DuckDB renames `Age` to `Age_1` if there is an `age`, which would send a spec's `Age` to the wrong one."""
        names = self._first_column(f"DESCRIBE FROM {self.relation}")
        return [stem if name not in stored and (stem := name.rpartition("_")[0]) in stored else name for name in names]

    def select(self, positions: Sequence[int]) -> str:
        return f"SELECT {', '.join(f'#{position + 1}' for position in positions)} FROM {self.relation}"


class Parquet(_Relation):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        # Folders such as month=2024-01 are columns when a glob runs over them.
        partitioned = "*" in str(Path(reading.options.path or "").parent)
        self.relation = f"read_parquet({file_literal(path)}, hive_partitioning={partitioned})"
        self.header = self._names(set(self._first_column(f"SELECT name FROM parquet_schema({file_literal(path)})")))


class JsonLines(_Relation):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.relation = f"read_json_objects({file_literal(path)}, format='auto', hive_partitioning=false)"
        layouts = f"SELECT DISTINCT json_keys(json) AS keys FROM {self.relation}"
        keys = f"SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS position FROM ({layouts})"
        names = self._first_column(f"SELECT key FROM ({keys}) GROUP BY key ORDER BY max(position), key")
        if not names:
            raise InputError(f"{self.name} is empty: it has no records with named values.")
        spellings: dict[str, list[str]] = {}
        for name in names:
            spellings.setdefault(loose(name), []).append(name)
        # Records may spell one name in several ways. Two spellings in one record are two columns.
        self._keys: list[list[str]] = []
        for own in spellings.values():
            both = f"FROM ({layouts}) WHERE len(list_intersect(keys, [{literals(own)}])) > 1 LIMIT 1"
            self._keys += [[name] for name in own] if own[1:] and self._first_column(both) else [own]
        self.header = [own[0] for own in self._keys]

    def select(self, positions: Sequence[int]) -> str:
        keys = [key for position in positions for key in self._keys[position]]
        cells = {key: self._text(f"cells[{index + 1}]") for index, key in enumerate(keys)}
        values = ", ".join(f"coalesce({', '.join(cells[key] for key in self._keys[at])})" for at in positions)
        pointers = literals("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        return f"SELECT {values} FROM (SELECT json_extract(json, [{pointers}]) AS cells FROM {self.relation})"

    def _text(self, value: str) -> str:
        """As `text_of`, in SQL."""
        text = f"{value}::VARCHAR"  # a string keeps its quotes, so only numbers match
        number = f"CASE WHEN regexp_full_match({text}, '{LIKE_THOUSANDS}') THEN {text} || '0' ELSE {text} END"
        is_fraction = f"regexp_matches({text}, '^-?[0-9]+[.]')"
        return f"CASE WHEN {is_fraction} THEN replace({number}, '.', '{self.mark}') ELSE ({value} ->> '$') END"


class ArrowFrame(_Relation):
    """A polars or Arrow table."""

    def __init__(self, frame: Any, reading: Reading) -> None:
        super().__init__("the data frame", reading)
        self.relation = _registered(frame, reading)
        if hasattr(frame, "collect_schema"):  # polars
            kinds = frame.collect_schema()
            orders = {name: list(kind.categories) for name, kind in kinds.items() if type(kind).__name__ == "Enum"}
        else:
            kinds = dict(zip(frame.schema.names, frame.schema.types, strict=True))
            orders = {name: _order(frame, name) for name, kind in kinds.items() if hasattr(kind, "ordered")}
        self.header = self._names(kinds)
        self.declared = {name: Variable(type="categorical", order=order) for name, order in orders.items()}


def _order(table: Any, name: str) -> list[str]:
    """The levels of one of Arrow's dictionaries, if they have an order."""
    if not table.schema.field(name).type.ordered:
        return []
    chunks = getattr(table[name], "chunks", [table[name]])
    return list(dict.fromkeys(str(level) for chunk in chunks for level in chunk.dictionary.to_pylist()))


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
        used = used.assign(**{name: self._readable(used[name]) for name in names})
        return f"FROM {_registered(used, self.reading)}"

    def _readable(self, column: Any) -> Any:
        # DuckDB types a column of objects from a sample of them; as text, all its values have a say.
        if column.dtype.name == "object":
            return column.map(self.text_of, na_action="ignore").astype("string")
        return column.astype("string") if column.dtype.kind in "Oc" else column


def open_frame(frame: Any, reading: Reading) -> Part:
    if hasattr(frame, "select_dtypes"):
        return PandasFrame(frame, reading)
    if hasattr(frame, "read_next_batch"):
        raise InputError("`data` is a stream, which can be read only once. Pass its `read_all()`.")
    if not hasattr(type(frame), "schema"):
        raise InputError(f"`data` must be a pandas, polars or Arrow table, not {type(frame).__name__}.")
    return ArrowFrame(frame, reading)


def _registered(frame: Any, reading: Reading) -> str:
    name = f"frame_{uuid4().hex}"
    try:
        reading.database.register(name, frame)
    except (duckdb.Error, TypeError) as error:
        raise InputError(f"The data frame cannot be read: {reason_for(error)}") from None
    return name
