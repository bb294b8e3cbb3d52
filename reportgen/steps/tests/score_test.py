from dataclasses import replace

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.solver.newton import maximise
from reportgen.steps.shared.hypothesis import JointTest


class ScoreTest(JointTest):
    """Rao's score test of chosen terms. It needs only the model without them, so it also holds under separation."""

    name = "score_test"
    heading = "Score test"
    kind = "score"
    formula = r"S = U^{T} I^{-1} U"
    in_r = '`anova(reduced, full, test = "Rao")`'
    in_sas = "Global Null Hypothesis: Score"

    def test(self, fit: Fitted, constraints: Array) -> Test:
        if fit.info.errors != "model":
            raise NotApplicable("It assumes binomial variation, which these errors do not. Use `wald_test`.")
        likelihood = replace(fit.estimate.whole, firth=False)
        start = likelihood.start()
        null = maximise(likelihood, start - (constraints @ start) @ constraints, constraints)
        inverse = np.linalg.pinv(likelihood.information(null.weights), 1e-13, hermitian=True)
        return Test.chi_square(float(null.gradient @ inverse @ null.gradient), len(constraints))
