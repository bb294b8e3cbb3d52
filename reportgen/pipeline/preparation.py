"""From a spec and its data to one analysis for each segment."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.data.disclosure import Disclosure
from reportgen.data.expressions.derived import derivations_of
from reportgen.data.outcome import Counts, are_single_cases, counts_of
from reportgen.data.patterns import Layout, Patterns
from reportgen.data.reader import DUCKDB_VERSION
from reportgen.data.shared_source import SharedSource
from reportgen.data.survey.sampling import read_design, with_positive_weights
from reportgen.data.table import TypedTable, with_table
from reportgen.data.totals.sums import SeekTotals, forbid_totals
from reportgen.errors import InputError, NotApplicable, Problem
from reportgen.formula.transforms import texts_sought
from reportgen.model.info import ModelInfo
from reportgen.pipeline.analysis import Analysis, Subject
from reportgen.pipeline.eligible import eligible_rows
from reportgen.pipeline.fingerprints import fingerprints, rows_hash
from reportgen.pipeline.holdout import add_test_rows, set_test_rows_aside
from reportgen.pipeline.planning import (
    ModelPlan,
    plan_models,
    request_for,
    wants_row_numbers,
    with_dot,
    without_absent_clusters,
)
from reportgen.pipeline.prepared import Prepared
from reportgen.pipeline.saved import scoring
from reportgen.pipeline.saved.clusters import settle_clusters
from reportgen.pipeline.saved.models import joint_digest, was_fitted_to
from reportgen.pipeline.saved.recipe import recipe_of
from reportgen.pipeline.saved.saving import Recipe
from reportgen.pipeline.withholding import is_too_small, small_segments
from reportgen.spec.options import Spec


def prepare(spec: Spec, folder: Path, frame: Any = None, source: SharedSource | None = None) -> Prepared:
    models = plan_models(spec, folder)
    while True:
        try:
            return _prepared(spec, models, folder, frame, source)
        except InputError as error:
            if not (fewer := without_absent_clusters(models, error)):
                raise
            models = fewer


def _prepared(spec: Spec, models: list[ModelPlan], folder: Path, frame: Any, source: SharedSource | None) -> Prepared:
    def use(table: TypedTable) -> Prepared:
        analyses, source = _analyses(spec, models, table), table.reader.describe()
        for subject in analyses[0].subjects:
            subject.recipe = replace(subject.recipe, data_hash=source.hash, rows_used=subject.account.rows_used)
            if subject.saved:
                subject.info.in_sample = was_fitted_to(subject.saved, subject.sample, subject.account, source.hash)
        variables = [
            name
            for subject in analyses[0].subjects
            for name in [*subject.info.outcome.columns, *subject.formula.variables]
        ]
        return Prepared(
            analyses=analyses,
            source=source,
            duckdb_version=DUCKDB_VERSION,
            saved_hash=joint_digest([folder / path for path in spec.saved_paths.values()]),
            files=table.reader.files,
            rows_hash=rows_hash(table, variables) if spec.history else None,
            fingerprints=fingerprints(table, variables, spec.segments) if spec.history else [],
            segments_left_out=scoring.left_out_by_choice(table, spec.segments) if spec.fitted else [],
        )

    outcomes = [model.outcome for model in models]
    request = replace(
        request_for(spec, models, folder, frame),
        may_have_totals=any(len(each.all_columns) > 1 or each.family != "binomial" for each in outcomes),
        shown_params=spec.shown_params,
        hide_conditions=spec.output.hide_spec,
    )
    try:
        return with_table(request, use, source)
    except SeekTotals:
        return with_table(replace(request, may_have_totals=True), use, source)


def _analyses(spec: Spec, models: list[ModelPlan], table: TypedTable) -> list[Analysis]:
    dots = {model.name: _dot(spec, model, table) for model in models if model.formula.has_dot}
    models = [with_dot(model, dots[model.name]) if model.name in dots else model for model in models]
    for model in models:
        _forbid_missed_labels(model, table)
    is_test = set_test_rows_aside(spec, models, table) if spec.holdout else None
    required = _unique([name for model in models for name in model.required])
    if is_waiting := bool(spec.fitted) and scoring.awaits_outcomes(table, models[0]):
        required.remove(models[0].outcome.columns[0])
    extras = _unique([name for step in spec.steps for name in step.columns()])
    optional = sorted(name for model in models for name in [*model.formula.may_be_missing, *model.imputed])
    optional += [name for model in models if model.scores for name in model.identifiers]
    patterns = Patterns(table, required, spec.segments)
    accounts = patterns.accounts(_unique(required + optional + extras))
    if spec.predicted:
        field = table[spec.predicted]
        is_probability = f"{field.sql} BETWEEN 0 AND 1" if field.kind == "numeric" else "false"
        table.forbid(field, f"{patterns.kept} AND NOT {is_probability}", "is not a probability between 0 and 1.")
    analyses = {segment: Analysis(patterns.label(segment), [], spec.steps) for segment in accounts}
    for model in models:
        saved = model.saved
        if saved and is_waiting:
            counts = scoring.counts_without_outcomes(table, model, saved)
        else:
            _require_distinct(model, table)
            forbid_totals(table, model.outcome, model.formula.variables, patterns.kept)
            counts = counts_of(table, model.outcome, patterns.kept)
            if saved:
                scoring.require_known_outcomes(table, model, saved, counts, patterns.kept)
        for name in model.identifiers:
            if name not in model.formula.variables:
                patterns.use_as_labels(name)
        design = None
        if survey := model.settings.survey:
            counts, design = with_positive_weights(table, survey, counts), read_design(table, patterns, survey)
        layout = _layout(spec, model, models, counts, extras)
        variables = {name: patterns.describe(name) for name in [*layout.columns, *extras]}
        for name in variables.keys() - model.formula.variables:  # its levels may be names, and nothing needs them
            variables[name].levels = []
        info = _model_info(spec, model, counts, variables, are_single_cases(table, counts, patterns.kept))
        info.derivations = derivations_of(table, model.formula.variables)
        recipe = (
            recipe_of(model.formula, model.outcome, dots.get(model.name, []), table)
            if info.origin == "fitted"
            else Recipe()
        )
        samples = patterns.samples(layout)
        for segment, analysis in analyses.items():
            sample, removed = samples.get(segment) or (samples[()][0][:0], [])
            sample, account = replace(sample, survey=design), accounts[segment]
            for removal in removed:
                account = account.without(removal)
            analysis.subjects.append(
                Subject(info, model.formula, sample, account, Recipe() if segment else recipe, saved)
            )
        subjects = {segment: analysis.subjects[-1] for segment, analysis in analyses.items()}
        has_gaps = accounts[()].incomplete or model.formula.may_be_missing or model.imputed
        if not spec.predicted and (has_gaps or layout.min_trials > 1):
            for segment, eligible in eligible_rows(table, model, counts.info, spec.segments).items():
                subjects[segment].eligible = eligible
        if model.scores and info.cluster:
            settle_clusters(list(subjects.values()), info.cluster)
        if saved:
            scoring.settle_rows(subjects, saved, patterns, spec.unseen_levels == "skip", is_waiting)
        elif spec.segments and info.origin == "fitted":
            _share_state(list(subjects.values()))
        _mark_withheld(list(analyses.values()), info.disclosure)
    if is_test:
        add_test_rows(list(analyses.values()), spec, models, table, is_test)
    return list(analyses.values())


def _share_state(subjects: list[Subject]) -> None:
    """So that a coefficient of scale(x), or of a spline, means the same in every segment."""
    overall = subjects[0]
    with suppress(InputError, NotApplicable):  # the overall fit reports these
        state = (
            overall.info.estimator.design(overall.formula, overall.sample).encoding.state
            if overall.sample.cases
            else None
        )
        for subject in subjects:
            subject.state = state


def _mark_withheld(analyses: list[Analysis], disclosure: Disclosure) -> None:
    """For the model that was added last."""
    overall, *subjects = (analysis.subjects[-1] for analysis in analyses)
    overall.withheld = is_too_small(overall.described, disclosure)
    segments, samples = [analysis.segment for analysis in analyses[1:]], [subject.described for subject in subjects]
    for subject, is_small in zip(subjects, small_segments(segments, samples, disclosure), strict=True):
        subject.withheld = is_small
    in_tiny = sum(sample.cases for sample in samples if sample.cases < disclosure.min_cases)
    if overall.info.origin == "fitted" and not overall.withheld and in_tiny > overall.described.cases / 2:
        message = (
            f"Most cases are in segments of fewer than {disclosure.min_cases}, whose names would describe individuals. "
            "Group the column's values first, under `derive`."
        )
        raise InputError(Problem(message, ("segments",)))


def _unique(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _dot(spec: Spec, model: ModelPlan, table: TypedTable) -> list[str]:
    """Every column that has no other role, under the formula's own spelling where it has one."""
    outcome = [name for part in model.formula.outcome_parts for name in part.variables]
    roles = [*outcome, *spec.segments, *filter(None, [model.settings.weights]), *model.identifiers]
    roles += model.settings.survey.columns if model.settings.survey else []
    roles += [name for name in table.names if re.fullmatch(r"Unnamed: \d+", name)]  # pandas' row numbers
    taken = {table[name].sql for name in roles if name in table}
    spelt = {table[name].sql: name for name in [*model.formula.variables, *model.formula.removed]}
    return [spelt.get(table[name].sql, name) for name in table.names if table[name].sql not in taken]


def _forbid_missed_labels(model: ModelPlan, table: TypedTable) -> None:
    """As in `where`, a comparison such as g == "b" must not quietly miss the rows that it means."""
    for node in (node for factor in model.formula.factors for node in factor.walk()):
        if not (texts := texts_sought(node)) or node.children[0].kind != "name":
            continue
        if problem := table.missed_labels(table[node.children[0].value], texts):
            raise InputError(Problem(f"In {node}, {problem}", model.key))


def _require_distinct(model: ModelPlan, table: TypedTable) -> None:
    outcome = table[model.outcome.columns[0]].sql
    if name := next((name for name in model.formula.predictors if table[name].sql == outcome), None):
        raise InputError(Problem(f"{name!r} is the outcome, so it cannot also be a predictor.", model.key))


def _layout(spec: Spec, model: ModelPlan, models: list[ModelPlan], counts: Counts, extras: list[str]) -> Layout:
    columns = [*model.formula.variables, *model.identifiers, *model.sampling_weights, *model.imputed]
    if model.settings.errors == "quasi" and not (counts.grouped or model.settings.grouping):
        message = "Quasi-binomial errors need groups: one case a row cannot show dispersion. Add `grouping`."
        raise InputError(Problem(message, spec.key_of(model.name, "standard_errors")))
    if grouping := model.settings.grouping:
        # Models that share a grouping share their groups, so that `min_trials` leaves them the same rows.
        sharing = [name for other in models if other.settings.grouping is grouping for name in other.formula.variables]
        if grouping.by and (absent := [name for name in columns if name not in grouping.by]):
            message = f"`grouping.by` must include {absent[0]!r}, as the model uses it."
            raise InputError(Problem(message, spec.key_of(model.name, "grouping")))
        return Layout(
            counts, _unique(grouping.by or [*sharing, *columns]), True, grouping.min_trials, wants_row_numbers(spec)
        )
    if any(step.across_models for step in spec.steps):
        columns += [name for other in models for name in other.formula.variables]
    return Layout(counts, _unique(columns + extras), row_numbers=wants_row_numbers(spec))


def _model_info(spec: Spec, model: ModelPlan, counts: Counts, variables: dict, are_cases: bool) -> ModelInfo:
    settings, saved = model.settings, model.saved
    return ModelInfo(
        name=model.name,
        origin="saved" if saved else "predicted" if spec.predicted else "fitted",
        formula=model.formula.text,
        link=saved.about.link if saved else model.estimator.link(settings),
        method=model.estimator.name,
        errors=model.estimator.errors(settings),
        cluster=settings.cluster,
        survey=settings.survey,
        impute=settings.impute,
        intervals=spec.interval if model.estimator.profiles(settings) else "wald",
        confidence=spec.confidence,
        outcome=counts.info,
        variables=variables,
        predictors=model.formula.predictors,
        grouped=counts.grouped or settings.grouping is not None,
        disclosure=Disclosure(min_cases=spec.output.min_cases if are_cases else 1, min_count=spec.output.min_count),
        study=spec.study.with_noun_of(saved.about.study) if saved else spec.study,
        exposure=spec.exposure,
        statements=spec.conditions.model_dump(exclude_none=True),
    )
