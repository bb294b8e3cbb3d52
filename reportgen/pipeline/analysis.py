"""One segment's analysis: fit each model, and run each step. This is the task that a worker is given."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic_core import from_json

from reportgen.data.sample import Account, Sample
from reportgen.errors import FitError, InputError, NotApplicable, Problem
from reportgen.formula.design import Design
from reportgen.formula.splines import State
from reportgen.formula.terms import Formula
from reportgen.model.capabilities import PROBABILITIES
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.saved import SavedModel
from reportgen.model.scored import Scored
from reportgen.model.solver.blocks import using_cores
from reportgen.model.tiny_levels import refuse_tiny_levels
from reportgen.pipeline.saved.saving import Recipe, saved_from
from reportgen.pipeline.withholding import without_small_groups
from reportgen.results import NO_OUTCOMES, OTHER_REFERENCE, Entry, Segment
from reportgen.steps.base import Step, warning
from reportgen.steps.shared.estimability import estimability, few_events


@dataclass
class Subject:
    """One model, with its rows."""

    info: ModelInfo
    formula: Formula
    sample: Sample
    account: Account
    recipe: Recipe
    saved: SavedModel | None = None
    held_out: Sample | None = None  # the test rows
    withheld: bool = False  # it has too few cases to be described
    eligible: Sample | None = None  # with the rows that lack a value, if there are any
    state: dict[str, State] | None = None  # what scale(), poly() and splines learnt from all the segments

    @property
    def described(self) -> Sample:
        """The rows that a report tells of: those with outcomes or, until there are any, the rest."""
        return self.sample if self.sample.cases else self.eligible or self.sample

    @property
    def cases_scored(self) -> int:
        """By its saved model, with an outcome or without."""
        assert self.saved
        return self.saved.scorable(self.eligible).cases if self.eligible else self.sample.cases


@dataclass
class Analysis:
    segment: Segment
    subjects: list[Subject]
    steps: list[Step]

    def tasks(self) -> Iterable[tuple[Subject, Step]]:
        for subject in self.subjects:
            for step in self.steps:
                if step.is_wanted_for(subject.info) and (subject is self.subjects[-1] or not step.across_models):
                    yield subject, step

    def entry(self, subject: Subject, step: Step, **outcome: Any) -> Entry:
        options = step.model_dump(mode="json", exclude_unset=True)
        position = next(index for index, each in enumerate(self.steps) if each is step)
        return Entry(
            segment=self.segment, model=subject.info.name, step=step.name, options=options, position=position, **outcome
        )


@dataclass
class Analysed:
    entries: list[Entry]
    models: dict[str, SavedModel] = field(default_factory=dict)
    designs: dict[str, Design] = field(default_factory=dict)
    fits: dict[str, Fitted] = field(default_factory=dict)

    def warn_of_other_references(self, all_rows: "Analysed") -> None:
        """Where a segment lacks a reference level, its terms keep their names and change their meaning."""
        for entry in self.entries:
            if entry.status != "ok" or not entry.settings.names_terms:
                continue
            design, overall = self.designs[entry.model], all_rows.designs.get(entry.model)
            for factor, level in design.encoding.references.items():
                usual = overall.encoding.references.get(factor, level) if overall else level
                if usual != level and len(design.encoding.levels[factor]) > 1:
                    message = f"The terms of {factor} compare with {level} here, and with {usual} in the whole."
                    entry.findings.append(warning(OTHER_REFERENCE, message))
                    entry.findings[-1].terms = design.resting_on(factor)


def analyse(
    analysis: Analysis, cores: int = 1, spread: Callable[..., Iterable[Any]] = map, keep_fits: bool = False
) -> Analysed:
    """`keep_fits` is for an analysis that stays in this process, as a fit holds all its rows."""
    with using_cores(cores), np.errstate(all="ignore"):
        fits = {subject.info.name: _attempt(_fit, analysis, subject, spread) for subject in analysis.subjects}
        fitted = [fit for fit in fits.values() if isinstance(fit, Fitted)]
        scored = [fit for fit in fits.values() if isinstance(fit, Scored)]
        for peer in scored:
            peer.peers, peer.spread = scored, spread
        if not analysis.segment and not scored:
            raise next(fit for fit in fits.values() if isinstance(fit, Exception))
        done = Analysed([_run(analysis, subject, step, fits[subject.info.name]) for subject, step in analysis.tasks()])
        for fit in fitted:
            _add_unreported([entry for entry in done.entries if entry.model == fit.info.name], fit)
        done.designs = {fit.info.name: fit.design for fit in fitted}
        for subject in analysis.subjects:
            if (
                isinstance(model := fits[subject.info.name], Fitted)
                and model.can(PROBABILITIES)
                and not analysis.segment
            ):
                done.models[subject.info.name] = saved_from(model, subject.recipe, subject.eligible)
        if keep_fits:
            done.fits = {fit.info.name: fit for fit in fitted}
        for peer in scored:  # break the cycle, so that the memory goes now
            peer.peers, peer.spread = [], map
        return done


def _add_unreported(entries: list[Entry], fit: Fitted) -> None:
    """What the data cannot support is told whatever the steps. If none has told it, the account of the data does."""
    reported = {finding.code for entry in entries for finding in entry.findings}
    account = next(entry for entry in entries if entry.settings.always)
    account.findings += [each for each in [*estimability(fit), *few_events(fit)] if each.code not in reported]


def broken(analysis: Analysis, error: Exception) -> Analysed:
    """What stands for an analysis whose worker died."""
    return Analysed([analysis.entry(subject, step, **_failure(error)) for subject, step in analysis.tasks()])


def require_fittable(subject: Subject) -> None:
    """Raises NotApplicable if the data are too thin for the model."""
    sample, info = subject.sample, subject.info
    if not (sample.cases or (info.origin == "saved" and subject.eligible and subject.eligible.cases)):
        raise NotApplicable("No rows are left. See the conditions, the missing values and `min_trials`.")
    if subject.withheld:
        disclosure = info.disclosure
        reason = f"The data have {disclosure.rule}, too few to describe"
        if disclosure.min_count > 1:  # it is not said which, as that too would tell
            reason = f"The data have {disclosure.rule}, or would give away a segment that has"
        raise NotApplicable(f"{reason} ({disclosure.setting}).")
    if sample.category is not None:
        if len(sample.categories) == 1:
            raise NotApplicable(f"{info.outcome.label} is always “{sample.categories[0]}”, so nothing can be fitted.")
    elif info.origin == "fitted" and sample.total_events in (0, sample.cases):
        share = "Every one" if sample.total_events else "None"
        raise NotApplicable(
            f"{share} of the {info.unit.counted(sample.cases)} has the event ({info.event}), so nothing can be fitted."
        )


def require_sensible(design: Design, sample: Sample) -> None:
    """In the data as a whole, these are mistakes in the spec."""
    for name, levels in design.encoding.levels.items():
        if len(levels) == 1:
            raise InputError(f"{name} has only one level, {levels[0]!r}, in the rows used. Take it out of the formula.")
        if len(levels) > max(20, sample.cases / 2):
            raise InputError(
                f"{name} has {len(levels):,} levels in {sample.cases:,} observations. Is it an identifier? If it "
                "tells which rows belong together, use strata() for matched sets, or (1 | column) for clusters."
            )
    refuse_tiny_levels(design, sample)


def _fit(analysis: Analysis, subject: Subject, spread: Callable[..., Iterable[Any]]) -> Scored:
    info, sample = subject.info, subject.sample
    try:
        require_fittable(subject)
        if info.origin != "fitted":
            scored, saved = Scored(info, sample, subject.account), subject.saved
            scored.segment, scored.saved = analysis.segment, saved
            scored.eligible = subject.eligible or sample
            given = saved.probability(sample.columns, len(sample)) if saved else sample.columns[info.predictors[0]]
            scored.probability = np.asarray(given)
            return scored
        design = info.estimator.design(subject.formula, sample, subject.state)
        if not analysis.segment:
            require_sensible(design, sample)
        elif sample.cases <= len(design.coefficients):
            raise NotApplicable(
                f"There are only {info.unit.counted(sample.cases)} for {len(design.coefficients)} coefficients."
            )
        sample = info.estimator.prepared(info, design.with_missing_levels(sample), design, spread)
        fit = info.estimator.fit(info, sample, subject.account, design)
        fit.held_out = subject.held_out
        return fit
    except NotApplicable as reason:
        raise reason if analysis.segment else InputError(str(reason)) from None


def _attempt(work: Callable[..., Any], analysis: Analysis, *arguments: Any) -> Any:
    """The result, or the exception. What is wrong for the data as a whole stops the job."""
    try:
        return work(analysis, *arguments)
    except InputError as error:
        if not analysis.segment:
            raise
        return NotApplicable(str(error))
    except Exception as error:
        if os.environ.get("REPORTGEN_DEBUG") and not isinstance(error, NotApplicable):
            raise
        return error.with_traceback(None)


def _run(analysis: Analysis, subject: Subject, step: Step, fit: Scored | Exception) -> Entry:
    if isinstance(fit, Exception) and step.always and subject.sample.cases and not subject.withheld:
        fit = Scored(subject.info, subject.sample, subject.account)
    result = fit if isinstance(fit, Exception) else _attempt(_step, analysis, step, fit)
    if isinstance(result, Exception):
        return analysis.entry(subject, step, **_failure(result))
    return analysis.entry(subject, step, values=from_json(result.model_dump_json()), findings=result.findings)


def _step(analysis: Analysis, step: Step, fit: Scored) -> Any:
    fit.require(*step.requires)
    if step.needs_outcomes and not fit.sample.cases:
        raise NotApplicable(NO_OUTCOMES if fit.saved and fit.saved.scorable(fit.eligible) else "No row can be scored.")
    try:
        return without_small_groups(step.run(fit), fit.info.disclosure, fit.sample)
    except InputError as error:
        raise InputError(Problem(f"Step {step.name}: {error}", step.place)) from None


def _failure(error: Exception) -> dict[str, str]:
    if isinstance(error, NotApplicable):
        return {"status": "skipped", "reason": str(error)}
    if isinstance(error, BrokenExecutor):
        return {"status": "error", "reason": "Its worker was lost: killed, out of memory or out of reach."}
    # Only our own messages are known to hold no path or row.
    reason = str(error) if isinstance(error, FitError) else f"It broke ({type(error).__name__})."
    return {"status": "error", "reason": reason}
