"""Findings about what the data cannot determine."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.data.sample import Array, Categorical
from reportgen.document.numbers import fixed
from reportgen.document.words import listed
from reportgen.model import capabilities as can
from reportgen.model.effects.scenarios import Value, is_beyond
from reportgen.model.estimators.cuts import CUTS
from reportgen.model.fitted import Fitted
from reportgen.steps.base import Finding, note, warning

CODES = ("separation", "aliased", "reference", "few_clusters", "one_cluster", "working_independence", "absent_category")
FEW_EVENTS = 10  # for each coefficient (Peduzzi and others, 1996)


def estimability(fit: Fitted) -> list[Finding]:
    encoding, names, findings = fit.design.encoding, np.array(fit.design.names), []
    if fit.is_separated:
        where = "some of the data"
        if fit.separated is not None:
            where = fit.info.disclosure.counted(fit.sample.trials[fit.separated].sum(), fit.info.unit)
        told = "rule out some categories" if fit.can(can.CATEGORIES) else "tell the outcome without error"
        reported, contrasts = _reported(fit)
        infinite = listed(reported[np.isnan(fit.std_errors(contrasts, model_based=True))]) or "some parameters"
        message = (
            f"Separation: the predictors {told} in {where}, so there is no finite estimate for {infinite}. "
            f"{fit.remedy_for_separation}"
        )
        findings.append(warning("separation", message))
    if fit.aliased.any():
        cause = fit.why_a_column_is_empty
        if absorbers := listed(names[~fit.aliased & ~fit.estimable(np.eye(len(names)))]):
            cause = f"These data cannot tell it apart from {absorbers}, whose estimate absorbs it"
        findings.append(warning("aliased", f"Aliased, and so not estimable: {listed(names[fit.aliased])}. {cause}."))
    for node in fit.formula.factors:
        levels, column = encoding.levels.get(name := str(node), []), fit.sample.columns[node.variables[0]]
        if len(levels) == 1:
            findings.append(warning("aliased", f"{name} is always {levels[0]} here, so it has no effect to estimate."))
        elif node.kind == "name" and isinstance(column, Categorical):
            usual = column.reference or column.levels[0]
            message = f"No row here has {name} = {usual}, so the reference level is {levels[0]}."
            if usual not in levels:
                findings.append(note("reference", message))
    return findings + _of_clusters(fit) + fit.findings()


def few_events(fit: Fitted) -> list[Finding]:
    limiting, what = _limiting_cases(fit)
    if not fit.df_model or (ratio := limiting / fit.df_model) >= FEW_EVENTS:
        return []
    message = (
        f"There are only {fixed(int(10 * ratio) / 10, 1)} {what} for each coefficient. Under about {FEW_EVENTS}, "
        "estimates tend to be too large, and predictions too confident."
    )
    return [warning("few_events", message)]


def _limiting_cases(fit: Fitted) -> tuple[float, str]:
    """What bounds the number of coefficients that the data can support, and its name."""
    sample, units = fit.sample, fit.info.unit.many
    if not fit.can(can.CATEGORIES):
        return fit.rarer_outcome, "events" if 2 * sample.total_events <= sample.cases else "non-events"
    counts = sample.outcome_counts[sample.outcome_counts > 0]
    if fit.can(CUTS) and len(counts) > 2:  # Harrell (2015), Regression Modeling Strategies, table 4.1
        return sample.cases - (counts**3).sum() / sample.cases**2, f"{units}, allowing for their ties,"
    # Each category but one has its own coefficients, and the rarest must support a set of them.
    return counts.min() * (len(counts) - 1), f"{units} in the rarest category"


def extrapolation(fit: Fitted, settings: Mapping[str, Sequence[Value]]) -> list[Finding]:
    beyond = listed(
        fit.info.label(name) for name, values in settings.items() if values and is_beyond(fit, name, values)
    )
    return [note("extrapolation", f"Some values of {beyond} lie outside the data's range.")] if beyond else []


def _reported(fit: Fitted) -> tuple[Array, Array]:
    """The names of the coefficients and thresholds, and their contrasts."""
    parameters = fit.response.named_parameters
    return np.array([each.name for each in parameters]), np.array([each.contrast for each in parameters])


def _of_clusters(fit: Fitted) -> list[Finding]:
    (names, contrasts), findings = _reported(fit), []
    if lone := listed(names[fit.rests_on_one_cluster(contrasts)]):
        message = (
            f"There is no valid clustered interval or test for {lone}: each rests on the data of single clusters, "
            "so the spread between clusters cannot measure its error."
        )
        findings.append(warning("one_cluster", message))
    return findings
