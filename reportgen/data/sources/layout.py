"""Find the table in a page of cells: its header, and which rows beneath it are data."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from statistics import multimode

from reportgen.data.names import loose
from reportgen.data.options import DataOptions
from reportgen.data.sources.total_rows import TotalRows
from reportgen.errors import InputError

Numbered = tuple[int, Sequence[str]]
_RULE = re.compile(r"-{2,}[-+ ]*")


def is_rule(cells: Sequence[str]) -> bool:
    """The dashes that SQL clients print beneath a header."""
    return bool(_RULE.fullmatch("".join(cells).strip()))


def first_cell(cells: Sequence[str]) -> str:
    return next(filter(None, map(str.strip, cells)), "")


def width(cells: Sequence[str]) -> int:
    """The number of cells, up to the last that holds something."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return size


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[tuple[int, bool, int], int]:
    """How good the best header is, and its index: the first row that names the most of the wanted columns."""
    names = {loose(name) for name in wanted}
    widths = [width(row) for row in rows]
    usual = max(multimode(filter(None, widths)), default=0)
    best, best_index = (-1, False), 0
    for index, row in enumerate(rows):
        # A title can hold a column's name too, but it is narrower than the table.
        merit = len(names.intersection(map(loose, row))), widths[index] >= usual
        if widths[index] and merit > best:
            best, best_index = merit, index
            if merit == (len(names), True):
                break
    return (*best, widths[best_index] if rows else 0), best_index


def data_rows(
    records: Iterable[Numbered], header: Sequence[str], options: DataOptions, labels: Collection[str], where: str
) -> Iterator[Numbered]:
    """The records that are data, each as wide as the header.

    `labels` are the values that the spec names, and `where` starts an error, as 'a.csv, line'.
    """
    filled = (record for record in records if any(map(str.strip, record[1])))
    beneath = islice(dropwhile(lambda record: is_rule(record[1]), filled), options.subheader, None)
    totals, heading = TotalRows(), first_cell(header)
    for line, cells in _without_footer(beneath, options.footer):
        start = first_cell(cells)
        if start == heading and [cell.strip() for cell in cells] == header:
            continue  # files joined end to end repeat their header
        row = cells if len(cells) == len(header) else _fitted(cells, header, f"{where} {line}")
        totals.see(line, start, row)
        yield line, row
    totals.forbid(labels, options.footer, where)


def _without_footer(records: Iterable[Numbered], footer: int) -> Iterator[Numbered]:
    held: deque[Numbered] = deque()
    for record in records:
        held.append(record)
        if len(held) > footer:
            yield held.popleft()


def _fitted(cells: Sequence[str], header: Sequence[str], place: str) -> list[str]:
    """A row that differs from the header only in its trailing separators, at the header's width."""
    named, full = width(header), len(header)
    if len(cells) < named or width(cells) > full:
        found = len(cells) if len(cells) < named else width(cells)
        raise InputError(
            f"{place}: the row has {found} value{'s' * (found != 1)}, and the header names {named} columns. "
            "Mend the row, and put quotes around a value that holds the separator. If rows start with a name, as "
            "R's write.table gives them, add a heading for it. "
            "If it is a note beneath the table, set `data: {footer: N}` to leave out the last N rows."
        )
    return [*cells[:full], *[""] * (full - len(cells))]
