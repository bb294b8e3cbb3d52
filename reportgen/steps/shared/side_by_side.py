"""The effects of several models in one table, a column for each."""

from collections.abc import Sequence
from typing import NamedTuple

from reportgen.document.blocks import Row, Text, plain
from reportgen.document.words import sentence
from reportgen.model.effects.comparisons import Comparison, Effect
from reportgen.schema import Record
from reportgen.steps.base import Page
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.by_outcome import for_each_outcome


class ModelEffects(Record):
    name: str
    measure: str = ""  # 'odds ratio'
    is_ratio: bool = True
    effects: list[Effect] = []


class EffectLine(NamedTuple):
    label: Text
    indent: bool
    counts: Comparison | None  # from the first model that has the line
    cells: list[str]

    def row(self, *before: str) -> Row:
        return Row([self.label, *before, *self.cells], self.indent)


def lines_of(models: Sequence[ModelEffects], page: Page) -> list[EffectLine]:
    """A model that lacks an effect has an empty cell."""
    by_effect: dict[tuple, dict[str, EffectLine]] = {}
    for column, model in enumerate(models):
        for effect in (part for each in model.effects for part in for_each_outcome(each, page.info)):
            table = list(show.table_lines([effect], page))
            lines = by_effect.setdefault((plain(table[0][2].cells[0]), effect.kind, effect.reference), {})
            for _, value, row in table:
                line = EffectLine(row.cells[0], row.indent, value, ["" for _ in models])
                lines.setdefault(plain(line.label), line).cells[column] = _cell(effect, value, model, page)
    return [line for lines in by_effect.values() for line in lines.values()]


def titles_of(models: Sequence[ModelEffects], page: Page) -> tuple[list[str], str]:
    """Each column's title, and what the cells hold."""
    if len({model.measure for model in models}) == 1:
        return [model.name for model in models], f"{sentence(models[0].measure)} ({page.numbers.ci})"
    return [f"{model.name}: {model.measure}" for model in models], f"Effects ({page.numbers.ci})"


def _cell(effect: Effect, value: Comparison | None, model: ModelEffects, page: Page) -> str:
    numbers = page.numbers
    if value is None:
        return numbers.p_equals(effect.p_value) if not effect.rows and effect.p_value >= 0 else ""
    if value.is_reference:
        return "1 (reference)" if model.is_ratio else "0 (reference)"
    return numbers.ratio_interval(*value.ratios) if model.is_ratio else numbers.estimate_interval(*value.triple)
