"""Hashes of the values that the models use, by which a history knows rows that were sent before.

They are of the outcome and of the predictors' source columns, in whatever order the rows come. A derived predictor,
such as an age on the period's last day, can change though the export did not.
"""

from reportgen.data.patterns import Patterns
from reportgen.data.table import TypedTable
from reportgen.results import Fingerprint

_BUCKETS = 65_536  # so that counting distinct rows takes little memory
_FEWEST_DISTINCT = 30  # fewer could recur by chance


def rows_hash(table: TypedTable, names: list[str]) -> str:
    """Here and below, `names` start with the outcome."""
    [(total,)] = table.ask(f"SELECT sum({_hash(table, names, names[0])} * _n) FROM typed WHERE _failed IS NULL")
    return f"{total % 2**64:016x}"


def fingerprints(table: TypedTable, names: list[str], segments: list[str]) -> list[Fingerprint]:
    """For all the data, and for each segment. They are means, so an export that is doubled keeps them."""
    patterns, outcome, found = Patterns(table, [], segments), names[0], []
    rows, predictors = _hash(table, names, outcome), _hash(table, [name for name in names if name != outcome])
    has_outcomes = f"count({table[outcome].sql}) > 0" if outcome in table else "false"
    for codes in dict.fromkeys([(), patterns.segment_codes]):
        selected = [f"sum({rows} * _n) // sum(_n)", f"sum({predictors} * _n) // sum(_n)", has_outcomes, *codes]
        for of_rows, of_predictors, is_known, *segment in table.ask(
            f"SELECT {', '.join(selected)} FROM typed WHERE _failed IS NULL GROUP BY ALL "
            f"HAVING count(DISTINCT {predictors} % {_BUCKETS}) >= {_FEWEST_DISTINCT} ORDER BY ALL"
        ):
            label = patterns.label(tuple(segment))
            found.append(Fingerprint.of(label, f"{of_rows:016x}", f"{of_predictors:016x}", is_known))
    return found


def _hash(table: TypedTable, names: list[str], outcome: str | None = None) -> str:
    sources = table.sources(name for name in names if name != outcome)
    if outcome and outcome in table:
        sources[outcome] = table[outcome]
    return f"hash({', '.join(sources[name].sql for name in sorted(sources, key=str.lower)) or '0'})::HUGEINT"
