"""A plain logistic regression on columns that a step has made, such as a model's own log-odds."""

from collections.abc import Sequence

from reportgen.data.sample import Array, Sample
from reportgen.formula.design import Design, Encoding
from reportgen.formula.terms import Formula
from reportgen.model.estimators.glm import BinomialFit
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored


def logistic_regression(
    source: Scored, events: Array, trials: Array, predictors: Sequence[Array] = (), offset: Array | None = None
) -> Fitted:
    """It has an intercept, and Wald intervals at the confidence of `source`."""
    columns = {f"x{number}": values for number, values in enumerate(predictors, 1)}
    terms = ["1", *columns]
    if offset is not None:
        columns["known"] = offset
        terms.append("offset(known)")
    plain = {"origin": "fitted", "method": "ml", "link": "logit", "errors": "model", "intervals": "wald"}
    design = Design(Formula.parse(f"y ~ {' + '.join(terms)}"), Encoding())
    return BinomialFit(
        source.info.model_copy(update=plain), Sample(dict(columns), events, trials), source.account, design
    )
