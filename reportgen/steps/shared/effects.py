"""Effects as a journal prints them: in a table, in a forest plot, and in sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.data.spelling import TRUTH
from reportgen.document.blocks import Row, Span, Text
from reportgen.document.numbers import significant
from reportgen.document.plots import Axis, Forest
from reportgen.document.words import counted, listed, sentence
from reportgen.model.effects.comparisons import Comparison, Effect
from reportgen.model.inference import Inferred
from reportgen.steps.base import Page
from reportgen.steps.shared.variables import value_text

NO_INTERVAL = " An estimate that rests on the data of single clusters has no valid clustered interval."
_MOST_LEVELS_IN_WORDS = 4
_MOST_OUTCOME_COMPARISONS = 2


def lacks_interval(value: Inferred) -> bool:
    return math.isnan(value.std_error) and not math.isnan(value.estimate)


def shown(value: Inferred, page: Page) -> tuple[float, float, float]:
    return value.ratios if page.info.ratios else value.triple


def cell(value: Inferred, page: Page) -> str:
    if isinstance(value, Comparison) and value.is_reference:
        return f"{int(page.info.ratios)} (reference)"
    numbers = page.numbers
    return (numbers.ratio_interval if page.info.ratios else numbers.estimate_interval)(*shown(value, page))


def p_cell(value: Inferred, page: Page) -> str:
    return "" if math.isnan(value.agreeing_p) else page.numbers.p(value.agreeing_p)


def column_title(page: Page, lead: str = "") -> str:
    return f"{sentence(f'{lead} {page.info.effect}'.strip())} ({page.numbers.ci})"


def forest_of(values: Sequence[tuple[str, Inferred | None]], page: Page) -> Forest | None:
    forest = Forest(Axis(sentence(page.info.effect), "log" if page.info.ratios else "linear"))
    for label, value in values:
        triple = shown(value or Inferred(), page)
        drawable = all(math.isfinite(end) and (end > 0 or not page.info.ratios) for end in triple)
        forest.labels.append(label)
        forest.estimates.append(triple if drawable else None)
    return forest if any(forest.estimates) else None


def effect_label(effect: Effect) -> str:
    per = f", per {effect.per}" if effect.per else ""
    return effect.label + per + (f", where {effect.condition}" if effect.condition else "")


def row_label(effect: Effect, row: Comparison, page: Page) -> str:
    """For a row that stands apart from its variable's."""
    label = page.info.heading(effect_label(effect))
    if row.level:
        label += f": {row.level} vs {effect.reference}" if effect.reference else f": {row.level}"
    if row.at:
        label += f", {where(row, page)}"
    return label if row.outcome is None else f"{label} ({row.outcome} vs {page.info.outcome.reference})"


def where(row: Comparison, page: Page) -> str:
    """'where age is 49 (the median) and sex is F'."""
    parts = []
    for name, value in row.at.items():
        mark = f" (the {row.marks[name]})" if name in row.marks else ""
        parts.append(f"{page.info.label(name)} is {value_text(page.info, name, value, 4)}{mark}")
    return f"where {listed(parts)}"


def table_lines(effects: Sequence[Effect], page: Page) -> Iterator[tuple[Effect, Comparison | None, Row]]:
    """Each variable's row, then its levels' rows, indented. A row holds only its label so far."""
    for effect in effects:
        label: Text = Span(page.info.heading(effect_label(effect)), "strong")
        yield effect, effect.rows[0] if effect.kind == "slope" else None, Row([label])
        if effect.kind == "conditional":
            for row in effect.rows:
                levels = f"{row.level} vs {effect.reference}, " if row.level else ""
                yield effect, row, Row([levels + where(row, page)], indent=True)
        elif effect.kind != "slope":
            yield from ((effect, row, Row([row.level or ""], indent=True)) for row in effect.rows)


def sentences(effect: Effect, page: Page) -> Text:
    """One effect in words, led by its label."""
    info, test = page.info, effect.test
    if effect.outcomes and effect.kind != "interaction":
        words = _across_outcomes(effect, page)
    elif effect.kind == "conditional":
        words = _conditional(effect, page)
    elif test and math.isnan(test.p_value):
        words = "It cannot be tested on these data."
    elif test:
        evidence, p = _evidence(effect, page), page.numbers.p_equals(test.p_value)
        words = f"{evidence} of an interaction, in which the effect of one depends on the value of another ({p})."
        if effect.kind == "curve":
            words = (
                f"{evidence} of an association with the outcome (all its terms together, {p}). "
                "The model lets its effect vary, so no one number describes it."
            )
            if effect.rows:
                words += f" {_against_reference(effect, page)}"
    elif len(effect.estimates) > 1:
        words = _levels(effect, page)
    else:
        words = " ".join(_comparison(effect, row, page) for row in effect.estimates)
        if effect.joint and not math.isnan(effect.p_value):
            words = f"{_evidence(effect, page)} of an association ({page.numbers.p_equals(effect.p_value)}). {words}"
    if effect.condition:
        words += f" This holds only where {effect.condition}, as the model has an interaction."
    return [Span(f"{info.heading(effect.label)}.", "strong"), f" {words}"]


def _evidence(effect: Effect, page: Page) -> str:
    return "There is evidence" if effect.p_value < page.info.alpha else "There is no clear evidence"


def _across_outcomes(effect: Effect, page: Page) -> str:
    """The joint test comes first, as one comparison in many can differ by chance."""
    info, words = page.info, []
    if effect.kind == "conditional":
        words.append(f"The model lets its effect vary with {listed(map(info.label, effect.rows[0].at))}.")
    if not math.isnan(effect.p_value):
        p = page.numbers.p_equals(effect.p_value)
        words.append(f"{_evidence(effect, page)} of an association with {info.outcome.label} (joint test, {p}).")
    rows = [row for row in effect.estimates if row.is_typical]
    if len(rows) > _MOST_OUTCOME_COMPARISONS:
        clear = [row for row in rows if row.agreeing_p < info.alpha and effect.p_value < info.alpha]
        clearest = sorted(clear, key=lambda row: row.agreeing_p)[:_MOST_OUTCOME_COMPARISONS]
        words.append(f"The table has every comparison{', and here is what stands out' if clearest else ''}.")
        rows = clearest
    for row in rows:
        of_outcome = replace(page, info=info.for_equation(row.outcome))
        words.append(_comparison_where(effect.for_outcome(str(row.outcome)), row, of_outcome))
    return " ".join(words)


def _comparison_where(effect: Effect, row: Comparison, page: Page) -> str:
    words = _comparison(effect, row, page)
    return f"{sentence(where(row, page))}, {words[0].lower()}{words[1:]}" if row.at else words


def _conditional(effect: Effect, page: Page) -> str:
    info, rows = page.info, [row for row in effect.rows if row.is_typical]
    words = f"The model lets its effect vary with {listed(map(info.label, effect.rows[0].at))}."
    if not math.isnan(effect.p_value):
        p = page.numbers.p_equals(effect.p_value)
        words += f" {_evidence(effect, page)} of an association (all its terms together, {p})."
    if len(rows) <= _MOST_LEVELS_IN_WORDS:
        words = " ".join([words, *(_comparison_where(effect, row, page) for row in rows)])
    elif known := sorted((row for row in rows if not math.isnan(row.estimate)), key=lambda row: row.estimate):
        number = page.numbers.ratio if info.ratios else page.numbers.estimate
        low, high = (number(shown(row, page)[0]) for row in (known[0], known[-1]))
        words += f" Across {len(known)} comparisons, the {info.effect} runs from {low} to {high}."
    return words


def _levels(effect: Effect, page: Page) -> str:
    """The factor as a whole comes first, as one level in many can differ by chance."""
    info, numbers, words = page.info, page.numbers, []
    if not math.isnan(effect.p_value):
        words.append(f"{_evidence(effect, page)} that its levels differ ({numbers.p_equals(effect.p_value)}).")
    known = sorted((row for row in effect.estimates if not math.isnan(row.estimate)), key=lambda row: row.estimate)
    if len(effect.estimates) <= _MOST_LEVELS_IN_WORDS:
        return " ".join([*words, _against_reference(effect, page)])
    if len(known) > 1:
        number = numbers.ratio if info.ratios else numbers.estimate
        low, high = (f"{number(shown(row, page)[0])} (“{row.level}”)" for row in (known[0], known[-1]))
        words.append(f"Against “{effect.reference}”, the {info.effect} runs from {low} to {high}.")
    elif known:
        words.append(_comparison(effect, known[0], page))
    if unknown := len(effect.estimates) - len(known):
        words.append(f"The {info.effect} cannot be estimated for {counted(unknown, 'level')}.")
    return " ".join(words)


def _against_reference(effect: Effect, page: Page) -> str:
    """Several levels in one sentence."""
    parts: list[str] = []
    for row in effect.estimates:
        value = str(cell(row, page))
        if not parts and not math.isnan(row.conf_low):
            value = value.replace("(", f"({page.numbers.ci} ")
        parts.append(f"{value} at {row.level}" if effect.kind == "curve" else f"{value} for “{row.level}”")
    reference = effect.reference if effect.kind == "curve" else f"“{effect.reference}”"
    return f"Against {reference}, the {page.info.effect} of {page.info.event} is {listed(parts)}."


def _comparison(effect: Effect, row: Comparison, page: Page) -> str:
    info, numbers = page.info, page.numbers

    def change(joiner: str) -> str:
        if effect.per:
            return "for each doubling" if effect.per == "doubling" else f"for each additional {effect.per}"
        level, reference = _sides(effect, row, page)
        return f"{level} {joiner} {reference}"

    measure = f"The {info.effect} {change('rather than')}"
    if row.outcome is not None:
        measure = f"For {info.event}, the {info.effect} {change('rather than')}"
    if math.isnan(row.estimate):
        return f"{measure} cannot be estimated."
    if math.isnan(row.agreeing_p):
        return f"{measure} is {cell(row, page)}."
    value, low, high = numbers.ratios(*row.ratios) if info.ratios else map(numbers.estimate, row.triple)
    evidence = f"{numbers.ci} {low} to {high}; {numbers.p_equals(row.agreeing_p)}"
    if row.agreeing_p >= info.alpha:
        return f"{measure} is {value} ({evidence}), which leaves the direction open."
    direction, ratio = "higher" if row.estimate > 0 else "lower", row.ratios[0]
    if not info.ratios:
        size = f"The probability of {info.event} is {direction} {change('than')}"
        return f"{size} ({info.effect} {value}, {evidence})."
    subject = f"The {info.scale.quantity} of {info.event} {info.scale.verb}"
    if not 0.01 < ratio < 1.99:
        return f"{subject} {value} times as high {change('as')} ({evidence})."
    size = f"{significant(100 * abs(ratio - 1), 2)}% {direction} {change('than')}"
    return f"{subject} {size} ({info.effect} {value}, {evidence})."


def _sides(effect: Effect, row: Comparison, page: Page) -> tuple[str, str]:
    """A level and its reference, in words. 0 and 1 may code two kinds, so they are not read as 'with' and 'without'."""
    level, reference = str(row.level), str(effect.reference)
    if len({each.level for each in effect.estimates}) > 1 or not {level.lower(), reference.lower()} <= set(TRUTH):
        return f"for “{level}”", f"for “{reference}”"
    variable = page.info.variables.get(effect.term)
    if variable and variable.labelled and level.lower() in ("yes", "true"):
        return f"with {effect.label}", "without"
    return f"where {effect.label} is {level}", f"where it is {reference}"
