"""How well probabilities rank and match outcomes, from the tally of those probabilities."""

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.tally import Tally


def placements(ranking: Tally) -> tuple[Array, Array]:
    """At each value: the share of non-events that an event there outranks, and of events that outrank a non-event."""
    events, others = ranking.events, ranking.trials - ranking.events
    return (np.cumsum(others) - others / 2) / others.sum(), 1 - (np.cumsum(events) - events / 2) / events.sum()


def auc(ranking: Tally) -> float:
    return float(ranking.events @ placements(ranking)[0] / ranking.events.sum())


def brier(ranking: Tally, power: int = 2) -> float:
    errors = ranking.events @ (1 - ranking.values) ** power + (ranking.trials - ranking.events) @ ranking.values**power
    return float(errors / ranking.trials.sum())


def above(ranking: Tally, thresholds: Array) -> tuple[Array, Array]:
    """The events and the non-events whose probability is at or above each threshold."""
    first = np.searchsorted(ranking.values, thresholds)
    events, trials = (np.append(np.cumsum(counts[::-1])[::-1], 0)[first] for counts in (ranking.events, ranking.trials))
    return events, trials - events


def mean_gap(ranking: Tally) -> float:
    """The size of a misfit: the average gap between observed and predicted risk, over twentieths of the cases."""
    bins = ranking.pooled(ranking.bins(20))
    return float(np.abs(bins.events - bins.values * bins.trials).sum() / bins.trials.sum())


def is_trivial(gap: float, ranking: Tally) -> bool:
    """Under one percentage point, and under a twentieth of the rarer outcome's share."""
    rate = ranking.events.sum() / ranking.trials.sum()
    return bool(gap < min(0.01, rate / 20, (1 - rate) / 20))
