from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count, fixed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.steps.base import Page, Result, Step, warning

_FEW = 10


class EventsPerParameterResult(Result):
    events: int  # of the rarer outcome
    parameters: int
    events_per_parameter: float


class EventsPerParameter(Step[EventsPerParameterResult]):
    """Cases of the rarer outcome for each coefficient other than the intercept."""

    name = "events_per_parameter"
    heading = "Events per parameter"
    result = EventsPerParameterResult
    requires = {can.FITTED, can.BINARY}
    diagnostic = "events per parameter"
    codes = ("few_events",)

    def run(self, fit: Fitted) -> EventsPerParameterResult:
        events = min(fit.sample.total_events, fit.sample.cases - fit.sample.total_events)
        if not (parameters := fit.df_model):
            raise NotApplicable("The model has no predictors.")
        ratio = events / parameters
        message = (
            f"There are only {fixed(int(10 * ratio) / 10, 1)} events for each coefficient. Under about {_FEW}, "
            "estimates tend to be too large, and predictions too confident."
        )
        findings = [warning("few_events", message)] if ratio < _FEW else []
        return EventsPerParameterResult(
            events=events, parameters=parameters, events_per_parameter=ratio, findings=findings
        )

    def present(self, result: EventsPerParameterResult, page: Page) -> list[Block]:
        ratio = fixed(int(10 * result.events_per_parameter) / 10, 1)
        header = ["Rarer outcome", "Coefficients", "Events per parameter"]
        row = [count(result.events), count(result.parameters), ratio]
        return [
            Paragraph(
                f"The rarer outcome has {ratio} cases for each coefficient; the usual rule of thumb asks for {_FEW}."
            ),
            Table.of("Events per parameter, leaving out the intercept.", header, [row], text_columns=0),
        ]
