"""Which of the rows beneath a header are data."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice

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


def data_rows(
    records: Iterable[Numbered], header: Sequence[str], subheader: int, footer: int, where: str
) -> Iterator[Numbered]:
    """The records that are data, each as wide as the header. `where` starts an error, as 'a.csv, line'."""
    filled = (record for record in records if any(map(str.strip, record[1])))
    beneath = islice(dropwhile(lambda record: is_rule(record[1]), filled), subheader, None)
    heading = first_cell(header)
    for line, cells in _without_footer(beneath, footer):
        if first_cell(cells) == heading and [cell.strip() for cell in cells] == header:
            continue  # files joined end to end repeat their header
        yield line, cells if len(cells) == len(header) else _fitted(cells, header, f"{where} {line}")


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
        noun = "value" if found == 1 else "values"
        raise InputError(
            f"{place}: the row has {found} {noun}, and the header names {named} columns. "
            "Mend the row, and put quotes around a value that holds the separator. If rows start with a name, as "
            "R's write.table gives them, add a heading for it. "
            "If it is a note beneath the table, set `data: {footer: N}` to leave out the last N rows."
        )
    return [*cells[:full], *[""] * (full - len(cells))]
