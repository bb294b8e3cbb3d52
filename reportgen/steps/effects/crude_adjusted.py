import math

from reportgen.document.blocks import Block, Figure, Paragraph, Row, Table
from reportgen.document.plots import Axis, Mark, Panel, Points, Rule
from reportgen.document.words import listed, sentence
from reportgen.errors import NotApplicable
from reportgen.model.effects.comparisons import Comparison, Effect, effects_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.schema import Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.by_outcome import for_each_outcome
from reportgen.steps.shared.counts import counts_cell, counts_title, with_counts_note


class Pair(Record):
    term: str
    crude: Effect
    adjusted: Effect

    @property
    def p_values(self) -> tuple[float, float]:
        return self.crude.p_value, self.adjusted.p_value


class CrudeAdjustedResult(Result):
    terms: list[Pair]
    left_out: list[str]


class CrudeAdjusted(Step[CrudeAdjustedResult]):
    """Each predictor's odds ratio alone and adjusted, on the same rows, with one p-value for each factor."""

    name = "crude_adjusted"
    heading = "Crude and adjusted effects"
    result = CrudeAdjustedResult
    in_r = "`gtsummary::tbl_uvregression`, `tbl_merge`"
    in_sas = "`PROC LOGISTIC`, once for each predictor"

    def run(self, fit: Fitted) -> CrudeAdjustedResult:
        effects, pairs = fit.shared(effects_of), []
        for effect in (effect for effect in effects if effect.stands_alone):
            try:
                crude = effects_of(fit.refit([fit.term_named(effect.term)]))[0]
            except NotApplicable:  # as for a variable that the sets were matched on
                crude = effect.model_copy(update={"joint": None, "rows": list(map(_without_estimate, effect.rows))})
            pairs.append(Pair(term=effect.term, crude=crude, adjusted=effect))
        if not pairs:
            raise NotApplicable("No predictor has an effect that stands alone, outside a curve or an interaction.")
        return CrudeAdjustedResult(terms=pairs, left_out=[each.label for each in effects if not each.stands_alone])

    def present(self, result: CrudeAdjustedResult, page: Page) -> list[Block]:
        info, rows, crude_rows, adjusted_rows = page.info, [], [], []
        for pair in (part for each in result.terms for part in _for_each_outcome(each, page)):
            lines = zip(show.table_lines([pair.crude], page), show.table_lines([pair.adjusted], page), strict=True)
            for (_, crude, row), (_, adjusted, _) in lines:
                cells = [counts_cell(adjusted, info)]
                for value, p_value in zip((crude, adjusted), pair.p_values, strict=True):
                    cells += [show.cell(value, page) if value else "", "" if row.indent else page.numbers.p(p_value)]
                rows.append(Row([*row.cells, *cells], row.indent))
                if crude and adjusted and not adjusted.is_reference:
                    crude_rows.append((label := show.row_label(pair.adjusted, adjusted, page), crude))
                    adjusted_rows.append((label, adjusted))
        titles = show.column_title(page, "crude"), show.column_title(page, "adjusted")
        header = ["Predictor", counts_title(info), titles[0], "p", titles[1], "p"]
        note = f"{sentence(info.notes.interval)} intervals. A factor of several levels has one {info.notes.test} test."
        if result.left_out:
            note += f" Left out, as no one number describes them: {listed(result.left_out)}."
        if any(show.lacks_interval(value) for _, value in crude_rows + adjusted_rows):
            note += show.NO_INTERVAL
        if result.terms[0].adjusted.outcomes:
            note += " Each p is of the predictor's effects on all the categories together."
        table = Table(
            f"Each predictor alone, and adjusted for the others, for {info.event}.",
            header,
            rows,
            with_counts_note(note, info),
        )
        return [
            Paragraph(f"Both sets of estimates come from the same rows. {_verdict(result.terms, info.alpha)}"),
            table,
            *_figure(crude_rows, adjusted_rows, page),
        ]

    def methods(self, result: CrudeAdjustedResult, page: Page) -> Method:
        return Method("Crude estimates came from one model for each predictor, on the same rows.")


def _without_estimate(row: Comparison) -> Comparison:
    blank = row.model_copy()
    blank.fill(Inferred(), ratios=False)
    return blank


def _for_each_outcome(pair: Pair, page: Page) -> list[Pair]:
    parts = zip(for_each_outcome(pair.crude, page.info), for_each_outcome(pair.adjusted, page.info), strict=True)
    return [Pair(term=pair.term, crude=crude, adjusted=adjusted) for crude, adjusted in parts]


def _verdict(pairs: list[Pair], alpha: float) -> str:
    unknown = [pair for pair in pairs if any(map(math.isnan, pair.p_values))]
    known = [pair for pair in pairs if pair not in unknown]
    changes = {
        "Clear only after adjustment": [pair for pair in known if pair.p_values[1] < alpha <= pair.p_values[0]],
        "Clear only before adjustment": [pair for pair in known if pair.p_values[0] < alpha <= pair.p_values[1]],
        "Reversed by adjustment": [pair for pair in known if _reverses(pair, alpha)],
    }
    words = " ".join(f"{how}: {listed(pair.adjusted.label for pair in some)}." for how, some in changes.items() if some)
    if known and not words:
        words = "Adjustment changes no conclusion."
    if unknown:
        words += f" The two cannot be compared for {listed(pair.adjusted.label for pair in unknown)}."
    return words.strip()


def _reverses(pair: Pair, alpha: float) -> bool:
    rows = zip(pair.crude.estimates, pair.adjusted.estimates, strict=True)
    return any(one.estimate * two.estimate < 0 and max(one.agreeing_p, two.agreeing_p) < alpha for one, two in rows)


def _figure(crude: list, adjusted: list, page: Page) -> list[Block]:
    forests = {"Crude": show.forest_of(crude, page), "Adjusted": show.forest_of(adjusted, page)}
    if not (forest := forests["Adjusted"] or forests["Crude"]):
        return []
    marks: list[Mark] = [Rule("x", forest.no_effect)]
    for name, each in forests.items():
        if each:
            drawn = [(place, *triple) for place, triple in enumerate(each.estimates) if triple]
            places, values, low, high = zip(*drawn, strict=True)
            marks.append(Points(values, places, low=low, high=high, series=name))
    alt = f"Forest plot of each predictor's crude and adjusted {page.info.effect}."
    caption = "Crude and adjusted effects. Pairs that lie close together are little affected by the other predictors."
    return [Figure(caption, [Panel(forest.axis, Axis("", categories=forest.labels), marks, alt)])]
