from reportgen.data.sample import Array
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.steps.shared.hypothesis import JointTest


class ScoreTest(JointTest):
    """Rao's score test of chosen terms. It needs only the model without them, so it also holds under separation."""

    name = "score_test"
    heading = "Score test"
    requires = {can.FITTED, can.LIKELIHOOD_TESTS}
    kind = "score"
    formula = r"S = U^{T} I^{-1} U"
    in_r = '`anova(reduced, full, test = "Rao")`'
    in_sas = "Global Null Hypothesis: Score"

    def test(self, fit: Fitted, constraints: Array) -> Test:
        return fit.score_test(constraints)
