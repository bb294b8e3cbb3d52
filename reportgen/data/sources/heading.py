"""Find the top of the table in a page of cells: its header, and the rows beneath it that only describe the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import multimode
from typing import NamedTuple

from reportgen.data.names import loose
from reportgen.data.sources.part import Reading
from reportgen.data.sources.rows import is_rule, width
from reportgen.errors import InputError, Problem

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_NAME = re.compile(r"[^\W\d][^:?]{0,39}")
_UNIT = re.compile(r"[mckµu]?[gml]|.*[/%(].*|mmhg|bpm|years?|yrs?|months?|days?|min|(open-ended )?response", re.I)
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_QUESTION = re.compile(r".+ .+\?.*|(Open-Ended )?Response")
_ABSENT = {"", "na", "n/a", "nan", "null", "none", ".", "?", "#n/a"}
_FEWEST_ROWS = 10  # with fewer, no row stands out from the rest


class Merit(NamedTuple):
    """How well a row serves as the header. Better is greater."""

    names_found: int
    is_full: bool  # a title can hold a column's name too, but it is narrower than the table
    support: int  # its width; or, with `names`, the number of rows that are as wide as those


class Heading(NamedTuple):
    names: list[str]
    row: int | None  # the header's index, if the page has a header
    subheader: int


def find_header(rows: Rows, reading: Reading) -> tuple[Merit, int]:
    """The first row that names the most of the wanted columns."""
    wanted = {loose(name) for name in reading.wanted}
    widths = [width(row) for row in rows]
    usual = max(multimode(filter(None, widths)), default=0)
    if not usual:
        return Merit(-1, False, 0), 0
    if given := reading.options.names:
        return Merit(len(wanted), usual > 1, widths.count(len(given))), 0
    best, best_index = (-1, False), 0
    for index, row in enumerate(rows):
        merit = len(wanted.intersection(map(loose, row))), widths[index] >= usual
        if widths[index] and merit > best:
            best, best_index = merit, index
            if merit == (len(wanted), True):
                break
    if not best[0]:
        best_index = _likeliest_header(rows, best_index, usual)
    return Merit(*best, widths[best_index]), best_index


def _likeliest_header(rows: Rows, first: int, usual: int) -> int:
    """With no names to look for: of the full rows above the first numbers, the first that reads most like names."""
    start = next((index for index in range(first, len(rows)) if _has_numbers(rows[index], usual)), first)
    if start - first > _FEWEST_ROWS:
        return first
    later = [index for index in range(first + 1, start) if _may_be_header(rows[index], rows[index + 1 :], usual)]
    # A title is set apart by an empty row, or has gaps, dates and phrases.
    gap = max((index for index in range(first, max(later, default=first)) if not width(rows[index])), default=-1)

    def likeness_to_names(index: int) -> tuple[int, int]:
        names = {cell.strip() for cell in rows[index] if _NAME.fullmatch(cell.strip())}
        return len(names), sum(" " not in name for name in names)

    return max((index for index in [first, *later] if index > gap), key=likeness_to_names)


def _may_be_header(row: Sequence[str], beneath: Rows, usual: int) -> bool:
    pairs = _beside_columns(row, beneath)
    is_complete = width(row) >= usual and len(pairs) >= usual - 1  # pandas leaves its first column unnamed
    are_units = sum(bool(_UNIT.fullmatch(cell.strip())) for cell, _ in pairs) >= len(pairs) / 2
    return is_complete and not are_units and not any(cell in column for cell, column in pairs)


def heading_of(rows: Rows, index: int, beneath: Rows, reading: Reading, source: str) -> Heading:
    """`index` is from `find_header`, and `beneath` are the first rows after that one."""
    options, first = reading.options, [cell.strip() for cell in rows[index]]
    names, row = options.names or first, index
    filled = [[cell.strip() for cell in cells] for cells in beneath if width(cells) and not is_rule(cells)]
    if options.names and list(map(loose, first[: width(first)])) != list(map(loose, names)):
        if _describes_columns(first, filled):
            message = f"{source} starts with a header, though `names` is given. To replace the header, add `skip: 1`."
            raise InputError(Problem(message, ("data", "names")))
        return Heading(names, None, options.subheader)
    if not options.names and _is_data(first, filled):
        raise InputError(
            f"{source} seems to have no header: its first row, {_shown(first)}, is like those beneath it. Name the "
            "columns in order, as `data: {names: [age, died]}`. If that row is a header, add `skip: 1` too."
        )
    # Qualtrics writes each question, and then an ImportId, beneath the header.
    imported = [count for count, cells in enumerate(filled[:2], 1) if any(map(_IMPORT_ID.match, cells))]
    subheader = max([options.subheader, *imported])
    is_settled = subheader or "subheader" in options.model_fields_set
    if not is_settled and filled and _describes_columns(filled[0], filled[1:]):
        raise UndeclaredSubheader(
            f"In {source}, the row beneath the header, {_shown(filled[0])}, looks like units or a survey's "
            "questions. Set `data: {subheader: 1}` to leave it out; or, if it is data, `subheader: 0`."
        )
    return Heading(names, row, subheader)


class UndeclaredSubheader(InputError):
    """The row beneath the header describes the columns, and the spec does not say so."""


def _is_data(row: Sequence[str], beneath: Rows) -> bool:
    """Whether a supposed header is a row of values. Numbers that count up, as years or items do, are names."""
    pairs = _beside_columns(row, [cells for cells in beneath if cells != row])
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    if not beneath or (len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))):
        return False
    if any(_heads_numbers(cell, column) for cell, column in pairs):
        return False
    if all(cell in column or _is_number(cell) for cell, column in pairs):
        return True
    recurring = [cell for cell, column in pairs if cell in column]
    return len(recurring) > 1 or any(map(_is_number, recurring))


def _describes_columns(row: Sequence[str], beneath: Rows) -> bool:
    """Whether a row holds questions or units: no numbers, and nothing that its columns hold elsewhere."""
    pairs = _beside_columns(row, beneath)
    if any(cell in column or _is_number(cell) for cell, column in pairs):
        return False
    if sum(bool(_QUESTION.fullmatch(cell)) for cell, _ in pairs) > len(pairs) / 2:
        return True
    odd = [cell for cell, column in pairs if _heads_numbers(cell, column) or min(column.values(), default=0) > 1]
    return len(beneath) >= _FEWEST_ROWS and (len(odd) > 1 or any(map(_QUESTION.fullmatch, odd)))


def _beside_columns(row: Sequence[str], beneath: Rows) -> list[tuple[str, Counter[str]]]:
    """Each of a row's values, with the values beneath it."""
    return [
        (cell, Counter(cells[index] for cells in beneath if index < len(cells) and cells[index].lower() not in _ABSENT))
        for index, cell in enumerate(row)
        if cell.lower() not in _ABSENT
    ]


def _heads_numbers(cell: str, column: Counter[str]) -> bool:
    return (
        not _is_number(cell) and sum(count for text, count in column.items() if _is_number(text)) > column.total() / 2
    )


def _has_numbers(row: Sequence[str], usual: int) -> bool:
    return width(row) > usual / 2 and any(_is_number(cell.strip()) for cell in row)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _shown(row: Sequence[str]) -> str:
    return repr(", ".join(filter(None, row))[:60])
