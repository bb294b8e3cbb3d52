"""The spec's checks: those that need attention at the top, and all of them in a table."""

import math
from typing import Literal

from reportgen.document.blocks import Block, Callout, Section, Span, Table, Text
from reportgen.document.numbers import Numbers, short
from reportgen.document.words import counted, listed
from reportgen.results import CheckResult, Results, segment_name

_MOST_ROWS = 60
_ORDER = {"fail": 0, "inconclusive": 1, "pass": 2}


def check_name(check: CheckResult, results: Results) -> str:
    model = f" for {check.model}" * (len(results.models) > 1 and "/" not in check.metric)
    return f"{check.metric}{model}" + f" in {segment_name(check.segment)}" * bool(check.segment)


def bounds(check: CheckResult) -> str:
    if check.min is None:
        return "" if check.max is None else f"at most {short(check.max)}"
    return f"at least {short(check.min)}" if check.max is None else f"{short(check.min)} to {short(check.max)}"


def estimate(check: CheckResult, numbers: Numbers) -> str:
    """With the digits that show which side of its bounds each number is on."""
    values = [value for value in (check.estimate, check.conf_low, check.conf_high) if not math.isnan(value)]
    while numbers.digits < 10 and any(
        value != bound and numbers.estimate(value) == numbers.estimate(bound)
        for value in values
        for bound in (check.min, check.max)
        if bound is not None
    ):
        numbers = Numbers(numbers.confidence, numbers.digits + 1)
    if len(values) == 3:
        return numbers.estimate_interval(*values)
    return numbers.estimate(values[0]) if values else ""


def in_words(check: CheckResult, results: Results) -> str:
    name, numbers = check_name(check, results), Numbers(results.confidence, results.look.digits)
    return (
        name if math.isnan(check.estimate) else f"{name} is {estimate(check, numbers)}, and should be {bounds(check)}"
    )


def verdicts(results: Results) -> list[Block]:
    link: list[str | Span] = [" See ", Span("Checks", "link", "#checks"), "."]

    def callout(status: str, tone: Literal["error", "warning"], verb: str) -> list[Block]:
        own = [check for check in results.checks if check.status == status]
        words = "; ".join(in_words(check, results) for check in own)
        if len(own) > 2:
            words = listed((check_name(check, results) for check in own), most=8)
        return [Callout(tone, f"{counted(len(own), 'check')} {verb}", [f"{words}.", *link])] if own else []

    passed: Block = Callout("good", "Every check passed", [f"{counted(len(results.checks), 'check')} in all.", *link])
    attention = callout("fail", "error", "failed") + callout("inconclusive", "warning", "inconclusive")
    return attention or [passed] * bool(results.checks)


def checks_section(results: Results, numbers: Numbers) -> Section:
    checks = results.checks
    ordered = sorted(checks, key=lambda check: _ORDER[check.status])
    shown = ordered[: max(_MOST_ROWS, sum(check.status != "pass" for check in checks))]

    def table(caption: str, own: list[CheckResult], note: str = "") -> Table:
        rows: list[list[Text]] = [
            [
                check_name(c, results),
                [Span(c.status, c.status), f" {c.reason or ''}".rstrip()],
                bounds(c),
                estimate(c, numbers),
            ]
            for c in own
        ]
        return Table.of(caption, ["Check", "Result", "Bounds", "Estimate (interval)"], rows, note, text_columns=2)

    note = (
        "A check passes when its estimate is in bounds, and fails only when its whole interval is outside them. "
        f"Intervals are {numbers.level}" + ", widened for the number of segments" * any(c.segment for c in checks) + "."
    )
    first = [check for check in shown if check.status != "pass" or not check.segment or len(checks) <= 12]
    blocks: list[Block] = [table("The spec's checks.", first or shown, note)]
    if rest := [check for check in shown if check not in first] * bool(first):
        more = f"The first {len(rest)}; each segment's page has its own." * (len(shown) < len(checks))
        blocks.append(
            Section("Checks that passed in the segments", [table("Checks that passed.", rest, more)], folded=True)
        )
    return Section("Checks", blocks, "checks")
