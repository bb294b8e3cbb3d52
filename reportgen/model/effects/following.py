"""Derived columns follow their sources: with `age2` derived from `age`, no scenario changes one without the other."""

from collections.abc import Collection

from reportgen.data.sample import Column, Columns
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo


def is_determined(info: ModelInfo, name: str) -> bool:
    """Whether a variable is computed from the model's other variables alone."""
    derivation = info.derivations.get(name)
    return bool(derivation and derivation.sources and not derivation.outside)


def free_sources(info: ModelInfo, name: str) -> list[str]:
    """The variable itself or, if it is determined, those that determine it."""
    if not is_determined(info, name):
        return [name]
    return list(dict.fromkeys(free for source in info.derivations[name].sources for free in free_sources(info, source)))


def free_predictors(fit: Fitted) -> list[str]:
    return [name for name in fit.formula.predictors if not is_determined(fit.info, name)]


def interacting(fit: Fitted, name: str) -> list[str]:
    """The other variables that this one's effect depends on."""
    terms = [[each for node in term for each in node.variables] for term in fit.formula.terms]
    together = [[free for each in names for free in free_sources(fit.info, each)] for names in terms]
    return list(dict.fromkeys(each for names in together if name in names for each in names if each != name))


def followers(fit: Fitted, name: str) -> list[str]:
    """The variables of the model that are computed from this one, directly or not."""
    found: list[str] = []
    for other, derivation in fit.info.derivations.items():
        if not {name, *found}.isdisjoint(derivation.sources):
            found.append(other)
    return [other for other in found if other in fit.formula.variables]


def siblings(fit: Fitted, name: str) -> list[str]:
    """The variables that, like this one, are computed from just the same one column outside the model."""

    def column(variable: str) -> frozenset[str] | None:
        derivation = fit.info.derivations.get(variable)
        return derivation.outside if derivation and not derivation.sources and len(derivation.outside) == 1 else None

    return [
        other for other in fit.formula.variables if other != name and column(name) and column(other) == column(name)
    ]


def followed(fit: Fitted, columns: Columns, changed: Collection[str]) -> dict[str, Column]:
    """A scenario's columns, with the derived ones computed afresh. It is declined where they cannot be."""
    info, columns = fit.info, dict(columns)
    for name in changed:
        if bound := [other for other in [*free_sources(info, name), *siblings(fit, name)] if other not in changed]:
            raise NotApplicable(
                f"`derive` ties {name} to {listed(bound)}, so it cannot be changed alone. Write the terms in the "
                "formula instead, as I(x^2) or factor(x)."
            )
    for name, derivation in info.derivations.items():
        if name in changed or name not in fit.formula.variables or not set(derivation.sources) <= set(columns):
            continue
        if derivation.sources and (column := derivation.recomputed(columns, fit.sample.columns, name)) is not None:
            columns[name] = column
        elif sources := [source for source in changed if name in followers(fit, source)]:
            raise NotApplicable(
                f"{name} is derived from {listed(sources)}, and cannot be computed for other values of it from the "
                "model's variables alone. Write it in the formula instead, as I(x^2) or x:z."
            )
    return columns
