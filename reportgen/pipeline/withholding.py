"""Withhold small groups from a step's result, as its records declare them. Every result passes through here."""

import math
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel

from reportgen.data.disclosure import Disclosure, Role
from reportgen.spec.validation import models_in
from reportgen.steps.base import Result, note

R = TypeVar("R", bound=Result)
WITHHELD = "withheld"
_COUNTS = (Role.CASES, Role.EVENTS, Role.NON_EVENTS, Role.OUTCOMES)


class Declaration(NamedTuple):
    roles: dict[str, Role]  # by field
    nested: list[str]  # the fields that may hold further groups

    def fields(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


@cache
def declaration_of(kind: type[BaseModel]) -> Declaration:
    fields = kind.model_fields
    roles = {name: each for name, field in fields.items() for each in field.metadata if isinstance(each, Role)}
    nested = [name for name, field in fields.items() if any(map(_holds_groups, models_in(field.annotation)))]
    return Declaration(roles, nested)


def _holds_groups(kind: type[BaseModel]) -> bool:
    return any(declaration_of(kind))


def without_small_groups(result: R, disclosure: Disclosure) -> R:
    """A copy, as results share their records. It has a note if anything is withheld."""
    if disclosure.fewest_cases == 1 or (screened := _screened(result, disclosure)) is result:
        return result
    message = f"The figures of groups with {disclosure.rule} are withheld ({disclosure.setting})"
    if disclosure.min_count > 1:
        message += ", with any others that would give them away"
    return screened.model_copy(update={"findings": [*result.findings, note(WITHHELD, f"{message}.")]})


def _screened(value: Any, disclosure: Disclosure) -> Any:
    """The same object if nothing in it is withheld. A list or a mapping of records is one table."""
    if isinstance(value, BaseModel):
        [screened] = _table([value], disclosure)
        return screened
    if not isinstance(value, list | tuple | dict):
        return value
    rows = list(value.values() if isinstance(value, dict) else value)
    if all(isinstance(row, BaseModel) for row in rows):
        screened = _table(rows, disclosure)
    else:
        screened = [_screened(row, disclosure) for row in rows]
    if all(new is old for new, old in zip(screened, rows, strict=True)):
        return value
    if isinstance(value, dict):
        return {key: row for key, row in zip(value, screened, strict=True) if row is not None}
    return type(value)(row for row in screened if row is not None)


def _table(rows: list[Any], disclosure: Disclosure) -> list[Any]:
    """None stands for a row that is left out whole."""
    screened = []
    for row, is_withheld in zip(rows, _withheld(rows, disclosure), strict=True):
        declared = declaration_of(type(row))
        if is_withheld and declared.fields(Role.IDENTIFIES):
            screened.append(None)
            continue
        changes = {name: _screened(getattr(row, name), disclosure) for name in declared.nested}
        if is_withheld:
            changes |= {name: _blank(getattr(row, name)) for name in declared.fields(*_COUNTS, Role.OBSERVED)}
        changes = {name: new for name, new in changes.items() if new is not getattr(row, name)}
        screened.append(row.model_copy(update=changes) if changes else row)
    return screened


def _withheld(rows: list[Any], disclosure: Disclosure) -> list[bool]:
    if not rows or not (declared := declaration_of(type(rows[0]))).fields(*_COUNTS):
        return [False] * len(rows)
    counts = {role: np.array([getattr(row, name) for row in rows], float) for name, role in _counts(declared)}
    outcomes = [counts[role] for role in (Role.EVENTS, Role.NON_EVENTS) if role in counts]
    if Role.OUTCOMES in counts:
        outcomes += list(counts[Role.OUTCOMES].T)
    cases = counts.get(Role.CASES, sum(outcomes))
    margins = tuple(np.array([str(getattr(row, name)) for row in rows]) for name in declared.fields(Role.MARGIN))
    outcomes.append(cases - sum(outcomes))
    return disclosure.withheld(np.nan_to_num(cases), *np.nan_to_num(outcomes), margins=margins).tolist()


def _counts(declared: Declaration) -> list[tuple[str, Role]]:
    return [(name, declared.roles[name]) for name in declared.fields(*_COUNTS)]


def _blank(value: Any) -> Any:
    return [math.nan] * len(value) if isinstance(value, list) else math.nan
