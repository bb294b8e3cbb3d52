"""Faults in a period's data that no metric shows. Each is a failed check that the spec need not ask for."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from reportgen.data.sample import MISSING_LEVEL, Array, Sample
from reportgen.document.numbers import percent
from reportgen.document.words import sentence
from reportgen.model.saved import SavedModel
from reportgen.results import NEW_ROWS, SEGMENT_PRESENT, CheckResult, Results, Segment, segment_name

_RARE = 1e-3  # the chance of a false alarm that is put up with
_FEWEST_EVENTS = 3  # with fewer, the same accounts may well have the same outcomes again
_NEARLY_GONE = 0.1  # of a segment's share at the baseline
Share = tuple[Segment, int]  # a segment, with its number of cases


def expected_segments(model: SavedModel, columns: list[str], retired: Collection[Segment]) -> list[Share]:
    """Those of the baseline that every period should bring."""
    sizes: Counter[tuple[str, ...]] = Counter()
    for baseline in model.baselines:
        if set(columns) <= set(baseline.segment):
            sizes[tuple(baseline.segment[column] for column in columns)] += sum(baseline.score)
    segments = [(dict(zip(columns, labels, strict=True)), size) for labels, size in sizes.items()]
    return [
        (segment, size)
        for segment, size in segments
        if MISSING_LEVEL not in segment.values() and not any(each.items() <= segment.items() for each in retired)
    ]


def repeated_rows(
    results: Results, earlier: Sequence[Results], expected: Sequence[Share], sample: Sample
) -> list[CheckResult]:
    """An export that was not refreshed gives an earlier period's rows again, for all the data or for a segment."""
    model, periods = next(iter(results.models)), [run for run in earlier if run.provenance.period]
    if not (results.provenance.period and periods):
        return []
    could_recur = _chance_of_recurring(sample) * len(periods) > _RARE

    def failures(segment: Segment) -> list[CheckResult]:
        for run in periods:
            what = _what_repeats(results, run, segment, model)
            if not (segment or could_recur) and run.provenance.rows_hash == results.provenance.rows_hash:
                what = "the rows used are identical to"
            if what:
                repeats = f"{what} those of {run.provenance.period}. Was the export refreshed?"
                reason = sentence(repeats)
                if segment:
                    reason = f"In {segment_name(segment)}, {repeats} If the segment has closed, add it to `retired`."
                return [CheckResult(segment=segment, model=model, metric=NEW_ROWS, status="fail", reason=reason)]
        return []

    return failures({}) or [failure for segment, _ in expected for failure in failures(segment)]


def _chance_of_recurring(sample: Sample) -> float:
    """Roughly, that fresh rows would give the same counts. Two Poisson counts of mean m agree once in √(1 + 4πm)."""

    def log_chance(counts: Array) -> float:
        return float(-np.log1p(4 * np.pi * counts).sum() / 2)

    trials = sample.trials
    of_cells = log_chance(sample.events) + log_chance(trials - sample.events)
    sizes_are_planned = sample.grouped or (len(trials) > 0 and trials.min() == trials.max() > 1)
    return math.exp(of_cells - log_chance(trials) if sizes_are_planned else of_cells)


def _what_repeats(current: Results, earlier: Results, segment: Segment, model: str) -> str | None:
    now, then = (run.provenance.fingerprint_of(segment) for run in (current, earlier))
    if not (now and then) or now.predictors != then.predictors:
        return None
    if not (now.has_outcomes and then.has_outcomes):
        return "the predictors in every row are identical to"
    account = current.entry(segment, model, "data")
    events = account.values.get("events") if account else None
    return "the rows used are copies of" if now.rows == then.rows and (events or 0) >= _FEWEST_EVENTS else None


def vanished_segments(
    results: Results, expected: Sequence[Share], baseline_cases: int, scored: Sequence[Share]
) -> list[CheckResult]:
    """The segments that have gone, or nearly, by more than chance. `scored` starts with all the data.

    Chance is judged by Fisher's exact test, one-sided, with Bonferroni's correction.
    """
    from scipy.stats import hypergeom

    found, model, (_, cases) = [], next(iter(results.models)), scored[0]
    sizes = {frozenset(segment.items()): size for segment, size in scored}
    for segment, before in expected:
        now, share = sizes.get(frozenset(segment.items()), 0), before / baseline_cases
        if now >= _NEARLY_GONE * share * cases:
            continue
        if hypergeom.cdf(now, baseline_cases + cases, before + now, cases) * len(expected) < 1 - results.confidence:
            reason = (
                f"The segment {segment_name(segment)} has {'hardly any rows' if now else 'no row'} to score, though it "
                f"had {percent(share)} of them at the baseline. If it has closed, list it under `retired`."
            )
            found.append(
                CheckResult(segment=segment, model=model, metric=SEGMENT_PRESENT, status="fail", reason=reason)
            )
    return found
