import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table, Text
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import BINARY, FITTED, ONE_EQUATION
from reportgen.model.effects.comparisons import Contrast, Effect, effects_of, plan
from reportgen.model.effects.curvature import spline_columns, straight_terms
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.model.info import ModelInfo
from reportgen.schema import Names, Record
from reportgen.steps.base import Method, Page, Result, Step, warning
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.e_values import RARE, EValue, e_value, e_value_blocks
from reportgen.steps.shared.exposure import plan_at_percentiles
from reportgen.steps.shared.references import VANDERWEELE

_MOST_ROWS = 12
_VARIANTS = {
    "firth": "Firth's penalty",
    "robust": "robust (HC3) errors",
    "without_influential": "the most influential left out",
    "splines": "the other numbers as splines",
}


class Tried(Record):
    term: str
    effect: Effect  # with this one row
    variants: dict[str, Inferred]
    changed: list[str]  # the variants under which the conclusion differs
    e_value: EValue | None = None
    is_only_number: bool = True  # so that there were no others to make splines of

    @property
    def analyses(self) -> dict[str, Inferred]:
        """The variants that apply to it."""
        applies = not self.is_only_number or not math.isnan(self.variants.get("splines", Inferred()).estimate)
        return {name: value for name, value in self.variants.items() if name != "splines" or applies}

    @property
    def unjudged(self) -> list[str]:
        return [name for name, value in self.analyses.items() if math.isnan(value.agreeing_p)]


class RobustnessResult(Result):
    terms: list[Tried]
    not_tried: dict[str, str]
    left_out: int
    not_covered: list[str] = []  # the clear effects that were not put to the test
    rare_outcome: bool = False


class Robustness(Step[RobustnessResult]):
    """Each headline odds ratio under Firth's penalty, under robust errors, without the most influential cases,
    and with the other predictors as splines; and whether its conclusion holds. Outside a trial, each ratio also has
    its E-value: how strong an unmeasured confounder would have to be to explain it away."""

    name = "robustness"
    heading = "Robustness"
    result = RobustnessResult
    requires = {FITTED, ONE_EQUATION}
    diagnostic = "robustness"
    codes = ("fragile",)
    in_r = "`EValue::evalues.OR`, `evalues.RR`"

    variables: Names = []
    """The predictors to try. By default the `exposure`, or those with a clear effect or, if none has one, all. A
    curve that is named, or is the exposure, is tried at four percentiles against its median."""
    leave_out: int | None = Field(default=None, ge=1, le=limits.BINS)
    """How many cases or groups to leave out, by Cook's distance. By default 1 in 100, from 1 to 5."""
    rare_outcome: bool | None = None
    """For the E-value, whether an odds ratio stands for a risk ratio; if not, its square root does. By default it does
    where under 15% have the event, and in a case-control study."""

    def is_supporting(self, info: ModelInfo) -> bool:
        return False

    def run(self, fit: Fitted) -> RobustnessResult:
        fit.require_finite()
        chosen = self._chosen(fit)
        left_out = self.leave_out or min(max(fit.sample.observations // 100, 1), 5)
        contrasts = np.array([planned.contrast for _, planned in chosen])
        columns = {str(node): spline_columns(fit, node) for node in straight_terms(fit)}
        splines = {name: added for name, added in columns.items() if added is not None}
        attempts: dict[str, Callable[[], list[Inferred]]] = {
            "firth": lambda: fit.penalised().infer(contrasts),
            "robust": lambda: fit.with_robust_errors().infer(contrasts),
            "without_influential": lambda: _without_influential(fit, contrasts, left_out),
            "splines": lambda: _with_splines(fit, chosen, splines),
        }
        found, not_tried = {}, {}
        for name, attempt in attempts.items():
            try:
                found[name] = attempt()
            except NotApplicable as reason:
                not_tried[name] = str(reason)
        is_rare = _is_rare(fit) if self.rare_outcome is None else self.rare_outcome
        if not (found or fit.info.ratios):
            raise NotApplicable("None of the other analyses can be run on this model.")
        terms = []
        for index, ((effect, (row, _, size)), main) in enumerate(zip(chosen, fit.infer(contrasts), strict=True)):
            row.fill(main.times(size), fit.info.ratios)
            variants = {name: values[index].times(size) for name, values in found.items()}
            unchanged = _conclusion(row, fit), "unknown"
            changed = [name for name, value in variants.items() if _conclusion(value, fit) not in unchanged]
            one_row = effect.model_copy(update={"rows": [row]})
            alone = splines.keys() <= {effect.term}
            terms.append(Tried(term=row.term, effect=one_row, variants=variants, changed=changed, is_only_number=alone))
            if fit.info.ratios and not fit.info.study.is_trial:
                terms[-1].e_value = e_value(row, is_rare or fit.info.scale.quantity == "risk")
        fragile = listed(dict.fromkeys(each.effect.label for each in terms if each.changed))
        message = f"The conclusion about {fragile} changes under a reasonable alternative analysis."
        covered = {effect.term for effect, _ in chosen}
        clear = [effect for effect in fit.shared(effects_of) if effect.p_value < fit.info.alpha]
        return RobustnessResult(
            terms=terms,
            not_tried=not_tried,
            left_out=left_out,
            rare_outcome=is_rare,
            not_covered=list(dict.fromkeys(effect.label for effect in clear if effect.term not in covered)),
            findings=[warning("fragile", message)] if fragile else [],
        )

    def _chosen(self, fit: Fitted) -> list[tuple[Effect, Contrast]]:
        names = set(map(fit.predictor_named, self.variables)) or {fit.info.exposure} & set(fit.formula.predictors)
        terms = {str(node) for node in fit.formula.factors if names & set(node.variables) or not names}
        effects = [(effect, contrasts) for effect, contrasts in plan(fit) if effect.term in terms]
        rows = [(effect, planned) for effect, contrasts in effects for planned in contrasts if planned.row.is_typical]
        p_values = {row.term: row.agreeing_p for effect in fit.shared(effects_of) for row in effect.estimates}
        rows = [pair for pair in rows if not math.isnan(p_values[pair[1].row.term])]
        for curve in (effect for effect in fit.shared(effects_of) if effect.kind == "curve" and effect.term in names):
            effect, contrasts = plan_at_percentiles(fit, curve.term, curve)
            rows += [(effect, planned) for planned in contrasts]
        if not rows:
            raise NotApplicable("No effect can be put as one number: each is a curve, or has no estimate.")
        if names:
            return rows
        clear = [pair for pair in rows if p_values[pair[1].row.term] < fit.info.alpha]
        return (clear or rows)[:_MOST_ROWS]

    def present(self, result: RobustnessResult, page: Page) -> list[Block]:
        rows: list[Row] = []
        drawn: list[tuple[str, Inferred | None]] = []
        for each in result.terms:
            label = show.row_label(each.effect, main := each.effect.rows[0], page)
            rows.append(Row([Span(label, "strong"), show.cell(main, page), show.p_cell(main, page)]))
            drawn.append((label, main))
            for name, value in each.analyses.items():
                words = f"with {_VARIANTS[name]}"
                if name in each.changed:
                    words += " (conclusion changes)"
                rows.append(Row([words, show.cell(value, page), show.p_cell(value, page)], indent=True))
                drawn.append((f"… with {_VARIANTS[name]}", value))
        unit = "groups" if page.info.grouped else page.info.unit.many
        notes = [f"Not tried with {_VARIANTS[name]}: {reason}" for name, reason in result.not_tried.items()]
        if "without_influential" not in result.not_tried:
            notes.insert(0, f"{unit.capitalize()} left out, by Cook's distance: {result.left_out}.")
        header, caption = ["Analysis", show.column_title(page), "p"], "Each effect under other reasonable analyses."
        table = Table(caption, header, rows, " ".join(notes), forest=show.forest_of(drawn, page))
        e_values = [
            (show.row_label(each.effect, each.effect.rows[0], page), each.effect.rows[0], each.e_value)
            for each in result.terms
            if each.e_value
        ]
        return [Paragraph(_verdict(result, page)), table, *e_value_blocks(e_values, result.rare_outcome, page)]

    def looked_for(self, code: str, result: RobustnessResult) -> bool:
        return not any(each.unjudged for each in result.terms)

    def methods(self, result: RobustnessResult, page: Page) -> Method:
        tried = listed(_VARIANTS[name] for name in result.terms[0].variants)
        words = f"As sensitivity analyses, the model was refitted with {tried}." if tried else ""
        if any(each.e_value for each in result.terms):
            return Method(f"{words} E-values gauged the sensitivity to unmeasured confounding.".strip(), (VANDERWEELE,))
        return Method(words)


def _is_rare(fit: Fitted) -> bool:
    population = fit.sample.population
    is_uncommon = fit.info.study.is_case_control or population.events.sum() < RARE * population.trials.sum()
    return fit.can(BINARY) and bool(is_uncommon)


def _verdict(result: RobustnessResult, page: Page) -> Text:
    changes = [_for_variants(each, each.changed) for each in result.terms if each.changed]
    unjudged = [_for_variants(each, each.unjudged) for each in result.terms if each.unjudged]
    meaning = f"the direction of an effect, and whether its {page.numbers.level} interval excludes no effect"
    if not result.terms[0].variants:
        return "None of the other analyses can be run on this model."
    if changes:
        words = f"The conclusion ({meaning}) changes {'; and '.join(dict.fromkeys(changes))}."
    elif any(len(each.unjudged) < len(each.analyses) for each in result.terms):
        judged = (each for each in result.terms if len(each.unjudged) < len(each.analyses))
        tried = listed(dict.fromkeys(each.effect.label for each in judged))
        which = "that gives an interval" if unjudged else "in the table"
        words = f"For {tried}, the conclusion ({meaning}) holds in each analysis {which}."
    else:
        words = f"No other analysis could test the conclusion ({meaning})."
    if unjudged:
        words += f" It could not be judged {'; or '.join(dict.fromkeys(unjudged))}."
    if result.not_covered:
        words += f" This says nothing of the clear effects that were not tried: {listed(result.not_covered)}."
    return words


def _for_variants(tried: Tried, names: list[str]) -> str:
    effect = tried.effect
    levels = f" ({effect.rows[0].level} vs {effect.reference})" if effect.reference else ""
    return f"for {effect.label}{levels}, with {listed((_VARIANTS[name] for name in names), 'or')}"


def _conclusion(value: Inferred, fit: Fitted) -> Literal["unknown", "open", "higher", "lower"]:
    if math.isnan(value.agreeing_p):
        return "unknown"
    if value.agreeing_p >= fit.info.alpha:
        return "open"
    return "higher" if value.estimate > 0 else "lower"


def _without_influential(fit: Fitted, contrasts: Array, count: int) -> list[Inferred]:
    each = fit.diagnostics
    events, trials = fit.sample.events.copy(), fit.sample.trials.copy()
    for index in each.most_influential(count):
        copies = min(each.copies[index], count)
        events[each.pattern[index]] -= copies * each.events[index]
        trials[each.pattern[index]] -= copies * each.trials[index]
        count -= copies
    rest = replace(fit.sample, events=events, trials=trials)[trials > 0]
    again = fit.refit(sample=rest) if 0 < rest.total_events < rest.cases else None
    if not again or again.design.names != fit.design.names or again.rank < fit.rank:
        raise NotApplicable("a level or an outcome would have no rows left.")
    return again.infer(contrasts)


def _with_splines(fit: Fitted, chosen: list[tuple[Effect, Contrast]], splines: dict[str, Array]) -> list[Inferred]:
    if not any(set(splines) - {effect.term} for effect, _ in chosen):
        raise NotApplicable("there are no other numbers.")
    results, estimates = [], {}
    for effect, planned in chosen:
        others = tuple(name for name in splines if name != effect.term)
        if others and others not in estimates:
            estimates[others] = fit.extended(np.vstack([splines[name] for name in others]))
        padded = np.pad(planned.contrast, (0, 2 * len(others)))[None]
        results.append(estimates[others].infer(padded)[0] if others else Inferred())
    return results
