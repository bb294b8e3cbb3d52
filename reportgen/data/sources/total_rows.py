"""Rows of a text file or a sheet that are named as totals, and stand where totals do."""

import re
from collections import Counter, deque
from collections.abc import Collection, Sequence

from reportgen.errors import InputError

_TOTAL = re.compile(
    r"((grand |sub[ -]?)?totals?( général| result| \(.*\))?|totaal|totale|sum|summe|somme|suma|gesamt(summe|ergebnis)?"
    r"|ergebnis|overall|average|合計|合计|итого) ?:?",
    re.IGNORECASE,
)
_LONGEST_BLOCK = 1000


def is_total(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label))


class TotalRows:
    """Sees each row in turn. Total may be a real category, so the word alone never settles it."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._ending: list[tuple[int, str]] = []  # a row of totals, and the notes and averages that follow it
        self._block: deque[Sequence[str]] = deque(maxlen=_LONGEST_BLOCK)  # the rows since the last total
        self._subtotals: list[tuple[int, str]] = []
        self._all_add_up = True

    def see(self, line: int, start: str, cells: Sequence[str]) -> None:
        if is_total(start) or (" " in start and is_total(start.rpartition(" ")[2])):
            self._counts[start] += 1
            self._ending.append((line, start))
            if self._block and self._all_add_up:
                self._all_add_up = _adds_up(cells, self._block)
                self._subtotals.append((line, start))
            self._block.clear()
            return
        self._block.append(cells)
        if self._ending and (start.lower() == "mean" or sum(bool(cell.strip()) for cell in cells) == 1):
            self._ending.append((line, start))
        else:
            self._ending.clear()

    def forbid(self, named: Collection[str], footer: int, where: str) -> None:
        """`named` are the values that the spec knows of."""
        subtotals = [(line, start) for line, start in self._subtotals if start not in named]
        if self._all_add_up and len(subtotals) > 1:
            line, start = subtotals[0]
            raise InputError(
                f"{where} {line}: the row starts with {start!r} and, like {len(subtotals) - 1} more, holds the sums of "
                f"the rows above it. Take them out of the file, or name each in `where`, as `column <> {start!r}`."
            )
        for index, (line, start) in enumerate(self._ending):
            if is_total(start) and self._counts[start] == 1 and start not in named:
                raise InputError(
                    f"{where} {line}: the last row starts with {start!r}, so it looks like totals, not data. "
                    f"Set `data: {{footer: {footer + len(self._ending) - index}}}` to leave it out. If it is data, "
                    f"name {start!r} in its column's `levels`."
                )


def _adds_up(cells: Sequence[str], block: Collection[Sequence[str]]) -> bool:
    """Whether two counts, as of events and trials, are the sums of those above them, and not all 0 or 1."""
    columns = [list(map(int, column)) for column in zip(cells, *block, strict=True) if all(map(_is_count, column))]
    sums = [total for total, *parts in columns if total == sum(parts)]
    return len(sums) > 1 and max(sums) > 1


def _is_count(cell: str) -> bool:
    return cell.strip().isdecimal() and len(cell) < 20
