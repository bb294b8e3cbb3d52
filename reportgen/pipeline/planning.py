"""What each of a spec's models needs from the data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reportgen.data.options import Variable
from reportgen.data.request import Outcome, Request, SavedReading
from reportgen.data.sql import PARAMETER
from reportgen.errors import InputError, Key, Problem
from reportgen.formula.groups import Groups
from reportgen.formula.syntax import FormulaError
from reportgen.formula.terms import Formula
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.registry import estimator_for
from reportgen.model.options import Clustered, Model
from reportgen.model.saved import SavedModel
from reportgen.pipeline.saved.models import one_reading
from reportgen.spec.options import Spec

_INHERITED = ("fitted", "cluster")  # stands for the key of a column that only a saved model names


@dataclass(frozen=True)
class ModelPlan:
    name: str
    settings: Model
    formula: Formula
    outcome: Outcome
    key: Key  # where the spec gives its formula
    saved: SavedModel | None = None
    scores: bool = False  # nothing is fitted, so a row needs no cluster

    @property
    def estimator(self) -> Estimator:
        return estimator_for(self.settings, self.formula)

    @property
    def identifiers(self) -> list[str]:
        return self.estimator.identifiers(self.settings, self.formula)

    @property
    def imputed(self) -> list[str]:
        """The columns in which a row may have a gap."""
        return [*self.formula.variables, *self.settings.impute.auxiliary] if self.settings.impute else []

    @property
    def sampling_weights(self) -> list[str]:
        return [self.settings.survey.weights] if self.settings.survey else []

    @property
    def required(self) -> list[str]:
        """The columns in which a row must have a value."""
        by = self.settings.grouping.by if self.settings.grouping else []
        predictors = [] if self.settings.impute else self.formula.required
        identifiers = [] if self.scores else self.identifiers
        return [*self.outcome.all_columns, *predictors, *by, *identifiers, *self.sampling_weights]


def plan_models(spec: Spec, folder: Path) -> list[ModelPlan]:
    if spec.formula or spec.models:
        plans = [_planned(name, model, spec.key_of(name, "formula")) for name, model in spec.all_models.items()]
        return [_imputing_from(plans, plan) for plan in plans]
    if spec.fitted:
        plans = [_saved_plan(name, SavedModel.read(folder / path), spec) for name, path in spec.saved_paths.items()]
    else:
        formula = f"{spec.outcome} ~ `{spec.predicted}`"
        settings = Model.model_construct(formula=formula, event=spec.event, weights=spec.weights)
        plans = [_planned("main", settings, ("outcome",))]
    return _scoring(plans, spec.cluster, [])


def _scoring(plans: list[ModelPlan], given: str | None, absent: list[str]) -> list[ModelPlan]:
    """The clusters are the spec's, or else a saved model's own, or else those of another that scores the same rows."""
    own = [plan.saved.cluster if plan.saved and plan.saved.cluster not in absent else None for plan in plans]
    scoring = []
    for plan, inherited in zip(plans, own, strict=True):
        cluster = given or inherited or next(filter(None, own), None)
        errors = Clustered(cluster=cluster) if cluster else "model"
        scoring.append(
            replace(plan, settings=plan.settings.model_copy(update={"standard_errors": errors}), scores=True)
        )
    return scoring


def without_absent_clusters(plans: list[ModelPlan], error: InputError) -> list[ModelPlan] | None:
    """The plans to try next, if the error is that the data lack a saved model's column of clusters."""
    absent = [str(key[-1]) for _, key in error.problems if key[:-1] == _INHERITED]
    in_use = {plan.settings.cluster for plan in plans}
    earlier = [name for plan in plans if plan.saved and (name := plan.saved.cluster) and name not in in_use]
    return _scoring(plans, None, absent + earlier) if absent else None


def _saved_plan(name: str, saved: SavedModel, spec: Spec) -> ModelPlan:
    if saved.about.outcome.categories:
        message = (
            "The saved model has an outcome of several categories, and `fitted` checks the probability of one event. "
            "To score new data with it, use `reportgen predict`."
        )
        raise InputError(Problem(message, ("fitted",)))
    known, (left, _, right) = saved.about.outcome, saved.about.formula.partition("~")
    text = f"{spec.outcome or left.strip()} ~{right}"
    settings = Model.model_construct(formula=text, event=spec.event, weights=spec.weights)
    if not spec.outcome:
        settings.event = spec.event or saved.event
        settings.weights = spec.weights or (known.columns[-1] if known.form in ("frequencies", "proportion") else None)
    planned = _planned(name, settings, ("fitted",), saved.dot)
    formula = replace(planned.formula, groups=Groups())  # it predicts for any cluster, so needs no column of them
    outcome = replace(planned.outcome, known_non_events=known.non_events)
    return replace(planned, formula=formula, outcome=outcome, saved=saved)


def _planned(name: str, settings: Model, key: Key, dot: list[str] | None = None) -> ModelPlan:
    try:
        formula = Formula.parse(settings.formula, dot or [])
    except FormulaError as error:
        raise InputError(Problem(str(error), key)) from None
    weights = None if settings.weights == formula.trials else settings.weights
    columns = [str(part) for part in formula.outcome_parts]
    outcome = Outcome(formula.outcome_form, columns, settings.event, weights, family=settings.family)
    return ModelPlan(name, settings, replace(formula, has_dot=formula.has_dot and dot is None), outcome, key)


def _imputing_from(plans: list[ModelPlan], plan: ModelPlan) -> ModelPlan:
    """A crude model's gaps are filled from all that the adjusted ones know."""
    if not (impute := plan.settings.impute):
        return plan
    known = [*impute.auxiliary, *(name for other in plans for name in other.formula.variables)]
    used = {".", *plan.formula.variables, *plan.formula.outcome.variables}
    impute = impute.model_copy(update={"auxiliary": [name for name in dict.fromkeys(known) if name not in used]})
    return replace(plan, settings=plan.settings.model_copy(update={"impute": impute}))


def with_dot(planned: ModelPlan, others: list[str]) -> ModelPlan:
    return _planned(planned.name, planned.settings, planned.key, others)


def request_for(spec: Spec, models: list[ModelPlan], folder: Path, frame: Any) -> Request:
    named: dict[str, Key] = {}
    for model in models:
        if model.settings.weights:
            named.setdefault(model.settings.weights, spec.key_of(model.name, "weights"))
        for name in model.settings.survey.columns if model.settings.survey else []:
            named.setdefault(name, spec.key_of(model.name, "survey"))
        for name in [*model.required, *model.formula.variables, *model.imputed, *model.formula.removed]:
            named.setdefault(name, model.key)
    named |= {name: step.place for step in spec.steps for name in step.columns() if name not in named}
    named |= {name: ("segments",) for name in spec.segments if name not in named}
    for name in (name for model in models if model.scores for name in model.identifiers):
        named.setdefault(name, ("standard_errors",) if spec.cluster else (*_INHERITED, name))
    numbers = {name for model in models for name in model.formula.variables if name not in model.formula.categories}
    labels = {name for model in models for name in [*model.formula.categories, *model.identifiers]}
    outcomes = {model.outcome.columns[0] for model in models if model.outcome.form == "single"}
    row_by_row = any(model.outcome.form != "single" or model.outcome.weights for model in models)
    request = Request(
        options=spec.data,
        folder=folder,
        params={name: value or "" for name, value in spec.params.items()},
        variables=spec.variables,
        frame=frame,
        named=named,
        labels=frozenset((labels | set(spec.segments)) - numbers),
        outcomes=frozenset(outcomes),
        computed={name: sql for model in models for name, sql in model.formula.computed.items()},
        everything=any(model.formula.has_dot for model in models),
        keep_rows=row_by_row or wants_row_numbers(spec) or bool(spec.holdout and spec.holdout.fraction),
        holdout=spec.holdout.where if spec.holdout else None,
    )
    if not spec.fitted:
        return request
    saved = one_reading({model.name: model.saved for model in models if model.saved}, spec.data.derive)
    # An outcome that the spec itself names must be there: it is more likely misspelt than awaited.
    outcome = models[0].outcome
    return as_when_fitted(request, saved, None if spec.outcome or outcome.form == "cbind" else outcome.columns[0])


def wants_row_numbers(spec: Spec) -> bool:
    return any(step.needs_row_numbers for step in spec.steps)


def as_when_fitted(request: Request, saved: SavedModel, awaited: str | None = None) -> Request:
    """New data are read as the model's own were, except where the request says otherwise."""
    variables = dict(request.variables)
    for name, then in saved.reading.items():
        now = variables.get(name, Variable())
        variables[name] = now.over(then).model_copy(update={"levels": then.levels | now.levels})
    options = request.options.model_copy(update={"derive": saved.derive | request.options.derive})
    for name, expression in options.derive.items():
        for absent in (each for each in PARAMETER.findall(expression) if each not in request.params):
            message = (
                f"The saved model derives {name} with the parameter {absent!r}, so it needs its value for these data. "
                f"Give it as --param {absent}=VALUE, and in a spec declare it under `params`."
            )
            raise InputError(Problem(message, ("fitted",)))
    kinds = {name: variable.kind for name, variable in saved.about.variables.items()}
    fitted = SavedReading(
        kinds, frozenset(saved.derive.keys() - request.options.derive.keys()), saved.decimal == ",", awaited
    )
    return replace(request, options=options, variables=variables, optional=frozenset(saved.reading), fitted=fitted)
