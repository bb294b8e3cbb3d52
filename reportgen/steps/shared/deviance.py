"""When Pearson's statistic and the deviance of groups follow their χ² distribution."""

import numpy as np
from scipy.special import rel_entr

from reportgen.document.numbers import count, percent
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted

_FEWEST_TRIALS = 5
_FEWEST_EXPECTED = 0.25  # Koehler and Larntz (1980), JASA 75, 336–344
_LEAST_SHARE = 0.8
_LARGE_EXPECTED = 5


def pattern_kind(fit: Fitted) -> str:
    return "groups" if fit.sample.grouped else "covariate patterns"


def require_large_groups(fit: Fitted, advice: str = "") -> None:
    groups, members = fit.patterns
    probability = fit.probability[members]
    expected = groups.trials * np.minimum(probability, 1 - probability)
    share = float(np.mean((groups.trials >= _FEWEST_TRIALS) & (expected >= _FEWEST_EXPECTED)))
    if share < _LEAST_SHARE:
        raise NotApplicable(
            f"The data are too sparse: a χ² test needs {percent(_LEAST_SHARE, 0)} of the {pattern_kind(fit)} to have "
            f"{_FEWEST_TRIALS} or more trials and to expect at least {_FEWEST_EXPECTED} of each outcome, and "
            f"{percent(share, 0)} of these {count(len(groups))} do. {advice}".strip()
        )


def deviance_bias(fit: Fitted) -> float:
    """How far the deviance of a correct model is expected to exceed its degrees of freedom.

    A small group's mean is summed exactly. A large one's is from Cordeiro (1983), JRSS B 45, 404–413.
    """
    from scipy.stats import binom

    groups, members = fit.patterns
    rarer = np.minimum(fit.probability[members], 1 - fit.probability[members])
    is_small = groups.trials * rarer < _LARGE_EXPECTED
    trials, chance, means = groups.trials[is_small], rarer[is_small], np.zeros(is_small.sum())
    for events in range(4 * _LARGE_EXPECTED):
        others = np.maximum(trials - events, 0)
        deviances = 2 * (rel_entr(events, trials * chance) + rel_entr(others, trials * (1 - chance)))
        means += binom.pmf(events, trials, chance) * np.nan_to_num(deviances, posinf=0)
    variances = (rarer * (1 - rarer))[~is_small]
    return float((means - 1).sum() + ((1 - variances) / (6 * groups.trials[~is_small] * variances)).sum())
