"""Refuse rows of totals, which would count cases twice. The rule is the same for every source.

Rows are totals when their counts are the sums of other rows' counts. A label such as Total, in any column, says which
rows to add up; without one, the sums must be too exact to be chance.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.data.request import Outcome
from reportgen.data.sample import Array
from reportgen.data.sql import literal, literals
from reportgen.data.table import TypedTable
from reportgen.data.totals.labels import may_be_total
from reportgen.errors import InputError

_FEWEST_FOR_SUMS = 4  # among fewer rows or levels, one may well equal the rest by chance
_FEWEST_FOR_COUNTS_ALONE = 9  # from here, a row that equals the rest needs no other sign
_MOST_OUTCOMES, _MOST_SUBTOTALS = 50, 10_000
_LABELLED = "typed LEFT JOIN (SELECT rowid + 1 AS _row, label AS _label FROM raw WHERE label NOT NULL) USING (_row)"


class SeekTotals(Exception):
    """A binary outcome has more than two values, and some may be sums. Read again, with the other columns' labels."""


class _Rows(NamedTuple):
    """The rows that count any cases, in the order of the source."""

    numbers: Array
    counts: Array  # a column for each count, and the trials last
    labelled: Array
    kept: Array
    vouched: Array  # the spec names its label under `levels`


def forbid_totals(table: TypedTable, outcome: Outcome, predictors: Sequence[str], kept: str) -> None:
    """`kept` is the condition for the rows that the model would use."""
    is_named = f"list_contains([{literals(table.request.named_levels)}]::VARCHAR[], _label) IS TRUE"
    if outcome.form == "single" and _has_third_value(table, outcome):
        if not table.request.may_have_totals:
            raise SeekTotals
        _forbid_odd_outcomes(table, outcome, f"_label NOT NULL AND NOT {is_named}", kept)
        for name in predictors:
            _forbid_summed_cases(table, outcome, name, kept)
    if not (counts := _count_columns(table, outcome)):
        return
    selected = ", ".join(f"{sql} AS count{index}" for index, sql in enumerate(counts))
    found = table.reader.arrays(
        f"SELECT _row, _label NOT NULL AS labelled, {kept} AS kept, {is_named} AS vouched, {selected} "
        f"FROM {_LABELLED} WHERE {counts[-1]} > 0 ORDER BY _row"
    )
    matrix = np.column_stack([found[f"count{index}"] for index in range(len(counts))])
    rows = _Rows(found["_row"], matrix, found["labelled"], found["kept"], found["vouched"])
    for totals in _totals(rows):
        # The totals alone are a fair table too, so only a mixture is refused.
        if (refused := totals & rows.kept & ~rows.vouched).any() and (rows.kept & ~totals).any():
            raise _refusal(table, rows.numbers[refused][0], refused.sum(), "holds the sums of other rows")
    _forbid_rollup(table, rows, predictors)
    if outcome.form == "single" and table[outcome.columns[0]].kind == "categorical":
        _forbid_total_level(table, outcome.columns[0], counts[-1:], kept)
    for name in predictors:
        if table[name].kind == "categorical":
            _forbid_total_level(table, name, counts, kept)
        elif table[name].kind == "numeric" and outcome.form != "single":
            _forbid_total_value(table, name, counts, kept)


def _count_columns(table: TypedTable, outcome: Outcome) -> list[str]:
    """SQL for what a row of totals would add up: the cases with each outcome, and then all of them."""
    fields = [table[name] for name in outcome.all_columns]
    if len(fields) == 1 or any(field.kind != "numeric" for field in fields[outcome.form == "single" :]):
        return []
    first, second = (field.sql for field in fields[:2])
    if outcome.form != "single":
        counts = [first, second if outcome.form == "trials" else f"{first} + {second}"]
    elif fields[0].kind == "numeric" and table.ask(f"FROM typed WHERE {first} > 0 AND {first} < 1 LIMIT 1"):
        counts = [f"{first} * {second}", second]  # a proportion, and its trials
    else:
        values = table.ask(f"SELECT DISTINCT {first}::VARCHAR FROM typed WHERE {first} NOT NULL LIMIT {_MOST_OUTCOMES}")
        counts = [*(f"({first}::VARCHAR = {literal(value)})::INT * {second}" for (value,) in values), second]
    return [f"coalesce(CASE WHEN isfinite({sql}) THEN round({sql}) END, 0)" for sql in counts]


def _totals(rows: _Rows) -> Iterator[Array]:
    """Each set of rows that adds up the others."""
    counts, labelled = rows.counts, rows.labelled
    if labelled.any() and not labelled.all():
        # Subtotals count each case once more, and so does every further margin, or a grand total.
        times = counts[labelled, -1].sum() / counts[~labelled, -1].sum()
        if times == round(times) and np.array_equal(counts[labelled].sum(0), times * counts[~labelled].sum(0)):
            yield labelled
    for direction in 1, -1:  # totals stand beneath their rows, or above them
        starts = _run_starts(counts[::direction])
        yield _labelled_subtotals(starts, labelled[::direction])[::direction]
        yield _unlabelled_subtotals(starts, counts[::direction])[::direction]


def _run_starts(counts: Array) -> Array:
    """For each row, where the run of rows above it starts that has its counts as their sums; else -1."""
    before = np.cumsum(counts, axis=0) - counts
    needed = before - counts
    starts = np.minimum(np.searchsorted(before[:, -1], needed[:, -1]), len(counts) - 1)
    return np.where((before[starts] == needed).all(axis=1), starts, -1)


def _labelled_subtotals(starts: Array, labelled: Array) -> Array:
    """The labelled rows, if most add up the rows since the last: some blocks may lack a row, or be mistyped."""
    positions = np.flatnonzero(labelled)
    block_starts = np.append(0, positions + 1)[:-1]
    sizes = positions - block_starts
    adds_up = (starts[positions] >= block_starts) & (positions - starts[positions] > 1)
    return labelled if adds_up.sum() > (sizes > 1).sum() / 2 else np.zeros_like(labelled)


def _unlabelled_subtotals(starts: Array, counts: Array) -> Array:
    """The rows that close each block, if the whole table is made of blocks that end in their sums."""
    totals, end = np.zeros(len(counts), bool), len(counts)
    if end > 1 and np.array_equal(counts[:-1].sum(0), 2 * counts[-1]):
        end -= 1
        totals[end] = True  # a grand total, beneath subtotals
    sizes = []
    while end and starts[end - 1] >= 0:
        totals[end - 1] = True
        sizes.append(end - 1 - starts[end - 1])
        end = starts[end - 1]
    beyond_chance = sum(size > 1 for size in sizes) > 1 or sum(sizes) >= _FEWEST_FOR_COUNTS_ALONE - 1 > len(sizes) * 2
    return totals if beyond_chance and not end else np.zeros_like(totals)


def _forbid_rollup(table: TypedTable, rows: _Rows, predictors: Sequence[str]) -> None:
    """SQL's ROLLUP and CUBE give totals in any order, with blanks for labels. Their grand total shows them up."""
    if not (predictors and rows.kept.any()):
        return
    largest = rows.counts[:, -1].argmax()

    def times_counted(counts: Array) -> int:
        times = int(counts[:, -1].sum() // rows.counts[largest, -1])
        return times if np.array_equal(counts.sum(0), times * rows.counts[largest]) else 0

    if times_counted(rows.counts) > 2 and (times := times_counted(rows.counts[rows.kept])) > 1:
        blank = " AND ".join(f"{table[name].sql} IS NULL" for name in predictors)
        if table.ask(f"FROM typed WHERE _row = {rows.numbers[largest]} AND {blank}"):
            place = table.reader.place(f"_row = {rows.numbers[largest]}", "typed")
            raise InputError(
                f"{place}: the row looks like a grand total, and the rows in use add up to {times} times its counts, "
                "so some are subtotals, as ROLLUP and CUBE give. Take them out of the data, or leave them out with a "
                "`where` such as `site IS NOT NULL` for each column that was grouped."
            )


def _has_third_value(table: TypedTable, outcome: Outcome) -> bool:
    sql = table[outcome.columns[0]].sql
    return len(table.ask(f"SELECT DISTINCT {sql} FROM typed WHERE {sql} NOT NULL LIMIT 3")) > 2


def _forbid_summed_cases(table: TypedTable, outcome: Outcome, name: str, kept: str) -> None:
    """A few rows with no label, whose outcome and predictor both add up those of all the single cases."""
    fields = table[outcome.columns[0]], table[name]
    if outcome.weights or any(field.kind != "numeric" for field in fields):
        return
    y, x = (field.sql for field in fields)
    sums = f"sum(_n) FILTER ({x} <> 0), sum(_n * {y}), sum(_n * {x})"
    cases, *totals = table.ask(f"SELECT {sums} FROM typed WHERE {kept}")[0]
    most = min((cases or 0) // _FEWEST_FOR_COUNTS_ALONE, _MOST_SUBTOTALS)
    largest = table.ask(
        f"SELECT _row, _n * {y}, _n * {x} FROM typed WHERE {kept} ORDER BY abs({x}) DESC, 1 LIMIT {most}"
    )
    if not (largest and all(totals)):
        return
    running = np.cumsum([row[1:] for row in largest], axis=0)
    for times in 1, 2:  # subtotals, and perhaps a grand total too
        adds_up = np.isclose(running, np.array(totals) * times / (times + 1), rtol=1e-9, atol=0).all(axis=1)
        if adds_up.any():
            found = [row[0] for row in largest[: adds_up.argmax() + 1]]
            why = f"holds the sums of other rows, in {name!r} as in {fields[0].name!r}"
            raise _refusal(table, min(found), len(found), why)


def _forbid_odd_outcomes(table: TypedTable, outcome: Outcome, labelled: str, kept: str) -> None:
    """A total of single cases has an outcome that no case has, such as the number of events."""
    if not table.ask("FROM raw WHERE label NOT NULL LIMIT 1"):
        return
    field = table[outcome.columns[0]]
    if outcome.weights and field.kind == "numeric":
        return  # it may be a proportion, which differs in every row
    # An outcome's own value may be Average, or Total loss.
    labelled = f"{labelled} AND _label IS DISTINCT FROM {field.sql}::VARCHAR"
    cases = f"SELECT DISTINCT {field.sql} FROM {_LABELLED} WHERE NOT ({labelled}) AND {field.sql} NOT NULL"
    is_odd = f"{labelled} AND {field.sql} NOT IN ({cases})"
    amount = f"_n * {field.sql}" if field.kind == "numeric" else "0"
    odd, marked, first, total, total_of_cases = table.ask(
        f"SELECT sum(_n) FILTER ({is_odd}), sum(_n) FILTER ({labelled}), min(_row) FILTER ({is_odd} AND {kept}), "
        f"sum({amount}) FILTER ({labelled}), sum({amount}) FILTER (NOT ({labelled})) "
        f"FROM {_LABELLED} WHERE {field.sql} NOT NULL"
    )[0]
    if first is None or len(table.ask(f"{cases} LIMIT 2")) < 2:
        return
    if odd > marked / 2 or (total_of_cases and total % total_of_cases == 0):
        raise _refusal(table, first, marked, f"has a value of {field.name!r} that no single case has")


def _forbid_total_level(table: TypedTable, name: str, counts: list[str], kept: str) -> None:
    """A level that holds the sums of all the other levels."""
    field = table[name]
    sums = ", ".join(f"sum({sql})" for sql in counts)
    levels = table.ask(f"SELECT {field.sql}, min(_row), count(*), {sums} FROM typed WHERE {kept} GROUP BY 1 ORDER BY 1")
    overall = np.sum([level[3:] for level in levels], axis=0)
    for label, first, rows, *level_sums in levels:
        is_named_so = may_be_total(label) and label.lower() not in ("average", "mean")
        is_suspect = is_named_so or (len(levels) >= _FEWEST_FOR_SUMS and len(counts) > 1)
        if is_suspect and label not in field.variable.levels.values() and np.array_equal(level_sums, overall / 2):
            raise _refusal(table, first, rows, f"holds the sums of the other levels of {name!r}", label)


def _forbid_total_value(table: TypedTable, name: str, counts: list[str], kept: str) -> None:
    """A row in which a predictor is the sum of the other rows' values, as its counts are."""
    columns = [table[name].sql, *counts]
    sums = ", ".join(f"sum({sql})" for sql in columns)
    rows, *totals = table.ask(f"SELECT count(*) FILTER ({columns[0]} <> 0), {sums} FROM typed WHERE {kept}")[0]
    if rows >= _FEWEST_FOR_SUMS:
        pairs = zip(columns, map(literal, map(str, totals)), strict=True)
        halves = " AND ".join(f"abs(2 * {sql} - {total}::DOUBLE) <= 1e-9 * abs({sql})" for sql, total in pairs)
        if first := table.ask(f"SELECT min(_row) FROM typed WHERE {kept} AND {halves}")[0][0]:
            raise _refusal(table, first, 1, f"holds the sums of the other rows, in {name!r} as in its counts")


def _refusal(table: TypedTable, row: int, rows: int, why: str, label: str | None = None) -> InputError:
    place = table.reader.place(f"_row = {row}", "typed")
    label = label or table.ask(f"SELECT label FROM raw WHERE rowid = {row - 1}")[0][0]
    subject = f"the row {label[:80]!r}" if label else "the row"
    others = f", as do {rows - 1:,} more" if rows > 1 else ""
    vouch = f" If it is data, name {label[:80]!r} in its column's `levels`." if label else ""
    return InputError(
        f"{place}: {subject} {why}, so it looks like totals{others}. Totals would count cases twice: take them out "
        f"of the data, or leave them out with `where` or `footer`.{vouch}"
    )
