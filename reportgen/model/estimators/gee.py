"""Generalised estimating equations with an exchangeable working correlation, as R's `geepack::geeglm`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen import limits
from reportgen.data.sample import Account, Array, Sample
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.families.clustered import Clusters, cluster_numbers
from reportgen.model.families.exchangeable import ExchangeableEquations, Linearised, Solution
from reportgen.model.findings import Finding, note
from reportgen.model.fitted import Fitted
from reportgen.model.influence import Observations
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.options import Model
from reportgen.model.solver.estimate import Estimate

WORKING_CORRELATION = can.Capability(3, "It is for a model fitted with `method: gee`.")
LIANG = "Liang K-Y, Zeger SL (1986). Longitudinal data analysis using generalized linear models. Biometrika 73, 13–22."


class EstimatingEquations(Estimator):
    name = "gee"
    title = "GEE"
    takes = frozenset({"gee", "cluster", "link", "weights", "trials", "offset"})
    claims = frozenset({can.FITTED, can.BINARY, can.PREDICTS, can.UNWEIGHTED, WORKING_CORRELATION})

    def suits(self, settings: Model, formula: Formula) -> bool:
        return settings.method == self.name

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return EstimatingEquationsFit(info, sample, account, design)

    def conflicts(self, settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
        if conflicts := list(super().conflicts(settings, formula)):
            yield from conflicts
        elif not settings.cluster:
            yield "method", "GEE needs to know which rows belong together. Add `standard_errors: {cluster: COLUMN}`."

    def errors(self, settings: Model) -> str:
        return "gee"

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes, cluster = super().notes(info), info.label(info.cluster or "")
        return replace(
            notes,
            regression=f"population-averaged {notes.regression}",
            fitting=f"generalised estimating equations with an exchangeable working correlation within each {cluster}",
            features=("GEE", *notes.features),
            meaning=(
                f"Each {info.effect} is averaged over the population: it compares {info.unit.many} whatever their "
                f"{cluster}, and is not the effect within one {cluster}."
            ),
            likelihood="GEE has no likelihood, and so no AIC or BIC.",
            fitting_references=(LIANG,),
        )


class EstimatingEquationsFit(MaximisedFit):
    """It starts from the fit that takes the rows as independent. Rows which that fit separates stay separated."""

    solution: Solution | None = None  # None if every row is separated

    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        assert info.cluster
        self.cluster_of_row = cluster_numbers([sample.columns[info.cluster]])
        self.cluster_sizes = np.bincount(self.cluster_of_row, None if sample.grouped else sample.trials)
        super().__init__(info, sample, account, design)
        self.log_likelihood = np.nan

    def likelihood(self) -> Linearised:
        sample, offset = self.sample, self.design.offset(self.sample.columns)
        independent = Estimate(BinomialLikelihood(self.basis.vectors, sample.events, sample.trials, offset, self.link))
        rest, separated = independent.likelihood, independent.separated_rows
        assert isinstance(rest, BinomialLikelihood)
        if not rest.size:
            nothing = Linearised(np.empty(0), np.empty((0, 0)), np.empty((0, 0)))
            return nothing.within(independent)
        cluster = self.cluster_of_row if separated is None else self.cluster_of_row[~separated]
        clusters = Clusters.of(rest.vectors[:], rest.events, rest.trials, rest.offset, cluster)
        self.solution = ExchangeableEquations(clusters, self.link, sample.grouped).solve(
            independent.optimum.coordinates
        )
        solved = Linearised(self.solution.coordinates, self.solution.information, self.solution.scores)
        return solved.within(independent) if independent.is_separated else solved

    def findings(self) -> list[Finding]:
        if not (self.solution and self.solution.fell_back):
            return super().findings()
        message = (
            "No exchangeable correlation suits these clusters, so the working correlation is 0. The estimates and "
            "their robust errors are still valid."
        )
        return [*super().findings(), note("working_independence", message)]

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.gee import ExchangeableResults

        return ExchangeableResults(
            self._model, parameters, covariance_root, self.solution.scale if self.solution else 1
        )

    @cached_property
    def _model(self) -> Any:
        import pandas as pd

        from reportgen.model.subclasses.gee import ExchangeableGEE
        from reportgen.model.subclasses.glm import named_design

        sample, each = self.sample, Observations.of(self.sample)
        limits.require_memory(8 * sample.observations * (self.rank + 20), f"GEE on {sample.observations:,} rows")
        copies = 1 if each.frequencies is None else each.frequencies.astype(int)
        rows = np.repeat(np.arange(len(sample))[each.row], copies)
        columns = {name: sample.columns[name][rows] for name in self.formula.variables}
        return ExchangeableGEE(
            pd.Series(np.repeat(each.events / each.trials, copies), name=self.info.outcome.label),
            named_design(self.design, self.basis.kept, columns, len(rows)),
            self.link,
            self.solution.correlation if self.solution else 0,
            groups=self.cluster_of_row[rows],
            offset=self.design.offset(columns),
            weights=sample.trials if sample.grouped else None,
        )
