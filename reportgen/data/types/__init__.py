"""A column's type, from all of its values."""

from collections.abc import Sequence

from reportgen.data.sql import literals
from reportgen.data.types import dates, durations, labels, numbers
from reportgen.data.types.cells import Cells, Typed, stored
from reportgen.errors import InputError, quoted

_TRUE, _FALSE = ("true", "1", "1.0"), ("false", "0", "0.0")


def infer(columns: Sequence[Cells], comma_likely: frozenset[bool], problems: dict[str, str] | None) -> list[Typed]:
    """Given `problems`, a column that cannot be typed is noted there and left as text."""
    texts = [cells for cells in columns if cells.is_text]
    unusual = {cells for cells in texts if any(comma_likely) or not numbers.all_plain(cells)}
    usual = [cells for cells in texts if cells not in unusual]
    # A file has one way of writing numbers, so a column that shows it settles those that do not.
    marks = numbers.decimal_marks_shown(unusual)
    if "," in marks:
        unusual = set(texts)
    elif any(map(numbers.marked, unusual)) and any(map(numbers.has_point, usual)):
        marks.add(".")

    def typed(cells: Cells) -> Typed:
        try:
            if cells in unusual:
                found = _from_text(cells, numbers.Signs(comma_likely, frozenset(marks)))
            else:
                found = numbers.from_plain(cells) if cells.is_text else _from_stored(cells)
            dates.forbid_serials(cells, found)
            return found
        except InputError as error:
            if problems is None:
                raise
            problems[cells.name] = str(error)
            return Typed(f"{cells.sql}::VARCHAR", "categorical")

    return [typed(cells) for cells in columns]


def _from_stored(cells: Cells) -> Typed:
    if cells.stored_as == "INTERVAL":
        return durations.from_interval(cells)
    typed = stored(cells.database, "raw", cells.sql, cells.stored_as)
    if typed is None:
        raise InputError(f"Column {cells.name!r} holds {cells.stored_as} values, which cannot be analysed. Convert it.")
    if typed.kind == "numeric" and cells.variable.type == "date":  # such as 20240131
        cells.ask(f"ALTER TABLE raw ALTER {cells.sql} TYPE VARCHAR USING printf('%.15g', {typed.sql})")
        return dates.from_text(cells)
    if typed.kind == "numeric":
        if cells.labels and "INT" in cells.stored_as and cells.ask(f"FROM raw WHERE abs({typed.sql}) >= 1e15 LIMIT 1"):
            return Typed(f"{cells.sql}::VARCHAR", "categorical")  # as numbers, long identifiers would run together
        return numbers.without_codes(cells, typed.sql)
    return dates.without_codes(cells, typed) if typed.kind in ("date", "time") else typed


def _is_logical(cells: Cells) -> bool:
    """True and false, perhaps with 1 and 0 for them in another file."""
    if not any(shape.example.lower() in ("true", "false") for shape in cells.values):
        return False
    return not cells.first(f"lower({cells.present}) NOT IN ({literals([*_TRUE, *_FALSE])})")


def _from_text(cells: Cells, signs: numbers.Signs) -> Typed:
    shapes, declared = cells.values, cells.variable.type
    if declared == "date":
        return dates.from_text(cells)
    if _is_logical(cells):
        return Typed(f"lower({cells.present}) IN ({literals(_TRUE)})", "logical")
    if durations.are_durations(cells):
        return durations.from_text(cells)
    if declared == "numeric":
        return numbers.from_text(cells, signs)
    dated = sum(shape.rows for shape in shapes if dates.looks_like_date(shape))
    total = sum(shape.rows for shape in shapes)
    if dated and (dated == total or (dated >= total / 2 and not cells.labels)):
        return dates.from_text(cells)
    numeric = [shape for shape in shapes if numbers.looks_like_number(shape)]
    others = [shape for shape in shapes if not numbers.looks_like_number(shape)]
    padded = next((shape for shape in numeric if shape.is_code), None)
    if cells.labels:
        words = bool(others) or cells.has_word_level
        if words or padded or any(set(shape.text) - set("09.,-") for shape in numeric) or labels.would_merge(cells):
            return labels.from_text(cells, words)
        return numbers.from_text(cells, signs)
    if padded and not others and cells.analysed and padded.text.startswith("0"):
        raise cells.refuse(
            padded.example,
            "has a leading zero, so it may be a code and not a number. Say which, with "
            f"{cells.setting('type: categorical')} or {cells.setting('type: numeric')}.",
        )
    mostly_numbers = sum(shape.rows for shape in numeric) >= total / 2
    if mostly_numbers or sum(shape.distinct for shape in numeric) > sum(shape.distinct for shape in others):
        return numbers.from_text(cells, signs)
    measured = [shape for shape in others if numbers.looks_like_measurement(shape)]
    if cells.analysed and sum(shape.distinct for shape in measured) > 12:
        mend = "Take the number out with `derive`"
        if durations.may_be_durations(cells):
            mend = f"If they are lengths of time, say what to count them in, as {cells.setting('unit: hour')}"
        raise cells.refuse(
            measured[0].example,
            f"looks like a number with text attached, as do others ({quoted(s.example for s in measured[:3])}). "
            f"{mend}, or, if they are categories, set {cells.setting('type: categorical')}.",
        )
    return labels.from_text(cells, words=True)
