"""The least that a step is given: a sample and, if the model predicts, a probability for each of its rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from reportgen.data.sample import Account, Array, Column, Sample, codes_of, is_known
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import BASELINE, Capability
from reportgen.model.info import ModelInfo
from reportgen.model.saved import SavedModel
from reportgen.model.solver.blocks import in_threads

T = TypeVar("T")


class Scored:
    """The probabilities may come from a fit, from a saved model or from another system."""

    probability: Array

    def __init__(self, info: ModelInfo, sample: Sample, account: Account) -> None:
        self.info, self.sample, self.account = info, sample, account
        self.eligible = sample  # for a saved model: also the rows that lack an outcome or a predictor
        self.held_out: Sample | None = None  # the test rows, which the fit never saw
        self.segment: dict[str, str] = {}
        self.saved: SavedModel | None = None
        self.peers: Sequence[Any] = []  # all the models of the same data, this one among them
        self.spread: Callable[..., Iterable[Any]] = map  # runs independent tasks, on other cores if there are any
        self._shared: dict[Any, Any] = {}

    def can(self, capability: Capability) -> bool:
        return capability in self._capabilities

    @cached_property
    def _capabilities(self) -> frozenset[Capability]:
        return self.info.capabilities

    def require(self, *capabilities: Capability) -> None:
        """Skip the step, with the reason, unless the model has all of these."""
        for capability in sorted(capabilities):
            if not self.can(capability):
                raise NotApplicable(capability.reason)

    @property
    def saved_model(self) -> SavedModel:
        if not self.saved:
            raise NotApplicable(BASELINE.reason)
        return self.saved

    def require_finite(self) -> None:
        """Skip the step if separation leaves a coefficient with no finite estimate."""

    def shared(self, compute: Callable[..., T], *arguments: Any) -> T:
        """compute(self, *arguments), done once however many steps ask."""
        if (key := (compute, *arguments)) not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    def tally_ahead(self, names: Sequence[str]) -> None:
        """Sort long columns side by side, for a step that will ask for each one's tally."""
        in_threads(partial(self.shared, tally_of), names, len(self.sample))

    @cached_property
    def ranking(self) -> Tally:
        """The events and trials at each probability."""
        return Tally.of(self.probability, self.sample.events, self.sample.trials)

    def column(self, name: str) -> Column:
        if name not in self.sample.columns:
            raise NotApplicable(f"The rows are grouped without {name}. Add it to `grouping.by`.")
        return self.sample.columns[name]

    def as_observed(self) -> Self:
        """The same, with its sample as it was read: with any gaps that were filled in for the fit."""
        return self

    def units(self) -> Array | None:
        """Each row's independent unit, where that is not the single case."""
        return self._clusters

    @cached_property
    def _clusters(self) -> Array | None:
        """Of rows that are only scored. A lone cluster, such as one site's segment, is described by its cases."""
        if self.info.origin == "fitted" or not self.info.cluster:
            return None
        codes = cluster_codes(self.sample, self.info.cluster)
        return codes if 1 < codes.max(initial=0) + 1 < self.sample.cases else None


def cluster_codes(sample: Sample, name: str) -> Array:
    """Numbered from 0. A row that has no value is a cluster of its own."""
    known, codes = is_known(sample.columns[name]), np.empty(len(sample), int)
    values, codes[known] = np.unique(codes_of(sample.columns[name])[known], return_inverse=True)
    codes[~known] = len(values) + np.arange((~known).sum())
    return codes


def tally_of(scored: Scored, name: str) -> Tally:
    """The events and trials at each value of a column, for `Scored.shared`. A category's values are its codes."""
    return Tally.of(codes_of(scored.column(name)), scored.sample.events, scored.sample.trials)
