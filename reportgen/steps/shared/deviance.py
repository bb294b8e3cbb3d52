"""R's deviance, log-likelihood and Pearson statistic for the data's shape."""

import math

import numpy as np
from scipy.special import xlogy

from reportgen.data.sample import Sample
from reportgen.model.families.links import binomial_family
from reportgen.model.fitted import Fitted

FEW_TRIALS = 5


def saturated(sample: Sample) -> float:
    """The log-likelihood of the cases when each pattern is given its own observed proportion."""
    others = sample.trials - sample.events
    return float(np.sum(xlogy(sample.events, sample.events / sample.trials) + xlogy(others, others / sample.trials)))


def deviance_of(fit: Fitted, log_likelihood: float) -> float:
    return max(2 * ((saturated(fit.sample) if fit.sample.grouped else 0) - log_likelihood), 0)


def criteria_of(fit: Fitted) -> tuple[float, float, float]:
    """The log-likelihood, to which groups add their binomial coefficients; AIC; and BIC."""
    sample, rank = fit.sample, fit.estimate.rank
    value = math.nan if fit.info.errors == "quasi" else fit.estimate.log_likelihood
    if sample.grouped:
        shares = sample.events / sample.trials
        value += float(binomial_family(sample.trials).loglike(shares, shares)) - saturated(sample)
    return value, 2 * rank - 2 * value, math.log(sample.observations) * rank - 2 * value


def share_large_enough(fit: Fitted) -> float:
    return float((fit.patterns[0].trials >= FEW_TRIALS).mean())


def pearson_of(fit: Fitted) -> float:
    groups, members = fit.patterns
    return fit.link.pearson(fit.eta[members], groups.events, groups.trials)
