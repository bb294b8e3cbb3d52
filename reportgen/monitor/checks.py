"""Checks that fail only on evidence: an estimate out of bounds is inconclusive until its interval is out too."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.errors import InputError, Problem
from reportgen.model.saved import SavedModel
from reportgen.monitor.baselines import baseline_value
from reportgen.monitor.windows import pooled
from reportgen.results import NO_OUTCOMES, OTHER_REFERENCE, CheckResult, Entry, Results, SegmentResults
from reportgen.spec.measures import measure_of
from reportgen.spec.metrics import Metric
from reportgen.spec.options import Check


def run_checks(
    checks: list[Check], results: Results, saved: Mapping[str, SavedModel], earlier: Sequence[Results]
) -> list[CheckResult]:
    """`saved` holds the models that scored the data, and `earlier` the history's runs before this one."""
    groups = results.by_segment()
    sources = [_sources(check, index, results, groups[0].entries) for index, check in enumerate(checks)]
    found = []
    for group in groups:
        for check, metrics in zip(checks, sources, strict=True):
            if check.scope not in ("all", "segments" if group.segment else "overall"):
                continue
            # Bonferroni's correction. The overall analysis stands alone, so that segments cannot change its verdict.
            segments = len(groups) - 1 if group.segment else 1
            if check.forbid:
                found += [
                    _forbid(check.forbid, group, model, 1 - results.confidence, segments) for model in results.models
                ]
            for (model, name), position in metrics.items():
                rows = sum(other == model for other, _ in metrics)
                bound = _Bound(check, name, group.entries[position], results, segments * rows)
                found.append(bound.verdict(group, saved.get(model), earlier))
    return found


def _sources(check: Check, index: int, results: Results, overall: list[Entry]) -> dict[tuple[str, str], int]:
    """For each model and metric, the position of the first entry that gives it, or might have. It is the same in
    every segment, so a term that a thin segment lacks is inconclusive there, and not an error."""
    if not check.metric:
        return {}
    metric = Metric.parse(check.metric, results.models)
    found: dict[tuple[str, str], int] = {}
    for position, entry in enumerate(overall):
        if entry.step == metric.step and metric.model in (None, entry.model):
            for each in metric.places(entry.result) if entry.status == "ok" else [metric]:
                found.setdefault((entry.model, str(each)), position)
    if not found:
        message = f"No single result is called {check.metric!r}. Look in results.json for the name of its row."
        raise InputError(Problem(message, ("checks", index)))
    return found


@dataclass
class _Bound:
    """One check, on one number."""

    check: Check
    name: str
    entry: Entry
    results: Results
    comparisons: int  # that share the chance of a false alarm

    def verdict(self, group: SegmentResults, saved: SavedModel | None, earlier: Sequence[Results]) -> CheckResult:
        check, entry, metric = self.check, self.entry, Metric.parse(self.name, self.results.models)
        result = CheckResult(segment=entry.segment, model=entry.model, metric=self.name, min=check.min, max=check.max)
        measure, _ = measure_of(metric)
        if group.awaits_outcomes and (entry.reason == NO_OUTCOMES or measure.counts_outcomes):
            result.doubt, result.reason = "waiting", NO_OUTCOMES
            return result
        # To demand evidence of every segment needs no correction: it is an intersection-union test.
        comparisons = 1 if check.demand_evidence else self.comparisons
        confidence = 1 - (1 - self.results.confidence) / comparisons
        if check.window > 1 and measure.pooled_as:
            pool = pooled(measure.pooled_as, entry, [*earlier, self.results][-check.window :], confidence)
            value, interval, cases, result.periods = pool.value, pool.interval, pool.cases, pool.periods
        else:
            value, interval = self._estimate(metric, confidence, comparisons)
            cases = group.cases(entry.model)
        if unlike := self._other_reference(metric):
            result.reason = unlike
            return result
        if math.isnan(value):
            result.reason = f"It could not be computed. {entry.reason or ''}".strip()
            return self._unproven(result)
        if saved and check.is_relative:
            result.baseline, baseline_cases = baseline_value(saved, entry.segment, metric)
            if math.isnan(result.baseline):
                result.reason = "The saved model has no baseline for it. Fit the model again to save one."
                return self._unproven(result)
            result.min, result.max = check.bounds_around(result.baseline)
            if interval:  # the baseline is an estimate too
                widening = math.sqrt(1 + cases / baseline_cases)
                interval = value - widening * (value - interval[0]), value + widening * (interval[1] - value)
        return self._judged(result, value, interval)

    def _estimate(
        self, metric: Metric, confidence: float, comparisons: int
    ) -> tuple[float, tuple[float, float] | None]:
        place = metric.find(self.entry.result) if self.entry.status == "ok" else None
        if not place or (value := getattr(*place)) is None:
            return math.nan, None
        record, field = place
        if field.endswith("p_value") and comparisons > 1:
            return value, (value, min(value * comparisons, 1))
        return value, record.interval(field, confidence)

    def _other_reference(self, metric: Metric) -> str | None:
        """Why the term does not mean here what it does overall, if it does not."""
        place = metric.find(self.entry.result) if self.entry.status == "ok" else None
        term = getattr(place[0], "term", None) if place else None
        findings = [finding for finding in self.entry.findings if finding.code == OTHER_REFERENCE]
        return next((finding.message for finding in findings if term in finding.terms), None)

    def _unproven(self, result: CheckResult) -> CheckResult:
        if self.check.demand_evidence:
            result.status = "fail"
        return result

    def _judged(self, result: CheckResult, value: float, interval: tuple[float, float] | None) -> CheckResult:
        low, high = interval or (value, value)
        least = -math.inf if result.min is None else result.min
        most = math.inf if result.max is None else result.max
        result.estimate = float(value)
        if interval:
            result.conf_low, result.conf_high = float(low), float(high)
        if high < least or low > most:
            result.status = "fail"
        elif self.check.demand_evidence and not least <= low <= high <= most:
            result.status, result.reason = "fail", "The check demands an interval that is wholly within bounds."
        elif least <= value <= most:
            result.status = "pass"
        elif math.isnan(low) or math.isnan(high):
            result.reason = "It is out of bounds, but has no reliable interval."
        else:
            result.doubt, result.reason = "chance", "It is out of bounds, but that could be chance."
        return result


def _forbid(code: str, group: SegmentResults, model: str, alpha: float, comparisons: int) -> CheckResult:
    result = CheckResult(segment=group.segment, model=model, metric=f"no {code}")
    able = [entry for entry in group.entries if entry.model == model and code in entry.settings.codes]
    findings = [finding for entry in able for finding in entry.findings if finding.code == code]
    certain = [each for each in findings if math.isnan(each.p_value) or each.p_value * comparisons < alpha]
    statuses = {entry.status for entry in able if entry.status != "ok" or entry.settings.looked_for(code, entry.result)}
    if certain:
        result.status, result.reason = "fail", certain[0].message
    elif findings:
        result.doubt, result.reason = "chance", "It was found, but among so many segments that could be chance."
    elif "ok" in statuses and "error" not in statuses:
        result.status = "pass"
    elif any(entry.reason == NO_OUTCOMES for entry in able):
        result.doubt, result.reason = "waiting", NO_OUTCOMES
    else:
        why = next((entry.reason for entry in able if entry.reason), "")
        result.reason = f"It could not be looked for. {why}".strip()
    return result
