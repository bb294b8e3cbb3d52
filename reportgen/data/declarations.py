"""What a source says about its own columns, where that disagrees with the spec or leaves a column in doubt."""

from collections.abc import Mapping, Sequence

from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.sources.part import Part
from reportgen.data.sql import identifier, literals
from reportgen.data.types.cells import Cells, Typed
from reportgen.errors import InputError


def value_labels(parts: Sequence[Part], name: str, given: Mapping[str, str]) -> dict[str, str]:
    """The labels that the files give to a column's values. `given` are those of the spec, or of a saved model."""
    known: dict[str, str] = {}
    for part in (part for part in parts if part.value_labels):
        spelling = part.header[Header(part.header).positions(name)[0]]
        for value, label in part.value_labels.get(spelling, {}).items():
            meaning = f"In {part.name}, {value} in column {name!r} means {label!r}"
            if known.setdefault(value, label).casefold() != label.casefold():
                raise InputError(f"{meaning}, and in an earlier file it means {known[value]!r}. Give them one coding.")
            if given.get(value, label) != label and label in given.values():
                raise InputError(
                    f"{meaning}, and in the spec or the saved model it means {given[value]!r}. Give the file's own "
                    f"coding, as `variables: {{{name}: {{levels: {{{value}: {label}, ...}}}}}}`."
                )
    return known


def with_value_labels(parts: Sequence[Part], cells: Cells, typed: Typed) -> Variable:
    """Numbers are categories if the file has a label for every one of them, and in doubt if it has some."""
    variable = cells.variable
    if typed.kind != "numeric" or not (known := value_labels(parts, cells.name, variable.levels)):
        return variable
    distinct = f"SELECT DISTINCT printf('%.15g', {typed.sql}) AS value FROM raw WHERE value IS NOT NULL"
    values = {
        value for (value,) in cells.ask(f"{distinct} ORDER BY value IN ({literals(known)}) DESC LIMIT {len(known) + 1}")
    }
    if cells.labels or values <= known.keys():
        return variable.over(Variable(type="categorical")).model_copy(update={"levels": known | variable.levels})
    if cells.analysed and not variable.type and (labelled := max(values & known.keys(), default=None)):
        raise InputError(
            f"In column {cells.name!r}, {labelled} has the label {known[labelled]!r}, and other values have none. "
            f"If it means missing, set {cells.setting(f'missing: [{labelled}]')}. Otherwise set "
            f"{cells.setting('type: numeric')} or {cells.setting('type: categorical')}."
        )
    return variable


def require_percent(parts: Sequence[Part], cells: Cells, typed: Typed) -> None:
    """Refuse fractions in a workbook's column whose unit is %."""
    if not (cells.analysed and cells.variable.unit == "%" and typed.kind == "numeric"):
        return
    if any(part.hides_percent for part in parts):
        fractions = f"abs({typed.sql}) <= 1 AND NOT contains({cells.sql}::VARCHAR, '%')"
        if cells.ask(f"SELECT avg(({fractions})::INT) > 0.5 FROM raw WHERE {typed.sql} <> 0")[0][0]:
            name, column = cells.name, identifier(cells.name)
            raise InputError(
                f"Column {name!r} has the unit %, but most of its values are under 1. A workbook stores 5% as 0.05: "
                f"if these are such, set `data: {{derive: {{{name}: '100 * {column}'}}}}`; if they are percentages "
                f"already, write 1 for the 100."
            )
