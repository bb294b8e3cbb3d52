"""Guess the outcome, its form and its event."""

import re

import numpy as np

from reportgen.data.overview import ColumnOverview
from reportgen.data.spelling import TRUTH
from reportgen.document.words import listed
from reportgen.errors import InputError
from reportgen.formula.terms import Formula
from reportgen.pipeline.starter.draft import Draft, in_formula
from reportgen.pipeline.starter.orders import natural_order

_OUTCOME = re.compile(
    r"^(y|case|resp|label)$|outcome|event|target|result|default|died|death|dead|surviv|churn|admit|respon(se|ded)$|"
    r"^status$",
    re.I,
)
_EVENT = re.compile(
    r"dead|died|death|bad|default(ed)?|case|event|positive|pos|present|made|success|fail(ed|ure)|churn(ed)?|fraud|"
    r"diseased?|malignant|relapsed?|admitted|approved|won|win",
    re.I,
)
_TRIALS = re.compile("^n$|trial|attempt|^total$|tested|exposed|^size$|people|patients|subjects|^sent$", re.I)
_FAILURES = re.compile("fail|miss|control|non.?event", re.I)
_SUCCESSES = re.compile("success|made|case|event", re.I)
_FREQUENCIES = re.compile("n|count|freq|frequency|people", re.I)
_FEW_VALUES, _MOST_CATEGORIES = 6, 12


def guess_outcome(draft: Draft) -> None:
    binary = [column for column in draft.columns if _is_binary(column)]
    few = [column for column in draft.columns if column in binary or _has_categories(column, _FEW_VALUES)]
    if named := [column for column in binary if _OUTCOME.search(column.name)]:
        chosen = named[0]
    elif _guess_counts(draft):
        draft.has_counts = True
        return
    elif named := [column for column in few if _OUTCOME.search(column.name)]:
        chosen = named[0]
    elif yes_or_no := [column for column in binary if column.is_yes_or_no]:
        # An outcome is usually at one end of the table.
        is_first = yes_or_no[0] is draft.columns[0] and yes_or_no[-1] is not draft.columns[-1]
        chosen = yes_or_no[0] if is_first else yes_or_no[-1]
    elif few:
        is_first = few[0] is draft.columns[0] and not (_is_binary(draft.columns[-1]) and not _is_binary(few[0]))
        chosen = few[0] if is_first else (binary or few)[-1]
    else:
        raise InputError(
            "No column looks like an outcome: none has just a few values, and no two look like events and trials. "
            'Name it with --outcome, as --outcome died or --outcome "deaths / patients". The columns are '
            f"{listed(column.name for column in draft.columns)}."
        )
    draft.guesses.append(f"The outcome is {chosen.name}. For another, use `init --outcome NAME`.")
    _one_column(draft, chosen)


def use_outcome(draft: Draft, formula: Formula, columns: list[ColumnOverview]) -> None:
    """`columns` are those in the outcome that was asked for."""
    if formula.outcome_form == "single" and not formula.computed:
        _one_column(draft, columns[0])
    else:
        draft.outcome = formula.text.partition("~")[0].strip()
        draft.used += columns
        draft.has_counts = formula.outcome_form != "single"


def _is_binary(column: ColumnOverview) -> bool:
    return column.is_yes_or_no or _has_categories(column, 2)


def _has_categories(column: ColumnOverview, most: int) -> bool:
    is_discrete = column.is_count or column.kind in ("categorical", "logical")
    return is_discrete and not column.problem and 2 <= len(column.levels) <= most


def _one_column(draft: Draft, outcome: ColumnOverview) -> None:
    if not (outcome.is_yes_or_no or _has_categories(outcome, _MOST_CATEGORIES)):
        raise InputError(
            outcome.problem
            or f"{outcome.name!r} has {len(outcome.distinct):,} distinct values, and an outcome has two or a few. For "
            f'a count, give its trials too, as --outcome "{outcome.name} / n"; for a measurement, a threshold, as '
            f'--outcome "{outcome.name} > 10".'
        )
    draft.outcome = in_formula(outcome)
    draft.used.append(outcome)
    if _is_binary(outcome):
        _guess_event(draft, outcome)
    else:
        _guess_family(draft, outcome)
    if frequencies := [column for column in draft.free if column.is_count and _FREQUENCIES.fullmatch(column.name)]:
        draft.used.append(frequencies[0])
        draft.settings["weights"], draft.has_counts = frequencies[0].name, True
        draft.guesses.append(f"{frequencies[0].name} is the number of observations that a row stands for (`weights`).")


def _guess_event(draft: Draft, outcome: ColumnOverview) -> None:
    """By its label, never by its code: in SPSS, 1 is often No."""
    yes = [level for level in outcome.levels if outcome.is_yes_or_no and TRUTH[level.label.lower()]]
    telling = [level for level in outcome.levels if _EVENT.fullmatch(level.label)]
    if yes or len(telling) == 1:
        event, why = (yes or telling)[0], ""
    else:
        event, why = min(reversed(outcome.levels), key=lambda level: level.rows), ", only because it is the rarer value"
    draft.settings["event"] = event.label
    code = f" (code {event.value})" if event.value != event.label else ""
    draft.guesses.append(f"The event is {outcome.name} = {event.label}{code}{why} (`event`).")


def _guess_family(draft: Draft, outcome: ColumnOverview) -> None:
    labels = [level.label for level in outcome.levels]
    order = natural_order(labels)
    if order and outcome.kind != "numeric" and not outcome.is_ordered:
        draft.variables[outcome.name]["order"] = order
    if order or outcome.is_ordered:
        draft.settings["family"], how = "ordinal", "in order"
    else:
        draft.settings["family"], how = "multinomial", "with no order"
    draft.guesses.append(
        f"{outcome.name} has {len(labels)} categories, {how}: {listed(order or labels)}. To model one against the "
        "rest, replace `family` with `event`."
    )


def _guess_counts(draft: Draft) -> bool:
    """Events with their trials, or with their non-events."""
    counts = [column for column in draft.columns if column.is_count and len(column.known) and not column.is_yes_or_no]
    for trials in (column for column in counts if _TRIALS.search(column.name)):
        within = [column for column in counts if column is not trials and not np.any(column.values > trials.values)]
        if within:
            place = draft.columns.index(trials)
            events = min(within, key=lambda c: (not _SUCCESSES.search(c.name), abs(draft.columns.index(c) - place)))
            draft.outcome = f"{in_formula(events)} / {in_formula(trials)}"
            draft.used += [events, trials]
            draft.guesses.append(f"The outcome is {events.name} events out of {trials.name}. If not, use --outcome.")
            return True
    failures = [column for column in counts if _FAILURES.search(column.name)]
    successes = [column for column in counts if _SUCCESSES.search(column.name) and column not in failures]
    if not (successes and failures):
        return False
    events, others = successes[0], failures[0]
    draft.outcome = f"cbind({in_formula(events)}, {in_formula(others)})"
    draft.used += [events, others]
    draft.guesses.append(f"{events.name} counts events, and {others.name} non-events. If not, use --outcome.")
    return True
