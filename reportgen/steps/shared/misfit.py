"""A test of fit as a finding. With many cases a test detects what does not matter, so size is judged too."""

from reportgen.document.numbers import Numbers, significant
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted, Scored
from reportgen.model.performance import is_trivial, mean_gap
from reportgen.steps.base import Finding, note, warning


def misfit(fit: Scored, code: str, claim: str, p_value: float, advice: str, gap: float | None = None) -> list[Finding]:
    if not p_value < fit.info.alpha:
        return []
    # Without a gap from the caller, there is only the observed one, which includes chance.
    lead = "observed and predicted risks differ by" if gap is None else "the probabilities are out by about"
    gap = mean_gap(fit.ranking) if gap is None else gap
    evidence = f"{claim} ({Numbers(fit.info.confidence).p_equals(p_value)})"
    size = f"on average {lead} {significant(100 * gap, 2)} percentage points"
    if is_trivial(gap, fit.ranking):
        return [note("small_misfit", f"{evidence}, but the misfit is small: {size}.")]
    return [warning(code, f"{evidence}: {size}. {advice}", p_value)]


def require_independence(fit: Scored) -> None:
    if not fit.info.independent:
        kind = "clustered" if fit.info.errors == "cluster" else "overdispersed"
        raise NotApplicable(f"The test assumes independent cases, and the spec says that they are {kind}.")


def require_overlap(fit: Scored) -> None:
    if isinstance(fit, Fitted) and fit.estimate.wholly_separated:
        raise NotApplicable("The predictors separate the outcome completely, so every fitted probability is 0 or 1.")


def require_ranking(fit: Scored) -> None:
    require_overlap(fit)
    if len(fit.ranking) < 2:
        raise NotApplicable("Every case has the same probability.")
