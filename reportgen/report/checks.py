"""All the checks, in a table."""

import math
from collections.abc import Iterable

from reportgen.document.blocks import Block, Section, Span, Table, Text, spans
from reportgen.document.numbers import Numbers, count, short, significant, with_interval
from reportgen.report.view import marked
from reportgen.results import CheckResult, Results, segment_name
from reportgen.spec.measures import measure_of
from reportgen.spec.metrics import Metric

_MOST_ROWS = 60
_ORDER = {"fail": 0, "inconclusive": 1, "pass": 2}


def worst_first(checks: Iterable[CheckResult]) -> list[CheckResult]:
    """By verdict, and then by how far the estimate is beyond its bound. Faults in the data come before all."""
    return sorted(checks, key=lambda check: (_ORDER[check.status], -_excess(check)))


def _excess(check: CheckResult) -> float:
    """On a logarithmic scale, so that twice a bound and half a bound are equally bad, whatever the metric."""
    value = check.estimate
    if math.isnan(value):
        return math.inf if check.status == "fail" else -1
    if check.min is not None and value < check.min:
        bound = check.min
    elif check.max is not None and value > check.max:
        bound = check.max
    else:
        return 0
    return abs(math.log(value / bound)) if value * bound > 0 else math.log1p(abs(value - bound) / (abs(bound) or 1))


def bounds(check: CheckResult) -> str:
    low, high = (None if bound is None else _bound(bound, check) for bound in (check.min, check.max))
    if low and high:
        return f"{low} to {high}"
    if low:
        return f"at least {low}"
    return f"at most {high}" if high else ""


def baseline_words(check: CheckResult) -> str:
    return "" if math.isnan(check.baseline) else f"At the baseline it was {_bound(check.baseline, check)}."


def _bound(bound: float, check: CheckResult) -> str:
    """One that the spec gave has all its digits. One that follows from a baseline is rounded."""
    scale, sign = _unit(check)
    value = scale * bound
    return short(value if math.isnan(check.baseline) else float(f"{value:.3g}")) + sign


def _unit(check: CheckResult) -> tuple[int, str]:
    measure, _ = measure_of(Metric.parse(check.metric, [check.model]))
    return (100, "%") if measure.is_percent else (1, "")


def figures(check: CheckResult, numbers: Numbers) -> list[str]:
    """The estimate and any interval, with the digits that show which side of its bounds each number is on."""
    scale, sign = _unit(check)
    values = [scale * value for value in (check.estimate, check.conf_low, check.conf_high) if not math.isnan(value)]
    if len(values) == 1 and values[0].is_integer():
        return [count(values[0]) + sign]
    limits, digits = [scale * bound for bound in (check.min, check.max) if bound is not None], numbers.digits
    while digits < 10 and any(
        value != bound and significant(value, digits) == significant(bound, digits)
        for value in values
        for bound in limits
    ):
        digits += 1
    return [significant(value, digits) + sign for value in values]


def verdict_word(check: CheckResult) -> str:
    return "waiting" if check.doubt == "waiting" else check.status


def checks_section(results: Results, numbers: Numbers, complete: bool) -> Section:
    """Unless it must be `complete`, it leaves most of the checks that passed to the segments' own pages."""
    checks = results.checks
    shown = worst_first(checks)
    if not complete:
        shown = shown[: max(_MOST_ROWS, sum(check.status != "pass" for check in checks))]

    def table(caption: str, chosen: list[CheckResult], note: str = "") -> Table:
        rows = [_row(check, results, numbers) for check in chosen]
        return Table.of(caption, ["Check", "Result", "Bounds", "Estimate (interval)"], rows, note, text_columns=3)

    note = (
        "A check passes when its estimate is in bounds, and fails only when its whole interval is outside them, "
        f"unless it demands evidence. Intervals are {numbers.level}."
    )
    if any(check.segment for check in checks):
        note += " Those of segments are widened for their number."
    first = [check for check in shown if check.status != "pass" or not check.segment or len(checks) <= 12]
    blocks: list[Block] = [table("The checks, worst first.", first or shown, note)]
    if first and (rest := [check for check in shown if check not in first]):
        more = f"The first {len(rest)}; each segment's page has its own." if len(shown) < len(checks) else ""
        passed = table("Checks that passed.", rest, more)
        blocks.append(Section("Checks that passed in the segments", [passed], folded=True))
    return Section("Checks", blocks, "checks")


def _row(check: CheckResult, results: Results, numbers: Numbers) -> list[Text]:
    name = check.metric
    if len(results.models) > 1 and not name.startswith(f"{check.model}/"):
        name += f" for {check.model}"
    if check.segment:
        name += f" in {segment_name(check.segment)}"
    if len(check.periods) > 1:
        name += f", {check.periods[0]} to {check.periods[-1]}"
    verdict: list[str | Span] = [Span(verdict_word(check), check.status)]
    if check.reason:
        verdict += [" ", *spans(marked(check.reason))]
    texts, triple = figures(check, numbers), (check.estimate, check.conf_low, check.conf_high)
    estimate = with_interval(triple, lambda *_: texts) if len(texts) == 3 else next(iter(texts), "")
    if baseline := baseline_words(check):
        verdict += [" ", baseline]
    return [name, verdict, bounds(check), estimate]
