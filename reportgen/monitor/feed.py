"""Faults in a period's data that no metric shows. Each is a failed check that the spec need not ask for."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from scipy.special import betaln

from reportgen.data.patterns import MISSING_SEGMENT
from reportgen.document.numbers import percent
from reportgen.model.saved import SavedModel
from reportgen.results import NEW_ROWS, SEGMENT_PRESENT, CheckResult, Results, Segment, segment_name

_FEWEST_FOR_A_COPY = 30  # fewer cases could repeat by chance


def repeated_rows(results: Results, earlier: Sequence[Results]) -> list[CheckResult]:
    """An export that was not refreshed gives an earlier period's rows again."""
    current, model = results.provenance, next(iter(results.models))
    if not (current.period and current.rows_hash) or results.by_segment()[0].cases_scored(model) < _FEWEST_FOR_A_COPY:
        return []
    for run in earlier:
        if run.provenance.rows_hash == current.rows_hash and run.provenance.period:
            reason = f"The rows used are identical to those of {run.provenance.period}. Was the export refreshed?"
            return [CheckResult(segment={}, model=model, metric=NEW_ROWS, status="fail", reason=reason)]
    return []


def vanished_segments(
    results: Results, saved: Mapping[str, SavedModel], columns: list[str], retired: Collection[Segment]
) -> list[CheckResult]:
    """The baseline's segments that have no row to score now, where their share makes that more than chance."""
    if not (saved and columns):
        return []
    name, model = next(iter(saved.items()))
    overall, *segments = results.by_segment()
    present = [group.segment for group in segments if group.cases_scored(name) != 0]
    sizes: Counter[tuple[str, ...]] = Counter()
    for baseline in model.baselines:
        if set(columns) <= set(baseline.segment):
            sizes[tuple(baseline.segment[column] for column in columns)] += sum(baseline.score)
    found, total = [], sum(model.baselines[0].score)
    for labels, size in sizes.items():
        segment = dict(zip(columns, labels, strict=True))
        if segment in present or MISSING_SEGMENT in labels or any(each.items() <= segment.items() for each in retired):
            continue
        if _chance_of_none(size, total, overall.cases_scored(name)) * len(sizes) < 1 - results.confidence:
            reason = (
                f"The segment {segment_name(segment)} has no row to score, though it had {percent(size / total)} of "
                "them at the baseline. If it has closed, list it under `retired`."
            )
            found.append(CheckResult(segment=segment, model=name, metric=SEGMENT_PRESENT, status="fail", reason=reason))
    return found


def _chance_of_none(size: int, total: int, cases: float) -> float:
    """Fisher's exact test, one-sided: that a segment's cases all fall in the baseline, and none among these."""
    return math.exp(betaln(size, total - size + 1 + cases) - betaln(size, total - size + 1))
