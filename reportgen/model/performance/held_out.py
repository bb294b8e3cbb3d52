"""A model's predictions for cases that it was not fitted to."""

import numpy as np

from reportgen.data.sample import Array, Sample, codes_of
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored


class Predicted(Scored):
    """Its sample is some of the rows that `scorable` allows."""

    def __init__(self, model: Scored, sample: Sample) -> None:
        super().__init__(model.info, sample, model.account)
        self._cluster = None
        if isinstance(model, Fitted):
            self._cluster = model.info.cluster_in(model.formula)
            self.probability = model.link.probability(
                model.design.linear_predictor(sample.columns, len(sample), model.coefficients)
            )
        else:
            assert model.saved
            self.probability = model.saved.probability(sample.columns, len(sample))

    def units(self) -> Array | None:
        if self.info.origin != "fitted":
            return super().units()
        if self._cluster:
            return codes_of(self.sample.columns[self._cluster])
        return None if self.info.independent else np.arange(len(self.sample))


def new_cases(model: Scored) -> Sample:
    """The held-out rows of a fit, or the data that a saved model is given."""
    sample = model.held_out if isinstance(model, Fitted) else model.sample
    if not sample:
        raise NotApplicable("No rows are held out here, or too few to describe.")
    return sample


def scorable(model: Scored, sample: Sample) -> Array:
    """Which rows need no level, or combination of levels, that the model's own data lacked."""
    model.require_finite()
    if not isinstance(model, Fitted):
        assert model.saved
        return ~model.saved.design.has_unseen_level(sample.columns, len(sample))
    known = ~model.design.has_unseen_level(sample.columns, len(sample))
    if model.aliased.any() and len(rows := sample[known]):
        known[known] = model.estimable(model.design.matrix(rows.columns, len(rows)).T)
    return known


def require_both_outcomes(sample: Sample, model: Scored) -> None:
    if not sample.cases:
        raise NotApplicable("Every one of these rows has a level that the model was not fitted with.")
    disclosure, events = model.info.disclosure, sample.total_events
    if disclosure.is_small(sample.cases, events, sample.cases - events):
        raise NotApplicable(f"The rows that can be scored have {disclosure.rule} ({disclosure.setting}).")
    if events in (0, sample.cases):
        raise NotApplicable("The rows that can be scored need both events and non-events.")
