"""Numbers written as text: decimal commas, thousands marks, currency signs and missing codes."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from reportgen.data.sql import literal, literals
from reportgen.data.types import plain
from reportgen.data.types.cells import Cells, Shape, Typed

_GAPS = " \u00a0\u202f\u2009'’"
_CURRENCIES = "$€£¥₹"
_AFFIXES = re.compile(f"[{_GAPS[:4]}]?[{_CURRENCIES}%][{_GAPS[:4]}]?")
_WIDE, _NARROW = "０１２３４５６７８９－＋−", "0123456789-+-"
_AS_SHAPE = str.maketrans(f"{_WIDE}．，", "9999999999-+-.,")
_OTHER = {".": ",", ",": "."}
_GROUPED = {  # whole numbers with thousands marks, which in India are followed by pairs
    ".": rf"9{{1,3}}([,{_GAPS}]999)+|99?(,99)+,999",
    ",": rf"9{{1,3}}([.{_GAPS}]999)+",
}
_WRITTEN_WITH = {
    mark: re.compile(rf"[-+]?(?=\{mark}?\d)(\d*|{grouped})(\{mark}\d*)?([eE][-+]?\d+)?", re.ASCII)
    for mark, grouped in _GROUPED.items()
}
_MEASUREMENT = re.compile(r"[-+<>~]?\s?\d[\d.,]*\s?[^\d\s]{1,12}|[A-Z]{3} \d[\d.,]*|(\d+ days?, )?\d+:\d\d[\d:.]*")


class Signs(NamedTuple):
    """What the rest of the source says about a column's decimal mark."""

    comma_likely: frozenset[bool]  # for each file
    shown: frozenset[str] = frozenset()  # by the other columns


def may_be_plain(cells: Cells) -> bool:
    return not (cells.options.decimal_mark == "," or cells.labels or cells.variable.type == "date")


def all_plain(cells: Cells) -> bool:
    return may_be_plain(cells) and not cells.ask(f"SELECT 1 FROM raw WHERE {plain.is_odd(cells.sql)} LIMIT 1")


def has_point(cells: Cells) -> bool:
    """Whether a plain column's text shows that the point is the decimal mark."""
    query = f"SELECT 1 FROM raw WHERE regexp_matches({cells.sql}, '\\.(\\d\\d?|\\d{{4,}})$') LIMIT 1"
    return not cells.stores_numbers and bool(cells.ask(query))


def marked(cells: Cells) -> list[Shape]:
    """The numbers that have a point or a comma in them."""
    return [shape for shape in cells.values if set(shape.text) & set(_OTHER) and looks_like_number(shape)]


def from_plain(cells: Cells) -> Typed:
    return without_codes(cells, f"nullif(try_cast({cells.sql} AS DOUBLE), 'nan')")


def without_codes(cells: Cells, sql: str, mark: str | None = None) -> Typed:
    codes: list[float] = []
    for code in cells.codes:
        with suppress(ValueError):
            codes += filter(
                math.isfinite, [float(code.replace("−", "-").replace(mark or cells.options.decimal_mark or ".", "."))]
            )
    return Typed(f"CASE WHEN {sql} NOT IN ({literals(codes)}) THEN {sql} END" if codes else sql, "numeric")


def looks_like_number(shape: Shape) -> bool:
    return bool(_possible_marks(shape))


def looks_like_measurement(shape: Shape) -> bool:
    return bool(_MEASUREMENT.fullmatch(shape.text))


def decimal_marks_shown(columns: Iterable[Cells]) -> set[str]:
    """The decimal marks that whole columns of numbers can only be read with."""
    shown = set()
    for cells in columns:
        marks = set(_OTHER).intersection(*map(_possible_marks, cells.values))
        if marks == {","} or (marks == {"."} and not cells.stores_numbers):
            shown |= marks
    return shown


def from_text(cells: Cells, signs: Signs) -> Typed:
    mark = _decimal_mark(cells, signs)
    if strays := [shape for shape in cells.values if mark not in _possible_marks(shape)] or _odd_affixes(cells):
        value = strays[-1].example
        if cells.several_files and not cells.options.decimal_mark and _possible_marks(strays[-1]) == {_OTHER[mark]}:
            why = f"has {_OTHER[mark]!r} as its decimal mark, and other values have {mark!r}"
            raise cells.refuse(value, f"{why}: the files do not all write numbers alike. Export them in one way.")
        raise cells.refuse(
            value,
            "is not a number like the others in its column. Mend it; or, if it means missing, set "
            f"`data: {{missing: [{value[:80]!r}]}}`; or, if the column holds categories, set "
            f"{cells.setting('type: categorical')}; or, for a row of units, `data: {{subheader: 1}}`.",
        )
    if (share := next((shape for shape in cells.values if "%" in shape.text), None)) and cells.variable.unit != "%":
        unit = cells.setting("unit: '%'")
        raise cells.refuse(share.example, f"could be read as a percentage or as a fraction. {unit} reads 12% as 12.")
    number = f"try_cast({_as_plain_text(cells, mark)} AS DOUBLE)"
    if unread := cells.first(f"{cells.present} IS NOT NULL AND isfinite({number}) IS NOT TRUE"):
        raise cells.refuse(unread, "cannot be read as a number. Mend it, or list it under `data: {missing: [...]}`.")
    return without_codes(cells, f"nullif({number}, 'nan')", mark)


def _as_plain_text(cells: Cells, mark: str) -> str:
    """SQL for the text with a decimal point, and with no thousands marks or currency signs."""
    if all(re.fullmatch("-?[0-9]+", shape.text) for shape in cells.values):  # as identifiers are; translate() is slow
        return cells.clean
    narrow = f"translate({cells.clean}, '{_WIDE}．，', '{_NARROW}.,')"
    dropped = f"){_OTHER[mark]}{_GAPS}{_CURRENCIES}%"  # translate() drops what it has no replacement for
    return f"translate({narrow}, {literal(f'{mark}({dropped}')}, '.-')"


def _possible_marks(shape: Shape) -> set[str]:
    text = _AFFIXES.sub("", shape.text.translate(_AS_SHAPE))
    text = f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text  # an accountant's negative
    return {mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)}


def _odd_affixes(cells: Cells) -> list[Shape]:
    """Values whose currency or percent sign is not that of the rest."""
    signs = [set(shape.text) & set(_CURRENCIES + "%") for shape in cells.values]
    usual = next(filter(None, signs), set())
    # An amount may go without its currency. A percentage without its sign could be a fraction.
    allowed = signs[:1] if usual == {"%"} else [usual, set()]
    return [shape for shape, sign in zip(cells.values, signs, strict=True) if sign not in allowed]


def _decimal_mark(cells: Cells, signs: Signs) -> str:
    if given := cells.options.decimal_mark:
        return given
    stored = [shape for shape in cells.values if cells.stores_numbers and _is_as_stored(shape)]
    typed = [shape for shape in marked(cells) if shape not in stored]
    votes = {mark: sum(shape.rows for shape in typed if _possible_marks(shape) == {mark}) for mark in _OTHER}
    doubtful = [shape for shape in typed if len(_possible_marks(shape)) > 1]
    commas = [shape for shape in typed if "," in shape.text]
    if doubtful and len(signs.comma_likely) > 1:
        why = "could have a decimal mark or a thousands mark, and the files do not all write numbers alike."
        raise cells.refuse(doubtful[0].example, f"{why} Export them in one way.")
    if stored and not votes["."]:  # a stored number says nothing of how the text cells beside it were typed
        if not (doubtful := commas):
            return "."
    elif any(votes.values()):
        return max(votes, key=votes.__getitem__)
    elif len(signs.shown) == 1:
        return next(iter(signs.shown))
    elif not doubtful or not (any(signs.comma_likely) or signs.shown or commas):
        return "."
    raise cells.refuse(
        doubtful[0].example,
        "could have a decimal mark or a thousands mark, and no other value shows which. "
        "Set `data: {decimal: '.'}` or `data: {decimal: ','}`.",
    )


def _is_as_stored(shape: Shape) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", shape.text)) and _possible_marks(shape) == {"."}
