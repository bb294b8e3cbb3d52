"""The typed table: the columns in use, those derived from them, and which condition each row fails."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

import duckdb

from reportgen.data import expressions, types
from reportgen.data.expressions import Expression
from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.reader import ReadCarefully, Reader
from reportgen.data.request import Request
from reportgen.data.sample import Kind
from reportgen.data.sql import identifier, literal
from reportgen.data.types import labels
from reportgen.data.types.cells import Cells, setting, stored
from reportgen.errors import InputError, Key, Problem, quoted, suggest

T = TypeVar("T")


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    kind: Kind  # as it is held here: numeric codes for categories are still numeric
    variable: Variable


def with_table(request: Request, use: Callable[["Table"], T]) -> T:
    """Read the data, and hand the table to `use` while its database is open."""
    try:
        try:
            with ExitStack() as resources:
                return use(Table(request, Reader(request, False, resources)))
        except ReadCarefully:
            with ExitStack() as resources:
                return use(Table(request, Reader(request, True, resources)))
    except duckdb.OutOfMemoryException:
        raise InputError("The data do not fit in this machine's memory. Use fewer rows or columns.") from None


class Table:
    """Its table `typed` has the fields, `_n`, `_row`, and `_failed`: the first condition not met, if any."""

    def __init__(self, request: Request, reader: Reader) -> None:
        self.request, self.reader, self.ask = request, reader, reader.ask
        options = request.options

        def parse(text: str, *key: str | int) -> Expression:
            return expressions.parse(reader.database, text, request.params, key)

        self.derived = {name: parse(text, "data", "derive", name) for name, text in options.derive.items()}
        self.derived |= {name: parse(text, "formula", "formula") for name, text in request.computed.items()}
        self.conditions = [parse(text, "data", "where", index) for index, text in enumerate(options.where)]
        self.problems: dict[str, str] = {}
        self._fields: dict[str, Field] = {}
        self._derived_fields: dict[str, Field] = {}
        self._query = self._read()
        for name, expression in self.derived.items():
            self._derive(name, expression)
        for index, condition in enumerate(self.conditions):
            if self._add(condition, f"_met{index}") != "BOOLEAN":
                raise condition.error("this is not a condition. Compare it with something, as `x > 0`.")
        failures = "".join(f"WHEN _met{index} IS NOT TRUE THEN {index} " for index in range(len(self.conditions)))
        failed = f"CASE {failures}END" if failures else "NULL::INT"
        self.ask(f"CREATE VIEW typed AS SELECT *, {failed} AS _failed FROM ({self._query})")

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

    def refuse(self, field: Field, condition: str, why: str) -> InputError:
        """An error about the first row that meets a condition."""
        value = self.ask(f"SELECT arg_min({field.sql}, _row) FROM typed WHERE {condition}")[0][0]
        shown = f"{value:.15g}" if isinstance(value, float) else repr(str(value)[:80])
        return InputError(f"{self.reader.place(condition, 'typed')}, column {field.name!r}: {shown} {why}")

    def forbid(self, field: Field, condition: str, why: str) -> None:
        if self.ask(f"SELECT 1 FROM typed WHERE {condition} LIMIT 1"):
            raise self.refuse(field, condition, why)

    def check_labels(self, field: Field, counts: dict[str, int]) -> None:
        """Refuse labels that seem to be one label typed in two ways, or several rows run together."""
        if alike := labels.lookalikes(counts, field.variable.levels.values()):
            merge = ", ".join(f"{label!r}: {alike[0]!r}" for label in alike[1:])
            keep = ", ".join(f"{label!r}: {label!r}" for label in alike[1:])
            raise self.refuse(
                field,
                f"{field.sql} = {literal(alike[1])}",
                f"differs from {alike[0]!r} only in case, width or punctuation. To merge them, set "
                f"{setting(field.name, f'levels: {{{merge}}}')}; to keep them apart, `levels: {{{keep}}}`.",
            )
        for label in counts:
            if "\n" in label and min(label.count(",") + label.count(";"), label.count("\n") + 1) > 1:
                raise self.refuse(field, f"{field.sql} = {literal(label)}", "runs over lines. Is a quote left open?")

    def _source_columns(self) -> dict[str, Key]:
        """The names that must be in the source, because nothing derived before them has that name."""
        named: dict[str, Key] = {}
        made: list[str] = []
        uses = [(name, expression.columns, expression.key) for name, expression in self.derived.items()]
        uses += [("", condition.columns, condition.key) for condition in self.conditions]
        uses += [("", [name], key) for name, key in self.request.named.items()]
        for name, columns, key in uses:
            named |= {column: key for column in columns if column not in named and not Header(made).positions(column)}
            made += filter(None, [name])
        return named

    def _read(self) -> str:
        request, reader = self.request, self.reader
        named = self._source_columns()
        reader.open(list(named))
        header = reader.header
        in_use = set(named)
        if request.everything or request.carried or not named:
            taken = {position for name in named for position in header.positions(name)}
            named |= {name: () for position, name in enumerate(header.names) if name and position not in taken}
        self._check_variables()
        positions = reader.locate(named, list(request.options.derive))
        spellings: dict[int, list[str]] = {}
        for name, position in zip(named, positions[0], strict=True):
            spellings.setdefault(position, []).append(name)
        firsts = [list(named).index(names[0]) for names in spellings.values()]
        over_rows = any(expression.over_rows for expression in [*self.derived.values(), *self.conditions])
        stored_as = reader.copy([[own[index] for index in firsts] for own in positions], request.keep_rows or over_rows)
        self.source_columns = {header.names[at]: sql for at, sql in sorted(zip(spellings, stored_as, strict=True))}
        if request.carried:
            spellings = {position: names for position, names in spellings.items() if names[0] in in_use}
        columns = [
            self._cells(names, position, sql, stored_as[sql])
            for (position, names), sql in zip(spellings.items(), stored_as, strict=False)
        ]
        selected = []
        semicolons = any(part.semicolons for part in reader.parts)
        typed = types.infer(columns, semicolons, self.problems if request.tolerant else None)
        for cells, (sql, kind), (position, names) in zip(columns, typed, spellings.items(), strict=True):
            selected.append(f"{_labelled(sql, kind, cells.variable)} AS {cells.sql}, ")
            variable = cells.variable
            if kind == "numeric" and (known := reader.parts[0].value_labels.get(header.names[position])):
                values = self.ask(f"SELECT DISTINCT printf('%.15g', {sql}) FROM raw LIMIT {len(known) + 2}")
                if variable.type == "categorical" or {value for (value,) in values} <= {None, *known}:
                    levels = known | variable.levels
                    variable = variable.over(Variable(type="categorical")).model_copy(update={"levels": levels})
            self._fields |= {name: Field(name, cells.sql, kind, variable) for name in names}
        self.ask(f"CREATE TABLE read AS SELECT {''.join(selected)}n AS _n, (rowid + 1)::UINTEGER AS _row FROM raw")
        return "FROM read"

    def _check_variables(self) -> None:
        known = Header([*self.reader.header.names, *self.derived])
        problems = [
            Problem(
                f"`variables` names {name!r}, which is not a column. {suggest(name, known.names)}", ("variables", name)
            )
            for name in self.request.variables
            if not known.positions(name) and name not in self.request.optional
        ]
        if problems:
            self.reader.locate(self._source_columns(), list(self.derived))
            raise InputError(*problems)

    def _variable(self, name: str, among: Header) -> Variable:
        named = self.request.variables.items()
        return next((own for key, own in named if among.positions(key) == among.positions(name)), Variable())

    def _cells(self, names: list[str], position: int, sql: str, stored_as: str) -> Cells:
        request, reader, part = self.request, self.reader, self.reader.parts[0]
        name = reader.header.names[position]
        variable = self._variable(name, reader.header).over(part.declared.get(name, Variable()))
        if stored_as == "VARCHAR" and name in part.value_labels:
            variable = variable.model_copy(update={"levels": part.value_labels[name] | variable.levels})
        if replaced := bool(Header(list(self.derived)).positions(name)):
            variable = Variable(missing=variable.missing, unit=variable.unit)  # the rest describe the derived column
        is_outcome = not request.outcomes.isdisjoint(names)
        as_labels = variable.type == "categorical" or bool(variable.levels or variable.reference or variable.order)
        as_labels = as_labels or not (replaced or request.labels.isdisjoint(names))
        analysed = not replaced and (request.everything or any(name in request.named for name in names))
        facts = as_labels and variable.type != "numeric", analysed and not is_outcome, is_outcome
        return Cells(reader.database, names[0], sql, stored_as, variable, request.options, *facts, reader.place)

    def _derive(self, name: str, expression: Expression) -> None:
        sql = f"_d{len(self._derived_fields)}"
        stored_as = self._add(expression, sql)
        if not (typed := stored(self.reader.database, f"({self._query})", sql, stored_as)):
            raise expression.error(f"it gives {stored_as} values. Give a number, text, a date, or true or false.")
        variable = self._variable(name, Header([name]))
        if variable.type == "numeric" and typed.kind == "logical":
            typed = typed._replace(sql=f"{sql}::DOUBLE", kind="numeric")
        elif variable.type in ("numeric", "date") and typed.kind == "categorical":
            raise expression.error(f"it gives text, where `variables` says {variable.type}. Add a CAST.")
        self._query = f"SELECT * REPLACE ({_labelled(*typed, variable)} AS {sql}) FROM ({self._query})"
        self._derived_fields[name] = Field(name, sql, typed.kind, variable)

    def _add(self, expression: Expression, sql: str) -> str:
        """Add an expression as a column, and give its type."""
        for name in expression.columns:
            if texts := expression.compared.get(name.lower()):
                self._check_comparison(expression, self[name], texts)
        aliases = "".join(f", {self[name].sql} AS {identifier(name)}" for name in expression.columns)
        scope = f"SELECT *{aliases} FROM ({self._query})"
        self._query = f"SELECT COLUMNS('^_([cd]|met)\\d+$'), _n, _row, ({expression.text}\n) AS {sql} FROM ({scope})"
        try:
            # Trying it on every row now lets an error name the expression that caused it.
            self.ask(f"SELECT max(hash({sql})) FROM ({self._query})")
            return self.ask(f"DESCRIBE SELECT {sql} FROM ({self._query})")[0][1]
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            reason = str(error).splitlines()[0].partition(" Error: ")[2]
            if "GROUP BY" in reason:
                reason = "a summary of all rows is written as a window, such as `avg(x) OVER ()`."
            raise expression.error(reason) from None

    def _check_comparison(self, expression: Expression, field: Field, texts: list[str]) -> None:
        """Refuse a comparison that would quietly miss rows spelt another way."""
        if field.kind != "categorical":
            return
        levels = field.variable.levels
        if old := next((text for text in texts if text in levels and text not in levels.values()), None):
            raise expression.error(f"`levels` relabels {old!r}, so compare with its label, {levels[old]!r}.")
        query = f"SELECT DISTINCT {field.sql} FROM ({self._query}) WHERE {field.sql} IS NOT NULL LIMIT 100000"
        sought = {labels.likeness(text) for text in texts}
        others = {label for (label,) in self.ask(query)} - {*texts, *levels.values()}
        if missed := sorted(label for label in others if labels.likeness(label) in sought):
            raise expression.error(
                f"column {field.name!r} also has {quoted(missed)}, which this would not match. "
                f"Merge the spellings, or keep them apart, with {setting(field.name, 'levels: {...}')}."
            )


def _labelled(sql: str, kind: Kind, variable: Variable) -> str:
    return labels.relabelled(sql, variable.levels) if kind == "categorical" else sql
