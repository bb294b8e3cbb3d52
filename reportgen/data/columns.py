"""The source's columns in use: find them, copy them, and give each its type and settings."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from reportgen import limits
from reportgen.data import declarations, types
from reportgen.data.expressions.confined import Expression, with_sources
from reportgen.data.field import Field
from reportgen.data.names import Header, loose
from reportgen.data.options import Variable
from reportgen.data.reader import Reader
from reportgen.data.sql import column_name, identifier, literal
from reportgen.data.totals.last_rows import forbid_final_total
from reportgen.data.types import numbers
from reportgen.data.types.cells import Cells
from reportgen.data.types.labels import relabelled
from reportgen.errors import InputError, Key, Problem, suggest


class SourceColumns:
    """Its table `read` has the fields, `_n` and `_row`."""

    def __init__(self, reader: Reader, derived: Mapping[str, Expression], conditions: Sequence[Expression]) -> None:
        self.request, self.reader = reader.request, reader
        self._derived, self._conditions = derived, conditions
        self._expressions = [*derived.values(), *conditions]
        self.fields: dict[str, Field] = {}  # under each spelling that the spec uses
        self.problems: dict[str, str] = {}
        in_use = self._named()
        reader.open(list(in_use))
        self.absent = self._awaited(in_use)
        in_use = {name: key for name, key in in_use.items() if name not in self.absent}
        self._check_variables(in_use)
        spellings, stored_as = self._copy(in_use | self._others(in_use))
        forbid_final_total(reader, list(stored_as))
        sqls = dict(zip(spellings, stored_as, strict=True))
        self.copied = {reader.header.names[position]: sqls[position] for position in sorted(sqls)}
        self._type(
            [
                (names, self._cells(names, sqls[position], stored_as[sqls[position]]))
                for position, names in spellings.items()
                if names[0] in in_use or not self.request.carried
            ]
        )

    def _named(self) -> dict[str, Key]:
        """The names that must be in the source, because nothing derived before them has that name."""
        named: dict[str, Key] = {}
        made: list[str] = []

        def use(names: Sequence[str], key: Key) -> None:
            for name in names:
                if not Header(made).positions(name):
                    named.setdefault(name, key)

        for name, expression in self._derived.items():
            use(expression.columns, expression.key)
            made.append(name)
        for condition in self._conditions:
            use(condition.columns, condition.key)
        for name, key in self.request.named.items():
            use([name], key)
        return named

    def _awaited(self, named: Mapping[str, Key]) -> list[str]:
        """The columns that only a saved model's outcome needs, where the source has none of them yet."""
        if not (outcome := self.request.fitted.outcome):
            return []
        others = [name for name in self.request.named if name != outcome]
        others += [name for condition in self._conditions for name in condition.columns]
        needed = Header(with_sources(others, self._derived))
        awaited = [
            name for name in with_sources([outcome], self._derived) if name in named and not needed.positions(name)
        ]
        is_present = any(Header(part.header).positions(name) for part in self.reader.parts for name in awaited)
        if is_present:
            return []
        for name, other in product(awaited, self.reader.header.names):
            if _without_flag(other) == _without_flag(name) and not needed.positions(other):
                message = (
                    f"{self.reader.name} has no column {name!r}, but has {other!r}. If that is the outcome, say so "
                    f"with `derive: {{{name}: {literal(identifier(other))}}}` under `data`. If the outcomes are not in "
                    f"yet, add an empty column {name!r}."
                )
                raise InputError(Problem(message, ("fitted",)))
        return awaited

    def _others(self, named: Mapping[str, Key]) -> dict[str, Key]:
        """The columns to read that the spec does not name."""
        request, header = self.request, self.reader.header
        if named and not (request.everything or request.carried):
            return {}
        taken = {position for name in named for position in header.positions(name)}
        others = [name for position, name in enumerate(header.names) if name and position not in taken]
        if request.everything and not request.carried:
            self._require_same_columns()
            if len(others) > limits.DESIGN_COLUMNS and not request.tolerant:
                message = f"`.` stands for {len(others):,} columns, and the limit is {limits.DESIGN_COLUMNS:,}."
                raise InputError(Problem(f"{message} Name the predictors in the formula.", ("formula",)))
        if request.tolerant:  # a repeated name is passed over, unless nothing else is left
            others = [name for name in others if len(header.positions(name)) == 1] or ([] if named else others)
        if not (named or others):
            raise InputError(f"{self.reader.name} has no named columns.")
        return dict.fromkeys(others, ())

    def _require_same_columns(self) -> None:
        """What `.` stands for must not depend on which file sorts first."""
        first, *later = self.reader.parts
        for part in later:
            if extra := [name for name in part.header if name and not self.reader.header.positions(name)]:
                raise InputError(
                    f"{part.name} has the column {extra[0]!r}, and {first.name} does not, so it is unclear which "
                    "columns are meant. Name the predictors in the formula, or give every file the same columns."
                )

    def _check_variables(self, named: dict[str, Key]) -> None:
        known = Header([*self.reader.header.names, *self._derived, *self.absent])
        problems = []
        for name in self.request.variables:
            if not known.positions(name) and name not in self.request.optional:
                message = f"`variables` names {name!r}, which is not a column. {suggest(name, known.names)}"
                problems.append(Problem(message, ("variables", name)))
        if problems:
            self.reader.locate(named, list(self._derived))  # a column that the model lacks matters more
            raise InputError(*problems)

    def _copy(self, named: dict[str, Key]) -> tuple[dict[int, list[str]], dict[str, str]]:
        """Copy each column once, and give its spellings, by position, and its stored type, by SQL name."""
        positions = self.reader.locate(named, list(self.request.options.derive))
        spellings: dict[int, list[str]] = {}
        for name, position in zip(named, positions[0], strict=True):
            spellings.setdefault(position, []).append(name)
        indexes = {position: index for index, position in reversed(list(enumerate(positions[0])))}
        firsts = [indexes[position] for position in spellings]
        keep_rows = self.request.keep_rows or any(expression.over_rows for expression in self._expressions)
        in_use = [[found[index] for index in firsts] for found in positions]
        return spellings, self.reader.copy(in_use, keep_rows, self._may_be_numbers(list(spellings.values())))

    def _may_be_numbers(self, spellings: list[list[str]]) -> list[str]:
        """The columns of text files whose text is of no further use if they hold plain numbers."""
        if self.request.carried or any(self._comma_likely) or any(part.stores_numbers for part in self.reader.parts):
            return []
        columns = (self._cells(names, column_name(index), "VARCHAR") for index, names in enumerate(spellings))
        return [cells.sql for cells in columns if numbers.may_be_plain(cells)]

    @property
    def _comma_likely(self) -> frozenset[bool]:
        return frozenset(part.comma_likely or self.request.fitted.decimal_comma for part in self.reader.parts)

    def _cells(self, names: list[str], sql: str, stored_as: str) -> Cells:
        request, reader, part = self.request, self.reader, self.reader.parts[0]
        name = reader.header.names[reader.header.positions(names[0])[0]]
        variable = request.variable(name, reader.header).over(part.declared.get(name, Variable()))
        if stored_as == "VARCHAR" and (known := declarations.value_labels(reader.parts, name, variable.levels)):
            variable = variable.model_copy(update={"levels": known | variable.levels})
        if replaced := bool(Header(list(self._derived)).positions(name)):
            # The other settings describe the derived column.
            variable = Variable.model_construct(missing=variable.missing, unit=variable.unit)
        is_outcome = not request.outcomes.isdisjoint(names)
        used_as_labels = self._is_compared_as_code(names) or not (replaced or request.labels.isdisjoint(names))
        is_named = request.everything or any(name in request.named for name in names)
        return Cells(
            database=reader.database,
            name=names[0],
            sql=sql,
            stored_as=stored_as,
            variable=variable,
            options=request.options,
            labels=(variable.describes_levels or used_as_labels) and variable.type != "numeric",
            analysed=is_named and not (replaced or is_outcome),
            is_outcome=is_outcome,
            stores_numbers=any(part.stores_numbers for part in reader.parts),
            several_files=len(reader.parts) > 1,
            quotes_labels=all(part.quotes_labels for part in reader.parts),
            place=reader.place,
        )

    def _is_compared_as_code(self, names: list[str]) -> bool:
        """`branch = '01'` must not match a branch 1."""
        compared = (expression.compared.get(name.lower(), []) for expression in self._expressions for name in names)
        return any(re.fullmatch(r"0\d+", text) for texts in compared for text in texts)

    def _type(self, columns: list[tuple[list[str], Cells]]) -> None:
        parts = self.reader.parts
        problems = self.problems if self.request.tolerant else None
        selected, is_cheap = [], True
        inferred = types.infer([cells for _, cells in columns], self._comma_likely, problems)
        for (names, cells), typed in zip(columns, inferred, strict=True):
            selected.append(f"{(sql := relabelled(typed, cells.variable.levels))} AS {cells.sql}")
            is_cheap &= sql == cells.sql or cells.stored_as == "DOUBLE" or cells.stored_as.endswith(("INT", "INTEGER"))
            declarations.require_percent(parts, cells, typed)
            try:
                variable = declarations.with_value_labels(parts, cells, typed)
            except InputError as error:
                if problems is None:
                    raise
                variable, problems[cells.name] = cells.variable, str(error)
            if typed.unit:
                variable = variable.over(Variable(unit=typed.unit))
            self.fields |= {name: Field(name, cells.sql, typed.kind, variable) for name in names}
        selected += ["n AS _n", "(rowid + 1)::UINTEGER AS _row"]
        # Where nothing is left to parse, a view saves a copy of the data.
        self.reader.ask(f"CREATE {'VIEW' if is_cheap else 'TABLE'} read AS SELECT {', '.join(selected)} FROM raw")
        if not is_cheap:
            self.reader.release_text()


def _without_flag(name: str) -> str:
    """What is_default, defaulted and default_flag have in common."""
    return re.sub(r"^(is|has|was)_|_?(flag|indicator)$|_(ind|yn|status)$|e?[ds]?$", "", loose(name))
