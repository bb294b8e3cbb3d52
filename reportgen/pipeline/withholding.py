"""Withhold small groups from a step's result, as its records declare them. Every result passes through here."""

import math
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel

from reportgen.data.disclosure import Disclosure, Role
from reportgen.data.sample import Sample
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


def without_small_groups(result: R, disclosure: Disclosure, sample: Sample) -> R:
    """A copy, as results share their records. It has a note if anything is withheld."""
    if disclosure.fewest_cases == 1:
        return result
    if (screened := _Screen(disclosure, sample.cases, sample.total_events).value(result)) is result:
        return result
    message = f"The figures of groups with {disclosure.rule} are withheld ({disclosure.setting})"
    if disclosure.min_count > 1:
        message += ", with any others that would give them away"
    return screened.model_copy(update={"findings": [*result.findings, note(WITHHELD, f"{message}.")]})


def small_segments(segments: list[dict[str, str]], samples: list[Sample], disclosure: Disclosure) -> list[bool]:
    """Which segments are not reported at all. They add up to the overall figures."""
    if not segments:
        return []
    outcomes = np.array([sample.outcome_counts for sample in samples]).T
    margins = tuple(np.array([segment[column] for segment in segments]) for column in segments[0])
    return disclosure.withheld(outcomes.sum(axis=0), *outcomes, margins=margins).tolist()


def is_too_small(sample: Sample, disclosure: Disclosure) -> bool:
    return bool(disclosure.is_small(sample.cases, *sample.outcome_counts))


class _Screen(NamedTuple):
    disclosure: Disclosure
    cases: int  # in the whole sample
    events: int

    def value(self, value: Any) -> Any:
        """The same object if nothing in it is withheld. A list or a mapping of records is one table."""
        if isinstance(value, BaseModel):
            return self.table([value])[0]
        if not isinstance(value, list | tuple | dict):
            return value
        rows = list(value.values() if isinstance(value, dict) else value)
        is_table = all(isinstance(row, BaseModel) for row in rows)
        screened = self.table(rows) if is_table else [self.value(row) for row in rows]
        if all(new is old for new, old in zip(screened, rows, strict=True)):
            return value
        if isinstance(value, dict):
            return {key: row for key, row in zip(value, screened, strict=True) if row is not None}
        return type(value)(row for row in screened if row is not None)

    def table(self, rows: list[Any]) -> list[Any]:
        """None stands for a row that is left out whole."""
        screened: list[Any] = []
        for row, is_withheld in zip(rows, self.withheld(rows), strict=True):
            declared = declaration_of(row.__class__)
            if is_withheld and declared.fields(Role.IDENTIFIES):
                screened.append(None)
                continue
            changes = {name: self.value(getattr(row, name)) for name in declared.nested}
            if is_withheld:
                changes |= {name: _blank(getattr(row, name)) for name in declared.fields(*_COUNTS, Role.OBSERVED)}
            changes = {name: new for name, new in changes.items() if new is not getattr(row, name)}
            screened.append(row.model_copy(update=changes) if changes else row)
        return screened

    def withheld(self, rows: list[Any]) -> list[bool]:
        if not rows or not (declared := declaration_of(rows[0].__class__)).fields(*_COUNTS):
            return [False] * len(rows)
        counts = {
            declared.roles[name]: np.fmax(np.array([getattr(row, name) for row in rows], float), 0)  # NaN counts as 0
            for name in declared.fields(*_COUNTS)
        }
        outcomes = [counts[role] for role in (Role.EVENTS, Role.NON_EVENTS) if role in counts]
        if Role.OUTCOMES in counts:
            outcomes += list(counts[Role.OUTCOMES].T)
        cases = counts.get(Role.CASES, sum(outcomes))
        margins = [[str(getattr(row, name)) for row in rows] for name in declared.fields(Role.MARGIN)]
        if Role.EVENTS in counts:
            # The cases that no row holds, such as those that lack a value, can be found by subtraction too.
            rest, rest_events = self.cases - cases.sum(), self.events - counts[Role.EVENTS].sum()
            if 0 <= rest_events <= rest:
                cases, outcomes = np.append(cases, rest), [np.append(counts[Role.EVENTS], rest_events)]
                margins = [[*labels, "\0"] for labels in margins]
        others = cases - sum(outcomes)
        hidden = self.disclosure.withheld(cases, *outcomes, others, margins=tuple(map(np.array, margins)))
        return hidden[: len(rows)].tolist()


def _blank(value: Any) -> Any:
    return [math.nan] * len(value) if isinstance(value, list) else math.nan
