"""A binary model for each cut of an ordinal outcome, with the covariance between them.

This is the unconstrained model of Brant (1990), "Assessing proportionality in the proportional odds model for ordinal
logistic regression", Biometrics 46, 1171–1178.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import FitError, NotApplicable
from reportgen.formula.terms import Term
from reportgen.model.capabilities import Capability
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.families.cuts import CutsLikelihood
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.model.responses import Response, Split
from reportgen.model.solver.estimate import Estimate

CUTS = Capability(3, "It fits each cut of the outcome alone, which this kind of model cannot do.")
MOST_CUTS = 10
FEWEST_FOR_EACH = 5  # observations between two cuts, and beyond one, for each coefficient


@dataclass(frozen=True)
class CutsResponse(Response):
    cuts: list[str]

    @property
    def equations(self) -> list[str | None]:
        return [*self.cuts]


class CutsFit(MaximisedFit):
    """It has an equation for each cut that can be fitted. Its likelihood is not a true one, so use Wald's methods."""

    def __init__(self, ordinal: Fitted) -> None:
        found = {split.label: estimate for split in _candidates(ordinal) if (estimate := _fitted(ordinal, split))}
        if len(found) < 2:
            raise NotApplicable(
                "It needs two cuts that can each be fitted alone, and here they are separated or have too few "
                "observations around them for a valid test. Use fewer terms, or merge sparse levels."
            )
        self.equations = len(found)
        self.response = CutsResponse(ordinal.link, ordinal.design.names, list(found))
        self._cuts: list[Any] = [estimate.likelihood for estimate in found.values()]
        start = -np.concatenate([estimate.optimum.coordinates for estimate in found.values()])
        info = ordinal.info.model_copy(update={"intervals": "wald"})
        try:
            super().__init__(info, ordinal.sample, ordinal.account, ordinal.design, ordinal.basis, start)
        except NotApplicable as reason:
            raise NotApplicable(f"The test gives each cut its own coefficients. {reason}") from None

    def likelihood(self) -> CutsLikelihood:
        return CutsLikelihood(self._cuts, self.info.errors == "model")

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.estimates import PlainResults

        return PlainResults(parameters, covariance_root)

    def mean_gap(self, other: Fitted) -> float:
        """Between the chances of being above a cut, at the cut where the ordinal model's are furthest from these."""
        at_or_below = dict(
            zip((split.label for split in other.response.splits), other.probabilities.cumsum(axis=0), strict=False)
        )
        parts = zip(self.response.equations, self.likelihood().parts(self.estimate.optimum.coordinates), strict=True)
        gaps = (np.abs(self.link.probability(cut.eta(part)) - at_or_below[str(label)]) for label, (cut, part) in parts)
        return max(float(np.average(gap, weights=self.sample.population.trials)) for gap in gaps)


def separate_cuts(ordinal: Fitted) -> Fitted:
    """For `Fitted.shared`."""
    if not ordinal.df_model:
        raise NotApplicable("The model has no predictors.")
    if len(ordinal.response.splits) < 2:
        raise NotApplicable("The outcome has two categories, and so only one cut.")
    return ordinal.by_cut()


def brant_test(ordinal: Fitted, terms: Sequence[Term]) -> Test:
    """That these terms' coefficients are the same at every cut."""
    by_cut, contrasts = ordinal.shared(separate_cuts), ordinal.without(terms)
    in_each = [by_cut.response.in_equation(contrasts, cut) for cut in by_cut.response.equations]
    return by_cut.test(np.vstack([higher - lower for lower, higher in pairwise(in_each)]), wald=True)


def parallel_name(info: ModelInfo) -> str:
    """The name of the assumption that Brant tests."""
    return "proportional odds" if info.ratios else "parallel lines"


def _candidates(ordinal: Fitted) -> list[Split]:
    """The cuts that have enough observations between them and beyond them. With fewer, the test rejects too often."""
    sample, splits = ordinal.sample, ordinal.response.splits
    enough = FEWEST_FOR_EACH * ordinal.basis.vectors.count
    if len(splits) > MOST_CUTS:
        enough = max(enough, sample.cases // (MOST_CUTS + 1))
    chosen, at_last_cut = [], 0
    for split in splits:
        below = sample.as_binary(split.others).total_events
        if min(below - at_last_cut, sample.cases - below) >= enough:
            chosen.append(split)
            at_last_cut = below
    return chosen


def _fitted(ordinal: Fitted, split: Split) -> Estimate | None:
    """None if the cut has no finite estimates."""
    sample = ordinal.sample.population.as_binary(split.others)
    offset = ordinal.design.offset(sample.columns)
    negated_offset = None if offset is None else -offset
    with suppress(FitError):
        estimate = Estimate(
            BinomialLikelihood(ordinal.basis.vectors, sample.events, sample.trials, negated_offset, ordinal.link)
        )
        if not estimate.is_separated:
            return estimate
    return None
