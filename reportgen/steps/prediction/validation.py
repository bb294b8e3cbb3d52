from functools import partial

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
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
    """The AUC, calibration slope and Brier score to expect on new data. A bootstrap of the cases, or of the clusters,
    measures how much the model flatters itself, and that is taken off. Spline knots stay as fitted."""

    name = "validation"
    heading = "Internal validation"
    result = ValidationResult
    supporting = True
    requires = {can.FITTED, can.RESAMPLES}
    parallel = True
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
        bootstrap = fit.bootstrap()
        task = partial(bootstrap.optimisms, self.seed)
        tasks = [
            range(start, min(start + _TASK_SIZE, self.resamples)) for start in range(0, self.resamples, _TASK_SIZE)
        ]
        found = [each for part in fit.spread(task, tasks) for each in part]
        if len(found) < self.resamples / 2:
            raise NotApplicable("Most resamples were separated or lacked a level, so could not be fitted.")
        apparent, optimism = bootstrap.apparent(), np.mean(found, axis=0)
        measures = Corrected.from_columns(apparent, optimism, apparent - optimism)
        lost = (
            f"{self.resamples - len(found)} of the {self.resamples} resamples were separated or lacked a level, and "
            "are left out, so the correction may be too small."
        )
        findings = [note("resamples_lost", lost)] if len(found) < self.resamples else []
        return ValidationResult(**dict(zip(_MEASURES, measures, strict=True)), resamples=len(found), findings=findings)

    def present(self, result: ValidationResult, page: Page) -> list[Block]:
        statistic = page.numbers.statistic
        rows = [[label, *(statistic(value) for _, value in getattr(result, name))] for name, label in _MEASURES.items()]
        words = (
            f"On new data from the same source, expect an AUC of about {statistic(result.auc.corrected)} and a "
            f"calibration slope of about {statistic(result.slope.corrected)}. A slope under 1 means that the "
            "predictions are too extreme. This does not allow for any choice of terms made by looking at these data."
        )
        header = ["", "Apparent", "Optimism", "Corrected"]
        table_note = f"{count(result.resamples)} resamples, seed {self.seed}."
        return [Paragraph(words), Table.of("Performance corrected for optimism.", header, rows, table_note)]

    def methods(self, result: ValidationResult, page: Page) -> Method:
        words = f"Performance was corrected for optimism with {count(result.resamples)} bootstrap resamples."
        return Method(words, (references.HARRELL,))
