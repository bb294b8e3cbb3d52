"""A step that tests whether some terms' coefficients are all zero."""

import math
from typing import ClassVar

from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.words import listed, sentence
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.schema import Names
from reportgen.steps.base import Method, Page, Result, Step


class JointResult(Result, Test):
    labels: list[str]


class JointTest(Step[JointResult]):
    result = JointResult
    kind: ClassVar[str]
    formula: ClassVar[str]

    terms: Names = []
    """The terms to test together. By default, all."""

    def test(self, fit: Fitted, constraints: Array) -> Test:
        raise NotImplementedError

    def run(self, fit: Fitted) -> JointResult:
        terms = [fit.term_named(name) for name in self.terms] or fit.formula.terms
        if not len(constraints := fit.without(terms)):
            raise NotApplicable("There are no coefficients to test.")
        if math.isnan((test := self.test(fit, constraints)).p_value):
            raise NotApplicable("Separation, or too few clusters, leaves the covariance of these terms undefined.")
        return JointResult(labels=[fit.label(term) for term in terms], **test.as_fields())

    def present(self, result: JointResult, page: Page) -> list[Block]:
        names = listed(result.labels)
        null = f"the coefficients of {names} are all 0"
        conclusion = (
            f"There is {'' if result.p_value < page.info.alpha else 'no clear '}evidence that at least one is not."
        )
        header = ["Terms", "F" if result.df_residual else "χ²", "df", "p"]
        return [
            Paragraph(f"The null hypothesis is that {null}, given the rest of the model. {conclusion}"),
            Table.of(f"{sentence(self.kind)} test.", header, [[page.info.heading(names), *result.cells(page.numbers)]]),
            *page.worked(
                f"{null}.",
                "at least one is not.",
                [f"{self.formula} / q" if result.df_residual else self.formula],
                result,
            ),
        ]

    def methods(self, result: JointResult, page: Page) -> Method:
        return Method(f"A {self.kind} test assessed {listed(result.labels)} jointly.")
