"""The words for a kind of model, so that no step has to ask which kind it has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.data.sample import Array


def _logit(events: Array, others: Array) -> tuple[Array, Array]:
    return np.log(events / others), np.sqrt(1 / events + 1 / others)


@dataclass(frozen=True)
class EmpiricalScale:
    """The scale on which observed proportions are plotted, to judge a model's straight lines."""

    name: str = "logit"
    quantity: str = "log-odds"
    of_counts: Callable[[Array, Array], tuple[Array, Array]] = _logit  # events and non-events to values and errors


@dataclass(frozen=True)
class EffectScale:
    """The scale on which a model is linear, and how a difference on it is shown."""

    name: str  # 'log-odds'
    effect: str  # 'odds ratio'
    left_side: str  # of the fitted equation, in LaTeX
    quantity: str = ""  # what a ratio is of: 'odds'. Without one, differences are shown as they are
    verb: str = "is"  # that follows the quantity
    empirical: EmpiricalScale = EmpiricalScale()

    @property
    def is_ratio(self) -> bool:
        return bool(self.quantity)

    def __str__(self) -> str:
        return self.name


LOG_ODDS = EffectScale("log-odds", "odds ratio", r"\log\left(\frac{\hat{p}}{1 - \hat{p}}\right)", "odds", "are")
LINK_SCALES = {
    "logit": LOG_ODDS,
    "probit": EffectScale("probit", "difference in probit", r"\Phi^{-1}(\hat{p})"),
    "cloglog": EffectScale("complementary log-log", "difference in complementary log-log", r"\log(-\log(1 - \hat{p}))"),
}


@dataclass(frozen=True)
class MethodNotes:
    """How a model was fitted, and how its uncertainty was measured. Its variance and its estimator fill these in."""

    interval: str  # 'profile-likelihood'
    test: str  # 'likelihood-ratio'
    symbol: str  # of the test's statistic
    regression: str = "logistic regression"
    fitting: str = "maximum likelihood"
    uses_t: bool = False  # intervals refer to t, and tests to F
    scaled_by_dispersion: bool = False
    compares_deviances: bool = False  # a test's statistic is the plain difference of two deviances
    features: tuple[str, ...] = ()  # what sets it apart from a plain logistic regression, for a table of models
    meaning: str = ""  # a sentence on how to read its effects, where that is not plain
    symbols: str = ""  # what the symbols of its own in the fitted equation stand for
    counts: str = ""  # a sentence on the counts beside its estimates, where they are not plain counts
    details: str = ""  # sentences for the methods paragraph
    dependence: str = ""  # a sentence on the dependence between cases that it allows for
    units: str = ""  # the independent units, if they are not the cases: 'clusters'
    likelihood: str = ""  # a sentence on its log-likelihood, where that is not the usual one
    fitting_references: tuple[str, ...] = ()
    references: tuple[str, ...] = ()  # for its intervals and tests
