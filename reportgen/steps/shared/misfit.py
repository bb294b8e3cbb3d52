"""A test of fit as a finding. With many cases a test detects what does not matter, so size is judged too."""

import math

from reportgen.document.numbers import Numbers, significant
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import PREDICTS, PROBABILITIES
from reportgen.model.fitted import Fitted
from reportgen.model.performance.measures import is_trivial, mean_gap
from reportgen.model.scored import Scored
from reportgen.steps.base import Finding, note, warning


def misfit(fit: Scored, code: str, claim: str, p_value: float, advice: str, gap: float | None = None) -> list[Finding]:
    if not p_value < fit.info.alpha:
        return []
    if not fit.can(PREDICTS if gap is None else PROBABILITIES) or math.isnan(gap or 0):  # it has no size to judge
        return [warning(code, f"{claim} ({Numbers(fit.info.confidence).p_equals(p_value)}). {advice}", p_value)]
    # Without a gap from the caller, there is only the observed one, which includes chance.
    lead = "observed and predicted risks differ by" if gap is None else "the probabilities are out by about"
    gap = mean_gap(fit.ranking) if gap is None else gap
    evidence = f"{claim} ({Numbers(fit.info.confidence).p_equals(p_value)})"
    size = f"on average {lead} {significant(100 * gap, 2)} percentage points"
    if is_trivial(gap, fit.sample):
        return [note("small_misfit", f"{evidence}, but the misfit is small: {size}.")]
    return [warning(code, f"{evidence}: {size}. {advice}", p_value)]


def require_overlap(fit: Scored) -> None:
    if isinstance(fit, Fitted) and fit.wholly_separated:
        raise NotApplicable("The predictors separate the outcome completely, so every fitted probability is 0 or 1.")


def require_ranking(fit: Scored) -> None:
    require_overlap(fit)
    if len(fit.ranking) < 2:
        raise NotApplicable("Every row has the same probability.")
