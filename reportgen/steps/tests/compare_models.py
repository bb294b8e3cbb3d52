import math
from itertools import pairwise

import numpy as np

from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Paragraph, Row, Table, Text
from reportgen.document.numbers import count, latex
from reportgen.document.words import sentence
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import BINARY, LIKELIHOOD
from reportgen.model.effects.comparisons import effects_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.schema import Number
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.side_by_side import ModelEffects, lines_of, titles_of


class Candidate(ModelEffects):
    formula: str
    shape: str
    coefficients: int
    deviance: Number
    aic: Number
    bic: Number
    estimates: dict[str, tuple[Number, Number]]  # each with its standard error


class ModelComparison(Test):
    reduced: str
    full: str
    test: str = ""
    reason: str | None = None  # why there is no test
    aic_change: Number = math.nan  # full less reduced, on the same cases


class CompareModelsResult(Result):
    models: list[Candidate]
    comparisons: list[ModelComparison]


class CompareModels(Step[CompareModelsResult]):
    """The models side by side, and each against the one before it: a drop-in-deviance test if they are nested,
    and otherwise AIC and BIC."""

    name = "compare_models"
    heading = "The models compared"
    result = CompareModelsResult
    across_models = True
    fewest_models = 2
    in_r = '`anova(reduced, full, test = "LRT")`, `AIC`'
    in_sas = "Differences of −2 Log L"

    def is_supporting(self, info: ModelInfo) -> bool:
        return info.exposure is not None

    def run(self, fit: Fitted) -> CompareModelsResult:
        fits = self.chosen_peers(fit)
        if len(fits) < 2:
            raise NotApplicable("There is only one fitted model. Name several under `models`.")
        comparisons = [_compare(*two) for two in pairwise(fits)]
        return CompareModelsResult(models=[*map(_candidate, fits)], comparisons=comparisons)

    def present(self, result: CompareModelsResult, page: Page) -> list[Block]:
        numbers, models = page.numbers, result.models
        blocks: list[Block] = [_table(models, page)]
        deviances = {model.name: model.deviance for model in models}
        for each in result.comparisons:
            null = f"the coefficients that “{each.full}” adds to “{each.reduced}” are all 0"
            hypotheses = f"The null hypothesis is that {null}; the alternative, that at least one is not. "
            blocks.append(Paragraph(_verdict(each, page) if each.reason else hypotheses + _verdict(each, page)))
            full, reduced = (latex(numbers.statistic(deviances[each.full] + rise)) for rise in (0, each.statistic))
            formula = [r"G = D_{\text{reduced}} - D_{\text{full}}", f"= {reduced} - {full}"]
            formula = formula if each.test == "likelihood-ratio" else [r"\text{statistic}"]
            blocks += page.worked(f"{null}.", "at least one is not.", formula, each)
        return blocks

    def headlines(self, result: CompareModelsResult, page: Page) -> list[Text]:
        return [] if page.info.exposure else [_verdict(each, page, brief=True) for each in result.comparisons]

    def methods(self, result: CompareModelsResult, page: Page) -> Method | None:
        tests = [each.test for each in result.comparisons if each.test]
        return Method(f"Nested models were compared on the same rows by {tests[0]} tests.") if tests else None


def _table(models: list[Candidate], page: Page) -> Table:
    lines, (titles, measure) = lines_of(models, page), titles_of(models, page)
    rows = [line.row() for line in lines]
    caption = f"{measure} and fit of each model."
    if not any(model.measure for model in models):  # results that were stored without their effects
        caption, titles = "Coefficients (standard errors) and fit of each model.", [model.name for model in models]
        for term in dict.fromkeys(term for model in models for term in model.estimates):
            pairs = [[*map(page.numbers.estimate, model.estimates.get(term, ()))] for model in models]
            rows.append(Row([term, *("{} ({})".format(*pair) if pair else "" for pair in pairs)]))
    rows.append(Row([sentence(page.info.unit.many), *(model.shape for model in models)]))
    rows.append(Row(["Coefficients", *(count(model.coefficients) for model in models)]))
    note = " ".join(f"{model.name}: {model.formula}." for model in models)
    if any(not line.counts and any(line.cells) for line in lines):
        note += " An effect that no one number describes has the p-value of all its terms."
    if not all(math.isnan(model.deviance) for model in models):
        for label in "Deviance", "AIC", "BIC":
            rows.append(Row([label, *(page.numbers.statistic(getattr(model, label.lower())) for model in models)]))
        note += " Deviance, AIC and BIC are comparable only between models of the same observations."
    return Table(caption, ["", *titles], rows, note)


def _verdict(each: ModelComparison, page: Page, brief: bool = False) -> str:
    numbers = page.numbers
    if not each.reason:
        evidence = each.in_words(numbers, "G" if "likelihood" in each.test else "χ²")
        fits = "fits better" if each.p_value < numbers.alpha else "does not fit clearly better"
        evidence = numbers.p_equals(each.p_value) if brief else f"{each.test} test, {evidence}"
        return f"The model “{each.full}” {fits} than “{each.reduced}” ({evidence})."
    words = f"The models “{each.reduced}” and “{each.full}” {each.reason}, so no test compares them."
    if abs(each.aic_change) > 1e-6:
        better = each.full if each.aic_change < 0 else each.reduced
        words += f" On the same rows, AIC favours “{better}” by {numbers.statistic(abs(each.aic_change))}."
    return words


def _described(fit: Fitted) -> str:
    """The formula, with whatever else sets this model's column apart."""
    info = fit.info
    settings = list(info.notes.features)
    if fit.can(BINARY) and any(peer.info.event != info.event for peer in fit.peers):
        settings.insert(0, f"the event is {info.event}")
    return f"{info.formula} ({'; '.join(settings)})" if settings else info.formula


def _criteria(fit: Fitted) -> tuple[float, float, float]:
    """The deviance, AIC and BIC."""
    if not fit.can(LIKELIHOOD):
        return math.nan, math.nan, math.nan
    return fit.results.deviance, fit.results.aic, fit.results.bic


def _candidate(fit: Fitted) -> Candidate:
    sample, parameters = fit.sample, fit.response.named_parameters
    values = fit.infer(np.array([each.contrast for each in parameters]), wald=True)
    inferred = zip((each.name for each in parameters), values, strict=True)
    deviance, aic, bic = _criteria(fit)
    return Candidate(
        name=fit.info.name,
        formula=_described(fit),
        measure=fit.info.effect,
        is_ratio=fit.info.ratios,
        effects=fit.shared(effects_of),
        shape=f"{count(sample.observations)} groups" if sample.grouped else count(sample.observations),
        coefficients=fit.rank,
        deviance=deviance,
        aic=aic,
        bic=bic,
        estimates={name: (each.estimate, each.std_error) for name, each in inferred},
    )


def _compare(first: Fitted, second: Fitted) -> ModelComparison:
    reduced, full = sorted([first, second], key=lambda fit: fit.rank)
    result = ModelComparison(reduced=reduced.info.name, full=full.info.name)

    def cases(fit: Fitted) -> tuple:
        return fit.info.outcome.columns[0], fit.info.outcome.event, fit.sample.cases, fit.sample.total_events

    def untested(reason: str) -> ModelComparison:
        return result.model_copy(update={"reason": reason})

    if cases(reduced) != cases(full):
        return untested("have different rows or outcomes")
    if reduced.info.notes.fitting != full.info.notes.fitting or reduced.formula.groups != full.formula.groups:
        return untested("are fitted by different methods")
    gain = full.log_likelihood - reduced.log_likelihood
    df = full.rank - reduced.rank
    if not math.isnan(_criteria(full)[1] + _criteria(reduced)[1]):
        result.aic_change = 2 * (df - gain)
    if set(reduced.formula.offsets) != set(full.formula.offsets):
        return untested("have different offsets")
    if (constraints := _constraints(reduced, full)) is None:
        return untested("are not nested")
    if not df:
        return untested("are the same model")
    test = full.test_against(reduced, constraints)
    if math.isnan(test.p_value):
        return untested("differ by terms whose covariance is undefined")
    return result.model_copy(update=test.as_fields() | {"test": full.info.notes.test})


def _constraints(reduced: Fitted, full: Fitted) -> Array | None:
    """The constraints that turn the full model into the reduced one, if any do."""
    columns = full.sample.columns
    if reduced.info.scale != full.info.scale or not set(reduced.formula.variables) <= set(columns):
        return None
    constraints = full.confined_to(reduced.design)
    return constraints if len(constraints) == (~full.aliased).sum() - (~reduced.aliased).sum() else None
