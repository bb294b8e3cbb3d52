"""JSON Lines, or a JSON array of flat records."""

import gzip
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from reportgen.data.names import loose
from reportgen.data.sources.part import LIKE_THOUSANDS, Part, Reading, file_literal
from reportgen.data.sql import literals
from reportgen.errors import InputError


class JsonLines(Part):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        path = self._as_utf8(path)
        self.relation = f"read_json_objects({file_literal(path)}, format='auto', hive_partitioning=false)"
        layouts = f"SELECT DISTINCT json_keys(json) AS keys FROM {self.relation}"
        keys = f"SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS position FROM ({layouts})"
        names = self.first_column(f"SELECT key FROM ({keys}) GROUP BY key ORDER BY max(position), key")
        if not names:
            raise InputError(f"{self.name} is empty: it has no records with named values.")
        spellings: dict[str, list[str]] = {}
        for name in names:
            spellings.setdefault(loose(name), []).append(name)
        # Records may spell one name in several ways. Two spellings in one record are two columns.
        self._keys: list[list[str]] = []
        for alike in spellings.values():
            both = f"FROM ({layouts}) WHERE len(list_intersect(keys, [{literals(alike)}])) > 1 LIMIT 1"
            self._keys += [[name] for name in alike] if alike[1:] and self.first_column(both) else [alike]
        self.header = [keys[0] for keys in self._keys]

    def select(self, positions: Sequence[int]) -> str:
        keys = [key for position in positions for key in self._keys[position]]
        cells = {key: self._text(f"cells[{index + 1}]") for index, key in enumerate(keys)}
        values = ", ".join(f"coalesce({', '.join(cells[key] for key in self._keys[at])})" for at in positions)
        pointers = literals("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        return f"SELECT {values} FROM (SELECT json_extract(json, [{pointers}]) AS cells FROM {self.relation})"

    def _as_utf8(self, path: Path) -> Path:
        """A copy that DuckDB can read, with no byte-order mark. DuckDB would not notice an array that is cut short."""
        opener, encoding = gzip.open if path.suffix.lower() == ".gz" else open, self.reading.options.encoding
        # It keeps the file's name, which DuckDB's errors quote.
        copy = Path(tempfile.mkdtemp(dir=self.reading.scratch), path.name if opener is open else path.stem)
        first = last = ""
        try:
            with copy.open("w", encoding="utf-8") as target, opener(path, "rt", encoding=encoding) as source:
                while chunk := source.read(1 << 20):
                    target.write(chunk := chunk if first else chunk.removeprefix("\ufeff"))
                    first, last = first or chunk.lstrip()[:1], chunk.rstrip()[-1:] or last
        except UnicodeError:
            raise InputError(f"{self.name} is not {encoding} text. Name its `encoding`, such as utf-16.") from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
        if first == "[" and last != "]":
            raise InputError(f"{self.name} is cut short: its array of records is never closed. Export it again.")
        return copy

    def _text(self, value: str) -> str:
        """As `text_of`, in SQL."""
        text = f"{value}::VARCHAR"  # a string keeps its quotes, so only numbers match
        number = f"CASE WHEN regexp_full_match({text}, '{LIKE_THOUSANDS}') THEN {text} || '0' ELSE {text} END"
        is_fraction = f"regexp_matches({text}, '^-?[0-9]+[.]')"
        return f"CASE WHEN {is_fraction} THEN replace({number}, '.', '{self.mark}') ELSE ({value} ->> '$') END"
