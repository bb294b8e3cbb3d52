"""A fitted model's equations."""

import math
import re
from collections.abc import Sequence

from reportgen.document.blocks import Block, Equation, Paragraph
from reportgen.document.numbers import latex
from reportgen.model.inference import Inferred
from reportgen.steps.base import Page

MOST_IN_EQUATION = 20


class CoefficientRow(Inferred):
    term: str
    outcome: str | None = None  # where each has its own equation


def equations(
    terms: Sequence[CoefficientRow], offsets: list[str], has_thresholds: bool, has_levels: bool, page: Page
) -> list[Block]:
    """One for each outcome that has its own, with what its symbols mean."""
    blocks: list[Block] = []
    for outcome in dict.fromkeys(term.outcome for term in terms):
        estimated = [term for term in terms if term.outcome == outcome and not math.isnan(term.estimate)]
        parts, symbols = _right_side(estimated, offsets, has_thresholds, page)
        legend = [
            _left_side_in_words(outcome, has_thresholds, page),
            *filter(None, [page.info.notes.symbols]),
            *symbols,
        ]
        if has_levels and not blocks:
            legend.append("a level in square brackets counts 1 for rows at that level, and 0 for others")
        blocks.append(Equation([f"{page.info.scale.left_side} =", *parts]))
        blocks.append(Paragraph(f"Here {'; '.join(legend)}.", aside=True))
    return blocks


def _left_side_in_words(outcome: str | None, has_thresholds: bool, page: Page) -> str:
    about = page.info.outcome
    if has_thresholds:
        return f"Y is {about.label}; k is one of its categories; θ is the threshold between that one and the next"
    if outcome is None:
        return f"p̂ is the fitted probability of {page.info.event}"
    return f"p̂ is the fitted probability of {about.label} = {outcome}, and p̂₀ that of {about.reference}"


def _right_side(
    terms: list[CoefficientRow], offsets: list[str], has_thresholds: bool, page: Page
) -> tuple[list[str], list[str]]:
    """Its parts, and the meaning of each symbol that stands for a name. The predictors are taken from a threshold."""
    symbols: list[str] = []

    def symbol(name: str) -> str:
        # Only plain names enter the LaTeX. Any other gets a symbol, and is spelt out as text beneath.
        if re.fullmatch(r"[A-Za-z0-9 _.,:()\[\]]{1,40}", name):
            return rf"\text{{{name.replace('_', ' ')}}}"
        symbols.append(f"x{len(symbols) + 1} is {name}")
        return f"x_{{{len(symbols)}}}"

    parts, plus, minus = ([r"\theta_k"], "-", "+") if has_thresholds else ([], "+", "-")
    for term in terms[:MOST_IN_EQUATION]:
        sign = minus if term.estimate < 0 else plus
        sign = f"{{}} {sign}" if parts else sign.strip("+")
        variable = "" if term.term == "Intercept" else rf" \times {symbol(term.term)}"
        parts.append(f"{sign} {latex(page.numbers.estimate(abs(term.estimate)))}{variable}")
    if len(terms) > MOST_IN_EQUATION:
        parts.append(r"{} + \cdots")
    return parts + [f"{{}} {plus} {symbol(name)}" for name in offsets], symbols
