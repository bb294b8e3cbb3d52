"""Tables in memory: pandas, polars and Arrow."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import duckdb

from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.sources.part import Part, Reading, reason_for
from reportgen.errors import InputError


class ArrowFrame(Part):
    """A polars or Arrow table. DuckDB is shown only the columns in use, as it cannot read every type."""

    def __init__(self, frame: Any, reading: Reading) -> None:
        super().__init__("the data frame", reading)
        self.frame = frame
        self.is_polars = hasattr(frame, "collect_schema")
        if self.is_polars:
            kinds = frame.collect_schema()
            self.header, self.kinds = kinds.names(), kinds.dtypes()
            for name, kind in kinds.items():
                if type(kind).__name__ in ("Enum", "Categorical"):
                    order = list(kind.categories) if type(kind).__name__ == "Enum" else []
                    self.declared[name] = Variable(type="categorical", order=order)
        else:
            self.header, self.kinds = frame.schema.names, frame.schema.types
            for position, kind in enumerate(self.kinds):
                if hasattr(kind, "ordered"):
                    order = dictionary_levels(frame.column(position)) if kind.ordered else []
                    self.declared[self.header[position]] = Variable(type="categorical", order=order)

    def may_hold_text(self, position: int) -> bool:
        kinds = "string", "large_string", "dictionary", "enum", "categorical"
        return str(self.kinds[position]).lower().startswith(kinds)

    def select(self, positions: Sequence[int]) -> str:
        used = self.frame.select([self.header[at] for at in positions] if self.is_polars else list(positions))
        return f"FROM {_registered(used, self.reading)}"


def dictionary_levels(column: Any) -> list[str]:
    """The levels of one of Arrow's dictionary columns, in their order."""
    chunks = getattr(column, "chunks", [column])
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

    def may_hold_text(self, position: int) -> bool:
        return self.frame.dtypes.iloc[position].kind in "OU"

    def select(self, positions: Sequence[int]) -> str:
        names = [f"f{position}" for position in positions]
        used = self.frame.iloc[:, list(positions)].set_axis(names, axis="columns").reset_index(drop=True)
        used = used.assign(**{name: self._readable(used[name]) for name in names})
        return f"FROM {_registered(used, self.reading)}"

    def _readable(self, column: Any) -> Any:
        # DuckDB types a column of objects from a sample of them; as text, all its values have a say.
        if column.dtype.name == "object":
            return column.map(self.text_of, na_action="ignore").astype("string")
        if (
            column.dtype.name == "category"
            and len(column.cat.categories)
            and column.cat.categories.inferred_type == "string"
        ):
            return column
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
