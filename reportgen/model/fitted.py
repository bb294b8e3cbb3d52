"""The one interface between fitting and reporting. A step asks it, and never asks which kind of model it has.

A contrast is a row of multiples of the design's columns, and a matrix of constraints holds several contrasts at 0.
Where a model has more parameters than the design has columns, `response` makes contrasts that run over them all.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.data.sample import Account, Array, Categorical, Sample, as_categorical
from reportgen.errors import InputError, NotApplicable, suggest
from reportgen.formula.design import Design
from reportgen.formula.syntax import Node
from reportgen.formula.terms import Term, term_name
from reportgen.model.capabilities import BINOMIAL, CATEGORIES, INFLUENCE, LIKELIHOOD_TESTS, PREDICTS, RESAMPLES
from reportgen.model.families.links import Link, link_named
from reportgen.model.findings import Finding
from reportgen.model.inference import Inferred, Test
from reportgen.model.influence import Diagnostics
from reportgen.model.info import ModelInfo
from reportgen.model.performance.bootstrap import Bootstrap
from reportgen.model.responses import Response, response_for
from reportgen.model.scored import Scored
from reportgen.model.solver.basis import Basis
from reportgen.model.solver.blocks import join_blocks

if TYPE_CHECKING:
    import pandas


class Fitted(Scored, ABC):
    """A model fitted to a sample. `info.scale` and `info.notes` have the words for it."""

    basis: Basis  # of the design's columns
    coefficients: Array  # for prediction: where one is not estimable, it is one of the values that fit
    log_likelihood = math.nan  # of the cases, so that it compares between groupings of them
    t_df: int | None = None  # of intervals and tests, where they refer to t and F
    is_separated = False
    remedy_for_separation = "Merge sparse levels, or use fewer terms."
    why_a_column_is_empty = "It is always 0"
    separated: Array | None = None  # a mask of the rows that the predictors tell without error, where that is known

    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        super().__init__(info, sample, account)
        self.design, self.formula = design, design.formula

    # What every kind of model gives.

    @property
    @abstractmethod
    def results(self) -> Any:
        """The statsmodels results object, with named coefficients."""

    @property
    @abstractmethod
    def parameter_covariance(self) -> Array:
        """Of `parameters`."""

    @cached_property
    def parameters(self) -> Array:
        """The coefficients of every equation, and then any ancillary parameters."""
        return self.coefficients

    @property
    def model_covariance(self) -> Array:
        """By the model's own variance. It covers at least the coefficients of every equation."""
        return self.parameter_covariance

    @abstractmethod
    def std_errors(self, contrasts: Array, model_based: bool = False) -> Array:
        """Of each contrast, for bands and predictions. NaN where separation leaves it with no finite value."""

    @abstractmethod
    def infer(self, contrasts: Array, wald: bool = False) -> list[Inferred]:
        """Each contrast, with an interval and the p-value that agrees with it."""

    @abstractmethod
    def tests(self, hypotheses: Sequence[tuple[Array, Array]], wald: bool = False) -> list[Test]:
        """For each pair of constraints, the test that suits the model: of the first, given the second, its subset."""

    # What only some give. A step that uses one requires the capability that is named.

    def score_test(self, constraints: Array) -> Test:
        raise NotApplicable(LIKELIHOOD_TESTS.reason)

    @property
    def diagnostics(self) -> Diagnostics:
        """Each observation's residuals and influence."""
        raise NotApplicable(INFLUENCE.reason)

    @property
    def dispersion(self) -> float:
        """Pearson's statistic over its degrees of freedom."""
        raise NotApplicable(BINOMIAL.reason)

    @property
    def pattern_results(self) -> Any:
        """The statsmodels results of the same fit, with each of `patterns` as one observation."""
        raise NotApplicable(BINOMIAL.reason)

    def by_cut(self) -> "Fitted":
        """An ordinal model with an equation for each cut of its outcome."""
        raise NotImplementedError

    def bootstrap(self) -> Bootstrap:
        raise NotApplicable(RESAMPLES.reason)

    def penalised(self) -> "Fitted":
        """The same model under Firth's penalty."""
        raise NotApplicable("this kind of model has no such penalty.")

    def with_robust_errors(self) -> "Fitted":
        raise NotApplicable("this kind of model has errors of its own.")

    def mean_gap(self, other: "Fitted") -> float:
        """How far, on average, another fit's probabilities for the same cases lie from these.

        With several categories, it is the share of an observation's probability that lies in other ones.
        """
        if self.can(PREDICTS):
            moved = np.abs(self.probability - other.probability)
        elif self.can(CATEGORIES):
            moved = np.abs(self.probabilities - other.probabilities).sum(axis=0) / 2
        else:
            return math.nan
        return float(np.average(moved, weights=self.sample.population.trials))

    def findings(self) -> list[Finding]:
        """What a reader must know of this kind of fit, whatever the steps."""
        return []

    # Other fits of the same kind.

    def refit(self, terms: Sequence[Term] | None = None, sample: Sample | None = None) -> "Fitted":
        """scale() and the splines keep what they learnt from all the cases, so that effects keep their units."""
        formula = self.formula if terms is None else replace(self.formula, terms=list(terms), intercept=True)
        sample = sample or self.sample
        design = Design.learn(formula, sample, self.design.encoding.state)
        return self.info.estimator.fit(self.info, sample, self.account, design)

    def extended(self, columns: Array) -> "Fitted":
        """The model with more columns after its own. `columns` has a row for each, and a value for each row."""
        sample, design = self._with_columns(columns)
        return self.info.estimator.fit(self.info, sample, self.account, design)

    def _with_columns(self, columns: Array) -> tuple[Sample, Design]:
        added = {f"added column {len(self.sample.columns) + index}": column for index, column in enumerate(columns)}
        formula = replace(self.formula, terms=[*self.formula.terms, *((Node("name", name),) for name in added)])
        design = Design(formula, self.design.encoding, self.design.added_columns + len(added))
        return replace(self.sample, columns=self.sample.columns | added), design

    # Tests.

    def test(self, constraints: Array, wald: bool = False) -> Test:
        return self.tests([(constraints, constraints[:0])], wald)[0]

    def term_tests(self, terms: Sequence[Term]) -> list[Test]:
        return self.tests([self.term_hypothesis(term) for term in terms])

    def term_hypothesis(self, term: Term) -> tuple[Array, Array]:
        """Type II: the term after all the others, except those that contain it."""
        relatives = [other for other in self.formula.terms if set(term) < set(other)]
        return self.without([term, *relatives]), self.without(relatives)

    def test_against(self, reduced: "Fitted", constraints: Array) -> Test:
        """The test of the constraints that turn this model into a reduced one, which is fitted already."""
        if self.info.notes.compares_deviances:
            return Test.chi_square(2 * (self.log_likelihood - reduced.log_likelihood), self.rank - reduced.rank)
        return self.test(constraints)

    def test_addition(self, columns: Array) -> tuple[Test, "Fitted"]:
        """Whether more columns improve the model, and the model with them."""
        larger = self.extended(columns)
        return larger.test_against(self, larger.without(larger.formula.terms[-len(columns) :])), larger

    def without(self, terms: Sequence[Term]) -> Array:
        """The constraints that take these terms out of the model."""
        return self.basis.without(self.design.columns_of(terms))

    def without_variable(self, *names: str) -> Array:
        """The constraints under which some variables make no difference. Without a, `a / b` is still b."""
        terms = self.formula.terms
        rests = (tuple(node for node in term if set(names).isdisjoint(node.variables)) for term in terms)
        others = {frozenset(rest): rest for rest in rests if rest}
        if self.formula.intercept and others.keys() <= set(map(frozenset, terms)):
            return self.without([term for term in terms if frozenset(term) not in others])
        formula = replace(self.formula, terms=sorted(others.values(), key=len), intercept=True)
        return self.confined_to(Design.learn(formula, self.sample, self.design.encoding.state))

    def confined_to(self, design: Design) -> Array:
        """The constraints that leave only what this model has in common with another design."""
        return self.basis.confined_to(
            design.matrix(self.sample.columns, len(self.sample)), self.sample.population.trials
        )

    # What the data can determine.

    @property
    def rank(self) -> int:
        """The number of parameters that are estimated."""
        return self.basis.vectors.count

    @property
    def df_model(self) -> int:
        """The number of parameters that the terms add to the null model."""
        return int((~self.aliased).sum()) - ("Intercept" in self.design.names[:1])

    @property
    def df_residual(self) -> int:
        return self.sample.observations - self.rank

    @property
    def rarer_outcome(self) -> int:
        """How often it occurs among the rows that inform the fit, which bounds what a binary outcome can estimate."""
        return min(self.sample.total_events, self.sample.cases - self.sample.total_events)

    @property
    def aliased(self) -> Array:
        """Which of the design's columns are combinations of those before them."""
        return ~self.basis.kept

    @property
    def aliases(self) -> Array:
        """Each aliased column, as a row of multiples of the design's columns."""
        return self.basis.aliases

    def estimable(self, contrasts: Array) -> Array:
        """Whether each contrast has one value, whichever of the aliased columns are the ones left out."""
        return self.basis.estimable(contrasts)

    @property
    def infinite(self) -> Array:
        """Which coefficients separation leaves with no finite value."""
        if not self.is_separated:
            return np.zeros(len(self.aliased), bool)
        return np.isnan(self.std_errors(np.eye(len(self.aliased)), model_based=True))

    def rests_on_one_cluster(self, contrasts: Array) -> Array:
        """Whether each contrast is determined within single clusters, and so has no valid clustered error."""
        return np.zeros(len(contrasts), bool)

    @property
    def wholly_separated(self) -> bool:
        return self.separated is not None and bool(self.separated.all())

    def require_finite(self) -> None:
        if self.is_separated:
            raise NotApplicable(
                f"Separation leaves some coefficients with no finite estimate. {self.remedy_for_separation}"
            )

    # Predictions for the sample.

    @property
    def link(self) -> Link:
        return link_named(self.info.link)

    @cached_property
    def response(self) -> Response:
        """How the parameters give the probability of each outcome."""
        return response_for(self.info.outcome, self.link, self.design.names, self.sample.categories)

    @cached_property
    def probabilities(self) -> Array:
        """A row for each of the response's outcomes."""
        return self.probabilities_at(self.parameters)

    def probabilities_at(self, parameters: Array) -> Array:
        found = np.empty((len(self.response.outcomes), len(self.sample)))
        for rows, _, eta in self.response.in_chunks(parameters, self.design, self.sample.columns, len(self.sample)):
            found[:, rows] = self.response.probabilities(eta)
        return found

    @cached_property
    def certain(self) -> Array:
        """Under separation, a mask of the rows that are known to have their outcome with probability 1."""
        return np.zeros(len(self.sample), bool) if self.separated is None else self.separated

    def link_at(self, parameters: Array) -> Link:
        """For a model whose link has a parameter of its own."""
        return self.link

    @property
    def eta(self) -> Array:
        """The linear predictor. It is computed afresh, as few steps need it and the rows may be many."""
        eta = self.design.linear_predictor(self.sample.columns, len(self.sample), self.coefficients)
        if self.separated is not None:
            eta[self.separated] = np.where(self.sample.events[self.separated] > 0, np.inf, -np.inf)
        return eta

    @cached_property
    def probability(self) -> Array:  # type: ignore[override]
        eta = self.eta
        return join_blocks(lambda rows: self.link.probability(eta[rows]), len(eta), 1)

    def slopes(self) -> Array:
        """How fast each row's expected events rise with its linear predictor."""
        eta, trials = self.eta, self.sample.trials
        return join_blocks(lambda rows: trials[rows] * self.link.density(eta[rows]), len(eta), 1)

    def design_sums(self, groups: Array, multipliers: Array) -> Array:
        """For each group of rows, numbered from 0, a contrast: the sum of the design's rows times their multipliers."""
        return self.basis.vectors.sums_by(groups, multipliers).T @ self.basis.coordinates

    # The sample and the formula.

    @cached_property
    def patterns(self) -> tuple[Sample, Array | slice]:
        """The groups, or the cases pooled by this model's own covariates; and where each is in the sample."""
        return self.sample.pooled(list(self.sample.columns) if self.sample.grouped else self.formula.variables)

    @property
    def frame(self) -> "pandas.DataFrame":
        """The sample's columns, with `events` and `trials`: equal cases are pooled into one row."""
        return self.sample.to_frame()

    def term_named(self, name: str) -> Term:
        def parts(text: str) -> list[str]:
            return sorted(text.replace(" ", "").replace("`", "").split(":"))

        for term in self.formula.terms:
            if parts(term_name(term)) == parts(name):
                return term
        raise InputError(f"{name!r} is not a term of the model. {suggest(name, map(term_name, self.formula.terms))}")

    def predictor_named(self, name: str) -> str:
        if name not in self.formula.predictors:
            raise InputError(f"{name!r} is not a predictor in the model. {suggest(name, self.formula.predictors)}")
        return name

    def label(self, term: Term) -> str:
        wrappers = ("factor", "C", "I", "scale", "cut", "quantiles")
        bare = [node.children[0] if node.is_call("addNA") else node for node in term]
        bare = [node.children[0] if node.is_call(*wrappers) else node for node in bare]
        return " × ".join(map(self._in_words, bare))

    def _in_words(self, node: Node) -> str:
        if node.is_call("ns", "bs"):
            return f"{self._relabelled(node.children[0])} (spline)"
        return str(self._relabelled(node))

    def _relabelled(self, node: Node) -> Node:
        if node.kind == "name":
            return Node("name", self.info.label(node.value))
        return replace(node, children=tuple(map(self._relabelled, node.children)))

    def categories(self, name: str) -> Categorical | None:
        """A variable's levels, if the model treats it as categories."""
        column = self.column(name)
        if isinstance(column, Categorical):
            return column
        return self.shared(_as_categories, name) if name in self.formula.categories else None


def _as_categories(scored: Scored, name: str) -> Categorical:
    return as_categorical(scored.column(name))
