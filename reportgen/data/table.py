"""The typed table: the columns in use, those derived from them, and which condition each row fails."""

import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeVar

import duckdb

from reportgen.data.expressions import confined
from reportgen.data.expressions.confined import Expression, with_sources
from reportgen.data.field import Field
from reportgen.data.names import Header
from reportgen.data.reader import ReadCarefully
from reportgen.data.request import Request
from reportgen.data.shared_source import SharedSource
from reportgen.data.sources.part import reason_for
from reportgen.data.spelling import likeness
from reportgen.data.sql import identifier
from reportgen.data.types import labels
from reportgen.data.types.cells import setting, stored
from reportgen.errors import InputError, quoted

T = TypeVar("T")
_WIDE = 100  # columns
SET_ASIDE, _UNDECIDED = -1, -2  # in `_failed`, for rows that meet the conditions


def with_table(request: Request, use: Callable[["TypedTable"], T], shared: SharedSource | None = None) -> T:
    """Read the data, and hand the table to `use` while its database is open."""
    try:
        with nullcontext(shared) if shared else SharedSource() as source:
            try:
                return use(TypedTable(request, source, careful=False))
            except ReadCarefully:
                return use(TypedTable(request, source, careful=True))
    except (duckdb.OutOfMemoryException, MemoryError):
        raise InputError("The data do not fit in this machine's memory. Use fewer rows or columns.") from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB's word for a signal, which must stop more than this one run
            raise KeyboardInterrupt from None
        raise


class TypedTable:
    """Its table `typed` has the fields, `_n`, `_row`, and `_failed`: the first condition not met, if any.

    Under a holdout, `_failed` can also be SET_ASIDE or _UNDECIDED.
    """

    def __init__(self, request: Request, shared: SharedSource, careful: bool) -> None:
        reader = shared.reader(request, careful)
        self.request, self.reader, self.ask = request, reader, reader.ask
        options = request.options

        def parse(text: str, *key: str | int) -> Expression:
            return confined.parse(reader.database, text, request.params, key, request.shown_params)

        self.derived = {name: parse(text, "data", "derive", name) for name, text in options.derive.items()}
        self.derived |= {name: parse(text, "formula", "formula") for name, text in request.computed.items()}
        self.conditions = [parse(text, "data", "where", index) for index, text in enumerate(options.where)]
        tests = [*self.conditions, parse(request.holdout, "holdout", "where")] if request.holdout else self.conditions
        self.holdout_condition = f"_met{len(self.conditions)}" if request.holdout else None
        self.holdout_text = tests[-1].text if request.holdout and not request.hide_conditions else "a condition"
        source = shared.columns(reader, self.derived, tests)
        self.problems, self.source_columns, self._fields = source.problems, source.copied, source.fields
        self._derived_fields: dict[str, Field] = {}
        self._query = "FROM read"
        for name, expression in self.derived.items():
            if all(column in self for column in expression.columns):  # an outcome may be awaited
                self._derive(name, expression)
        for index, condition in enumerate(tests):
            if self._add(condition, f"_met{index}") != "BOOLEAN":
                raise condition.error("this is not a condition. Compare it with something, as `x > 0`.")
        if request.hide_conditions:
            self.conditions = [replace(each, text=f"condition {n}") for n, each in enumerate(self.conditions, 1)]
        self.keep_only(None)

    def keep_only(self, wanted: str | None) -> None:
        """Set aside the rows for which some SQL is false. Those for which it is unknown count as missing a value."""
        failures = [f"WHEN _met{index} IS NOT TRUE THEN {index}" for index in range(len(self.conditions))]
        if wanted:
            failures += [f"WHEN NOT ({wanted}) THEN {SET_ASIDE}", f"WHEN ({wanted}) IS NULL THEN {_UNDECIDED}"]
        failed = f"CASE {' '.join(failures)} END" if failures else "NULL::INT"
        # DuckDB expands a view for every query, and a wide table has queries for each of its columns.
        kind = "TABLE" if len(self._fields) > _WIDE else "VIEW"
        self.ask(f"CREATE OR REPLACE {kind} typed AS SELECT *, {failed} AS _failed FROM ({self._query})")

    def __getitem__(self, name: str) -> Field:
        derived = list(self._derived_fields)
        found = Header(derived).positions(name)
        exact = name in self._fields and name not in derived and name in self.reader.header.names
        return self._derived_fields[derived[found[0]]] if found and not exact else self._fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self._fields or bool(Header(list(self._derived_fields)).positions(name))

    @property
    def names(self) -> list[str]:
        """Every column, in the order of the source and then of `derive`, each under one name."""
        in_order = sorted(self._fields, key=self.reader.header.positions)
        return list({self[name].sql: name for name in [*in_order, *self.request.options.derive]}.values())

    def sources(self, names: Iterable[str]) -> dict[str, Field]:
        """The source's own columns that some columns are, or are derived from."""
        return {name: self._fields[name] for name in with_sources(names, self.derived) if name in self._fields}

    def refuse(self, field: Field, condition: str, why: str) -> InputError:
        """An error about the first row that meets a condition."""
        value = self.ask(f"SELECT arg_min({field.sql}, _row) FROM typed WHERE {condition}")[0][0]
        shown = f"{value:.15g}" if isinstance(value, float) else repr(str(value)[:80])
        return InputError(f"{self.reader.place(condition, 'typed')}, column {field.name!r}: {shown} {why}")

    def forbid(self, field: Field, condition: str, why: str) -> None:
        if self.ask(f"SELECT 1 FROM typed WHERE {condition} LIMIT 1"):
            raise self.refuse(field, condition, why)

    def _derive(self, name: str, expression: Expression) -> None:
        if expression.over_rows and name in self.request.fitted.derived:
            raise expression.error(
                "the saved model derives this from all the rows, so here each row's score would depend on the others. "
                "Fit it again with a constant, or with scale() in the formula; or repeat it under `derive`."
            )
        sql = f"_d{len(self._derived_fields)}"
        stored_as = self._add(expression, sql)
        if not (typed := stored(self.reader.database, f"({self._query})", sql, stored_as)):
            raise expression.error(f"it gives {stored_as} values. Give a number, text, a date, or true or false.")
        variable = self.request.variable(name, Header([name]))
        if variable.type == "numeric" and typed.kind == "logical":
            typed = typed._replace(sql=f"{sql}::DOUBLE", kind="numeric")
        elif variable.type in ("numeric", "date") and typed.kind == "categorical":
            raise expression.error(f"it gives text, where `variables` says {variable.type}. Add a CAST.")
        self._query = f"SELECT * REPLACE ({labels.relabelled(typed, variable.levels)} AS {sql}) FROM ({self._query})"
        self._derived_fields[name] = Field(name, sql, typed.kind, variable)

    def _add(self, expression: Expression, sql: str) -> str:
        """Add an expression as a column, and give its type."""
        for name in expression.columns:
            if texts := expression.compared.get(name.lower()):
                self._check_comparison(expression, self[name], texts)
        aliases = "".join(f", {self[name].sql} AS {identifier(name)}" for name in expression.columns)
        scope = f"SELECT *{aliases} FROM ({self._query})"
        self._query = f"SELECT COLUMNS('^_([cd]|met)\\d+$'), _n, _row, ({expression.sql}\n) AS {sql} FROM ({scope})"
        try:
            # Trying it on every row now lets an error name the expression that caused it.
            self.ask(f"SELECT max(hash({sql})) FROM ({self._query})")
            return self.ask(f"DESCRIBE SELECT {sql} FROM ({self._query})")[0][1]
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            reason = reason_for(error)
            if "GROUP BY" in reason:
                reason = "a summary of all rows is written as a window, such as `avg(x) OVER ()`."
            elif "Could not convert string" in reason:
                reason += ". Compare numbers with numbers, and text with 'text' or '${parameter}' in quotes."
            raise expression.error(reason) from None

    def _check_comparison(self, expression: Expression, field: Field, texts: list[str]) -> None:
        """Refuse a comparison that would quietly miss rows spelt another way."""
        levels = field.variable.levels
        if field.kind in ("date", "time") and not all(re.match(r"\d{4}-", text) for text in texts):
            raise expression.error(f"write the date that {field.name!r} is compared with as '2024-01-31'.")
        if field.kind != "categorical":
            for code, label in levels.items():
                if label in texts and label != code:
                    raise expression.error(f"column {field.name!r} holds codes: for {label!r}, compare with {code}.")
            return
        if problem := self.missed_labels(field, texts):
            raise expression.error(problem)

    def missed_labels(self, field: Field, texts: list[str]) -> str | None:
        """Why looking for these labels would miss rows that seem to be meant, if it would."""
        levels = field.variable.levels
        if old := next((text for text in texts if text in levels and text not in levels.values()), None):
            return f"`levels` relabels {old!r}, so compare with its label, {levels[old]!r}."
        others = set(levels.values())
        if field.kind == "categorical":
            query = f"SELECT DISTINCT {field.sql} FROM ({self._query}) WHERE {field.sql} IS NOT NULL LIMIT 100000"
            others = {label for (label,) in self.ask(query)} - set(levels.values())
        sought = set(map(likeness, texts))
        if missed := sorted(label for label in others - set(texts) if likeness(label) in sought):
            return (
                f"column {field.name!r} also has {quoted(missed)}, which this would not match. "
                f"Merge the spellings, or keep them apart, with {setting(field.name, 'levels: {...}')}."
            )
        return None
