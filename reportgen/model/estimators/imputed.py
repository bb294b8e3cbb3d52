"""Multiple imputation: an estimator that pools the fits of another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from reportgen.data.sample import Account, Array, Sample, is_known
from reportgen.errors import NotApplicable
from reportgen.formula.design import Design
from reportgen.formula.splines import State
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.clustered import cluster_numbers
from reportgen.model.families.links import Link
from reportgen.model.findings import Finding
from reportgen.model.fitted import Fitted
from reportgen.model.imputation.pooling import Pool
from reportgen.model.imputation.stacking import completed, provisionally_filled, rows_of_imputation, stacked
from reportgen.model.inference import Inferred, Test
from reportgen.model.info import ModelInfo
from reportgen.model.method import EffectScale, MethodNotes
from reportgen.model.options import Model, features_of
from reportgen.model.responses import Response
from reportgen.model.solver.basis import Basis, null_space, orthonormal
from reportgen.model.solver.estimate import reaches_into
from reportgen.model.variance.survey import SURVEY

BARTLETT = (
    "Bartlett JW, Seaman SR, White IR, Carpenter JR (2015). Multiple imputation of covariates by fully conditional "
    "specification: accommodating the substantive model. Statistical Methods in Medical Research 24, 462–487."
)
BARNARD = (
    "Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. Biometrika 86, 948–955."
)
IMPUTED = can.Capability(3, "It describes imputations, and the spec has no `impute`.")
_POOLS = frozenset({can.FITTED, can.BINARY, can.PREDICTS, can.CATEGORIES, can.ORDERED, can.ONE_EQUATION})
_CANNOT_TAKE = ("firth", "strata", "grouping", "trials", "quasi")


class MultipleImputation(Estimator):
    def __init__(self, analysis: Estimator) -> None:
        self.analysis = analysis

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.analysis.name

    def suits(self, settings: Model, formula: Formula) -> bool:
        return settings.impute is not None

    def conflicts(self, settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
        yield from self.analysis.conflicts(settings, formula)
        for feature, (key, description) in features_of(settings, formula).items():
            if feature in _CANNOT_TAKE:
                yield key, f"`impute` cannot be combined with {description}. Remove one of the two."
        if formula.may_be_missing:
            yield (
                "formula",
                "addNA() keeps a missing value as a level, and `impute` fills it in. Remove one of the two.",
            )
        assert settings.impute
        if set(settings.impute.auxiliary) & set(formula.outcome.variables):
            yield "impute", "The outcome is always used in imputing. Take it out of `auxiliary`."

    def identifiers(self, settings: Model, formula: Formula) -> list[str]:
        return self.analysis.identifiers(settings, formula)

    def link(self, settings: Model) -> str:
        return self.analysis.link(settings)

    def errors(self, settings: Model) -> str:
        return self.analysis.errors(settings)

    def profiles(self, settings: Model) -> bool:
        return False

    def capabilities(self, info: ModelInfo) -> frozenset[can.Capability]:
        """What follows from the pooled parameters. A statistic of one completed sample would ignore the gaps."""
        of_analysis = self.analysis.capabilities(info)
        return of_analysis & (_POOLS | {SURVEY}) | {IMPUTED}

    def scale(self, info: ModelInfo) -> EffectScale:
        return self.analysis.scale(info)

    def notes(self, info: ModelInfo) -> MethodNotes:
        assert info.impute
        notes, helpers = self.analysis.notes(info), ""
        if info.impute.auxiliary:
            helpers = f", and also used {', '.join(map(info.label, info.impute.auxiliary))}"
        details = (
            f"Missing predictors were imputed {info.impute.imputations} times by chained equations "
            f"({info.impute.iterations} iterations, seed {info.impute.seed}) that were compatible with the model for "
            f"the outcome{helpers}. Estimates were pooled by Rubin's rules, with Barnard and Rubin's df."
        )
        meaning = f"The estimates are pooled over {info.impute.imputations} imputations."
        return replace(
            notes,
            interval="pooled Wald (t)",
            test="pooled Wald",
            symbol="F",
            uses_t=True,
            compares_deviances=False,
            features=(*notes.features, "imputed"),
            meaning=f"{notes.meaning} {meaning}".strip(),
            details=f"{notes.details} {details}".strip(),
            counts="Where a level was imputed, its counts are rounded averages over the imputations, and so may not "
            "add up to the total.",
            references=(*notes.references, BARTLETT, BARNARD),
        )

    def design(self, formula: Formula, sample: Sample, state: dict[str, State] | None = None) -> Design:
        return Design.learn(formula, provisionally_filled(sample, formula.variables), state)

    def prepared(self, info: ModelInfo, sample: Sample, design: Design, spread: Callable[..., Iterable[Any]]) -> Sample:
        for name, derivation in info.derivations.items():
            if derivation.sources and not is_known(sample.columns[name]).all():
                raise NotApplicable(
                    f"{name} is derived from {', '.join(derivation.sources)}, and imputing them apart would break the "
                    "tie between them. Write it in the formula instead, as I(age^2) or cut(age, …)."
                )
        return stacked(info, sample, design, spread)

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return PooledFit(info, sample, account, design)


class PooledFit(Fitted):
    """Its sample is the stack of all the completed samples."""

    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        super().__init__(info, sample, account, design)
        assert info.impute
        self._single, count = info.model_copy(update={"impute": None}), info.impute.imputations
        estimates, roots, unbounded = [], [], []
        separated = np.ones(len(sample), bool)  # in every imputation that has the row
        for number in range(1, count + 1):  # each fit is dropped once it is read, as it holds all its rows
            fit = self._single.estimator.fit(self._single, completed(sample, number, count), account, design)
            assert isinstance(fit, MaximisedFit)
            if number == 1:
                self._first = fit
            if not np.array_equal(fit.parameter_basis.kept, self._first.parameter_basis.kept):
                raise NotApplicable("Some coefficients can be estimated in only some imputations. Merge sparse levels.")
            estimates.append(fit.parameters)
            roots.append(fit.covariance_root)
            unbounded.append((fit.parameter_basis.to_coefficients, fit.estimate.unbounded))
            separated[rows_of_imputation(sample, number)] &= False if fit.separated is None else fit.separated
        first, within_root = self._first, np.transpose(np.linalg.qr(np.hstack(roots).T, mode="r")) / np.sqrt(count)
        self.pool = Pool(np.array(estimates), within_root, first.t_df or max(first.df_residual, 1))
        self._unbounded = [pair for pair in unbounded if pair[1].size]
        self.info = first.info.model_copy(update={"impute": info.impute})
        self.is_separated, self.parameters = bool(self._unbounded), self.pool.mean
        self.separated = separated if separated.any() else None
        self.coefficients = self.parameters[: len(first.coefficients)]
        self.t_df = max(int(np.nanmin([*self.pool.df(np.eye(len(self.parameters))), self.pool.complete_df])), 1)

    @cached_property
    def basis(self) -> Basis:  # type: ignore[override]
        """The first fit's, which knows what is aliased. Its vectors are not those of the stack's rows."""
        return self._first.basis

    @cached_property
    def link(self) -> Link:
        return self._first.link_at(self.parameters)

    @cached_property
    def response(self) -> Response:
        return replace(self._first.response, link=self.link)

    @property
    def rank(self) -> int:
        return self._first.rank

    @property
    def df_model(self) -> int:
        return self._first.df_model

    @cached_property
    def results(self) -> Any:
        from reportgen.model.subclasses.pooled import PooledResults

        each = self._first.to_results
        is_finite, names = self.std_errors(each) > 0, list(self._first.results.model.data.cov_names)
        params, root = each @ self.parameters, each @ self.pool.root
        params[~is_finite], root[~is_finite | self.rests_on_one_cluster(each)] = np.nan, np.nan
        labels = [name if isinstance(name, str) else f"{name[1]} ({name[0]})" for name in names]
        fractions = self.pool.missing_information(each)
        return PooledResults(self.info.outcome.label, labels, params, root, self.pool.df(each), fractions).with_names()

    @property
    def parameter_covariance(self) -> Array:
        return self.pool.root @ self.pool.root.T

    def std_errors(self, contrasts: Array, model_based: bool = False) -> Array:
        """A contrast that is infinite in any one imputation has no pooled value."""
        contrasts = self._first.over_parameters(contrasts)
        errors = (
            self._first.std_errors(contrasts, True)
            if model_based
            else np.linalg.norm(contrasts @ self.pool.root, axis=1)
        )
        for to_coefficients, directions in self._unbounded:
            errors[reaches_into(contrasts @ to_coefficients, directions)] = np.nan
        return errors

    def infer(self, contrasts: Array, wald: bool = False) -> list[Inferred]:
        contrasts, errors = self._first.over_parameters(contrasts), self.std_errors(contrasts)
        estimates = np.where(errors > 0, contrasts @ self.parameters, np.nan)
        errors[np.isnan(estimates) | self.rests_on_one_cluster(contrasts)] = np.nan
        rows = zip(estimates.tolist(), errors.tolist(), self.pool.df(contrasts).tolist(), strict=True)
        return [Inferred.wald(estimate, error, self.info.confidence, df) for estimate, error, df in rows]

    def tests(self, hypotheses: Sequence[tuple[Array, Array]], wald: bool = False) -> list[Test]:
        return [self._test(tested, given) for tested, given in hypotheses]

    def _test(self, tested: Array, given: Array) -> Test:
        to_parameters = self._first.parameter_basis.coordinates
        tested, given = (self._first.on_coordinates(rows) @ to_parameters for rows in (tested, given))
        size = len(tested) - len(given)
        if not size:
            return Test.chi_square(0, 0)
        if not (self.std_errors(tested) > 0).all() or self.rests_on_one_cluster(tested).any():
            return Test(df=size)
        if len(given):  # keep the combinations of the tested rows that are uncorrelated with the given ones
            overlap = given @ self.pool.within_root @ (tested @ self.pool.within_root).T
            tested = null_space(orthonormal(overlap)).T @ tested
        return self.pool.test(tested)

    def estimable(self, contrasts: Array) -> Array:
        return self._first.estimable(contrasts)

    def rests_on_one_cluster(self, contrasts: Array) -> Array:
        return self._first.rests_on_one_cluster(contrasts)

    def units(self) -> Array | None:
        name = self.info.cluster_in(self.formula)
        return cluster_numbers([self.sample.columns[name]]) if name else None

    def findings(self) -> list[Finding]:
        return self._first.findings()

    def confined_to(self, design: Design) -> Array:
        return self._first.confined_to(design)

    def design_sums(self, groups: Array, multipliers: Array) -> Array:
        raise NotApplicable("It is not given for imputed data.")

    def as_observed(self) -> Self:
        assert self.sample.completion
        observed = copy(self)
        Fitted.__init__(observed, self.info, self.sample.completion.observed, self.account, self.design)
        observed.peers = self.peers
        return observed

    def of_complete_cases(self) -> Fitted:
        """The same model, fitted to the rows that have all of its variables."""
        rows = self.as_observed().sample
        rows = rows[np.logical_and.reduce([is_known(rows.columns[name]) for name in self.formula.variables])]
        if not 0 < rows.total_events < rows.cases:
            raise NotApplicable("The complete rows do not have more than one outcome.")
        design = Design.learn(self.formula, rows, self.design.encoding.state)
        return self._single.estimator.fit(self._single, rows, self.account, design)
