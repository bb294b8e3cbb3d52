"""How well probabilities rank and match outcomes, from the tally of those probabilities."""

import math

import numpy as np

from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import Array, Sample
from reportgen.data.tally import Tally

FEWEST_FOR_AUC_CHECK = 10  # with fewer events or non-events, DeLong's interval is too narrow to give


def share_below(counts: Array) -> Array:
    """At each value, the share of some cases that rank lower, with half of those tied."""
    shares = counts / -2
    shares += np.cumsum(counts)
    shares /= counts.sum()
    return shares


def auc(ranking: Tally) -> float:
    return 1 - float(share_below(ranking.events) @ (ranking.trials - ranking.events) / ranking.non_events)


def brier(ranking: Tally, power: int = 2) -> float:
    errors = ranking.events @ (1 - ranking.values) ** power + ranking.values**power @ (ranking.trials - ranking.events)
    return float(errors / ranking.trials.sum())


def brier_error(ranking: Tally) -> float:
    return math.sqrt(max(brier(ranking, 4) - brier(ranking) ** 2, 0) / ranking.trials.sum())


def roc_points(ranking: Tally, disclosure: Disclosure) -> list[tuple[float, float]]:
    """1 − specificity and sensitivity, in steps that each hold enough cases to be shown."""
    hits, alarms = above(ranking, ranking.values[disclosure.merged(ranking, ranking.bins(200))][::-1])
    return [(0, 0), *zip((alarms / ranking.non_events).tolist(), (hits / ranking.events.sum()).tolist(), strict=True)]


def above(ranking: Tally, thresholds: Array) -> tuple[Array, Array]:
    """The events and the non-events whose probability is at or above each threshold."""
    first = np.searchsorted(ranking.values, thresholds)
    events, trials = (
        counts.sum() - np.append(0, np.cumsum(counts))[first] for counts in (ranking.events, ranking.trials)
    )
    return events, trials - events


def mean_gap(ranking: Tally) -> float:
    """The size of a misfit: the average gap between observed and predicted risk, over twentieths of the cases."""
    bins = ranking.pooled(ranking.bins(20))
    return float(np.abs(bins.events - bins.values * bins.trials).sum() / bins.trials.sum())


def is_trivial(gap: float, sample: Sample) -> bool:
    """Under one percentage point, and under a twentieth of the rarest outcome's share."""
    counts = sample.population.outcome_counts
    return bool(gap < min(0.01, counts[counts > 0].min() / counts.sum() / 20))
