"""A plain logistic regression on columns that a step has made, such as a model's own log-odds."""

from collections.abc import Sequence

import numpy as np

from reportgen.data.sample import Array, Sample
from reportgen.formula.design import Design, Encoding
from reportgen.formula.terms import Formula
from reportgen.model.estimators.glm import BinomialFit
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored


def logistic_regression(source: Scored, predictors: Sequence[Array] = (), offset: Array | None = None) -> Fitted:
    """Of the outcomes of `source`, on columns that have a value for each probability in its ranking.

    It has an intercept, and Wald intervals. Where the cases are related, its errors are clustered.
    """
    columns = {f"x{number}": values for number, values in enumerate(predictors, 1)}
    terms = ["1", *columns]
    if offset is not None:
        columns["known"] = offset
        terms.append("offset(known)")
    settings = {"origin": "fitted", "method": "ml", "link": "logit", "errors": "model", "intervals": "wald"}
    sample = Sample(dict(columns), source.ranking.events, source.ranking.trials)
    if (units := source.units()) is not None:
        places = np.searchsorted(source.ranking.values, source.probability)
        sample = Sample(sample[places].columns | {"unit": units}, source.sample.events, source.sample.trials)
        settings |= {"errors": "cluster", "cluster": "unit"}
    design = Design(Formula.parse(f"y ~ {' + '.join(terms)}"), Encoding())
    return BinomialFit(source.info.model_copy(update=settings), sample, source.account, design)
