"""When the deviance and Pearson statistics of groups follow their χ² distribution."""

from reportgen.model.fitted import Fitted

FEW_TRIALS = 5


def share_large_enough(fit: Fitted) -> float:
    return float((fit.patterns[0].trials >= FEW_TRIALS).mean())
