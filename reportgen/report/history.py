"""What changed since the last run, and each estimate over time."""

from reportgen.document.blocks import Block, Bullets, Figure, Paragraph, Section, Table
from reportgen.document.numbers import Numbers, fixed
from reportgen.document.plots import Axis, Line, Mark, Panel, Points
from reportgen.results import Changes, History, Move, Trend, segment_name

_MOST_PANELS, _MOST_MOVES, _MOST_FLIPS = 16, 12, 30


def history_sections(history: History, numbers: Numbers) -> list[Section]:
    sections = [Section("What changed", changes_blocks(history.changes, numbers), "changes")] if history.changes else []
    trends = [trend for trend in history.trends if len(trend.points) > 1]
    trends.sort(key=lambda trend: trend.name.startswith("Coefficient"))
    several = len({trend.model for trend in trends}) > 1
    caption = (
        f"Each period's estimate, with its {numbers.level} interval. A stable model stays level, within the intervals."
    )
    figure = Figure(caption, [_panel(trend, several, numbers) for trend in trends[:_MOST_PANELS]])
    first = Paragraph("This is the first period in the history, so there is nothing to plot yet.", aside=True)
    return [*sections, Section("Over time", [figure if trends else first], "history")]


def changes_blocks(changes: Changes, numbers: Numbers) -> list[Block]:
    causes = " ".join(changes.causes) or "The data, the spec and the software are the same."
    blocks: list[Block] = [Paragraph(f"Compared with {changes.since}. {causes}")]
    if flips := changes.flips[:_MOST_FLIPS]:
        rest = [f"And {len(changes.flips) - len(flips):,} more."] * (len(changes.flips) > len(flips))
        blocks += [Paragraph("These conclusions changed:"), Bullets(flips + rest)]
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
    return move.name + f" ({move.model})" * several + f", {segment_name(move.segment)}" * bool(move.segment)


def _panel(trend: Trend, several: bool, numbers: Numbers) -> Panel:
    periods, values, low, high = zip(*((p.period, p.value, p.conf_low, p.conf_high) for p in trend.points), strict=True)
    tips = [f"{period}: {numbers.estimate(value)}" for period, value in zip(periods, values, strict=True)]
    name, x = trend.name + f" ({trend.model})" * several, range(len(periods))
    axis = Axis(name, "percent" if trend.name == "Event rate" else "linear")
    marks: list[Mark] = [Line(x, values), Points(x, values, tips, (), low, high)]
    return Panel(Axis("Period", categories=periods), axis, marks, f"{name} over time, from {tips[0]} to {tips[-1]}.")
