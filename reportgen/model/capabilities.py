"""What a model can do. A step names those that it requires, and is skipped, with the reason, where one is lacking.

They are opt-in: a model that does not claim one never gets the nearest formula. A kind of model may define its own.
"""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Capability:
    rank: int  # where several are lacking, the lowest gives the reason
    reason: str  # what a report says of a model that lacks it
    implies: tuple["Capability", ...] = ()


FITTED = Capability(0, "It describes a fit, and nothing was fitted to these data.")
ONE_EQUATION = Capability(1, "It needs one effect for each term, and this model has one for each category.")
PROBABILITIES = Capability(2, "It needs each observation's probability, which this kind of model does not give.")
BINARY = Capability(
    1, "It is for an outcome that either happens or does not, and this one has several categories.", (ONE_EQUATION,)
)
CATEGORIES = Capability(1, "It is for an ordinal or multinomial outcome. See `family`.", (PROBABILITIES,))
ORDERED = Capability(1, "It is for an outcome whose categories have an order: `family: ordinal`.", (ONE_EQUATION,))
PREDICTS = Capability(
    2, "It needs each observation's probability of one event, which this kind of model does not give.", (PROBABILITIES,)
)
UNWEIGHTED = Capability(2, "It counts every row alike, so it is not valid with survey weights or imputed values.")
RISKS = Capability(
    2, "A case-control study samples by the outcome, so its share of events is set by design, and it gives no risks."
)
EXPECTED_COUNTS = Capability(3, "Its statistic has a known distribution only for an ordinary binomial model.")
LIKELIHOOD = Capability(3, "It needs a likelihood, which this kind of model does not have.")
BINOMIAL = Capability(3, "It holds only for an ordinary binomial model.")
INFLUENCE = Capability(3, "It needs each observation's leverage, which this kind of model does not define.")
RESAMPLES = Capability(3, "It refits the model to resamples of the rows, which this kind of model does not allow.")
HELD_OUT = Capability(3, "It needs rows that the fit never saw. Set some aside with `holdout`.")
NEW_CASES = Capability(
    3, "It is valid only on rows that no model was fitted to. Use `holdout`, or score new data with `fitted`."
)
BASELINE = Capability(3, "It is measured against a saved model's baseline. Name one with `fitted`.")
INDEPENDENT_GROUPS = Capability(
    4, "The test assumes independent observations, and the spec says that they are clustered."
)
INDEPENDENT = Capability(5, "The test assumes independent observations, and the spec says that they are related.")
LIKELIHOOD_TESTS = Capability(6, "It assumes independent rows with the model's own variance. Use `wald_test`.")
