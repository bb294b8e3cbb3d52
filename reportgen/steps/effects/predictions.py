import math
from itertools import product

import numpy as np
from pydantic import Field, field_validator

from reportgen import limits
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.words import listed
from reportgen.errors import InputError, suggest
from reportgen.model import capabilities as can
from reportgen.model.effects.following import is_determined
from reportgen.model.effects.scenarios import predict_at, typical
from reportgen.model.fitted import Fitted
from reportgen.schema import Names, Number, Record, as_list
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.estimability import extrapolation
from reportgen.steps.shared.variables import outcomes_text, value_text


class Prediction(Record):
    values: dict[str, str]
    probability: Number
    conf_low: Number
    conf_high: Number
    outcome: str | None = None  # where there are several


class PredictionsResult(Result):
    rows: list[Prediction]
    held: dict[str, str]  # the variables that were not named


class Predictions(Step[PredictionsResult]):
    """Probabilities with intervals at values that you choose. The rest are held at their mean or commonest level."""

    name = "predictions"
    heading = "Predictions"
    result = PredictionsResult
    requires = {can.FITTED, can.PROBABILITIES, can.RISKS}
    codes = ("extrapolation",)
    in_r = "`predict(newdata = , se.fit = TRUE)`"
    in_sas = "`SCORE DATA=new CLM`"

    at: list[dict[str, Names]] = Field(min_length=1)
    """Settings such as `{age: 50, sex: male}`. Lists of values give every combination."""

    _one_or_many = field_validator("at", mode="before")(as_list)

    def run(self, fit: Fitted) -> PredictionsResult:
        known = fit.formula.variables
        names = list(dict.fromkeys(name for setting in self.at for name in setting))
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"{unknown[0]!r} is not in the model. {suggest(unknown[0], known)}")
        if not 0 < sum(math.prod(map(len, setting.values())) for setting in self.at) <= limits.BINS:
            raise InputError(f"`at` must make from 1 to {limits.BINS:,} combinations of values.")
        derived = [name for name in known if is_determined(fit.info, name)]
        if partly := [name for name in derived if name in names and not all(name in at for at in self.at)]:
            raise InputError(f"{partly[0]!r} is derived, and follows its sources. Leave it out of `at`.")
        usual = {name: fit.shared(typical, name) for name in known if name not in derived}
        rows = [usual | dict(zip(at, values, strict=True)) for at in self.at for values in product(*at.values())]
        settings = {name: [row[name] for row in rows] for name in names}
        found = {each: np.array(predict_at(fit, settings, len(rows), each)) for each in fit.response.outcomes}
        labels = [{name: value_text(fit.info, name, row[name], 4) for name in names} for row in rows]
        return PredictionsResult(
            rows=[
                Prediction.of(label, *estimates[:, index], outcome)
                for index, label in enumerate(labels)
                for outcome, estimates in found.items()
            ],
            held={name: value_text(fit.info, name, value, 4) for name, value in usual.items() if name not in names},
            findings=extrapolation(fit, settings),
        )

    def present(self, result: PredictionsResult, page: Page) -> list[Block]:
        info, names = page.info, list(result.rows[0].values)
        rows = [
            [*row.values.values(), page.numbers.percent_interval(row.probability, row.conf_low, row.conf_high)]
            for row in result.rows
        ]
        held = listed((f"{info.label(name)} at {value}" for name, value in result.held.items()), most=30)
        words = f"The fitted probability of {outcomes_text(info)} at chosen values"
        header = [*map(info.axis_label, names), f"Probability ({page.numbers.ci})"]
        table_note = f"Wald intervals, formed on the {info.scale} scale."
        if result.rows[0].outcome is not None:
            header.insert(-1, info.heading(info.outcome.label))
            table_note = "Delta-method intervals, formed on the log-odds of each probability."
            for cells, row in zip(rows, result.rows, strict=True):
                cells.insert(-1, str(row.outcome))
        return [
            Paragraph(f"{words}, with {held}." if held else f"{words}."),
            Table.of("Predicted probabilities.", header, rows, table_note, len(header) - 1),
        ]
