"""How much clusters blur the shares of scored rows in some bins."""

from collections.abc import Callable

import numpy as np

from reportgen.data.sample import Array, Sample
from reportgen.model.scored import Scored, cluster_codes


def design_effect(fit: Scored, rows: Sample, bin_of_row: Callable[[], Array]) -> float:
    """The mean design effect of Rao and Scott (1981), JASA 76, 221–230, and at least 1.

    A baseline holds no clusters, so it is taken to have the same.
    """
    if not fit.info.cluster:
        return 1
    from scipy import sparse

    clusters, bins = cluster_codes(rows, fit.info.cluster), np.unique(bin_of_row(), return_inverse=True)[1]
    counts = sparse.csr_array((rows.trials, (clusters, bins)))
    cluster_count, bin_count = counts.shape
    if cluster_count < 2 or bin_count < 2:
        return 1
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    shares = totals / totals.sum()
    # Each bin's sum over the clusters of (count − size × share)².
    squares = (counts * counts).sum(axis=0) - 2 * shares * (sizes @ counts) + shares**2 * (sizes @ sizes)
    variances = squares * cluster_count / (cluster_count - 1)
    return max(float((variances / totals).sum()) / (bin_count - 1), 1)
