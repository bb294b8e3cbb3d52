from reportgen.data.sample import Array
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.steps.shared.hypothesis import JointTest


class WaldTest(JointTest):
    """A joint Wald test of chosen terms, with the model's kind of standard errors."""

    name = "wald_test"
    heading = "Joint Wald test"
    kind = "Wald"
    formula = r"W = \hat{\beta}^{T} V^{-1} \hat{\beta}"
    in_r = "`car::linearHypothesis`"
    in_sas = "`TEST`, `CONTRAST`"

    def test(self, fit: Fitted, constraints: Array) -> Test:
        return fit.test(constraints, wald=True)
