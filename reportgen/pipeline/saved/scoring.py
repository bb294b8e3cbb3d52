"""New data against a saved model: what it has never seen, and outcomes that are not in yet."""

from reportgen.data.levels import levels_of
from reportgen.data.outcome import Counts
from reportgen.data.patterns import Layout, Patterns, Segment
from reportgen.data.sample import Removal, Sample
from reportgen.data.spelling import TRUTH, likeness
from reportgen.data.sql import literal
from reportgen.data.table import TypedTable
from reportgen.data.types.cells import setting
from reportgen.errors import InputError, quoted
from reportgen.limits import LEVELS
from reportgen.model.saved import SavedModel
from reportgen.pipeline.analysis import Subject
from reportgen.pipeline.eligible import trials_of
from reportgen.pipeline.planning import ModelPlan
from reportgen.results import Segment as Labels


def awaits_outcomes(table: TypedTable, model: ModelPlan) -> bool:
    """The outcome's column is absent, or empty in every row that meets the conditions."""
    if model.outcome.form == "cbind":  # without its events, a row's trials are not known either
        return False
    name = model.outcome.columns[0]
    if name not in table:
        return True
    return not table.ask(f"SELECT 1 FROM typed WHERE _failed IS NULL AND {table[name].sql} IS NOT NULL LIMIT 1")


def counts_without_outcomes(table: TypedTable, model: ModelPlan, saved: SavedModel) -> Counts:
    return Counts("0", trials_of(table, model.outcome), False, saved.about.outcome)


def require_known_outcomes(table: TypedTable, model: ModelPlan, saved: SavedModel, counts: Counts, kept: str) -> None:
    """A value that the model never saw would count as a non-event, whatever it means."""
    known = dict(saved.outcome_values) if table.request.fitted.derived >= set(saved.outcome_only) else {}
    then, now = saved.about.outcome, counts.info
    if then.event is not None and now.event is not None:
        is_yes_or_no = all(label.lower() in TRUTH for label in [now.event, *now.non_events])
        is_recoded = likeness(now.event) != likeness(then.event) and len(now.non_events) == 1
        if not (is_yes_or_no or is_recoded) and then.non_events:
            known[model.outcome.columns[0]] = [now.event, *then.non_events]
    for name, labels in known.items():
        if name not in table:  # the spec names another outcome
            continue
        field, familiar = table[name], set(map(likeness, labels))
        for level in levels_of(table, field, kept, LEVELS, outcome=True):
            if likeness(level.label) not in familiar:
                raise table.refuse(
                    field,
                    f"{kept} AND {field.sql} = {literal(level.key)}",
                    f"is an outcome that the saved model never saw: it knows {quoted(labels)}. If it means one of "
                    f"those, say which, as {setting(name, f'levels: {{{level.value}: {labels[0]}}}')}. If it means "
                    f"that the outcome is not known yet, set {setting(name, f'missing: [{level.value}]')}.",
                )


def settle_rows(
    subjects: dict[Segment, Subject], saved: SavedModel, patterns: Patterns, skip_unseen: bool, is_waiting: bool
) -> None:
    """Leave each sample with the rows that can be scored and have an outcome. The rest stay among its eligible rows."""
    overall = subjects[()]
    rows = overall.eligible or overall.sample
    complete = rows[saved.is_complete(rows.columns, len(rows))]
    unseen = complete[saved.design.has_unseen_level(complete.columns, len(complete))]
    if unseen and not skip_unseen:
        saved.eta(unseen.columns, len(unseen))  # it refuses, and names the level
    if unseen and len(unseen) == len(complete):
        raise InputError("Every row has a level that the saved model does not know, so none is left to score.")
    if unseen:
        one_each = Layout(Counts("0", "1", False, overall.info.outcome), overall.formula.variables)
        for segment, (kept, _) in patterns.samples(one_each).items():
            skipped = Removal(reason="unseen_level", rows=kept.cases - saved.scorable(kept).cases)
            _leave_out(subjects[segment], saved.scorable(subjects[segment].sample), skipped)
    for subject in subjects.values():
        # The first few outcomes are too few to describe, and must not hold back the report on the other rows.
        are_few = subject.sample.cases < subject.info.disclosure.fewest_cases
        if is_waiting or (are_few and subject.account.lacks_outcomes(subject.info.outcome)):
            _leave_out(subject, subject.sample[:0], Removal(reason="no_outcome", rows=subject.account.rows_used))


def _leave_out(subject: Subject, remaining: Sample, removal: Removal) -> None:
    if removal.rows:
        subject.eligible = subject.eligible or subject.sample
        subject.sample, subject.account = remaining, subject.account.without(removal)


def left_out_by_choice(table: TypedTable, columns: list[str]) -> list[Labels]:
    """The labels of segments that a condition on their own column removes. They have not vanished."""
    found = []
    for name in columns:
        for index, condition in enumerate(table.conditions):
            if {table[column].sql for column in condition.columns} == {table[name].sql}:
                levels = levels_of(table, table[name], f"_met{index} IS NOT TRUE", LEVELS)
                found += [{name: level.label} for level in levels]
    return found
