"""A model's optimism, by the bootstrap of Harrell, Lee and Mark (1996), Statistics in Medicine 15, 361–387."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.errors import FitError
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.performance.measures import auc, brier
from reportgen.model.solver.newton import FOR_VALUE, maximise
from reportgen.model.solver.vectors import Vectors

_TOLERANCE = 1e-8  # a last step follows, and this is near enough for separation to show


@dataclass(frozen=True)
class Bootstrap:
    """All that a worker needs. Its measures are the AUC, the calibration slope and the Brier score."""

    original: BinomialLikelihood
    optimum: Array
    units: Array | None  # each row's cluster, numbered from 0, if those are what is resampled

    def apparent(self) -> Array:
        return _measures(self.original.eta(self.optimum), self.original)[0]

    def optimisms(self, seed: int, numbers: range) -> list[Array]:
        """For each resample that can be fitted, how much better its model does on it than on the original data."""
        found = []
        for number in numbers:
            resample = self._resample(np.random.default_rng([seed, number]))
            try:
                optimum = maximise(resample, self.optimum, tolerance=_TOLERANCE)
                if resample.limit(optimum) is None:
                    eta = self.original.eta(optimum.coordinates)
                    found.append(np.subtract(*_measures(eta, resample, self.original)))
            except FitError:
                continue
        return [optimism for optimism in found if np.isfinite(optimism).all()]

    def _resample(self, random: np.random.Generator) -> BinomialLikelihood:
        """The same rows with new counts, so that nothing is copied."""
        original = self.original
        if self.units is not None:
            count = int(self.units.max()) + 1
            times = np.bincount(random.integers(count, size=count), minlength=count)[self.units]
            return replace(original, events=original.events * times, trials=original.trials * times)
        cells = np.concatenate([original.events, original.trials - original.events])
        counts, is_filled = np.zeros(len(cells)), cells > 0
        counts[is_filled] = random.multinomial(round(cells.sum()), cells[is_filled] / cells.sum())
        events, others = counts.reshape(2, -1)
        return replace(original, events=events, trials=events + others)


def _measures(eta: Array, *samples: BinomialLikelihood) -> list[Array]:
    """Of one linear predictor, on each of some sets of counts for the same rows."""
    # A matrix product can split equal cases by its last digit, and the AUC counts ties.
    values, value_of_row = np.unique(eta.round(9), return_inverse=True)
    link, vectors = samples[0].link, Vectors((np.array([np.ones(len(values)), values]),))
    probabilities, found = link.probability(values), []
    for sample in samples:
        tally = Tally(probabilities, np.bincount(value_of_row, sample.events), np.bincount(value_of_row, sample.trials))
        line = BinomialLikelihood(vectors, tally.events, tally.trials, None, link)
        slope = maximise(line, np.array([0.0, 1.0]), tolerance=FOR_VALUE).coordinates[1]
        found.append(np.array([auc(tally), slope, brier(tally)]))
    return found
