import math
from itertools import compress

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.document.blocks import Block, Figure, Paragraph, Table
from reportgen.document.numbers import count, fixed
from reportgen.document.plots import Axis, Panel, Points
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step, warning
from reportgen.steps.shared import references
from reportgen.steps.shared.variables import group_values

_MOST_DRAWN = 200


class Case(Record):
    row: int  # among the data's rows, from 1; the first, if several are identical
    group: str | None
    identical: int
    leverage: float
    cooks_distance: Number
    dfbetas: dict[str, Number]

    @property
    def name(self) -> str:
        return self.group or f"row {self.row}"

    @property
    def largest(self) -> tuple[str, float]:
        return max(self.dfbetas.items(), key=lambda item: 0 if math.isnan(item[1]) else abs(item[1]))


class InfluenceResult(Result):
    cases: list[Case]
    points: list[tuple[float, Number]]  # leverage and Cook's distance, largest first


class Influence(Step[InfluenceResult]):
    """The cases that move the fit most, named by row number only: their leverage, Cook's distance and DFBETAs, which
    is how many standard errors a coefficient would move without the case."""

    name = "influence"
    heading = "Influence"
    result = InfluenceResult
    requires = {can.FITTED, can.INFLUENCE}
    needs_row_numbers = True
    diagnostic = "influence"
    codes = ("influential",)
    in_r = "`hatvalues`, `cooks.distance`, `dfbetas`"
    in_sas = "`MODEL / INFLUENCE`, `OUTPUT DFBETAS=`"

    top: int = Field(default=10, ge=1, le=limits.BINS)
    """How many to list."""

    def run(self, fit: Fitted) -> InfluenceResult:
        sample, each = fit.sample, fit.diagnostics
        if np.isnan(each.cooks_distance).all():
            raise NotApplicable("The model fits every observation exactly, so none can be left out.")
        assert sample.rows is not None
        ranked = each.most_influential(max(self.top, _MOST_DRAWN))
        listed, names = ranked[: self.top], np.array(fit.design.names)[~fit.aliased].tolist()
        patterns, dfbetas = each.pattern[listed], [dict(zip(names, row, strict=True)) for row in each.dfbetas(listed)]
        rows = sample.rows[(each.events[listed] > 0).astype(int), patterns]
        groups = [", ".join(group_values(fit.info, sample, index)) if sample.grouped else None for index in patterns]
        cases = Case.from_columns(
            rows, groups, each.copies[listed], each.leverage[listed], each.cooks_distance[listed], dfbetas
        )
        serious = [case for case in cases if abs(case.largest[1]) > 1]
        if sample.grouped:  # one group among few moves an estimate this far by chance, so it must also fit badly
            limit = critical_value(1 - fit.info.alpha / len(sample))
            misfits = compress(cases, np.abs(each.standardized[listed]) > limit)
            serious = [case for case in misfits if case in serious]
        serious.sort(key=lambda case: -abs(case.largest[1]))
        findings = [warning("influential", f"Leaving out {_moves(case, fit.info.unit.one)}.") for case in serious[:1]]
        points = list(zip(each.leverage[ranked].tolist(), each.cooks_distance[ranked].tolist(), strict=True))
        return InfluenceResult(cases=cases, points=points, findings=findings)

    def present(self, result: InfluenceResult, page: Page) -> list[Block]:
        statistic, cases, unit = (
            page.numbers.statistic,
            result.cases,
            "groups" if page.info.grouped else page.info.unit.many,
        )
        rows = [
            [
                case.name.capitalize() if case.group is None else case.name,
                case.largest[0],
                *map(statistic, (case.largest[1], case.leverage, case.cooks_distance)),
                count(case.identical),
            ]
            for case in cases
        ]
        header = ["", "Coefficient most moved", "DFBETAs", "Leverage", "Cook's D", "Identical"]
        note = (
            "DFBETAs is how far a coefficient would fall, in standard errors, without that one. Rows are counted "
            "from 1 beneath the header; of identical rows, the first is named."
        )
        x, y = zip(*result.points, strict=True)
        names = [case.name for case in cases] + [""] * (len(x) - len(cases))
        tips = [f"{name} Cook's D {statistic(distance)}".strip() for name, distance in zip(names, y, strict=True)]
        moves = _moves(cases[0], page.info.unit.one)
        words = f"By Cook's distance, the most influential is {cases[0].name}. Leaving out {moves}."
        points = Points(x, y, tips, labels=[name if index < 3 else "" for index, name in enumerate(names)])
        caption = f"The {len(x)} most influential {unit}. In a stable fit, none stands far above the rest."
        return [
            Paragraph(words),
            Table.of(f"The most influential {unit}.", header, rows, note, text_columns=2),
            Figure(caption, [Panel(Axis("Leverage"), Axis("Cook's distance"), [points], words)]),
        ]

    def methods(self, result: InfluenceResult, page: Page) -> Method:
        return Method("Influence was assessed by leverage, Cook's distance and DFBETAs.", (references.PREGIBON,))


def _moves(case: Case, unit: str) -> str:
    term, size = case.largest
    name = f"one {unit} like {case.name}" if case.identical > 1 else case.name
    name = f"the group “{case.group}”" if case.group else name
    return f"{name} would move the coefficient of {term} by about {fixed(abs(size), 2)} standard errors"
