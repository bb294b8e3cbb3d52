"""Text as categories: which labels are missing, and what the others are called."""

import re
from collections import defaultdict
from collections.abc import Mapping

from reportgen.data.spelling import TRUTH, likeness
from reportgen.data.sql import literal, literals
from reportgen.data.types.cells import MISSING_WORDS, Cells, Typed

# Marks that stand in an empty cell, the lettered missing values of SAS and Stata, and codes such as -99.
_PLACEHOLDER = re.compile(
    r"[-–—−_?？./]+|\.[a-z]|-99+|#?n\.?/?a\.?|[(<\[](blank|empty|missing|na|n/a|undefined)[)>\]]|undefined",
    re.IGNORECASE,
)


def from_text(cells: Cells, words: bool) -> Typed:
    """`words` is false for a column of numeric codes, where `NA` can only mean missing."""
    yes_or_no = cells.is_outcome and all(shape.example.lower() in TRUTH for shape in cells.values)
    if cells.several_files:
        _forbid_lost_zeros(cells)
    if not words or (yes_or_no and cells.variable.missing != []):
        return Typed(cells.present, "categorical")
    if [] not in (cells.options.missing, cells.variable.missing):
        _forbid_doubtful(cells)
    return Typed(cells.clean, "categorical")


def is_placeholder(label: str) -> bool:
    """Whether people also write this label for a missing value."""
    return label.lower() in MISSING_WORDS or bool(_PLACEHOLDER.fullmatch(label))


def _forbid_doubtful(cells: Cells) -> None:
    has_plus = any(shape.text.startswith("+") for shape in cells.shapes)  # then a dash is a negative result
    for label in (shape.example for shape in cells.shapes if shape.example not in cells.variable.levels):
        if label == "NA" and cells.quotes_labels and cells.ask(f"FROM {cells.distinct} WHERE {cells.sql} IS NULL"):
            continue  # R has written its missing values bare, and this one in quotes
        if is_placeholder(label) and not (has_plus and label in ("-", "--", "−")):
            is_real = f"levels: {{{label!r}: {label!r}}}" if cells.variable.missing else "missing: []"
            raise cells.refuse(
                label,
                "could be a category or a missing value. If it is missing, set "
                f"`data: {{missing: [{label!r}]}}`; if it is a category, set {cells.setting(is_real)}.",
            )


def _forbid_lost_zeros(cells: Cells) -> None:
    """A spreadsheet saves the code 01 as 1. Only if one file holds both are they known to be two codes."""
    if not any(re.fullmatch("09+", shape.text) for shape in cells.values):
        return
    codes = f"SELECT DISTINCT part, {cells.clean} AS code FROM raw WHERE regexp_full_match(code, '[0-9]+')"
    files_of: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for part, code in cells.ask(f"{codes} ORDER BY length(code) DESC, code"):
        files_of[code.lstrip("0")][code].add(part)
    for spellings in files_of.values():
        padded, *shorter = spellings
        for code in shorter:
            if spellings[padded].isdisjoint(spellings[code]) and cells.variable.levels.keys().isdisjoint([code]):
                merge = cells.setting(f"levels: {{{code!r}: {padded!r}}}")
                raise cells.refuse(
                    code,
                    f"is written {padded!r} in another file, so it may have lost its zeros. To merge them, set "
                    f"{merge}; to keep them apart, `levels: {{{code!r}: {code!r}}}`.",
                )


def relabelled(typed: Typed, levels: Mapping[str, str]) -> str:
    """SQL for text under its labels. Numeric codes keep their values, so that expressions can use them."""
    if typed.kind != "categorical" or not levels:
        return typed.sql
    cases = " ".join(f"WHEN {literal(value)} THEN {literal(label)}" for value, label in levels.items())
    return f"CASE WHEN {typed.sql} IN ({literals(levels)}) THEN CASE {typed.sql} {cases} END ELSE {typed.sql} END"


def would_merge(cells: Cells) -> bool:
    """Whether codes such as 1.1 and 1.10 would be one as numbers. 1 and 1.0 are one code, as pandas writes it."""
    is_fraction = f"regexp_full_match({cells.clean}, '[0-9]+[.]0*[1-9][0-9]*')"
    found = cells.ask(f"SELECT DISTINCT {cells.clean} FROM {cells.distinct} WHERE {is_fraction}")
    codes = {text for (text,) in found} | {text for text in cells.variable.levels if "." in likeness(text)}
    return len(set(map(likeness, codes))) < len(codes)
