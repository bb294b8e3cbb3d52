"""Residuals and influence for each observation: Pregibon (1981), Annals of Statistics 9, 705–724."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reportgen.data.sample import Array, Sample


class Observations(NamedTuple):
    """Groups; or single cases, each standing for all those of its row that have its outcome."""

    row: Array | slice  # in the sample
    events: Array
    trials: Array
    frequencies: Array | None = None  # None for groups

    @classmethod
    def of(cls, sample: Sample) -> "Observations":
        if sample.grouped:
            return cls(slice(None), sample.events, sample.trials)
        if ((sample.events == 0) | (sample.events == sample.trials)).all():
            if (sample.trials == 1).all():  # the counts serve as they are, which on many rows saves memory
                return cls(slice(None), sample.events, sample.trials, sample.trials)
            return cls(slice(None), (sample.events > 0).astype(float), np.ones(len(sample)), sample.trials)
        counts = np.column_stack([sample.trials - sample.events, sample.events])
        row, outcome = np.nonzero(counts)
        return cls(row, outcome.astype(float), np.ones(len(row)), counts[row, outcome])


@dataclass(frozen=True)
class Diagnostics:
    pattern: Array  # the observation's row in the sample
    events: Array
    trials: Array
    copies: Array  # how many cases are identical to this one
    pearson: Array
    deviance: Array
    leverage: Array
    standardized: Array  # the deviance residual, as R's rstandard
    cooks_distance: Array
    _results: Any
    _root: Array

    @classmethod
    def of(cls, results: Any, observations: Observations, root: Array) -> "Diagnostics":
        """From a GLM's results, and a root of its inverse information."""
        from statsmodels.stats.outliers_influence import GLMInfluence

        leverage, pearson = results.get_hat_matrix_diag(root=root), results.resid_pearson
        inexact = np.where(leverage < 1 - 1e-8, leverage, np.nan)  # an observation fitted exactly has no residual
        influence = GLMInfluence(results, resid=pearson / np.sqrt(results.scale), hat_matrix_diag=inexact)
        return cls(
            pattern=np.arange(len(leverage)) if isinstance(observations.row, slice) else observations.row,
            events=observations.events,
            trials=observations.trials,
            copies=results.model.freq_weights,
            pearson=pearson,
            deviance=results.resid_deviance,
            leverage=leverage,
            standardized=results.resid_deviance / np.sqrt(results.scale * (1 - inexact)),
            cooks_distance=influence.cooks_distance[0],
            _results=results,
            _root=root,
        )

    def most_influential(self, count: int) -> Array:
        return np.argsort(-np.nan_to_num(self.cooks_distance), kind="stable")[:count]

    def dfbetas(self, chosen: Array) -> Array:
        """How far each coefficient would fall without each chosen observation: one step, over its standard error."""
        model, root = self._results.model, self._root
        scores = (model.score_factor(self._results.params, scale=1) / self.copies)[chosen]
        remaining = np.where(np.isnan(self.cooks_distance[chosen]), np.nan, 1 - self.leverage[chosen])
        return (model.exog[chosen] @ root) @ root.T * (scores / remaining)[:, None] / self._results.bse
