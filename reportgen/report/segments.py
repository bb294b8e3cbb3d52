"""All the segments at a glance: a grid of key figures and checks."""

from collections import Counter
from dataclasses import replace

from reportgen.document.blocks import Block, Paragraph, Section, Span, Table, Text, spans
from reportgen.document.words import counted, listed
from reportgen.report.segment_plots import across_segments
from reportgen.report.steps import folded_if_long
from reportgen.report.view import View

_MOST_CHECK_COLUMNS = 4
_FIRST_ROWS = 11


def segment_blocks(views: list[View], targets: list[str]) -> tuple[list[Block], Section]:
    """The grids that the summary opens with, and a section for the rest.

    The first view is the overall one; `targets` are the links to the others.
    """
    overall, segments = views[0], f"{counted(len(targets), 'segment')} by {listed(views[1].segment)}"
    grids: list[Block] = []
    rest: list[Block] = [Paragraph(f"The whole analysis is repeated for each of {segments}. The grid links to them.")]
    for model in overall.models:
        of_model = f" (model {model})" * (len(overall.models) > 1)
        grid, *whole = _shortened(_grid(views, targets, model, of_model))
        grids.append(grid)
        rest += [*whole, *across_segments(views, model, of_model)]
    return grids, Section("Segments", rest, "segments")


def _grid(views: list[View], targets: list[str], model: str, of_model: str) -> Table:
    figures = [view.figures(model) for view in views]
    titles = list(dict.fromkeys(title for own in figures for title in own))
    metrics = list(dict.fromkeys(check.metric for check in views[0].results.checks if check.model == model))
    groups = {_metric_title(metric): [metric] for metric in metrics}
    if len(groups) < len(metrics) or len(groups) > _MOST_CHECK_COLUMNS:
        groups = {"all": metrics}
    rows: list[list[Text]] = []
    for view, target, own in zip(views, ["", *targets], figures, strict=True):
        name = Span(view.name, "link", target) if target else Span("Overall", "strong")
        verdicts = [_verdict(view, model, group) for group in groups.values()]
        rows.append([name, _state(view, model), *(own.get(title, "—") for title in titles), *verdicts])
    header = ["Segment", "Analysis", *titles, *(f"Check: {name}" for name in groups)]
    return Table.of(f"Key figures{' and checks' * bool(groups)} by segment{of_model}.", header, rows, text_columns=2)


def _shortened(grid: Table) -> list[Block]:
    """A long grid folds away, behind the rows that need attention."""
    if (whole := folded_if_long(grid)) is grid:
        return [grid]
    styles = [{span.style for cell in row.cells for span in spans(cell) if isinstance(span, Span)} for row in grid.rows]
    urgent = [
        row for style in ("fail", "inconclusive") for row, own in zip(grid.rows, styles, strict=True) if style in own
    ]
    rows = list({id(row): row for row in [grid.rows[0], *urgent, *grid.rows]}.values())[:_FIRST_ROWS]
    note = f"The first {len(rows) - 1} segments, those that broke or did not pass coming first. Segments has all."
    return [replace(grid, rows=rows, note=note), whole]


def _metric_title(metric: str) -> str:
    field = metric.rpartition(".")[2]
    return field.upper() if len(field) <= 3 else {"observed_expected": "O/E"}.get(field, field.replace("_", " "))


def _verdict(view: View, model: str, metrics: list[str]) -> Text:
    found = Counter(check.status for check in view.checks if check.model == model and check.metric in metrics)
    return next((Span(status, status) for status in ("fail", "inconclusive", "pass") if found[status]), "")


def _state(view: View, model: str) -> Text:
    entries = [entry for entry in view.entries if entry.model == model and entry.step not in ("data", "text")]
    if any(entry.status == "error" for entry in entries):
        return Span("broke", "fail")
    if entries and all(entry.status == "skipped" for entry in entries):
        return f"skipped: {entries[0].reason}"
    warnings = sum(finding.severity == "warning" for entry in view.done(model) for finding in entry.findings)
    return counted(warnings, "warning").replace(" ", "\u00a0") if warnings else "done"
