"""Quantiles of the population that a sample stands for."""

from typing import Any

import numpy as np

from reportgen.data.sample import Array, Sample
from reportgen.data.tally import Tally


def population_quantiles(sample: Sample, weighted: Tally, shares: Any) -> Array:
    """A survey's weights are not counts of cases, so there it inverts the distribution function, as R's svyquantile."""
    if not sample.survey:
        return weighted.quantiles(shares)
    reach = np.cumsum(weighted.trials)
    # The margin keeps the weights' rounding from deciding a share that is reached exactly.
    return weighted.values[np.searchsorted(reach, np.asarray(shares) * reach[-1] * (1 - 1e-12))]
