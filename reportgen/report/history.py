"""What changed since the last run, and each estimate over time."""

from reportgen.document.blocks import Block, Bullets, Figure, Paragraph, Section, Table
from reportgen.document.numbers import Numbers, fixed
from reportgen.document.plots import Axis, Line, Mark, Panel, Points, Rule
from reportgen.report.checks import worst_first
from reportgen.report.view import View
from reportgen.results import Changes, CheckResult, Move, Trend, segment_name
from reportgen.spec.measures import Measure, measure_of
from reportgen.spec.metrics import Metric

_MOST_PANELS, _MOST_FAILED_PANELS, _MOST_MOVES, _MOST_FLIPS = 16, 6, 12, 30


def trend_sections(view: View) -> list[Section]:
    """For the overall analysis: the trends, those of segments that failed coming first."""
    if not view.results.history:
        return []
    failed = [check for check in worst_first(view.results.checks) if check.status == "fail" and check.segment]
    trends = {id(trend): trend for check in failed if (trend := trend_of(check, view))}
    blocks = _figure(list(trends.values())[:_MOST_FAILED_PANELS], view, "Where a segment's check failed: each")
    blocks += _figure(_trends(view), view, "Each")
    nothing = Paragraph("The history has no earlier estimate, so there is nothing to plot yet.", aside=True)
    return [Section("Over time", blocks or [nothing], "history")]


def change_sections(view: View) -> list[Section]:
    history = view.results.history
    comparisons = filter(None, [history.changes, history.rerun]) if history else []
    blocks = [block for changes in comparisons for block in changes_blocks(changes, view.numbers)]
    return [Section("What changed", blocks, "changes")] if blocks else []


def segment_history(view: View) -> list[Section]:
    blocks = _figure(_trends(view), view, "Each")
    return [Section("Over time", blocks, f"{view.prefix}history")] if blocks else []


def trend_of(check: CheckResult, view: View) -> Trend | None:
    """The trend of what a check bounds, if it has more than one point."""
    trends = view.results.history.trends if view.results.history else []
    return next((trend for trend in trends if len(trend.points) > 1 and _bounds(check, trend)), None)


def _bounds(check: CheckResult, trend: Trend) -> bool:
    metric = check.metric.removeprefix(f"{check.model}/")
    return (check.segment, check.model, metric) == (trend.segment, trend.model, trend.metric)


def _measure(trend: Trend) -> Measure:
    return measure_of(Metric.parse(trend.metric, []))[0]


def _trends(view: View) -> list[Trend]:
    """What failed comes first, then what is checked, and coefficients last."""
    trends = view.results.history.trends if view.results.history else []

    def rank(trend: Trend) -> tuple[bool, bool, bool]:
        statuses = [check.status for check in view.checks if _bounds(check, trend)]
        return "fail" not in statuses, not statuses, _measure(trend).is_coefficient

    return sorted((trend for trend in trends if trend.segment == view.segment and len(trend.points) > 1), key=rank)


def _figure(trends: list[Trend], view: View, opening: str) -> list[Block]:
    panels = [_panel(trend, view) for trend in trends[:_MOST_PANELS]]
    caption = f"{opening} period's estimate, with its {view.numbers.level} interval. A stable model stays level."
    if any(isinstance(mark, Rule) for panel in panels for mark in panel.marks):
        caption += " Dashed lines are the checks' bounds."
    return [Figure(caption, panels)] if panels else []


def _panel(trend: Trend, view: View) -> Panel:
    results = view.results
    named, values, low, high = zip(*((p.period, p.value, p.conf_low, p.conf_high) for p in trend.points), strict=True)
    periods = results.history.periods if results.history and results.history.periods else list(named)
    periods = periods[periods.index(named[0]) :]
    x = list(map(periods.index, named))
    described = [f"{period}: {view.numbers.estimate(value)}" for period, value in zip(named, values, strict=True)]
    name = f"{trend.name} ({trend.model})" if len(results.models) > 1 else trend.name
    limits = {bound for check in results.checks if _bounds(check, trend) for bound in (check.min, check.max)}
    marks: list[Mark] = [Rule("y", bound) for bound in sorted(bound for bound in limits if bound is not None)]
    marks += [Line(x, values), Points(x, values, low=low, high=high)]
    title = segment_name(trend.segment) if trend.segment else ""
    alt = f"{name} over time, from {described[0]} to {described[-1]}. {title}".strip()
    axis = Axis(name, "percent" if _measure(trend).is_percent else "linear")
    return Panel(Axis("Period", categories=periods), axis, marks, alt, title)


def changes_blocks(changes: Changes, numbers: Numbers) -> list[Block]:
    causes = " ".join(changes.causes) or "The data, the spec and the software are the same."
    blocks: list[Block] = [Paragraph(f"Compared with {changes.since}. {causes}")]
    if flips := changes.flips[:_MOST_FLIPS]:
        if len(changes.flips) > len(flips):
            flips.append(f"And {len(changes.flips) - len(flips):,} more.")
        blocks += [Paragraph("These conclusions changed:"), Bullets(flips)]
    else:
        blocks.append(Paragraph("No conclusion changed."))
    if not changes.moves:
        return [*blocks, Paragraph("No estimate moved.")]
    several = len({move.model for move in changes.moves}) > 1
    rows = [
        [_name(move, several), numbers.estimate(move.old), numbers.estimate(move.new), fixed(move.std_errors, 2)]
        for move in changes.moves[:_MOST_MOVES]
    ]
    note = "A move is in the earlier run's standard errors. Between independent samples, up to about 3 is usual."
    return [*blocks, Table.of("The estimates that moved most.", ["Estimate", "Before", "Now", "Move"], rows, note)]


def _name(move: Move, several: bool) -> str:
    name = f"{move.name} ({move.model})" if several else move.name
    return f"{name}, {segment_name(move.segment)}" if move.segment else name
