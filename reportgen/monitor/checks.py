"""Checks that fail only on evidence: an estimate out of bounds is inconclusive until its interval is out too."""

import math

from reportgen.errors import InputError, Problem
from reportgen.results import CheckResult, Entry, Results
from reportgen.spec.metrics import Metric
from reportgen.spec.options import Check
from reportgen.steps import STEPS


def run_checks(checks: list[Check], results: Results) -> list[CheckResult]:
    found, groups = [], results.by_segment()
    for segment, entries in groups:
        for index, check in enumerate(checks):
            scoped = [own for own, _ in groups if check.scope in ("all", "segments" if own else "overall")]
            if segment not in scoped:
                continue
            metric = Metric.parse(check.metric, results.models) if check.metric else None
            outcomes = []
            for model in [metric.model] if metric and metric.model else results.models:
                own = [entry for entry in entries if entry.model == model]
                result = CheckResult(
                    segment=segment,
                    model=model,
                    metric=check.metric or f"no {check.forbid}",
                    min=check.min,
                    max=check.max,
                )
                if metric is None:
                    outcomes.append(_forbid(result, check.forbid or "", own, 1 - results.confidence, len(scoped)))
                elif entry := next((entry for entry in own if entry.step == metric.step), None):
                    is_here = (
                        entry.status != "ok" or metric.find(entry.result) or _given_by(metric, model, groups[0][1])
                    )
                    outcomes += [_bound(result, metric, entry, 1 - results.confidence, len(scoped))] if is_here else []
            if not outcomes:
                message = f"No result is called {check.metric!r}. Look in results.json for the name of its row."
                raise InputError(Problem(message, ("checks", index)))
            found += outcomes
    return found


def _given_by(metric: Metric, model: str, overall: list[Entry]) -> bool:
    """A term that the overall analysis has, and a thin segment lacks, is inconclusive there and not an error."""
    entries = [entry for entry in overall if (entry.model, entry.step) == (model, metric.step)]
    return any(entry.status != "ok" or metric.find(entry.result) for entry in entries)


def _bound(result: CheckResult, metric: Metric, entry: Entry, alpha: float, analyses: int) -> CheckResult:
    place = metric.find(entry.result) if entry.status == "ok" else None
    if not place or (value := getattr(*place)) is None or math.isnan(value):
        result.reason = f"It could not be computed. {entry.reason or ''}".strip()
        return result
    record, field = place
    interval = record.interval(field, 1 - alpha / analyses)
    if field.endswith("p_value") and analyses > 1:
        interval = value, min(value * analyses, 1)  # Bonferroni's correction, as for the intervals
    low, high = interval or (value, value)
    least, most = -math.inf if result.min is None else result.min, math.inf if result.max is None else result.max
    result.estimate = float(value)
    if interval:
        result.conf_low, result.conf_high = float(low), float(high)
    if least <= value <= most:
        result.status = "pass"
    elif high < least or low > most:
        result.status = "fail"
    else:
        result.reason = "It is out of bounds, but " + (
            "has no reliable interval." if math.isnan(low) else "that could be chance."
        )
    return result


def _forbid(result: CheckResult, code: str, entries: list[Entry], alpha: float, analyses: int) -> CheckResult:
    able = [entry for entry in entries if code in STEPS[entry.step].codes]
    findings = [finding for entry in able for finding in entry.findings if finding.code == code]
    if certain := [finding for finding in findings if not finding.p_value * analyses >= alpha]:
        result.status, result.reason = "fail", certain[0].message
    elif findings:
        result.reason = "It was found, but among so many segments that could be chance."
    elif any(entry.status == "ok" for entry in able) and all(entry.status != "error" for entry in able):
        result.status = "pass"
    else:
        result.reason = (
            f"It could not be looked for. {next((entry.reason for entry in able if entry.reason), '')}".strip()
        )
    return result
