"""Text as categories: which labels are missing, which are the same, and their order."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from reportgen.data.sql import literal, literals
from reportgen.data.types.cells import MISSING_WORDS, Cells, Typed

TRUTH = {"1": True, "true": True, "yes": True, "y": True, "t": True}
TRUTH |= {"0": False, "false": False, "no": False, "n": False, "f": False}


def from_text(cells: Cells, words: bool) -> Typed:
    """`words` is false for a column of numeric codes, where `NA` can only mean missing."""
    if not words or (cells.is_outcome and all(shape.example.lower() in TRUTH for shape in cells.values)):
        return Typed(cells.present, "categorical")
    settled = cells.options.missing == [] or cells.variable.missing is not None
    for shape in cells.shapes:
        if shape.example.lower() in MISSING_WORDS and not settled and shape.example not in cells.variable.levels:
            raise cells.refuse(
                shape.example,
                "could be a category or a missing value. If it is missing, set "
                f"`data: {{missing: [{shape.example!r}]}}`; if it is a category, set {cells.setting('missing: []')}.",
            )
    return Typed(cells.clean, "categorical")


def relabelled(sql: str, levels: Mapping[str, str]) -> str:
    cases = " ".join(f"WHEN {literal(value)} THEN {literal(label)}" for value, label in levels.items())
    return f"CASE WHEN {sql} IN ({literals(levels)}) THEN CASE {sql} {cases} END ELSE {sql} END" if levels else sql


def likeness(label: str) -> str:
    """A label without its case, width, spacing and stray punctuation."""
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return folded.rstrip(".,;:!?。、\"' ").lstrip("\"'") or folded


def lookalikes(counts: Mapping[str, int], accepted: Iterable[str]) -> list[str]:
    """The first set of labels that seem to be one, commonest first, unless the spec has named them."""
    named = set(accepted)
    alike = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        alike[likeness(label)].append(label)
    return next((group for group in alike.values() if set(group[1:]) - named), [])


def sort_key(label: str) -> tuple[str, str]:
    """Alphabetical, as R sorts in an English locale: case and accents only break ties."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", label.casefold())), label.swapcase()
