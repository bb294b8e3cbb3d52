"""What a step is given: probabilities for a sample and, if a model was fitted to it, that model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from reportgen.data.sample import Account, Array, Categorical, Column, Sample, as_categorical
from reportgen.data.tally import Tally
from reportgen.errors import InputError, NotApplicable, suggest
from reportgen.formula.design import Design
from reportgen.formula.syntax import Node
from reportgen.formula.terms import Term, term_name
from reportgen.model.families.links import Link, link_named
from reportgen.model.inference import Inferred, Test
from reportgen.model.info import ModelInfo
from reportgen.model.saved import SavedModel
from reportgen.model.solver.basis import Basis
from reportgen.model.solver.blocks import join_blocks
from reportgen.model.solver.estimate import Estimate, Inference
from reportgen.model.solver.likelihood import Likelihood

T = TypeVar("T")


class Scored:
    """A sample with a probability for each pattern, from any source."""

    probability: Array

    def __init__(self, info: ModelInfo, sample: Sample, account: Account) -> None:
        self.info, self.sample, self.account = info, sample, account
        self.segment: dict[str, str] = {}
        self.saved: SavedModel | None = None
        self.spread: Callable[..., Iterable[Any]] = map  # runs independent tasks, on other cores if there are any
        self._shared: dict[Any, Any] = {}

    def shared(self, compute: Callable[..., T], *arguments: Any) -> T:
        """compute(self, *arguments), done once however many steps ask."""
        if (key := (compute, *arguments)) not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    @cached_property
    def ranking(self) -> Tally:
        return Tally.of(self.probability, self.sample.events, self.sample.trials)

    def column(self, name: str) -> Column:
        if name not in self.sample.columns:
            raise NotApplicable(f"The rows are grouped without {name}. Add it to `grouping.by`.")
        return self.sample.columns[name]

    def units(self) -> Array | None:
        """Each pattern's independent unit, where that is not the single case."""
        if self.info.errors == "quasi":
            return np.arange(len(self.sample))
        return _codes(self.sample.columns[self.info.cluster]) if self.info.cluster else None


class Fitted(Scored):
    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        super().__init__(info, sample, account)
        self.design, self.formula = design, design.formula
        self.peers: Sequence[Fitted] = []  # all the models of the same data
        basis = Basis.of(self.design.matrix(sample.columns, len(sample)), sample.trials)
        if not basis.vectors.count:
            raise NotApplicable("Every column of the model is zero, so there is nothing to estimate.")
        offset, firth = self.design.offset(sample.columns), info.method == "firth"
        likelihood = Likelihood(basis.vectors, sample.events, sample.trials, offset, info.link, firth)
        clusters = self.units() if info.cluster else None
        inference = Inference(info.confidence, info.intervals == "profile", info.errors, sample.grouped, clusters)
        self.estimate = Estimate(basis, likelihood, inference)
        self._inferred: dict[bytes, Inferred] = {}

    def refit(self, terms: Sequence[Term] | None = None, sample: Sample | None = None, **settings: Any) -> "Fitted":
        """scale() and the splines keep what they learnt from all the cases, so that effects keep their units."""
        formula = self.formula if terms is None else replace(self.formula, terms=list(terms), intercept=True)
        sample = sample or self.sample
        design = Design.learn(formula, sample, self.design.encoding.state)
        return Fitted(self.info.model_copy(update=settings), sample, self.account, design)

    @property
    def link(self) -> Link:
        return link_named(self.info.link)

    @property
    def eta(self) -> Array:
        """Computed afresh, as few steps need it and the rows may be many."""
        eta = self.design.linear_predictor(self.sample.columns, len(self.sample), self.estimate.coefficients)
        if (separated := self.estimate.separated) is not None:
            eta[separated] = np.where(self.sample.events[separated] > 0, np.inf, -np.inf)
        return eta

    @cached_property
    def probability(self) -> Array:  # type: ignore[override]
        eta = self.eta
        return join_blocks(lambda rows: self.link.probability(eta[rows]), len(eta), 1)

    @cached_property
    def patterns(self) -> tuple[Sample, Array | slice]:
        """The groups, or the cases pooled by this model's own covariates; and where each is in the sample."""
        return self.sample.pooled(list(self.sample.columns) if self.sample.grouped else self.formula.variables)

    def require_finite(self) -> None:
        if self.estimate.separated is not None:
            raise NotApplicable("Separation leaves some coefficients with no finite estimate. Try `method: firth`.")

    def infer(self, contrasts: Array) -> list[Inferred]:
        new = {row.tobytes(): row for row in contrasts if row.tobytes() not in self._inferred}
        if new:
            self._inferred.update(zip(new, self.estimate.infer(np.array(list(new.values()))), strict=True))
        return [self._inferred[row.tobytes()] for row in contrasts]

    def without(self, terms: Sequence[Term]) -> Array:
        """The constraints that take these terms out of the model."""
        return self.estimate.basis.without(self.design.columns_of(terms))

    def without_variable(self, name: str) -> Array:
        """The constraints under which a variable makes no difference. Without a, `a / b` is still b."""
        terms = self.formula.terms
        rests = (tuple(node for node in term if name not in node.variables) for term in terms)
        others = {frozenset(rest): rest for rest in rests if rest}
        if self.formula.intercept and others.keys() <= set(map(frozenset, terms)):
            return self.without([term for term in terms if frozenset(term) not in others])
        formula = replace(self.formula, terms=sorted(others.values(), key=len), intercept=True)
        design = Design.learn(formula, self.sample, self.design.encoding.state)
        return self.estimate.basis.confined_to(design.matrix(self.sample.columns, len(self.sample)), self.sample.trials)

    def term_tests(self, terms: Sequence[Term]) -> list[Test]:
        """Type II: each term after all the others, except those that contain it."""
        pairs = []
        for term in terms:
            relatives = [other for other in self.formula.terms if set(term) < set(other)]
            pairs.append((self.without([term, *relatives]), self.without(relatives)))
        return self.estimate.tests(pairs)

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
        bare = [node.children[0] if node.is_call("factor", "C", "I", "scale") else node for node in term]
        return " × ".join(str(self._relabelled(node)) for node in bare)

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


def tally_of(scored: Scored, name: str) -> Tally:
    """For `Scored.shared`. A category's values are its codes."""
    return Tally.of(_codes(scored.column(name)), scored.sample.events, scored.sample.trials)


def _as_categories(scored: Scored, name: str) -> Categorical:
    return as_categorical(scored.column(name))


def _codes(column: Column) -> Array:
    return column.codes if isinstance(column, Categorical) else column
