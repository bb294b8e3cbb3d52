"""Checks that fail only on evidence: an estimate out of bounds is inconclusive until its interval is out too."""

import math

from reportgen.errors import InputError, Problem
from reportgen.results import OTHER_REFERENCE, CheckResult, Entry, Results
from reportgen.spec.metrics import Metric
from reportgen.spec.options import Check
from reportgen.steps.registry import STEPS


def run_checks(checks: list[Check], results: Results) -> list[CheckResult]:
    groups, alpha, models = results.by_segment(), 1 - results.confidence, list(results.models)
    overall = groups[0].entries
    analyses = {"all": len(groups), "overall": 1, "segments": len(groups) - 1}
    found: list[list[CheckResult]] = [[] for _ in groups]
    for index, check in enumerate(checks):
        metric = Metric.parse(check.metric, models) if check.metric else None
        sources = _sources(metric, overall) if metric else {}
        if metric and not sources:
            message = f"No single result is called {check.metric!r}. Look in results.json for the name of its row."
            raise InputError(Problem(message, ("checks", index)))
        name, count = check.metric or f"no {check.forbid}", analyses[check.scope]
        for (segment, entries, _), own in zip(groups, found, strict=True):
            if check.scope not in ("all", "segments" if segment else "overall"):
                continue
            for model in sources or models:
                result = CheckResult(segment=segment, model=model, metric=name, min=check.min, max=check.max)
                if metric:
                    own.append(_bound(result, metric, entries[sources[model]], alpha, count))
                else:
                    own.append(_forbid(result, check.forbid or "", entries, alpha, count))
    return [result for own in found for result in own]


def _sources(metric: Metric, overall: list[Entry]) -> dict[str, int]:
    """For each model, the position of the first entry that gives the metric, or might have. It is the same in every
    segment, so a term that a thin segment lacks is inconclusive there, and not an error."""
    found: dict[str, int] = {}
    for position, entry in enumerate(overall):
        is_named = entry.step == metric.step and metric.model in (None, entry.model)
        if is_named and (entry.status != "ok" or metric.find(entry.result)):
            found.setdefault(entry.model, position)
    return found


def _bound(result: CheckResult, metric: Metric, entry: Entry, alpha: float, analyses: int) -> CheckResult:
    place = metric.find(entry.result) if entry.status == "ok" else None
    if not place or (value := getattr(*place)) is None or math.isnan(value):
        result.reason = f"It could not be computed. {entry.reason or ''}".strip()
        return result
    record, field = place
    other_references = [finding for finding in entry.findings if finding.code == OTHER_REFERENCE]
    if unlike := [finding.message for finding in other_references if getattr(record, "term", None) in finding.terms]:
        result.reason = unlike[0]
        return result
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
    elif math.isnan(low) or math.isnan(high):
        result.reason = "It is out of bounds, but has no reliable interval."
    else:
        result.reason = "It is out of bounds, but that could be chance."
    return result


def _forbid(result: CheckResult, code: str, entries: list[Entry], alpha: float, analyses: int) -> CheckResult:
    able = [entry for entry in entries if entry.model == result.model and code in STEPS[entry.step].codes]
    findings = [finding for entry in able for finding in entry.findings if finding.code == code]
    certain = [finding for finding in findings if math.isnan(finding.p_value) or finding.p_value * analyses < alpha]
    statuses = {entry.status for entry in able}
    if certain:
        result.status, result.reason = "fail", certain[0].message
    elif findings:
        result.reason = "It was found, but among so many segments that could be chance."
    elif "ok" in statuses and "error" not in statuses:
        result.status = "pass"
    else:
        why = next((entry.reason for entry in able if entry.reason), "")
        result.reason = f"It could not be looked for. {why}".strip()
    return result
