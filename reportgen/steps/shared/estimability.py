"""Findings about what the data cannot determine."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.data.sample import Categorical
from reportgen.document.words import counted, listed
from reportgen.model.fitted import Fitted
from reportgen.model.scenarios import Value, is_beyond
from reportgen.steps.base import Finding, note, warning

CODES = ("separation", "aliased", "reference", "few_clusters", "one_cluster")
_FEW_CLUSTERS = 30


def estimability(fit: Fitted) -> list[Finding]:
    estimate, encoding, findings = fit.estimate, fit.design.encoding, []
    names, kept = np.array(fit.design.names), estimate.basis.kept
    if estimate.separated is not None:
        unbounded = listed(names[estimate.infinite])
        cases = counted(fit.sample.trials[estimate.separated].sum(), "case")
        message = (
            f"Separation: the predictors tell the outcome without error in {cases}, so there is no finite estimate "
            f"for {unbounded}. Use `method: firth` for finite estimates, or merge sparse levels."
        )
        findings.append(warning("separation", message))
    if not kept.all():
        twins = listed(names[kept & ~estimate.basis.estimable(np.eye(len(names)))])
        cause = (
            f"These data cannot tell it apart from {twins}, whose estimate absorbs it" if twins else "It is always 0"
        )
        findings.append(warning("aliased", f"Aliased, and so not estimable: {listed(names[~kept])}. {cause}."))
    for node in fit.formula.factors:
        levels, column = encoding.levels.get(name := str(node), []), fit.sample.columns[node.variables[0]]
        if len(levels) == 1:
            findings.append(warning("aliased", f"{name} is always {levels[0]} here, so it has no effect to estimate."))
        elif node.kind == "name" and isinstance(column, Categorical):
            usual = column.reference or column.levels[0]
            message = f"No case here has {name} = {usual}, so the reference level is {levels[0]}."
            findings += [note("reference", message)] * (usual not in levels)
    return findings + _of_clusters(fit)


def extrapolation(fit: Fitted, settings: Mapping[str, Sequence[Value]]) -> list[Finding]:
    beyond = listed(
        fit.info.label(name) for name, values in settings.items() if values and is_beyond(fit, name, values)
    )
    return [note("extrapolation", f"Some values of {beyond} lie outside the data's range.")] * bool(beyond)


def _of_clusters(fit: Fitted) -> list[Finding]:
    estimate, names, findings = fit.estimate, np.array(fit.design.names), []
    if lone := listed(names[estimate.rests_on_one_cluster(np.eye(len(names)))]):
        message = (
            f"There is no valid clustered interval or test for {lone}: each rests on the cases of single clusters, "
            "so the spread between clusters cannot measure its error."
        )
        findings.append(warning("one_cluster", message))
    if (clusters := estimate.inference.clusters) is not None and (size := len(np.unique(clusters))) < _FEW_CLUSTERS:
        message = f"With only {size} clusters, cluster-robust intervals tend to be too narrow."
        findings.append(warning("few_clusters", message))
    return findings
