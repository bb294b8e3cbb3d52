"""Find the table in a page of cells: its header, and which rows beneath it are data."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from reportgen.data.names import loose
from reportgen.errors import InputError

Numbered = tuple[int, Sequence[str]]
_TOTAL = re.compile(r"\s*((grand |sub ?)?totals?|sum|summe|gesamt|overall)\s*:?\s*", re.IGNORECASE)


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
    usual = max(Counter(size for size in widths if size).items(), key=lambda item: item[::-1], default=(0, 0))[0]
    best, best_index = (-1, False), 0
    for index, row in enumerate(rows):
        # A title can hold a column's name too, but it is narrower than the table.
        merit = len(names.intersection(map(loose, row))), widths[index] >= usual
        if widths[index] and merit > best:
            best, best_index = merit, index
            if merit == (len(names), True):
                break
    return (*best, widths[best_index] if rows else 0), best_index


def data_rows(records: Iterable[Numbered], header: Sequence[str], footer: int, where: str) -> Iterator[Numbered]:
    """The records that are data, each as wide as the header. `where` starts an error, as 'a.csv, line'."""
    named, full = width(header), len(header)
    held: deque[Numbered] = deque()
    before: Sequence[str] = ()
    last: Numbered = (0, ())
    for record in records:
        if not any(map(str.strip, record[1])):
            continue
        held.append(record)
        if len(held) <= footer:
            continue
        before, last = last[1], held.popleft()
        line, cells = last
        if len(cells) != full:
            if len(cells) < named or width(cells) > full:
                raise InputError(
                    f"{where} {line}: the row has {max(width(cells), min(len(cells), named))} values, and the header "
                    f"names {named} columns. Mend the row, and put quotes around a value that holds the separator. "
                    "If it is a note beneath the table, set `data: {footer: N}` to leave out the last N rows."
                )
            cells = [*cells[:full], *[""] * (full - len(cells))]
        yield line, cells
    for cell, above in zip(last[1], before, strict=False):
        if _TOTAL.fullmatch(cell) and cell != above and not any(map(str.strip, last[1][: last[1].index(cell)])):
            raise InputError(
                f"{where} {last[0]}: the last row starts with {cell.strip()!r}, so it looks like totals, not data. "
                f"Set `data: {{footer: {footer + 1}}}` to leave it out. If it is data, give it another label."
            )
