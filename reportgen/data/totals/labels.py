"""The words that mark a row of totals. Total can be a real category, so a word is only ever a reason to look."""

import re
from collections.abc import Sequence

from reportgen.data.sql import literal

_TOTAL = (
    r"((grand |sub[ -]?)?totals?( général| result| \(.*\))?|totaal|totale|sum|summe|somme|suma|gesamt(summe|ergebnis)?"
    r"|ergebnis|overall|average|合計|合计|итого) ?:?"
)
_TOTAL_OF_SOME = rf"(?i) *((.* )?{_TOTAL}( .*)?|all( .*)?|mean) *"


def is_total(label: str) -> bool:
    """Whether a label is just a word such as Total."""
    return bool(re.fullmatch(_TOTAL, label, re.IGNORECASE))


def may_be_total(label: str) -> bool:
    """Also North Total, All ages and the like."""
    return bool(re.fullmatch(_TOTAL_OF_SOME, label))


def label_among(columns: Sequence[str]) -> str:
    """SQL for the first of a row's text cells that `may_be_total`, or NULL."""
    # The comparisons only save time: numbers and identifiers such as L0017 never reach the pattern.
    tests = (
        f"WHEN ({text} >= 'A' AND right({text}, 1) > '9' OR contains({text}, ' ')) "
        f"AND regexp_full_match({text}, {literal(_TOTAL_OF_SOME)}) THEN trim({text})"
        for text in columns
    )
    return f"CASE {' '.join(tests)} END" if columns else "NULL::VARCHAR"
