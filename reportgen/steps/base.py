"""What a step is. Its fields are its options; `run` computes, and `present` lays out a result without the fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from pydantic import Field

from reportgen.document.blocks import Block, Bullets, Equation, Paragraph, Section, Span, Text
from reportgen.document.numbers import Numbers, latex, short
from reportgen.errors import Key
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.schema import Names, Number, Options, Record


class Finding(Record):
    code: str
    severity: Literal["warning", "note"]
    message: str
    p_value: Number = math.nan  # if it rests on a test
    terms: list[str] = []  # if it concerns only some coefficients


def warning(code: str, message: str, p_value: float = math.nan) -> Finding:
    return Finding(code=code, severity="warning", message=message, p_value=p_value)


def note(code: str, message: str) -> Finding:
    return Finding(code=code, severity="note", message=message)


class Result(Record):
    findings: list[Finding] = Field(default=[], exclude=True)


class Method(NamedTuple):
    """A step's part in a paper's methods paragraph."""

    sentence: str
    references: tuple[str, ...] = ()


@dataclass
class Page:
    """What presenting needs besides the result."""

    info: ModelInfo
    numbers: Numbers
    quote: Callable[[str], str]  # a result, by name, as text
    explain: bool = False
    methods: list[Method] = field(default_factory=list)  # of all the steps that ran

    def worked(self, null: str, alternative: str, formula: list[str], test: Test, conclusion: str = "") -> list[Block]:
        """A test worked through for teaching, if the spec asks. `formula` leads up to the statistic's value."""
        if not self.explain or math.isnan(test.p_value):
            return []
        numbers = self.numbers
        law = f"a χ² distribution with {test.df} df"
        if test.df_residual:
            law = f"an F distribution with {test.df} and {test.df_residual} df"
        verdict = "below {}, so we reject" if test.p_value < numbers.alpha else "not below {}, so we do not reject"
        steps: list[Block] = [
            Bullets([[Span("Null hypothesis: ", "strong"), null], [Span("Alternative: ", "strong"), alternative]]),
            Equation([*formula, f"= {latex(numbers.statistic(test.statistic))}"]),
            Paragraph(
                f"If the null hypothesis holds, the statistic follows about {law}. The chance of a value this large "
                f"or larger is the p-value: {numbers.p_equals(test.p_value)}. That is "
                f"{verdict.format(short(numbers.alpha))} the null hypothesis. {conclusion}"
            ),
        ]
        return [Section("The test, step by step", steps)]


R = TypeVar("R", bound=Result)


class Step(Options, Generic[R]):
    name: ClassVar[str]
    heading: ClassVar[str]
    result: ClassVar[type[Result]]
    needs_fit: ClassVar[bool] = True  # if not, it also serves saved models and other systems' predictions
    diagnostic: ClassVar[str] = ""  # what it checks, if it can raise a warning about the model
    codes: ClassVar[tuple[str, ...]] = ()  # of its findings
    in_r: ClassVar[str] = "—"
    in_sas: ClassVar[str] = "—"

    title: str | None = None
    """The section's heading."""
    caption: str | None = None
    """The caption of its first figure or, if it has none, its first table."""
    models: Names = []
    """The models that it runs for. By default, all."""

    _place: Key = ("steps",)  # in the spec, for errors

    @property
    def place(self) -> Key:
        return self._place

    def placed(self, place: Key) -> Self:
        self._place = place
        return self

    def columns(self) -> list[str]:
        """The columns that it needs besides the model's own variables."""
        return []

    def run(self, fit: Any) -> R:
        raise NotImplementedError

    def present(self, result: R, page: Page) -> list[Block]:
        raise NotImplementedError

    def headlines(self, result: R, page: Page) -> list[Text]:
        """Its sentences for the summary."""
        return []

    def figures(self, result: R, page: Page) -> list[tuple[str, str]]:
        """Its key figures, for the summary and the grid of segments."""
        return []

    def methods(self, result: R, page: Page) -> Method | None:
        return None
