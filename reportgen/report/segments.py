"""All the segments at a glance: a grid of key figures and checks, and each effect across them."""

import math
from collections import Counter
from dataclasses import replace

from reportgen.document.blocks import Block, Figure, Paragraph, Section, Span, Table, Text, spans
from reportgen.document.numbers import significant
from reportgen.document.plots import Axis, Panel, Points, Rule
from reportgen.document.words import counted, listed
from reportgen.monitor.estimates import followed
from reportgen.report.steps import folded_if_long
from reportgen.report.view import View
from reportgen.steps.shared import effects as show

_MOST_NAMED, _MOST_PANELS, _MOST_CHECK_COLUMNS = 40, 12, 4
_FIRST_ROWS = 11
Series = dict[str, tuple[float, float, float]]  # by segment: value, low, high


def short_name(view: View) -> str:
    return ", ".join(view.segment.values()) or "Overall"


def segments_section(views: list[View], targets: list[str]) -> Section:
    """The first view is the overall one; `targets` are the links to the others."""
    overall, columns = views[0], listed(views[1].segment)
    blocks: list[Block] = [
        Paragraph(f"The whole analysis is repeated for each of {counted(len(targets), 'segment')} by {columns}.")
    ]
    for model in overall.models:
        of_model = f" (model {model})" * (len(overall.models) > 1)
        blocks += _shortened(_grid(views, targets, model, of_model))
        if panels := _panels(views, model):
            caption = (
                f"Each estimate across the segments{of_model}, with {overall.numbers.level} intervals. Where segments "
                "are alike, most intervals cross the dashed line of the overall estimate."
            )
            caption += " The segments are ranked; point at one for its name." * (len(views) > _MOST_NAMED)
            blocks.append(Figure(caption, panels))
    return Section("Segments", blocks, "segments")


def _grid(views: list[View], targets: list[str], model: str, of_model: str) -> Table:
    figures = [view.figures(model) for view in views]
    titles = list(dict.fromkeys(title for own in figures for title in own))
    metrics = list(dict.fromkeys(check.metric for check in views[0].results.checks if check.model == model))
    groups = {_metric_title(metric): [metric] for metric in metrics}
    if len(groups) < len(metrics) or len(groups) > _MOST_CHECK_COLUMNS:
        groups = {"all": metrics}
    rows: list[list[Text]] = []
    for view, target, own in zip(views, ["", *targets], figures, strict=True):
        name = Span(short_name(view), "link", target) if target else Span("Overall", "strong")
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
    note = f"The first {len(rows) - 1} segments, with any that broke or did not pass a check first. All are below."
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


def _panels(views: list[View], model: str) -> list[Panel]:
    """Effects are matched by label, which names the reference level, so unlike comparisons never share a plot."""
    about, series = views[0].results.models[model], dict[tuple[str, str], Series]()
    for view in views:
        page, name = view.pages[model], short_name(view) if view.segment else ""
        for entry in view.done(model):
            if entry.step == "coefficients":
                for effect in (effect for effect in entry.result.effects if effect.stands_alone):  # type: ignore[attr-defined]
                    for row in effect.estimates:
                        key = show.row_label(effect, row, page), about.effect.capitalize()
                        series.setdefault(key, {})[name] = show.shown(row, page)
            elif about.origin != "fitted":
                for each in followed(entry, about.confidence, fitted=False):
                    series.setdefault(("", each.name), {})[name] = each.value, each.conf_low, each.conf_high
    panels = [_panel(*key, own) for key, own in series.items() if len(own) > 1 and "" in own]
    return panels[:_MOST_PANELS]


def _panel(title: str, measure: str, series: Series) -> Panel:
    centre = series.pop("")[0]
    is_ratio, rows = measure == "Odds ratio", [(name, *own) for name, own in series.items() if math.isfinite(own[0])]
    axis = Axis(measure, "log" if is_ratio else "percent" if measure == "Event rate" else "linear")
    if is_ratio and rows and max(row[3] for row in rows) > 1e4 * min(row[2] for row in rows):
        axis.limits = min(row[1] for row in rows) / 3, max(row[1] for row in rows) * 3
    ranked = len(series) >= _MOST_NAMED
    names, values, low, high = (
        zip(*(sorted(rows, key=lambda row: row[1]) if ranked else rows), strict=True) if rows else [()] * 4
    )
    tips = [f"{name}: {significant(value)}" for name, value in zip(names, values, strict=True)]
    spread = f"from {significant(min(values))} to {significant(max(values))}" if rows else "not estimable"
    alt = f"{measure} by segment{f' for {title}' * bool(title)}: {spread}."
    rules = [Rule("y" if ranked else "x", centre)] * math.isfinite(centre)
    if ranked:
        return Panel(
            Axis("Segments, ranked"),
            axis,
            [Points(range(1, len(rows) + 1), values, tips, (), low, high), *rules],
            alt,
            title,
        )
    return Panel(
        axis,
        Axis("", categories=names or ["—"]),
        [*rules, Points(values, range(len(rows)), tips, (), low, high)],
        alt,
        title,
    )
