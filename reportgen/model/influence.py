"""Residuals and influence for each observation: a group, or one case of a pattern."""

from dataclasses import dataclass

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.links import binomial_family
from reportgen.model.fitted import Fitted


@dataclass(frozen=True)
class Observations:
    pattern: Array  # the index in the sample
    events: Array
    trials: Array
    copies: Array  # how many cases are identical to this one
    pearson: Array
    deviance: Array
    leverage: Array
    standardized: Array
    cooks_distance: Array
    pull: Array  # the score over 1 − leverage: one step towards the fit without it

    def most_influential(self, count: int) -> Array:
        return np.argsort(-np.nan_to_num(self.cooks_distance), kind="stable")[:count]


def observations_of(fit: Fitted) -> Observations:
    fit.require_finite()
    sample, estimate, link = fit.sample, fit.estimate, fit.link
    if sample.grouped:
        pattern, events, trials, copies = np.arange(len(sample)), sample.events, sample.trials, np.ones(len(sample))
    else:
        counts = np.array([sample.trials - sample.events, sample.events])
        outcome, pattern = np.nonzero(counts)
        events, trials, copies = outcome.astype(float), np.ones(len(pattern)), counts[outcome, pattern]
    eta, p = fit.eta[pattern], fit.probability[pattern]
    up, down = link.hazards(eta)
    leverage = trials * up * down * estimate.likelihood.quadratic(estimate.inverse_information)[pattern]
    remaining = np.where(leverage < 1 - 1e-8, 1 - leverage, np.nan)  # an observation fitted exactly has no residual
    dispersion = estimate.dispersion if fit.info.errors == "quasi" else 1
    pearson = (events - trials * p) / np.sqrt(trials * p * link.complement(eta))
    deviance = binomial_family(trials).resid_dev(events / trials, p)
    standardized = deviance / np.sqrt(dispersion * remaining)
    cooks = (pearson / remaining) ** 2 * leverage / (dispersion * estimate.rank)
    pull = (events * up - (trials - events) * down) / remaining
    return Observations(pattern, events, trials, copies, pearson, deviance, leverage, standardized, cooks, pull)
