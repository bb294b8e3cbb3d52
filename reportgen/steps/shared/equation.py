"""A fitted model's equations, with all that a reader needs to apply them by hand."""

import math
import re
from collections.abc import Sequence

import numpy as np

from reportgen.document.blocks import Block, Equation, Paragraph, Table
from reportgen.document.numbers import latex, short, significant
from reportgen.model.effects.written_curves import WrittenCurve, written_curves
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.model.responses import Parameter
from reportgen.schema import Record
from reportgen.steps.base import Page

MOST_IN_EQUATION = 20
_DIGITS_WITH_CURVES = 5
_COLUMN_OF_CURVE = re.compile(r"\b(ns|bs|poly)\(.*?\)\[\d+\]")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class CoefficientRow(Inferred):
    term: str
    outcome: str | None = None  # where each has its own equation


class FittedEquation(Record):
    terms: list[CoefficientRow]
    thresholds: list[CoefficientRow] = []  # between the categories of an ordinal outcome
    offsets: list[str]
    curves: list[WrittenCurve] = []
    scales: dict[str, tuple[float, float]] = {}  # what each scale() subtracts, and divides by

    @classmethod
    def of_fit(cls, fit: Fitted, wald: bool = False) -> "FittedEquation":
        state = fit.design.encoding.state
        return FittedEquation(
            terms=_rows(fit, fit.response.coefficients, wald),
            thresholds=_rows(fit, fit.response.thresholds, wald),
            offsets=[str(node.children[0]) for node in fit.formula.offsets],
            curves=[] if fit.is_separated else fit.shared(written_curves),
            scales={name: (each["center"][0], each["scale"][0]) for name, each in state.items() if "center" in each},
        )

    @property
    def outcomes(self) -> list[str]:
        """Those that have an equation of their own."""
        return list(dict.fromkeys(term.outcome for term in self.terms if term.outcome is not None))


def _rows(fit: Fitted, parameters: list[Parameter], wald: bool) -> list[CoefficientRow]:
    inferred = fit.infer(np.array([each.contrast for each in parameters]), wald) if parameters else []
    return [
        CoefficientRow(term=each.term, outcome=each.outcome, **value.as_fields())
        for each, value in zip(parameters, inferred, strict=True)
    ]


def equations(fitted: FittedEquation, page: Page) -> list[Block]:
    """One for each outcome that has its own, with what its symbols mean."""
    blocks: list[Block] = []
    in_curves = {name for curve in fitted.curves for name in curve.terms}
    names = [*(term.term for term in fitted.terms if term.term not in in_curves), *(c.times for c in fitted.curves)]
    for outcome in dict.fromkeys(term.outcome for term in fitted.terms):
        parts, symbols = _right_side(fitted, outcome, page)
        legend = [_left_side_in_words(fitted, outcome, page), *filter(None, [page.info.notes.symbols]), *symbols]
        if not blocks:
            if any("]" in _COLUMN_OF_CURVE.sub("", name) for name in names):
                legend.append("a level in square brackets counts 1 for rows at that level, and 0 for others")
            if any(":" in name for name in names):
                legend.append("a colon means a product")
            legend += _definitions(fitted, page)
        blocks.append(Equation([f"{page.info.scale.left_side} =", *parts]))
        blocks.append(Paragraph(f"Here {'; '.join(legend)}.", aside=True))
    return [*blocks, *_curve_tables(fitted.curves)]


def _left_side_in_words(fitted: FittedEquation, outcome: str | None, page: Page) -> str:
    about = page.info.outcome
    if fitted.thresholds:
        words = f"Y is {about.label}; k is one of its categories; θ is the threshold between that one and the next"
        values = (f"{_number(each.estimate, fitted, page)} for {each.term}" for each in fitted.thresholds)
        return f"{words} ({', '.join(values)})" if fitted.curves else words
    if outcome is None:
        return f"p̂ is the fitted probability of {page.info.event}"
    return f"p̂ is the fitted probability of {about.label} = {outcome}, and p̂₀ that of {about.reference}"


def _definitions(fitted: FittedEquation, page: Page) -> list[str]:
    definitions = []
    for name, (centre, spread) in fitted.scales.items():
        decimals = max(_DIGITS_WITH_CURVES - 1 - math.floor(math.log10(abs(spread))), 0)
        subtracted, divisor = short(round(centre, decimals)), short(round(spread, decimals))
        definitions.append(f"{name} subtracts {subtracted}, and then divides by {divisor}")
    for name in page.info.predictors:
        if (variable := page.info.variables.get(name)) and variable.kind in ("date", "time"):
            definitions.append(f"{name} is in {'days' if variable.kind == 'date' else 'seconds'} since 1970-01-01")
    return definitions


def _number(value: float, fitted: FittedEquation, page: Page) -> str:
    digits = max(_DIGITS_WITH_CURVES, page.numbers.digits)
    return significant(value, digits, 3) if fitted.curves else page.numbers.estimate(value)


def _right_side(fitted: FittedEquation, outcome: str | None, page: Page) -> tuple[list[str], list[str]]:
    """Its parts, and the meaning of each symbol that stands for a name. The predictors are taken from a threshold."""
    symbols: list[str] = []

    def symbol(name: str) -> str:
        # Only plain names enter the LaTeX. Any other gets a symbol, and is spelt out as text beneath.
        if re.fullmatch(r"[A-Za-z0-9 _.,:()\[\]]{1,40}", name):
            return rf"\text{{{name.replace('_', ' ')}}}"
        symbols.append(f"x{len(symbols) + 1} is {name}")
        return f"x_{{{len(symbols)}}}"

    curves = {number: each for number, each in enumerate(fitted.curves, 1) if each.terms and each.outcome == outcome}
    in_curves = {name for curve in curves.values() for name in curve.terms}
    terms = [term for term in fitted.terms if term.outcome == outcome and term.term not in in_curves]
    terms = [term for term in terms if not math.isnan(term.estimate)]
    parts, plus, minus = ([r"\theta_k"], "-", "+") if fitted.thresholds else ([], "+", "-")

    def add(sign: str, part: str) -> None:
        parts.append(f"{{}} {sign} {part}" if parts else f"{sign.strip('+')} {part}")

    for term in terms if curves else terms[:MOST_IN_EQUATION]:
        variable = "" if term.term == "Intercept" else rf" \times {symbol(term.term)}"
        add(minus if term.estimate < 0 else plus, latex(_number(abs(term.estimate), fitted, page)) + variable)
    if len(terms) > MOST_IN_EQUATION and not curves:
        parts.append(r"{} + \cdots")
    for number, curve in curves.items():
        partner = rf" \times {symbol(curve.times)}" if curve.times else ""
        add(plus, f"f_{{{number}}}({symbol(curve.argument)}){partner}")
    for name in fitted.offsets:
        add(plus, symbol(name))
    return parts, symbols


def _curve_tables(curves: Sequence[WrittenCurve]) -> list[Block]:
    if not curves:
        return []
    size = max(len(curve.pieces[0].powers) for curve in curves)
    gap = r"\left(x - a\right)"  # LibreOffice cannot raise a plain bracket to a power
    powers = ["f(x) = b_{0}", f"{{}} + b_{{1}} {gap}", *(f"{{}} + b_{{{n}}} {gap}^{{{n}}}" for n in range(2, size))]
    rows = []
    for number, curve in enumerate(curves, 1):
        name = curve.column or f"f{str(number).translate(_SUBSCRIPTS)}({curve.argument})"
        ends = [*(piece.start for piece in curve.pieces[1:]), None]
        for piece, end in zip(curve.pieces, ends, strict=True):
            digits = _DIGITS_WITH_CURVES + len(piece.powers) // 5  # high powers cancel each other
            multiples = [significant(b, digits) for b in (*piece.powers, *[0] * (size - len(piece.powers)))]
            rows.append([name, _stretch(piece.start, end), short(piece.origin), *multiples])
    header = ["Curve", "Where x is", "a", *(f"b{power}".translate(_SUBSCRIPTS) for power in range(size))]
    note = "Take the row that holds x, the curve's argument. The rows hold only within the range of the data."
    table = Table.of("The curves in the equation, between their knots.", header, rows, note, text_columns=2)
    return [Equation(powers[:size]), table]


def _stretch(start: float | None, end: float | None) -> str:
    if start is None:
        return "any value" if end is None else f"below {short(end)}"
    return f"{short(start)} or more" if end is None else f"{short(start)} to {short(end)}"
