import math

from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Table, Text
from reportgen.document.numbers import percent
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import BASELINE
from reportgen.model.performance.measures import auc, brier
from reportgen.model.scored import Scored
from reportgen.schema import Number
from reportgen.steps.base import Method, Page, Result, Step


class ExpectedPerformanceResult(Result):
    cases: int
    event_rate: float
    auc: Number
    brier: float
    outcomes_awaited: bool


class ExpectedPerformance(Step[ExpectedPerformanceResult]):
    """For a saved model: the event rate, AUC and Brier score to expect if it is still calibrated. It needs no
    outcomes, as each row counts as an event with its predicted probability. That is the model-based concordance of
    van Klaveren and others (2016), Statistics in Medicine 35, 4136."""

    name = "expected_performance"
    heading = "Performance to expect"
    result = ExpectedPerformanceResult
    requires = {BASELINE}
    needs_outcomes = False
    in_r = "`predtools::mROC`"

    def run(self, fit: Scored) -> ExpectedPerformanceResult:
        saved = fit.saved_model
        rows = saved.scorable(fit.eligible)
        if not rows.cases:
            raise NotApplicable("No row can be scored.")
        if rows.cases < fit.info.disclosure.min_cases:
            raise NotApplicable("Too few rows can be scored to describe (`output.min_cases`).")
        risk = saved.probability(rows.columns, len(rows))
        ranking = Tally.of(risk, risk * rows.trials, rows.trials)
        return ExpectedPerformanceResult(
            cases=rows.cases,
            event_rate=ranking.mean,
            auc=_concordance(ranking),
            brier=brier(ranking),
            outcomes_awaited=fit.account.lacks_outcomes(fit.info.outcome),
        )

    def present(self, result: ExpectedPerformanceResult, page: Page) -> list[Block]:
        words = (
            f"These are expectations for the {page.info.unit.counted(result.cases)} that could be scored, and not "
            "measurements. They hold only if the model is still calibrated, which only outcomes can show. A measured "
            "AUC that falls along with the expected one points to a change in the population, and not in the model."
        )
        statistic = page.numbers.statistic
        rows = [
            ["Event rate", percent(result.event_rate)],
            ["AUC", statistic(result.auc)],
            ["Brier score", statistic(result.brier)],
        ]
        return [Paragraph(words), Table.of("What to expect of a calibrated model.", ["", "Expected"], rows)]

    def headlines(self, result: ExpectedPerformanceResult, page: Page) -> list[Text]:
        if not result.outcomes_awaited:
            return []
        return [
            f"If the model is still calibrated, expect an event rate of {percent(result.event_rate)} and an AUC of "
            f"{page.numbers.statistic(result.auc)} once every outcome is known. "
            "That is an expectation, and not a measurement."
        ]

    def figures(self, result: ExpectedPerformanceResult, page: Page) -> list[tuple[str, str]]:
        return [("Expected event rate", percent(result.event_rate))] if result.outcomes_awaited else []

    def methods(self, result: ExpectedPerformanceResult, page: Page) -> Method:
        return Method("The performance to expect was computed from the predicted risks, taken to be calibrated.")


def _concordance(ranking: Tally) -> float:
    """Over pairs of two different cases. The AUC of the tally also pairs each case with itself, as a tie."""
    pairs = ranking.events.sum() * ranking.non_events
    with_itself = ranking.events @ (1 - ranking.values)
    return (
        float((auc(ranking) * pairs - with_itself / 2) / (pairs - with_itself))
        if ranking.trials.sum() > 1
        else math.nan
    )
