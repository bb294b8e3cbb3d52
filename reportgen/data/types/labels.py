"""Text as categories: which labels are missing, which are the same, and their order."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from reportgen.data.sql import literal, literals
from reportgen.data.types.cells import MISSING_WORDS, Cells, Typed

TRUTH = {"1": True, "true": True, "yes": True, "y": True, "t": True}
TRUTH |= {"0": False, "false": False, "no": False, "n": False, "f": False}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\u00ad\u200b-\u200f\u2060\ufeff]")


def from_text(cells: Cells, words: bool) -> Typed:
    """`words` is false for a column of numeric codes, where `NA` can only mean missing."""
    yes_or_no = cells.is_outcome and all(shape.example.lower() in TRUTH for shape in cells.values)
    if not words or (yes_or_no and cells.variable.missing != []):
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


def relabelled(typed: Typed, levels: Mapping[str, str]) -> str:
    """SQL for text under its labels. Numeric codes keep their values, so that expressions can use them."""
    if typed.kind != "categorical" or not levels:
        return typed.sql
    cases = " ".join(f"WHEN {literal(value)} THEN {literal(label)}" for value, label in levels.items())
    return f"CASE WHEN {typed.sql} IN ({literals(levels)}) THEN CASE {typed.sql} {cases} END ELSE {typed.sql} END"


def likeness(label: str) -> str:
    """A label without its case, width, spacing, stray punctuation and trailing decimal zeros."""
    folded = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", label)).casefold().replace("’", "'").split())
    bare = folded.rstrip(".,;:!?。、\"' ").lstrip("\"'") or folded
    return bare.rstrip("0").removesuffix(".") if re.fullmatch(r"-?\d+\.\d+", bare) else bare


def would_merge(cells: Cells) -> bool:
    """Whether codes such as 1.1 and 1.10 would be one as numbers. 1 and 1.0 are one code, as pandas writes it."""
    is_fraction = f"regexp_full_match({cells.clean}, '[0-9]+[.]0*[1-9][0-9]*')"
    found = cells.ask(f"SELECT DISTINCT {cells.clean} FROM {cells.distinct} WHERE {is_fraction}")
    codes = {text for (text,) in found} | {text for text in cells.variable.levels if "." in likeness(text)}
    return len(set(map(likeness, codes))) < len(codes)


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
