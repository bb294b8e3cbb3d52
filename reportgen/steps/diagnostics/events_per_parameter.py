from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count, fixed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.estimability import FEW_EVENTS, few_events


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
        events = fit.rarer_outcome
        if not (parameters := fit.df_model):
            raise NotApplicable("The model has no predictors.")
        return EventsPerParameterResult(
            events=events, parameters=parameters, events_per_parameter=events / parameters, findings=few_events(fit)
        )

    def present(self, result: EventsPerParameterResult, page: Page) -> list[Block]:
        ratio = fixed(int(10 * result.events_per_parameter) / 10, 1)
        header = ["Rarer outcome", "Coefficients", "Events per parameter"]
        row = [count(result.events), count(result.parameters), ratio]
        return [
            Paragraph(
                f"The rarer outcome occurs {ratio} times for each coefficient; the rule of thumb asks for {FEW_EVENTS}."
            ),
            Table.of("Events per parameter, leaving out the intercept.", header, [row], text_columns=0),
        ]
