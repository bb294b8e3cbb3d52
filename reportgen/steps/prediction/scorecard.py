import math

import numpy as np
from pydantic import Field
from scipy.special import expit

from reportgen.document.blocks import Block, Paragraph, Row, Span, Table
from reportgen.document.numbers import fixed, percent, short, significant
from reportgen.errors import NotApplicable
from reportgen.formula.design import Coefficient
from reportgen.formula.syntax import Node
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.method import LOG_ODDS
from reportgen.schema import Record
from reportgen.steps.base import Method, Page, Result, Step

_DOUBLINGS = range(-7, 4)


class Attribute(Record):
    level: str | None  # None for a number, whose points are for each unit
    points: float


class Characteristic(Record):
    term: str
    label: str
    levels: list[Attribute]


class ScorecardResult(Result):
    base_points: float
    factor: float  # score = offset + factor × the log-odds against the event
    offset: float
    terms: list[Characteristic]


class Scorecard(Step[ScorecardResult]):
    """The model as points that add up to a score, on its own cuts and levels. A higher score means a lower risk. It
    needs a logit model without interactions, splines or an offset."""

    name = "scorecard"
    heading = "Scorecard"
    result = ScorecardResult
    requires = {can.FITTED, can.PREDICTS, can.RISKS}
    in_r = "`scorecard::scorecard`"
    in_sas = "Enterprise Miner's Scorecard node"

    points: float = 600
    """The score at `odds`."""
    odds: float = Field(default=50, gt=0)
    """The odds against the event at that score: 50 is 50 non-events to 1 event."""
    pdo: float = Field(default=20, gt=0)
    """The points that double those odds."""

    def run(self, fit: Fitted) -> ScorecardResult:
        fit.require_finite()
        if fit.info.scale.name != LOG_ODDS.name or fit.formula.groups.random_intercept:
            raise NotApplicable("Points add up only in a model of the log-odds, with no random intercept.")
        if fit.formula.offsets or fit.design.encoding.widths or any(len(term) > 1 for term in fit.formula.terms):
            raise NotApplicable(
                "An interaction, a spline, a polynomial or an offset has no points of its own. Cut each number into "
                "bins, with cut() or quantiles()."
            )
        if fit.aliased.any():
            raise NotApplicable("Some coefficients are aliased, so the data do not say where their points belong.")
        factor = self.pdo / math.log(2)
        offset = self.points - factor * math.log(self.odds)
        points = dict(zip(fit.design.coefficients, -factor * fit.coefficients, strict=True))
        terms = [_characteristic(fit, node, points) for (node,) in fit.formula.terms]
        base_points = offset + points.get(Coefficient((), ()), 0)
        return ScorecardResult(base_points=base_points, factor=factor, offset=offset, terms=terms)

    def present(self, result: ScorecardResult, page: Page) -> list[Block]:
        rows = [Row([Span("Base points", "strong"), self._printed(result.base_points)])]
        for term in result.terms:
            label = page.info.heading(term.label)
            if term.levels[0].level is None:
                rows.append(Row([Span(f"{label}, for each unit", "strong"), significant(term.levels[0].points, 4)]))
            else:
                rows.append(Row([Span(label, "strong"), ""]))
                rows += [Row([each.level or "", self._printed(each.points)], indent=True) for each in term.levels]
        scores = self.points + self.pdo * np.array(_DOUBLINGS)
        log_odds = (scores - result.offset) / result.factor
        scale = [
            [short(score), f"{significant(math.exp(each))} to 1", percent(expit(-each))]
            for score, each in zip(scores, log_odds, strict=True)
        ]
        note = "The points are rounded here, so their sum can differ a little from the model's."
        return [
            Paragraph(f"A score is the base points, plus those of each predictor. {self._scaling(page)}"),
            Table("The points of each predictor.", ["", "Points"], rows, note),
            Table.of("What a score means.", ["Score", "Odds against the event", "Probability"], scale),
        ]

    def methods(self, result: ScorecardResult, page: Page) -> Method:
        return Method(f"The model was scaled to a scorecard. {self._scaling(page)}")

    def _printed(self, points: float) -> str:
        """Whole points, unless the scale is too coarse for them."""
        return fixed(points, max(0, 1 - math.floor(math.log10(self.pdo))))

    def _scaling(self, page: Page) -> str:
        return (
            f"At {short(self.points)} points the odds against {page.info.event} are {short(self.odds)} to 1, and each "
            f"further {short(self.pdo)} points double them."
        )


def _characteristic(fit: Fitted, node: Node, points: dict[Coefficient, float]) -> Characteristic:
    """A reference level has no coefficient, and no points."""
    levels: list[str | None] = [*fit.design.encoding.levels.get(str(node), [])] or [None]
    attributes = [Attribute(level=level, points=points.get(Coefficient((node,), (level,)), 0)) for level in levels]
    is_transformed_number = levels == [None] and node.kind != "name"
    return Characteristic(
        term=str(node), label=str(node) if is_transformed_number else fit.label((node,)), levels=attributes
    )
