"""When Pearson's statistic for groups follows its χ² distribution."""

import numpy as np

from reportgen.document.numbers import count, percent
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted

_FEWEST_TRIALS = 5
_FEWEST_EXPECTED = 0.25  # Koehler and Larntz (1980), JASA 75, 336–344
_LEAST_SHARE = 0.8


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
