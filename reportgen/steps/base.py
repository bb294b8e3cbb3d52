"""What a step is. Its fields are its options; `run` computes, and `present` lays out a result without the fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from pydantic import Field

from reportgen.document.blocks import Block, Bullets, Equation, Paragraph, Section, Span, Text
from reportgen.document.numbers import Numbers, latex, short
from reportgen.errors import Key
from reportgen.model.capabilities import FITTED, Capability
from reportgen.model.findings import Finding as Finding
from reportgen.model.findings import note as note
from reportgen.model.findings import warning as warning
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.model.scored import Scored
from reportgen.schema import Names, Options, Record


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
    methods: Callable[[], list[Method]] = list  # gives those of all the steps that ran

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
    requires: ClassVar[set[Capability]] = {FITTED}  # of the model; lacking one, it is skipped with the reason
    across_models: ClassVar[bool] = False  # it runs once, under the last model, and sees them all as `fit.peers`
    fewest_models: ClassVar[int] = 1  # with fewer, it is left out of the default report
    always: ClassVar[bool] = False  # it runs for every model whatever the spec lists, even one that cannot be fitted
    analyses: ClassVar[bool] = True  # it says something of the model, and is not just an account or prose
    default_with: ClassVar[Key] = ()  # it is in the default report only of a spec that has this key
    always_with: ClassVar[Key] = ()  # it runs for any spec that has this key, whatever the spec lists
    leads: ClassVar[bool] = False  # its headlines open the summary
    supporting: ClassVar[bool] = False  # like a diagnostic, it supports the results and is not one of them
    needs_row_numbers: ClassVar[bool] = False
    names_terms: ClassVar[bool] = False  # its rows are named after coefficients, whose meaning rests on the references
    parallel: ClassVar[bool] = False  # it shares out tasks through `fit.spread`
    needs_outcomes: ClassVar[bool] = True  # if not, it runs on rows whose outcomes are not in yet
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
    appendix: bool | None = None
    """Put it in the appendix, or keep it out. With `exposure` or several models, diagnostics go there by default."""

    _place: Key = ("steps",)  # in the spec, for errors
    _by_default: bool = False

    @property
    def place(self) -> Key:
        return self._place

    def placed(self, place: Key) -> Self:
        self._place = place
        return self

    def by_default(self) -> Self:
        self._by_default = True
        return self

    def is_wanted_for(self, info: ModelInfo) -> bool:
        """A default step is left out where it is not valid. One that was asked for stays, to give its reason."""
        if self._by_default:
            return self.requires <= info.capabilities
        return self.always or self.across_models or not self.models or info.name in self.models

    def chosen_peers(self, fit: Scored) -> list[Any]:
        """For a step that runs across models, those that it is to cover."""
        return [peer for peer in fit.peers if peer.info.name in self.models or not self.models]

    def is_supporting(self, info: ModelInfo) -> bool:
        return (self.supporting or bool(self.diagnostic)) and info.origin == "fitted"

    def goes_to_appendix(self, info: ModelInfo) -> bool:
        return self.is_supporting(info) if self.appendix is None else self.appendix

    def columns(self) -> list[str]:
        """The columns that it needs besides the model's own variables."""
        return []

    def images(self) -> list[str]:
        """The paths of the image files that it shows, relative to the spec."""
        return []

    def run(self, fit: Any) -> R:
        raise NotImplementedError

    def present(self, result: R, page: Page) -> list[Block]:
        raise NotImplementedError

    def looked_for(self, code: str, result: R) -> bool:
        """Whether the lack of one of its findings shows that there was nothing to find."""
        return True

    def examined(self, info: ModelInfo) -> str:
        """What it has checked of this model, for a summary that has no warning."""
        return self.diagnostic

    def headlines(self, result: R, page: Page) -> list[Text]:
        """Its sentences for the summary."""
        return []

    def figures(self, result: R, page: Page) -> list[tuple[str, str]]:
        """Its key figures, for the summary and the grid of segments."""
        return []

    def methods(self, result: R, page: Page) -> Method | None:
        return None
