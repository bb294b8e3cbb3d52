"""How wide a table's columns are on paper, and how a table too wide for the page is continued beneath itself."""

import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from reportgen.document.blocks import Row, Table, plain

PAGE = 51  # an A4 page between its margins, in ems of a table's type
_PADDING, _INDENT, _LONGEST_WORD = 0.9, 1.0, 13
_BOLD, _AIRY = 1.15, 1.2  # how much wider a title's type is, and how far a narrow table is spread
_WRAPPED_TEXT, _LONGEST_TEXT = 9, 22  # a column of words wraps at the first when it must, and at the second always
_ONE_DIGIT = str.maketrans("123456789", "000000000")  # all are as wide, so a column has few cells to measure


class Need(NamedTuple):
    least: float  # with the title broken at its spaces, and an interval beneath its estimate
    ample: float


def needs(table: Table) -> list[Need]:
    found, rows = [], table.aligned()
    for column, title in enumerate(table.unbroken_header):
        shapes = {plain(row.cells[column]).translate(_ONE_DIGIT) for row in rows} or {""}
        word, piece, cell = map(max, zip(*map(_widths, shapes), strict=True))
        longest_word = max(word, _BOLD * _widest(title.split(" ")))
        least = max(min(piece, _WRAPPED_TEXT), min(longest_word, _LONGEST_WORD))
        ample = max(min(max(cell, _widest([title]) / 2), _LONGEST_TEXT), least)
        extra = _PADDING + (_INDENT if column == 0 and any(row.indent for row in rows) else 0)
        found.append(Need(least + extra, ample + extra))
    return found


def shares(table: Table) -> list[float]:
    """Each column's share of the page's width."""
    columns = needs(table)
    least, ample = map(sum, zip(*columns, strict=True))
    if ample <= PAGE:
        return [need.ample / max(ample, PAGE / _AIRY) for need in columns]
    spare = max(PAGE - least, 0) / (ample - least or 1)
    return [(need.least + spare * (need.ample - need.least)) / max(least, PAGE) for need in columns]


def page_wide_parts(table: Table, room: float = PAGE) -> list[Table]:
    """The table itself if it fits. Otherwise its columns in even groups, each led by the rows' labels."""
    label, *widths = (need.least for need in needs(table))
    if label + sum(widths) <= room or len(widths) < 2:
        return [table]
    for count in range(2, len(widths) + 1):
        size = -(-len(widths) // count)
        groups = [range(first, min(first + size, len(widths))) for first in range(0, len(widths), size)]
        if all(label + sum(widths[index] for index in group) <= room for group in groups):
            break
    return [_part(table, [0, *(index + 1 for index in group)]) for group in groups]


def _part(table: Table, columns: list[int]) -> Table:
    return replace(
        table,
        header=[table.header[column] for column in columns],
        rows=[Row([row.cells[column] for column in columns], row.indent) for row in table.rows],
        text_columns=sum(column < table.text_columns for column in columns),
        forest=table.forest if columns[-1] == len(table.header) - 1 else None,
    )


@lru_cache(maxsize=8192)
def _widths(cell: str) -> tuple[float, float, float]:
    """Of its longest word, of its longest line with an interval beneath its estimate, and of the whole."""
    return _widest(cell.split(" ")), _widest(cell.replace(" (", "\n(").split("\n")), _ems(cell)


def _widest(texts: list[str]) -> float:
    return max(map(_ems, texts), default=0)


@lru_cache(maxsize=8192)
def _ems(text: str) -> float:
    """An estimate is enough, as a cell that is given too little wraps."""
    return sum(map(_em, text))


@lru_cache(maxsize=1024)
def _em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@−<>+=×∞":
        return 0.95
    if character in "iljtfrI.,:;'()[] |!\u00a0":
        return 0.33
    if character.isdigit() or character == "\u2007":  # generously, as a number must never be broken
        return 0.6
    return 0.68 if character.isupper() else 0.56
