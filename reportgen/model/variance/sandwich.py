"""Robust covariances, as R's sandwich package: vcovHC, and vcovCL with its default for a glm."""

import numpy as np

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable
from reportgen.model.inference import Errors
from reportgen.model.solver.likelihood import Likelihood

_WHOLE = 0.99  # of the information in a direction


def sandwich(
    likelihood: Likelihood, weights: Array, bread: Array, errors: Errors, grouped: bool, clusters: Array | None
) -> Array:
    events, trials = likelihood.events, likelihood.trials
    up, down = likelihood.link.hazards(likelihood.eta(weights))
    scores = events * up - (trials - events) * down
    if errors == "cluster":
        assert clusters is not None
        names, cluster = np.unique(clusters, return_inverse=True)
        if len(names) < 2:
            raise NotApplicable("Clustered standard errors need at least two clusters.")
        sums = likelihood.vectors.sums_by(cluster, scores)
        return bread @ (sums @ sums.T) @ bread * len(names) / (len(names) - 1)
    # A pattern's cases have one of two scores, so their squares follow from its counts.
    squares = scores**2 if grouped else events * up**2 + (trials - events) * down**2
    units = len(trials) if grouped else trials.sum()
    leverage = up * down * likelihood.quadratic(bread) * (trials if grouped else 1)
    if leverage.max() > 1 - 1e-8:
        raise NotApplicable(
            "Robust standard errors are not valid here: a group is fitted exactly, so its residual says nothing "
            "about its variance. Use the model's own standard errors, or fewer terms."
        )
    if errors == "hc1":
        squares = squares * units / (units - len(bread))
    elif errors != "hc0":
        squares = squares / (1 - leverage) ** (1 if errors == "hc2" else 2)
    return bread @ likelihood.cross(squares) @ bread


def within_one_cluster(likelihood: Likelihood, weights: Array, bread: Array, clusters: Array) -> Array:
    """The directions that one cluster alone determines, as columns a standard error long.

    The fit makes that cluster's score 0 along them, so the sandwich would give them no variance at all.
    """
    information = likelihood.trials * likelihood.link.information(likelihood.eta(weights))
    cluster = np.unique(clusters, return_inverse=True)[1]
    root, found = np.linalg.cholesky(bread), [np.empty((len(bread), 0))]
    for code in np.flatnonzero(np.bincount(cluster, information * likelihood.quadratic(bread)) > _WHOLE):
        own = root.T @ likelihood.vectors[cluster == code] * np.sqrt(information[cluster == code])
        directions, lengths, _ = np.linalg.svd(own, full_matrices=False)
        found.append(root @ directions[:, lengths**2 > _WHOLE])
    return np.hstack(found)
