"""Every form of outcome as SQL for a row's events and trials."""

from collections.abc import Callable
from typing import NamedTuple

from reportgen.data.categories import categories_of
from reportgen.data.field import Field
from reportgen.data.levels import Coding, Level, levels_of
from reportgen.data.request import Outcome
from reportgen.data.sample import OutcomeInfo
from reportgen.data.spelling import TRUTH, likeness
from reportgen.data.sql import literal, literals
from reportgen.data.table import TypedTable
from reportgen.errors import InputError, Problem, quoted, suggest

_MOST_OUTCOME_VALUES = 50


class Counts(NamedTuple):
    events: str
    trials: str
    grouped: bool
    info: OutcomeInfo
    category: Coding | None = None  # where the outcome has several


def counts_of(table: TypedTable, outcome: Outcome, kept: str) -> Counts:
    first, *rest = (table[name] for name in outcome.all_columns)
    weights = rest.pop() if outcome.weights else None
    for field in [first, *rest] if rest else filter(None, [weights]):
        _require_counts(table, field, kept, field is weights)
    label = first.variable.label or first.name
    if rest:
        trials = rest[0].sql if outcome.form == "trials" else f"({first.sql} + {rest[0].sql})"
        why = f"is more than the number of trials, {rest[0].name!r}. For events and non-events, write cbind(a, b)."
        table.forbid(first, f"{kept} AND {first.sql} > {trials}", why)
        info = OutcomeInfo(form="trials" if outcome.form == "trials" else "cbind", columns=outcome.columns, label=label)
        return _groups(table, f"round({first.sql})", f"round({trials})", kept, info)
    if outcome.family != "binomial":
        return _categories(table, first, weights, outcome, kept)
    fraction = f"{kept} AND {first.sql} > 0 AND {first.sql} < 1"
    if first.kind == "numeric" and table.ask(f"SELECT 1 FROM typed WHERE {fraction} LIMIT 1"):
        if not weights:
            raise table.refuse(first, fraction, "is a proportion. Name the column of trials with `weights`.")
        return _proportions(table, first, weights, kept)
    levels = levels_of(table, first, kept, _MOST_OUTCOME_VALUES, outcome=True)
    events = _events(table, first, levels, outcome, kept)
    labels = _distinct_labels(events) or [outcome.event or "1"]
    others = _distinct_labels([level for level in levels if level not in events])
    info = OutcomeInfo(
        form="frequencies" if weights else "cases",
        columns=outcome.all_columns,
        label=label,
        event=labels[0],
        non_events=others,
    )
    is_event = f"({first.sql} IN ({literals(level.key for level in events)}))::INT" if events else "0"
    trials = f"round({weights.sql})" if weights else "1"
    return Counts(f"{is_event} * {trials}", trials, False, info)


def are_single_cases(table: TypedTable, counts: Counts, kept: str) -> bool:
    """Whether each row is one case, as it is too where every weight, or every number of trials, is 1."""
    return counts.info.form == "cases" or not table.ask(f"FROM typed WHERE {kept} AND {counts.trials} > 1 LIMIT 1")


def _categories(table: TypedTable, field: Field, weights: Field | None, outcome: Outcome, kept: str) -> Counts:
    trials = f"round({weights.sql})" if weights else "1"
    coding = categories_of(table, field, outcome, f"{kept} AND {trials} > 0")
    info = OutcomeInfo(
        form="frequencies" if weights else "cases",
        columns=outcome.all_columns,
        label=field.variable.label or field.name,
        categories=list(coding.levels),
    )
    if outcome.family == "multinomial" and coding.levels:
        info.reference = coding.reference or coding.levels[0]
    return Counts(f"({coding.sql} > 0)::INT * {trials}", trials, False, info, coding)


def _distinct_labels(levels: list[Level]) -> list[str]:
    """Yes and YES are one value."""
    labels = [level.label for level in levels]
    return list({label.lower() if label.lower() in TRUTH else label: label for label in labels}.values())


def _require_counts(table: TypedTable, field: Field, kept: str, weights: bool) -> None:
    if field.kind != "numeric":
        raise table.refuse(field, kept, "is not a number, and this column must hold counts.")
    why = "is not a count: it must be a whole number, and not negative."
    if weights:
        why += (
            " `weights` counts identical cases, or a proportion's trials. For sampling or inverse-probability weights, "
            f"do not round: write `survey: {{weights: {field.name}}}`."
        )
    is_count = f"{field.sql} >= 0 AND {field.sql} < 1e15 AND abs({field.sql} - round({field.sql})) < 1e-6"
    table.forbid(field, f"{kept} AND NOT ({is_count})", why)


def _groups(table: TypedTable, events: str, trials: str, kept: str, info: OutcomeInfo) -> Counts:
    # Groups of one are individuals, whose rows a report must not list. Every statistic is the same either way.
    grouped = bool(table.ask(f"SELECT 1 FROM typed WHERE {kept} AND {trials} > 1 LIMIT 1"))
    return Counts(events, trials, grouped, info)


def _proportions(table: TypedTable, share: Field, trials: Field, kept: str) -> Counts:
    table.forbid(share, f"{kept} AND {share.sql} NOT BETWEEN 0 AND 1", "is not a proportion between 0 and 1.")
    events = f"round({share.sql} * {trials.sql})"
    gap = f"abs({share.sql} * {trials.sql} - {events})"
    why = f"times {trials.name!r} is not a whole number of events, even allowing for rounding to two decimals."
    table.forbid(share, f"{kept} AND {gap} > 0.00501 * {trials.sql}", why)
    rounded = bool(table.ask(f"SELECT 1 FROM typed WHERE {kept} AND {gap} > 1e-3 LIMIT 1"))
    label = share.variable.label or share.name
    info = OutcomeInfo(form="proportion", columns=[share.name, trials.name], label=label, rounded=rounded)
    return _groups(table, events, f"round({trials.sql})", kept, info)


def _truths(levels: list[Level]) -> list[bool] | None:
    """Whether each level means yes. None if one says neither, or says both, as the code 1 with the label No does."""
    meanings = [
        {TRUTH[text] for text in (level.value.lower(), level.label.lower()) if text in TRUTH} for level in levels
    ]
    return [meaning.pop() for meaning in meanings] if all(len(meaning) == 1 for meaning in meanings) else None


def _events(table: TypedTable, field: Field, levels: list[Level], outcome: Outcome, kept: str) -> list[Level]:
    truths = _truths(levels)
    wanted = TRUTH.get((outcome.event or "true").lower())
    if truths is not None and wanted is not None:
        return [level for level, truth in zip(levels, truths, strict=True) if truth == wanted]
    if outcome.event is None:
        odd = min(levels, key=lambda level: (level.value.lower() in TRUTH, level.rows))
        labels = _distinct_labels(levels)
        why = (
            f"leaves the event unclear: the outcome's values are {quoted(labels)}, and not simply 0 or 1, true or "
            "false, yes or no. Name the one to model with `event`, or mend the data."
        )
        if len(labels) > 2:
            why += " To model them all, set `family: ordinal` if they have an order, or else `family: multinomial`."
        raise table.refuse(field, f"{kept} AND {field.sql} = {literal(odd.key)}", why)
    spellings: list[Callable[[str], str]] = [lambda text: text.lower() if wanted is not None else text, likeness]
    for spelt in spellings:
        if named := {level.label for level in levels if spelt(outcome.event) in map(spelt, (level.value, level.label))}:
            return [level for level in levels if level.label in named]
    if outcome.known_non_events and {level.label for level in levels} <= set(outcome.known_non_events):
        return []
    hint = suggest(outcome.event, _distinct_labels(levels))
    raise InputError(Problem(f"The outcome {field.name!r} is never {outcome.event!r}. {hint}", ("event",)))
