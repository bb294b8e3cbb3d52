"""All the segments at a glance: a grid of verdicts and key figures."""

from dataclasses import replace

from reportgen.document.blocks import Block, Paragraph, Row, Section, Span, Table, Text
from reportgen.document.words import counted, listed, sentence
from reportgen.report.checks import verdict_word, worst_first
from reportgen.report.segment_plots import across_segments
from reportgen.report.steps import folded_if_long
from reportgen.report.view import View
from reportgen.results import NEW_ROWS, SEGMENT_PRESENT, CheckResult

_MOST_CHECK_COLUMNS = 4
_FIRST_ROWS = 11
_FAULTS = {NEW_ROWS: "stale", SEGMENT_PRESENT: "too few rows"}


def segment_blocks(views: list[View], targets: list[str]) -> tuple[list[Block], Section]:
    """The grids that the summary opens with, and a section for the rest.

    The first view is the overall one; `targets` are the links to the others.
    """
    overall, segments = views[0], f"{counted(len(targets), 'segment')} by {listed(views[1].segment)}"
    grids: list[Block] = []
    rest: list[Block] = [Paragraph(f"The whole analysis is repeated for each of {segments}. The grid links to them.")]
    for model in overall.models:
        of_model = f" (model {model})" if len(overall.models) > 1 else ""
        grid = _grid(views, targets, model, of_model)
        if (folded := folded_if_long(grid)) is not grid:
            rest.append(folded)
            note = f"The first {_FIRST_ROWS - 1} segments, the worst coming first. Segments has all."
            grid = replace(grid, rows=grid.rows[:_FIRST_ROWS], note=note)
        grids.append(grid)
        rest += across_segments(views, model, of_model)
    return grids, Section("Segments", rest, "segments")


def _grid(views: list[View], targets: list[str], model: str, of_model: str) -> Table:
    """Verdicts come before figures, and the segments that need a look before the others."""
    figures = [view.figures(model) for view in views]
    titles = list(dict.fromkeys(title for each in figures for title in each))
    checks = [check for check in views[0].results.checks if check.model == model]
    metrics = list(dict.fromkeys(check.metric for check in checks if check.metric not in _FAULTS))
    groups = {f"{sentence(_metric_title(metric))} check": [metric] for metric in metrics}
    if len(groups) < len(metrics) or len(groups) > _MOST_CHECK_COLUMNS:
        groups = {"Checks": metrics}
    rows, urgency = [], []
    places = {id(check): place for place, check in enumerate(worst_first(checks)) if check.status == "fail"}
    for view, target, values in zip(views, ["", *targets], figures, strict=True):
        name = Span(view.name, "link", target) if target else Span("Overall", "strong")
        view_checks = [check for check in view.checks if check.model == model]
        verdicts = [_verdict([check for check in view_checks if check.metric in group]) for group in groups.values()]
        broke = any(entry.status == "error" for entry in view.entries)
        worst = min((places[id(check)] for check in view_checks if id(check) in places), default=len(checks))
        cells = [name, *verdicts, _state(view, model), *(values.get(title, "—") for title in titles)]
        rows.append(Row(cells, alarm=broke or worst < len(checks)))
        unsettled = any(verdict_word(check) == "inconclusive" for check in view_checks)
        urgency.append((bool(target), not broke, worst, not unsettled))
    rows = [row for _, row in sorted(zip(urgency, rows, strict=True), key=lambda pair: pair[0])]
    caption = f"{'Checks and key figures' if groups else 'Key figures'} by segment{of_model}."
    return Table(caption, ["Segment", *groups, "Analysis", *titles], rows, text_columns=2 + len(groups))


def _metric_title(metric: str) -> str:
    field = metric.rpartition(".")[2]
    return field.upper() if len(field) <= 3 else {"observed_expected": "O/E"}.get(field, field.replace("_", " "))


def _verdict(checks: list[CheckResult]) -> Text:
    return next((Span(verdict_word(check), check.status) for check in worst_first(checks)), "")


def _state(view: View, model: str) -> Text:
    entries = [entry for entry in view.entries if entry.model == model and entry.settings.analyses]
    if any(entry.status == "error" for entry in entries):
        return Span("broke", "fail")
    if fault := next((_FAULTS[check.metric] for check in view.checks if check.metric in _FAULTS), None):
        return Span(fault, "fail")
    if entries and all(entry.status == "skipped" for entry in entries):
        return f"skipped: {entries[0].reason}"
    warnings = sum(finding.severity == "warning" for entry in view.done(model) for finding in entry.findings)
    return counted(warnings, "warning").replace(" ", "\u00a0") if warnings else "done"
