"""A column's levels: their labels, their order and the reference."""

from typing import NamedTuple
from uuid import uuid4

from reportgen.data.field import Field
from reportgen.data.sample import number_label
from reportgen.data.spelling import TRUTH, likeness, lookalikes, sort_key
from reportgen.data.sql import literal, literals
from reportgen.data.table import TypedTable
from reportgen.data.types.cells import setting
from reportgen.errors import InputError, Problem, near_miss, suggest


class Level(NamedTuple):
    key: str  # as the table holds it, cast to text
    value: str  # as a spec would write it
    label: str
    rows: int


class Coding(NamedTuple):
    sql: str  # a row's index into the levels, or -1
    levels: tuple[str, ...]
    reference: str | None


def is_categorical(field: Field) -> bool:
    variable = field.variable
    declared = variable.describes_levels and variable.type not in ("numeric", "date")
    return field.kind in ("categorical", "logical") or declared


def levels_of(table: TypedTable, field: Field, rows: str, most: int, outcome: bool = False) -> list[Level]:
    """The values among some rows, in sorted order."""
    found = table.ask(
        f"SELECT {field.sql}::VARCHAR, sum(_n) FROM typed WHERE {rows} AND {field.sql} IS NOT NULL "
        f"GROUP BY {field.sql} ORDER BY {field.sql} LIMIT {most + 1}"
    )
    if len(found) > most:
        mend = (
            "An outcome has two, or a few with `event` naming one. For a count out of n, write `events / n`; "
            "for ordered scores, set `family: ordinal`."
        )
        if not outcome:
            mend = "An identifier is not a category: leave it out, or group its values with `derive`."
        raise InputError(f"Column {field.name!r} has more than {most:,} distinct values, which is the limit. {mend}")
    named = field.variable.levels
    if field.kind != "categorical":
        if field.kind == "numeric":
            named = {_as_number(value): label for value, label in named.items()}
        values = [number_label(float(key)) if field.kind == "numeric" else key.upper() for key, _ in found]
        named = {value.upper(): label for value, label in named.items()}
        pairs = zip(found, values, strict=True)
        return [Level(key, value, named.get(value.upper(), value), count) for (key, count), value in pairs]
    # Text is relabelled as it is read. It keeps the place of its value, so labels never move the reference.
    counts = dict(found)
    if not (outcome and all(label.lower() in TRUTH for label in counts)):
        _check_labels(table, field, counts)
    originals = {label: value for value, label in reversed(named.items()) if not _merges(value, label)}
    levels = [Level(label, originals.get(label, label), label, count) for label, count in found]
    if all(level.value.isdecimal() for level in levels):
        return sorted(levels, key=lambda level: (int(level.value), level.value))
    return sorted(levels, key=lambda level: sort_key(level.value))


def coding_of(table: TypedTable, field: Field, rows: str, most: int) -> Coding:
    found = levels_of(table, field, rows, most)
    variable = field.variable
    labels = list(dict.fromkeys(level.label for level in found))
    listed = [named_label(text, field, found) for text in variable.order]
    for absent in (text for text in listed if text not in labels):  # a level may be absent, but not misspelt
        if hint := near_miss(absent, [text for text in labels if text not in listed]):
            message = f"`order` names {absent!r}, which is not a level of {field.name!r}. {hint} If not, list both."
            raise InputError(Problem(message, ("variables", field.name, "order")))
    first = [known for known in listed if known in labels]
    position = {known: index for index, known in enumerate(dict.fromkeys([*first, *labels]))}
    reference = named_label(variable.reference, field, found) if variable.reference is not None else None
    if reference is not None and reference not in labels:
        message = f"The reference {variable.reference!r} is not a level of {field.name!r} in the rows used."
        raise InputError(Problem(f"{message} {suggest(reference, labels)}", ("variables", field.name, "reference")))
    if not found:
        return Coding("-1", (), None)
    enum = f"levels_{uuid4().hex}"
    table.ask(f"CREATE TYPE {enum} AS ENUM ({literals(level.key for level in found)})")
    code = f"enum_code(try_cast({field.sql}::VARCHAR AS {enum}))::INT"
    if (codes := [position[level.label] for level in found]) != list(range(len(found))):
        code = f"{codes}[{code} + 1]"
    return Coding(f"coalesce({code}, -1)::{'SMALLINT' if len(found) < 2**14 else 'INT'}", tuple(position), reference)


def named_label(text: str, field: Field, levels: list[Level]) -> str:
    """The label of the level that a spec names, by its label or by its value."""
    if any(level.label == text for level in levels):
        return text
    label_of = {level.value: level.label for level in levels} | field.variable.levels
    return label_of.get(text) or label_of.get(_as_number(text).upper(), text)


def _check_labels(table: TypedTable, field: Field, counts: dict[str, int]) -> None:
    """Refuse labels that seem to be one label typed in two ways, or several rows run together."""
    if alike := lookalikes(counts, field.variable.levels.values()):
        merge = ", ".join(f"{label!r}: {alike[0]!r}" for label in alike[1:])
        keep = ", ".join(f"{label!r}: {label!r}" for label in alike[1:])
        raise table.refuse(
            field,
            f"{field.sql} = {literal(alike[1])}",
            f"differs from {alike[0]!r} only in case, width, punctuation or zeros. To merge them, set "
            f"{setting(field.name, f'levels: {{{merge}}}')}; to keep them apart, `levels: {{{keep}}}`.",
        )
    for label in counts:
        if "\n" in label and label.count(",") + label.count(";") > 1 and label not in field.variable.levels.values():
            raise table.refuse(field, f"{field.sql} = {literal(label)}", "runs over lines. Is a quote left open?")


def _merges(value: str, label: str) -> bool:
    return likeness(value) == likeness(label)


def _as_number(text: str) -> str:
    try:
        return number_label(float(text))
    except ValueError:
        return text
