import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from reportgen.data.disclosure import Cases, Count, Events, Observed, Role
from reportgen.data.sample import Account, Removal, is_known
from reportgen.document.blocks import Block, Figure, Paragraph, Row, Section, Span, Table, Text
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Flow, Stage
from reportgen.document.words import counted, listed, sentence
from reportgen.model.fitted import Fitted
from reportgen.model.inference import exact_interval
from reportgen.model.info import ModelInfo
from reportgen.model.performance.related import effective_cases
from reportgen.model.scored import Scored, cluster_codes
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Method, Page, Result, Step, note, warning
from reportgen.steps.shared.estimability import CODES
from reportgen.steps.shared.groups import outcome_groups
from reportgen.steps.shared.variables import group_values

_MOST_GROUPS = 200
_MOST_CATEGORIES_LISTED = 10
_MANY_MISSING = 0.2
_OF_THE_FIT = ("few_events", *CODES)  # the findings that it is given where no other step tells them


class GroupCounts(Record):
    values: Annotated[list[str], Role.IDENTIFIES]
    events: Events
    trials: Cases
    proportion: Observed


class DataResult(Result, Account):
    cases: int
    events: Count  # NaN where the outcome has several categories, as is the rate
    event_rate: Number  # in a survey, weighted
    effective_cases: float | None = None  # in a survey or in clusters, the size of a simple sample as precise
    categories: dict[str, int] = {}  # the count of each, where the outcome has several
    observations: int
    is_fitted: bool = False
    group_columns: list[str] = []
    groups: list[GroupCounts] = []
    cases_scored: int | None = None  # by a saved model, with an outcome or without
    share_with_outcome: float | None = None  # of those

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field != "event_rate":
            return None
        if self.effective_cases:
            return exact_interval(self.event_rate * self.effective_cases, self.effective_cases, confidence)
        return exact_interval(self.events, self.cases, confidence)


class Data(Step[DataResult]):
    """How many rows were read, removed and used. It always runs, and comes first unless you list it elsewhere."""

    name = "data"
    heading = "Data"
    result = DataResult
    requires = set()
    always = True
    analyses = False
    needs_outcomes = False
    codes = ("missing_rows", "rounded", "in_sample", "unseen_levels", "taken_as_independent", *_OF_THE_FIT)
    in_r = "`na.action`, `aggregate`"
    in_sas = "Number of Observations, Response Profile"

    diagram: bool | None = None
    """A flow diagram in place of the table of rows. By default, with `exposure` or `study.design`."""

    def run(self, fit: Scored) -> DataResult:
        sample = fit.sample
        shown = sample[: _MOST_GROUPS if sample.grouped and isinstance(fit, Fitted) else 0]
        values = [group_values(fit.info, shown, index) for index in range(len(shown))]
        scored = fit.saved.scorable(fit.eligible).cases if fit.saved else None
        # A row can also be left out because it lacks another model's predictor.
        with_outcome = sample.cases if fit.account.lacks_outcomes(fit.info.outcome) else scored or 0
        has_events, population = sample.category is None, sample.population
        return DataResult(
            **dict(fit.account),
            cases=sample.cases,
            events=sample.total_events if has_events else math.nan,
            event_rate=population.events.sum() / population.trials.sum() if has_events and sample.cases else math.nan,
            effective_cases=_effective_cases(fit) if has_events else None,
            categories={} if sample.category is None else {k: round(n.sum()) for k, n in outcome_groups(fit).items()},
            observations=sample.observations,
            is_fitted=isinstance(fit, Fitted),
            group_columns=list(sample.columns) if values else [],
            groups=GroupCounts.from_columns(values, shown.events, shown.trials, shown.events / shown.trials),
            cases_scored=scored,
            share_with_outcome=with_outcome / scored if scored else None,
            findings=[*_findings(fit), *_unseen_levels(fit), *_taken_as_independent(fit)],
        )

    def present(self, result: DataResult, page: Page) -> list[Block]:
        info, outcome = page.info, page.info.outcome
        rows = [Row(["Rows read", count(result.rows_read)])]
        for removal in result.removed:
            rows.append(Row([_reason(removal), count(removal.rows)]))
            if removal.reason == "missing":
                lacking = [(info.heading(info.label(name)), n) for name, n in result.missing.items() if n]
                rows += [Row([label, count(n)], indent=True) for label, n in lacking if removal.rows]
        rows.append(Row([Span("Rows used", "strong"), Span(count(result.rows_used), "strong")]))
        words = f"The rows used hold {_totals(result, info)}." if result.cases else _awaited(result, info)
        if outcome.event is not None:
            words += f" The event is {outcome.columns[0]} = {outcome.event}."
            if outcome.non_events and (outcome.event, outcome.non_events) != ("1", ["0"]):
                others = listed((f"“{value}”" for value in outcome.non_events), "or", most=50)
                words += f" A non-event is {others}."
        overlap = "A row can lack several values." if sum(map(bool, result.missing.values())) > 1 else ""
        blocks: list[Block] = [Paragraph(words)]
        if bool(info.exposure or info.study.design) if self.diagram is None else self.diagram:
            blocks.append(
                Figure(f"From the rows read to the {info.unit.many} analysed. {overlap}".strip(), [_flow(result, info)])
            )
        else:
            blocks.append(Table("Rows read, removed and used.", ["", "Rows"], rows, overlap))
        if result.groups and not info.exposure:  # a paper's first table is its Table 1
            header = [*map(info.axis_label, result.group_columns), "Events", "Trials", "Proportion"]
            cells = [[*g.values, count(g.events), count(g.trials), percent(g.proportion)] for g in result.groups]
            if info.study.is_case_control:
                header[-3:] = ["Cases", "Controls"]
                cells = [[*g.values, count(g.events), count(g.trials - g.events)] for g in result.groups]
            cut = (
                f"{len(cells)} of the {count(result.observations)} groups." if len(cells) < result.observations else ""
            )
            groups = Table.of("The counts in each group.", header, cells, cut, len(result.group_columns))
            blocks.append(Section("The groups", [groups], folded=True) if len(cells) > 12 else groups)
        return blocks

    def looked_for(self, code: str, result: DataResult) -> bool:
        return result.is_fitted or code not in _OF_THE_FIT

    def headlines(self, result: DataResult, page: Page) -> list[Text]:
        if not result.cases:
            return [_awaited(result, page.info)]
        words = f"There are {_totals(result, page.info)}"
        if left_out := result.rows_read - result.rows_used:
            words += f", after leaving out {count(left_out)} of {counted(result.rows_read, 'row')}"
        if result.share_with_outcome is not None and result.share_with_outcome < 1:
            words += f". {_awaited(result, page.info)}".removesuffix(".")
        lines: list[Text] = [f"{words}."]
        if page.info.outcome.form == "frequencies":
            weights, units = page.info.outcome.columns[-1], page.info.unit.many
            lines.append(f"The weights in {weights} are taken as counts of identical {units}, not as a survey's.")
        if page.info.origin == "fitted" and page.info.notes.meaning:
            lines.append(page.info.notes.meaning)
        return lines

    def figures(self, result: DataResult, page: Page) -> list[tuple[str, str]]:
        if not result.cases:
            return [("Scored", count(result.cases_scored or 0))]
        if result.categories:
            return [(sentence(page.info.unit.many), count(result.cases))]
        if page.info.study.is_case_control:
            return [("Cases", count(result.events)), ("Controls", count(result.cases - result.events))]
        rate = percent(result.event_rate)
        return [
            (sentence(page.info.unit.many), count(result.cases)),
            ("Events", count(result.events)),
            ("Weighted event rate" if page.info.survey else "Event rate", rate),
        ]

    def methods(self, result: DataResult, page: Page) -> Method:
        if not result.cases:
            return Method(_awaited(result, page.info))
        totals = _totals(result, page.info)
        if not (excluded := [_exclusion(removal) for removal in result.removed if removal.rows]):
            return Method(f"The analysis included {totals}.")
        return Method(
            f"Of {counted(result.rows_read, 'row')}, we excluded {listed(excluded, most=30)}, which left {totals}."
        )


def _flow(result: DataResult, info: ModelInfo) -> Flow:
    """As in STROBE's and CONSORT's diagrams: who was eligible, and who was analysed."""

    def excluded(removal: Removal) -> str:
        return f"Left out: {_exclusion(removal)}"

    removals = [removal for removal in result.removed if removal.rows]
    ineligible = [removal for removal in removals if removal.reason == "where"]
    lost = []
    for removal in (removal for removal in removals if removal.reason != "where"):
        lost.append(excluded(removal))
        if removal.reason == "missing":
            lost += [f"– {info.label(name)}: {count(rows)}" for name, rows in result.missing.items() if rows]
    stages = [Stage(f"{counted(result.rows_read, 'row')} read", [*map(excluded, ineligible)] or lost)]
    if ineligible and lost:
        stages.append(Stage(f"{count(result.rows_read - sum(each.rows for each in ineligible))} eligible", lost))
    stages.append(Stage(f"Analysed: {_totals(result, info)}"))
    return Flow(stages, f"Flow diagram: {counted(result.rows_read, 'row')} read, and {count(result.rows_used)} used.")


def question(models: Sequence[ModelInfo]) -> str:
    """What a report is about, in a sentence."""
    subjects = []
    for info in models:
        subject, coding = info.modelled, f"{info.outcome.columns[0]} = {info.outcome.event}"
        if info.outcome.event is not None and coding != info.event:
            subject += f" ({coding})"
        subjects.append(subject)
    subject = listed(dict.fromkeys(subjects))
    if info.exposure:
        which = f", in “{info.name}”, the last of {len(models)} models" if len(models) > 1 else ""
        return f"The estimates are from {info.kind} of {subjects[-1]}{which}."
    if len(models) > 1:
        kinds = listed(dict.fromkeys(info.kind for info in models))
        return f"This report has {len(models)} models of {subject}, by {kinds}."
    predictors = listed(map(info.label, info.predictors))
    return {
        "fitted": f"This {info.kind} models {subject} from {predictors or 'no predictors'}.",
        "saved": f"A saved {info.kind} predicts {subject}. It is checked against these data, and not refitted.",
        "predicted": f"The column {predictors} gives {subject}. It is checked here against what happened.",
    }[info.origin]


def _totals(result: DataResult, info: ModelInfo) -> str:
    size = info.unit.counted(result.cases)
    if info.grouped:
        size += f" in {counted(result.observations, 'group')}"
    if len(result.categories) > _MOST_CATEGORIES_LISTED:
        return f"{size}, in {len(result.categories)} categories of {info.outcome.label}"
    if result.categories:
        return f"{size}: {listed(f'{count(n)} “{category}”' for category, n in result.categories.items())}"
    if info.study.is_case_control:
        return f"{size}: {counted(result.events, 'case')} and {counted(result.cases - result.events, 'control')}"
    rate = f"{percent(result.event_rate)}, weighted" if info.survey else percent(result.event_rate)
    return f"{size}, with {counted(result.events, 'event')} ({rate})"


def _awaited(result: DataResult, info: ModelInfo) -> str:
    if not result.cases_scored:
        return "No row can be scored."
    scored = f"{info.unit.counted(result.cases_scored)} that could be scored"
    if not result.cases:
        return (
            f"The outcome ({info.outcome.columns[0]}) is not in yet for the {scored}, so performance is not measured."
        )
    share = percent(result.cases / result.cases_scored)
    return f"The outcome is known for {share} of the {scored}, and performance is measured on those alone."


def _exclusion(removal: Removal) -> str:
    why = {
        "where": f"that did not meet the condition {removal.detail}",
        "holdout": "held out to test the model",
        "missing": "with a missing value",
        "no_cases": "with no trials or a weight of zero",
        "unseen_level": "with a level that the model does not know",
        "no_outcome": "with no outcome yet",
        "min_trials": f"in groups of fewer than {removal.detail} trials",
    }
    return f"{count(removal.rows)} {why[removal.reason]}"


def _reason(removal: Removal) -> Text:
    if removal.reason == "where":
        return ["Removed for not meeting ", Span(removal.detail, "code")]
    return {
        "holdout": "Held out to test the model",
        "missing": "Removed for a missing value",
        "no_cases": "Removed for having no trials, or a weight of zero",
        "unseen_level": "Removed for a level that the model does not know",
        "no_outcome": "Scored, and waiting for an outcome",
        "min_trials": f"Removed with a group of fewer than {removal.detail} trials",
    }[removal.reason]


def _effective_cases(fit: Scored) -> float | None:
    sample = fit.sample
    if sample.survey:
        return sample.effective_counts(np.zeros(len(sample), int))[1][0]
    if (units := fit.units()) is None:
        return None
    return effective_cases(sample.events, sample.trials, units, fit.info.confidence)


def _taken_as_independent(fit: Scored) -> list[Finding]:
    """Where rows that are scored may be related, and the intervals cannot allow for it."""
    info, sample = fit.info, fit.sample
    if info.origin == "fitted" or not sample.cases or not (name := info.cluster or (fit.saved and fit.saved.cluster)):
        return []
    if name not in sample.columns:
        message = (
            f"The saved model's own rows were clustered by {name}. These data have no such column, so their rows are "
            "taken as independent. If they are related, name their clusters with `standard_errors: {cluster: COLUMN}`."
        )
    elif unknown := round(sample.trials[~is_known(sample.columns[name])].sum()):
        lacking = info.disclosure.counted(unknown, info.unit)
        message = f"There is no {info.label(name)} for {lacking}. Such rows are kept, and taken as independent."
    elif not cluster_codes(sample, name).any():
        message = (
            f"These rows all have the same {info.label(name)}, so the intervals describe that cluster alone, and take "
            "its rows as independent."
        )
    else:
        return []
    return [note("taken_as_independent", message)]


def _unseen_levels(fit: Scored) -> list[Finding]:
    if not fit.saved:
        return []
    rows = fit.eligible
    complete = round(rows.trials[fit.saved.is_complete(rows.columns, len(rows))].sum())
    if not (skipped := complete - fit.saved.scorable(rows).cases):
        return []
    share = f"{count(skipped)} of {fit.info.unit.counted(rows.cases)}"
    return [warning("unseen_levels", f"A level that the saved model does not know leaves {share} unscored.")]


def _findings(fit: Scored) -> list[Finding]:
    if not fit.sample.cases:
        return []
    share = fit.account.incomplete / (fit.account.incomplete + fit.account.rows_used)
    findings = []
    if share > _MANY_MISSING:
        lost = f"{percent(share, 0)} of the rows lack a value and are left out."
        findings.append(warning("missing_rows", f"{lost} If they differ from the rest, so may results."))
    if fit.info.in_sample:
        message = (
            "The model was fitted to some or all of these rows, so the figures flatter it, and do not validate it."
        )
        findings.append(warning("in_sample", message))
    if fit.info.outcome.rounded:
        findings.append(note("rounded", "Proportion × trials was rounded to a whole number of events."))
    return findings
