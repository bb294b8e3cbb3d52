"""Collapse the typed table to events and trials for each covariate pattern, overall and in each segment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from reportgen import limits
from reportgen.data.levels import Coding, coding_of, is_categorical
from reportgen.data.outcome import Counts
from reportgen.data.pooling import pool_equal_rows
from reportgen.data.sample import (
    MISSING_LEVEL,
    Account,
    Array,
    Categorical,
    Column,
    Kind,
    Removal,
    Sample,
    VariableInfo,
)
from reportgen.data.table import SET_ASIDE, TypedTable
from reportgen.data.types.cells import setting
from reportgen.errors import InputError, Problem

_SORTED_UP_TO = 200_000
_PROBE_ROWS = 20_000
Segment = tuple[int, ...]  # a code for each segment column; () is all the data


@dataclass(frozen=True)
class Layout:
    """How one model wants its rows."""

    counts: Counts
    columns: list[str]
    pooled: bool = False  # `grouping`: the patterns become the observations
    min_trials: int = 1
    row_numbers: bool = False


class Patterns:
    """The rows that meet every condition and have a value in every required column."""

    def __init__(self, table: TypedTable, required: Sequence[str], segments: Sequence[str] = ()) -> None:
        self.table, self.required, self.segment_names = table, list(dict.fromkeys(required)), list(segments)
        self._with_gaps = _with_gaps(table, self.required)
        self.complete = " AND ".join([f"{table[name].sql} IS NOT NULL" for name in self._with_gaps] or ["true"])
        self.kept = f"_failed IS NULL AND {self.complete}"
        self._codings: dict[str, Coding] = {}
        self._identifiers: set[str] = set()  # their values may name people, so are never stored
        self._segments = [coding_of(table, table[name], "_failed IS NULL", limits.SEGMENTS) for name in segments]

    @property
    def segment_codes(self) -> tuple[str, ...]:
        """SQL for the parts of a Segment."""
        return tuple(coding.sql for coding in self._segments)

    def label(self, segment: Segment) -> dict[str, str]:
        named = zip(self.segment_names, self._segments, segment, strict=False)
        return {name: coding.levels[code] if code >= 0 else MISSING_LEVEL for name, coding, code in named}

    def use_as_labels(self, name: str) -> None:
        """Code a column that only tells rows apart, such as a cluster, however many values it has."""
        self._identifiers.add(name)
        if is_categorical(self.table[name]):
            self._codings[name] = coding_of(self.table, self.table[name], self.kept, 10**7)

    def describe(self, name: str) -> VariableInfo:
        variable, coding, kind = self.table[name].variable, self._coding(name), self._kind(name)
        unit = variable.unit or (None if coding else {"date": "day", "time": "second"}.get(kind))
        kind = "categorical" if coding and (kind != "logical" or variable.levels) else kind
        levels = list(coding.levels) if coding and name not in self._identifiers else []
        return VariableInfo(
            label=variable.label or name,
            labelled=bool(variable.label),
            kind=kind,
            unit=unit,
            per=variable.per,
            levels=levels,
        )

    def accounts(self, names: Sequence[str]) -> dict[Segment, Account]:
        """For all the data and for each segment, what became of the rows, and how many lack each named column."""
        table, conditions = self.table, self.table.conditions
        tests = [
            "true",
            f"_failed = {SET_ASIDE}",
            *(f"_failed = {index}" for index in range(len(conditions))),
            self.kept,
        ]
        counted = [name for name in names if name in self._with_gaps or name not in self.required]
        tests += [f"_failed IS NULL AND {table[name].sql} IS NULL" for name in counted]
        sums = ", ".join(f"coalesce(sum(if({test}, _n, 0)), 0)" for test in tests)
        totals = {(): table.ask(f"SELECT {sums} FROM typed")[0]}
        if size := len(self._segments):
            codes = ", ".join(self.segment_codes)
            having = f"HAVING bool_or(_failed IS NULL) LIMIT {limits.SEGMENTS + 1}"
            rows = table.ask(f"SELECT {codes}, {sums} FROM typed GROUP BY ALL {having}")
            if len(rows) > limits.SEGMENTS:
                message = f"There are more than {limits.SEGMENTS:,} segments, which is the limit. Use fewer columns."
                raise InputError(Problem(message, ("segments",)))
            rows.sort(key=lambda row: [(code < 0, code) for code in row[:size]])
            totals |= {row[:size]: row[size:] for row in rows}

        def account(read: int, held_out: int, *rest: int) -> Account:
            failed, (used, *missing) = rest[: len(conditions)], rest[len(conditions) :]
            removed = [Removal(reason="where", detail=c.text, rows=n) for c, n in zip(conditions, failed, strict=True)]
            if held_out:
                removed.append(Removal(reason="holdout", rows=held_out))
            removed.append(Removal(reason="missing", rows=read - sum(failed) - held_out - used))
            lacking = dict.fromkeys(names, 0) | dict(zip(counted, missing, strict=True))
            required = {name: lacking.pop(name) for name in self.required}
            return Account(rows_read=read, removed=removed, missing=required, rows_used=used, also_missing=lacking)

        accounts: dict[Segment, Account] = {segment: account(*sums) for segment, sums in totals.items()}
        if not accounts[()].rows_used:
            raise InputError(_nothing_left(table.reader.name, accounts[()]))
        return accounts

    def samples(self, layout: Layout) -> dict[Segment, tuple[Sample, list[Removal]]]:
        """One model's sample for all the data and for each segment, with the rows that it alone leaves out."""
        samples: dict[Segment, tuple[Sample, list[Removal]]] = {}
        samples[()] = self._trimmed(layout, self._fetch(layout, []), slice(None))
        if self._segments:
            found = self._fetch(layout, self.segment_codes)
            codes = np.array([found[f"s{index}"] for index in range(len(self._segments))])
            edges = [0, *(np.flatnonzero(np.diff(codes).any(axis=0)) + 1), codes.shape[1]]
            for start, stop in pairwise(edges):
                samples[tuple(codes[:, start].tolist())] = self._trimmed(layout, found, slice(start, stop))
        return samples

    def rows(self, names: Sequence[str]) -> tuple[Array, dict[str, Column]]:
        """The kept rows one by one: their numbers, and the named columns."""
        values = "".join(f", {self.value(name)} AS v{index}" for index, name in enumerate(names))
        found = self.table.reader.arrays(f"SELECT _row{values} FROM typed WHERE {self.kept} ORDER BY _row")
        return found["_row"], self._columns(names, found)

    def _coding(self, name: str) -> Coding | None:
        if name not in self._codings and is_categorical(self.table[name]):
            self._codings[name] = coding_of(self.table, self.table[name], self.kept, limits.LEVELS)
        return self._codings.get(name)

    def _kind(self, name: str) -> Kind:
        """Dates count days and times seconds, so those to be scored must count as the model's own did."""
        now = self.table[name].kind
        then = self.table.request.fitted.kinds.get(name, now)
        if {now, then} == {"date", "time"}:
            return then
        if {now, then} in ({"date", "numeric"}, {"time", "numeric"}):
            mend = "Convert it with `derive`" if then == "numeric" else f"Set {setting(name, 'type: date')}"
            raise InputError(f"Column {name!r} holds {now} values, and in the saved model {then} ones. {mend}.")
        return now

    def value(self, name: str) -> str:
        field = self.table[name]
        if coding := self._coding(name):
            return coding.sql
        seconds = f"epoch({field.sql})"
        return f"coalesce({ {'date': f'{seconds} / 86400', 'time': seconds}.get(self._kind(name), field.sql) }, 'nan')"

    def _columns(self, names: Sequence[str], found: dict) -> dict[str, Column]:
        for index, name in enumerate(names):
            if np.isinf(found[f"v{index}"]).any():
                field, why = self.table[name], "is not finite. Is it a division by zero?"
                raise self.table.refuse(field, f"{self.kept} AND isinf({field.sql})", why)
        return {
            name: Categorical(found[f"v{index}"], *coding[1:]) if (coding := self._coding(name)) else found[f"v{index}"]
            for index, name in enumerate(names)
        }

    def _fetch(self, layout: Layout, segments: Sequence[str]) -> dict[str, Array]:
        events, trials, grouped = layout.counts.events, layout.counts.trials, layout.counts.grouped
        keys = {f"s{index}": sql for index, sql in enumerate(segments)}
        if grouped and not layout.pooled:
            keys["position"] = "_row"  # each row stays an observation of its own, in its place
        keys |= {f"v{index}": self.value(name) for index, name in enumerate(layout.columns)}
        if layout.counts.category:
            keys["category"] = layout.counts.category.sql
        sums = {"events": f"sum(_n * {events})::DOUBLE", "trials": f"sum(_n * {trials})::DOUBLE"}
        if layout.pooled or trials != "1":
            sums["size"] = f"coalesce(sum(_n) FILTER ({trials} > 0), 0)::BIGINT"
            sums["empty"] = f"coalesce(sum(_n) FILTER ({trials} = 0), 0)::BIGINT"
        if layout.row_numbers and not self.table.reader.merged:
            sums["first0"] = f"coalesce(min(_row) FILTER ({events} < {trials}), 0)"
            sums["first1"] = f"coalesce(min(_row) FILTER ({events} > 0), 0)"
        stored_rows = self.table.ask("SELECT count(*) FROM read")[0][0]
        limits.require_memory(stored_rows * 12 * len(keys | sums), f"Holding {stored_rows:,} rows")
        order = list(keys) or ["1"]
        if stored_rows > _SORTED_UP_TO and layout.columns and not (grouped or layout.pooled):
            # No reader sees these patterns, so any order that repeats will do, and one key sorts faster than many.
            digest = f"hash({', '.join(order[len(segments) :])})"
            if list(sums) == ["events", "trials"] and self._are_mostly_distinct(keys, stored_rows):
                each = keys | {"events": f"(_n * {events})::DOUBLE", "trials": f"(_n * {trials})::DOUBLE"}
                rows = self.table.reader.arrays(f"SELECT *, {digest} AS digest FROM ({self._select(each)})")
                return pool_equal_rows(rows, order, order[: len(segments)])
            order = [*order[: len(segments)], digest]
        return self.table.reader.arrays(f"FROM ({self._select(keys | sums)} GROUP BY ALL) ORDER BY {', '.join(order)}")

    def _are_mostly_distinct(self, keys: dict[str, str], rows: int) -> bool:
        """It only chooses the quicker of two ways to one result. Of m rows among k patterns, about m² / 2k repeat."""
        repeats = f"count(*) - count(DISTINCT hash({', '.join(keys)}))"
        [(repeated,)] = self.table.ask(f"SELECT {repeats} FROM ({self._select(keys)} LIMIT {_PROBE_ROWS})")
        return repeated * rows < _PROBE_ROWS**2

    def _select(self, columns: dict[str, str]) -> str:
        return f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} FROM typed WHERE {self.kept}"

    def _trimmed(self, layout: Layout, found: dict[str, Array], part: slice) -> tuple[Sample, list[Removal]]:
        found = {name: values[part] for name, values in found.items()}
        rows = np.array([found["first0"], found["first1"]]) if "first0" in found else None
        grouped = layout.pooled or layout.counts.grouped
        sample = Sample(self._columns(layout.columns, found), found["events"], found["trials"], grouped, rows)
        if coding := layout.counts.category:
            sample = replace(sample, category=Categorical(found["category"], coding.levels, coding.reference))
        if "size" not in found:
            return sample, []
        enough = sample.trials >= layout.min_trials
        removed = [Removal(reason="no_cases", rows=empty)] if (empty := found["empty"].sum()) else []
        if layout.min_trials > 1:
            removed.append(
                Removal(reason="min_trials", detail=str(layout.min_trials), rows=found["size"][~enough].sum())
            )
        return sample[enough], removed


def _with_gaps(table: TypedTable, names: list[str]) -> list[str]:
    """The columns that lack some values. Queries test only these, which keeps them quick on a wide table."""
    counts = "".join(f", count({table[name].sql})" for name in names)
    rows, *known = table.ask(f"SELECT count(*){counts} FROM typed")[0]
    return [name for name, count in zip(names, known, strict=True) if count < rows]


def _nothing_left(source: str, account: Account) -> str:
    causes = [f"`where: {step.detail}` removes {step.rows:,}" for step in account.removed if step.reason == "where"]
    causes += [f"{name!r} is missing in {rows:,}" for name, rows in account.missing.items() if rows]
    return f"No rows are left of the {account.rows_read:,} in {source}: {'; '.join(causes)}."
