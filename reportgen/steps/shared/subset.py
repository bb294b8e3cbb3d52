"""A model fitted again to some of its cases."""

from dataclasses import replace

from reportgen.data.sample import Sample
from reportgen.model.design import Design
from reportgen.model.fit import Fit
from reportgen.model.formula import Term


def fitted_to(sample: Sample, fit: Fit, terms: list[Term] | None = None) -> Fit:
    """scale() and the splines keep what they learnt from all the cases, so that effects keep their units."""
    formula = fit.formula if terms is None else replace(fit.formula, terms=terms, intercept=True)
    return Fit(fit.about, sample, fit.account, Design.learn(formula, sample, fit.design.encoding.state))
