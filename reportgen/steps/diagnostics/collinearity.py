from itertools import compress

import numpy as np

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count, fixed
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.formula.terms import term_name
from reportgen.model.effects.following import free_sources
from reportgen.model.fitted import Fitted
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step, warning
from reportgen.steps.shared import references

_HIGH = 10


class Inflation(Record):
    term: str
    label: str
    gvif: Number
    df: int
    se_inflation: Number  # gvif ^ (1 / 2 df)


class CollinearityResult(Result):
    terms: list[Inflation]


class Collinearity(Step[CollinearityResult]):
    """How much the predictors overlap, by generalised variance inflation factors."""

    name = "collinearity"
    heading = "Collinearity"
    result = CollinearityResult
    diagnostic = "collinearity"
    codes = ("collinearity",)
    in_r = "`car::vif`"
    in_sas = "`PROC REG / VIF`, weighted"

    def run(self, fit: Fitted) -> CollinearityResult:
        fit.require_finite()
        terms = [term for term in fit.formula.terms if fit.design.columns_of([term])]
        if len(terms) < 2:
            raise NotApplicable("Collinearity needs two or more terms.")
        if fit.aliased.any():
            raise NotApplicable("Some coefficients are aliased, which is collinearity at its most complete.")
        if not fit.formula.intercept:
            raise NotApplicable("Variance inflation has no meaning without an intercept.")
        columns = [fit.design.columns_of([term]) for term in terms]
        # A term has its columns in each equation. The intercepts are left out.
        starts = len(fit.design.names) * np.arange(len(fit.response.equations))
        columns = [np.add.outer(starts, of_term).ravel().tolist() for of_term in columns]
        slopes = sorted(column for of_term in columns for column in of_term)
        covariance = fit.model_covariance[np.ix_(slopes, slopes)]
        spreads = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(spreads, spreads)
        inverse = np.linalg.inv(correlation)
        blocks = [np.ix_(*[np.searchsorted(slopes, of_term)] * 2) for of_term in columns]
        logs = np.array([np.linalg.slogdet(correlation[at])[1] + np.linalg.slogdet(inverse[at])[1] for at in blocks])
        dfs = np.array([len(of_term) for of_term in columns])
        gvifs, inflations = np.exp(np.minimum(logs, 700)), np.exp(logs / (2 * dfs))
        rows = Inflation.from_columns(map(term_name, terms), map(fit.label, terms), gvifs, dfs, inflations)
        # A power or an interaction overlaps its own parts by construction, which does no harm.
        names = [
            {free for node in term for name in node.variables for free in free_sources(fit.info, name)}
            for term in terms
        ]
        apart = [sum(bool(used & other) for other in names) == 1 for used in names]
        high = listed(row.label for row in compress(rows, apart) if row.se_inflation**2 > _HIGH)
        message = (
            f"Other predictors carry much the same information as {high}, so their separate effects are imprecise."
        )
        return CollinearityResult(terms=rows, findings=[warning("collinearity", message)] if high else [])

    def present(self, result: CollinearityResult, page: Page) -> list[Block]:
        rows = [
            [page.info.heading(each.label), fixed(each.gvif, 2), count(each.df), fixed(each.se_inflation, 2)]
            for each in result.terms
        ]
        worst = max(result.terms, key=lambda each: each.se_inflation)
        note = (
            "SE inflation is GVIF to the power 1/(2 df). It is 1 for a term unrelated to the others; above 3.2 (a VIF "
            "of 10) is high, except among interactions and powers, which overlap their own parts."
        )
        most = f"by at most {fixed(worst.se_inflation, 2)}, for {worst.label}"
        return [
            Paragraph(f"Overlap between the predictors multiplies a standard error {most}."),
            Table.of("Generalised variance inflation factors.", ["Term", "GVIF", "df", "SE inflation"], rows, note),
        ]

    def methods(self, result: CollinearityResult, page: Page) -> Method:
        return Method("Collinearity was measured by generalised variance inflation factors.", (references.FOX,))
