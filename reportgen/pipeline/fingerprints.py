"""Hashes of the values that the models use, by which a history knows rows that were sent before.

They are of the values as the source has them, in whatever order the rows come.
"""

from reportgen.data.patterns import Patterns
from reportgen.data.table import TypedTable
from reportgen.monitor.feed import FEWEST_FOR_A_COPY
from reportgen.results import Fingerprint


def rows_hash(table: TypedTable, names: list[str]) -> str:
    [(total,)] = table.ask(f"SELECT sum({_hash(table, names)} * _n) FROM typed WHERE _failed IS NULL")
    return f"{total % 2**64:016x}"


def fingerprints(table: TypedTable, names: list[str], outcome: str, segments: list[str]) -> list[Fingerprint]:
    """For all the data, and for each segment. They are means, so an export that is doubled keeps them."""
    patterns, found = Patterns(table, [], segments), []
    rows, predictors = _hash(table, names), _hash(table, [name for name in names if name != outcome])
    has_outcomes = f"count({table[outcome].sql}) > 0" if outcome in table else "false"
    for codes in dict.fromkeys([(), patterns.segment_codes]):
        selected = [f"sum({rows} * _n) // sum(_n)", f"sum({predictors} * _n) // sum(_n)", has_outcomes, *codes]
        for of_rows, of_predictors, is_known, *segment in table.ask(
            f"SELECT {', '.join(selected)} FROM typed WHERE _failed IS NULL GROUP BY ALL "
            f"HAVING approx_count_distinct({predictors}) >= {FEWEST_FOR_A_COPY} ORDER BY ALL"
        ):
            label = patterns.label(tuple(segment))
            found.append(Fingerprint.of(label, f"{of_rows:016x}", f"{of_predictors:016x}", is_known))
    return found


def _hash(table: TypedTable, names: list[str]) -> str:
    sources = table.sources(names)
    return f"hash({', '.join(sources[name].sql for name in sorted(sources, key=str.lower)) or '0'})::HUGEINT"
