"""The standard error of an AUC, or of the difference between two on the same cases.

DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837–845.
For clusters, Obuchowski (1997), Biometrics 53, 567–578.
"""

import math

import numpy as np

from reportgen.data.sample import Array, Sample
from reportgen.data.tally import Tally
from reportgen.model.performance.measures import FEWEST_FOR_AUC_CHECK, auc, share_below
from reportgen.model.performance.related import count_units
from reportgen.model.scored import Scored


def has_auc_interval(events: float, non_events: float) -> bool:
    return min(events, non_events) >= FEWEST_FOR_AUC_CHECK


def auc_df(scored: Scored) -> int | None:
    """Where cases are related, intervals refer to t, on the units that hold the outcome found in fewer."""
    if (units := scored.units()) is None:
        return None
    sample = scored.sample
    return min(count_units(units, sample.events), count_units(units, sample.trials - sample.events)) - 1


def auc_design_effect(scored: Scored, std_error: float) -> float:
    """The AUC's variance over that which independent cases would give, and at least 1."""
    if scored.units() is None or not (plain := placement_error(_placements(scored.ranking), scored.ranking)) > 0:
        return 1
    return float(np.fmax(std_error / plain, 1) ** 2)


def auc_error(scored: Scored) -> float:
    if (units := scored.units()) is None:  # the tally is enough, and quicker than the rows
        return placement_error(_placements(scored.ranking), scored.ranking)
    return placement_error(placements_of(scored), scored.sample, units)


def placements_of(scored: Scored) -> Array:
    """For each row of the sample. The differences between two models' give the error of the difference in AUC."""
    return _placements(scored.ranking)[:, np.searchsorted(scored.ranking.values, scored.probability)]


def _placements(ranking: Tally) -> Array:
    """At each value, the AUC of one event [0] or non-event [1] against all of the other kind, less the whole AUC."""
    return np.array([share_below(ranking.trials - ranking.events), 1 - share_below(ranking.events)]) - auc(ranking)


def placement_error(placements: Array, rows: Sample | Tally, units: Array | None = None) -> float:
    counts = rows.events, rows.trials - rows.events
    sides = [(values, cases, cases.sum()) for values, cases in zip(placements, counts, strict=True)]
    if min(total for _, _, total in sides) < 2:
        return math.nan
    if units is None:
        return math.sqrt(sum(values**2 @ cases / (total * (total - 1)) for values, cases, total in sides))
    of_events, of_non_events = (values * cases / total for values, cases, total in sides)
    return error_between_units(of_events + of_non_events, units)


def error_between_units(contributions: Array, units: Array) -> float:
    """Of a sum of centred contributions, of which only those in different units are independent."""
    sums = np.bincount(np.unique(units, return_inverse=True)[1], contributions)
    return math.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) if len(sums) > 1 else math.nan
