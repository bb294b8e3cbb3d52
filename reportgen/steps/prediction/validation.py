from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count
from reportgen.errors import FitError, NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.performance import auc, brier
from reportgen.model.solver.basis import Vectors
from reportgen.model.solver.likelihood import Likelihood
from reportgen.model.solver.newton import FOR_VALUE, maximise
from reportgen.model.solver.separation import separated_rows
from reportgen.schema import Record
from reportgen.steps.base import Method, Page, Result, Step, note
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import require_ranking

_TASK_SIZE = 25
_MEASURES = {"auc": "AUC", "slope": "Calibration slope", "brier": "Brier score"}


class Corrected(Record):
    apparent: float
    optimism: float
    corrected: float


class ValidationResult(Result):
    auc: Corrected
    slope: Corrected
    brier: Corrected
    resamples: int  # those that could be fitted


class Validation(Step[ValidationResult]):
    """Optimism-corrected AUC, calibration slope and Brier score, by a seeded bootstrap of the cases (or of the
    clusters). Spline knots stay as fitted."""

    name = "validation"
    heading = "Internal validation"
    result = ValidationResult
    codes = ("resamples_lost",)
    in_r = "`rms::validate`"
    in_sas = "`PROC SURVEYSELECT` with `SCORE`"

    resamples: int = Field(default=200, ge=10, le=limits.RESAMPLES)
    """The number of bootstrap resamples."""
    seed: int = Field(default=0, ge=0)
    """The same seed gives the same result, however the work is shared out."""

    def run(self, fit: Fitted) -> ValidationResult:
        fit.require_finite()
        require_ranking(fit)
        likelihood, weights, units = fit.estimate.likelihood, fit.estimate.top.weights, fit.units()
        task = partial(optimisms, likelihood, weights, units, self.seed)
        tasks = [
            range(start, min(start + _TASK_SIZE, self.resamples)) for start in range(0, self.resamples, _TASK_SIZE)
        ]
        found = [each for part in fit.spread(task, tasks) for each in part]
        if len(found) < self.resamples / 2:
            raise NotApplicable("Most resamples were separated or lacked a level, so could not be fitted.")
        apparent, optimism = _measures(likelihood, likelihood.eta(weights)), np.mean(found, axis=0)
        measures = Corrected.from_columns(apparent, optimism, apparent - optimism)
        lost = (
            f"{self.resamples - len(found)} of the {self.resamples} resamples were separated or lacked a level, and "
            "are left out, so the correction may be too small."
        )
        findings = [note("resamples_lost", lost)] * (len(found) < self.resamples)
        return ValidationResult(**dict(zip(_MEASURES, measures, strict=True)), resamples=len(found), findings=findings)

    def present(self, result: ValidationResult, page: Page) -> list[Block]:
        statistic = page.numbers.statistic
        rows = [[label, *(statistic(value) for _, value in getattr(result, name))] for name, label in _MEASURES.items()]
        words = (
            f"On new cases from the same source, expect an AUC of about {statistic(result.auc.corrected)} and a "
            f"calibration slope of about {statistic(result.slope.corrected)}. A slope under 1 means that the "
            "predictions are too extreme. This does not allow for any choice of terms made by looking at these data."
        )
        header = ["", "Apparent", "Optimism", "Corrected"]
        table_note = f"{count(result.resamples)} resamples, seed {self.seed}."
        return [Paragraph(words), Table.of("Performance corrected for optimism.", header, rows, table_note)]

    def methods(self, result: ValidationResult, page: Page) -> Method:
        words = f"Performance was corrected for optimism with {count(result.resamples)} bootstrap resamples."
        return Method(words, (references.HARRELL,))


def optimisms(original: Likelihood, start: Array, units: Array | None, seed: int, numbers: range) -> list[Array]:
    """For each resample, how much better its model does on it than on the original data."""
    found = []
    for number in numbers:
        resample = _resample(original, units, np.random.default_rng([seed, number]))
        try:
            top = maximise(resample, start, tolerance=1e-12)
            if resample.firth or separated_rows(resample, top) is None:
                eta = original.eta(top.weights)
                found.append(_measures(resample, eta) - _measures(original, eta))
        except FitError:
            continue
    return [each for each in found if np.isfinite(each).all()]


def _resample(original: Likelihood, units: Array | None, random: np.random.Generator) -> Likelihood:
    """The same patterns with new counts, so that nothing is copied."""
    if units is not None:
        names, unit = np.unique(units, return_inverse=True)
        times = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[unit]
        return replace(original, events=original.events * times, trials=original.trials * times)
    cells = np.concatenate([original.events, original.trials - original.events])
    counts, held = np.zeros(len(cells)), cells > 0
    counts[held] = random.multinomial(round(cells.sum()), cells[held] / cells.sum())
    events, others = counts.reshape(2, -1)
    return replace(original, events=events, trials=events + others)


def _measures(data: Likelihood, eta: Array) -> Array:
    # A matrix product can split equal cases by its last digit, and the AUC counts ties.
    tally = Tally.of(eta.round(9), data.events, data.trials)
    vectors = Vectors((np.array([np.ones(len(tally)), tally.values]),))
    line = Likelihood(vectors, tally.events, tally.trials, None, data.link_name)
    slope = maximise(line, np.array([0.0, 1.0]), tolerance=FOR_VALUE).weights[1]
    return np.array([auc(tally), slope, brier(replace(tally, values=data.link.probability(tally.values)))])
