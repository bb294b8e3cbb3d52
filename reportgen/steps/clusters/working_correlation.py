import math

from reportgen.document.blocks import Block, Paragraph, Table, Text
from reportgen.document.numbers import count, fixed, significant
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.estimators.gee import WORKING_CORRELATION, EstimatingEquationsFit
from reportgen.schema import Number
from reportgen.steps.base import Page, Result, Step


class WorkingCorrelationResult(Result):
    correlation: Number  # that the fit used
    estimated: Number
    clusters: int
    mean_size: float


class WorkingCorrelation(Step[WorkingCorrelationResult]):
    """The exchangeable working correlation of a GEE fit, with the number and size of its clusters."""

    name = "working_correlation"
    heading = "Correlation within clusters"
    result = WorkingCorrelationResult
    requires = {can.FITTED, WORKING_CORRELATION}
    in_r = "`summary(geepack::geeglm)$corr`"
    in_sas = "`PROC GENMOD`, `REPEATED / TYPE=EXCH CORRW`"

    def run(self, fit: EstimatingEquationsFit) -> WorkingCorrelationResult:
        if fit.solution is None:
            raise NotApplicable("The predictors separate the outcome completely, so there are no residuals.")
        return WorkingCorrelationResult(
            correlation=fit.solution.correlation,
            estimated=fit.solution.estimated_correlation,
            clusters=len(fit.cluster_sizes),
            mean_size=fit.cluster_sizes.mean(),
        )

    def present(self, result: WorkingCorrelationResult, page: Page) -> list[Block]:
        header = ["Clusters", f"Mean number of {_members(page)}", "Working correlation"]
        row = [count(result.clusters), fixed(result.mean_size, 1), significant(result.correlation, 2)]
        note = (
            "One correlation is assumed for every pair in a cluster. It only weights the data: the robust errors do "
            "not rely on its being right."
        )
        return [Paragraph(_words(result, page)), Table.of("The working correlation.", header, [row], note, 0)]

    def headlines(self, result: WorkingCorrelationResult, page: Page) -> list[Text]:
        return [_words(result, page)]

    def figures(self, result: WorkingCorrelationResult, page: Page) -> list[tuple[str, str]]:
        return [("Clusters", count(result.clusters))]


def _members(page: Page) -> str:
    return "groups" if page.info.grouped else page.info.unit.many


def _words(result: WorkingCorrelationResult, page: Page) -> str:
    cluster = page.info.label(page.info.cluster or "")
    if math.isnan(result.estimated):
        return f"No {cluster} has two {_members(page)}, so there is no correlation to estimate."
    estimated = significant(result.estimated, 2)
    if result.correlation != result.estimated:
        return f"The correlation within a {cluster} is estimated as {estimated}, but the fit had to use 0."
    return f"The working correlation between two {_members(page)} of the same {cluster} is {estimated}."
