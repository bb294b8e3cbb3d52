import math
from itertools import combinations

import numpy as np

from reportgen.document.blocks import Block, Paragraph, Table, Text
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.inference import Inferred, holm
from reportgen.model.performance.delong import auc_df, has_auc_interval, placement_error, placements_of
from reportgen.model.performance.held_out import Predicted, new_cases, require_both_outcomes, scorable
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import references
from reportgen.steps.shared.accuracy import Accuracy, accuracy_figure, accuracy_of, accuracy_table, unscored
from reportgen.steps.shared.variables import MOST_SERIES

_MOST_HEADLINES = 3


class AucDifference(Record):
    first: str
    second: str
    auc_difference: float  # the second's less the first's
    std_error: Number
    conf_low: Number
    conf_high: Number
    p_value: Number
    adjusted_p_value: Number = math.nan  # Holm's, over all the pairs
    df: int | None = None  # of the error, where cases are related

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field != "auc_difference":
            return None
        return Inferred.wald(self.auc_difference, self.std_error, confidence, self.df).triple[1:]


class ComparePredictionsResult(Result):
    models: list[Accuracy]
    comparisons: list[AucDifference]


class ComparePredictions(Step[ComparePredictionsResult]):
    """Champion against challenger: several models' ROC curves and calibration on the same new rows, and DeLong's
    paired test of each difference in AUC. The rows are those of `holdout`, or the data given to `fitted` models."""

    name = "compare_predictions"
    heading = "Predictions compared"
    result = ComparePredictionsResult
    requires = {can.PREDICTS, can.UNWEIGHTED, can.NEW_CASES}
    across_models = True
    fewest_models = 2
    codes = ("unseen_levels",)
    in_r = "`pROC::roc.test(paired = TRUE)`"
    in_sas = "`ROCCONTRAST`"

    def run(self, fit: Scored) -> ComparePredictionsResult:
        chosen = self.chosen_peers(fit)
        for each in chosen:
            each.require(can.NEW_CASES)
        models = [each for each in chosen if self.requires <= each.info.capabilities]
        if len(models) < 2:
            raise NotApplicable("It needs two models that give probabilities.")
        if len({(*each.info.outcome.columns, each.info.outcome.event) for each in models}) > 1:
            raise NotApplicable("The models predict different outcomes.")
        # Where any model's cases are related, so are those of the comparison.
        leader = min(models, key=lambda model: model.can(can.INDEPENDENT))
        offered = new_cases(leader)
        sample = offered[np.logical_and.reduce([scorable(model, offered) for model in models])]
        require_both_outcomes(sample, leader)
        predicted = {model.info.name: Predicted(model, sample) for model in models}
        accuracy = {name: accuracy_of(each, name) for name, each in predicted.items()}
        placements = {name: placements_of(each) for name, each in predicted.items()}
        is_enough = has_auc_interval(sample.total_events, sample.cases - sample.total_events)
        units, df, comparisons = predicted[leader.info.name].units(), auc_df(predicted[leader.info.name]), []
        for first, second in combinations(predicted, 2):
            error = placement_error(placements[second] - placements[first], sample, units) if is_enough else math.nan
            gain = Inferred.wald(accuracy[second].auc - accuracy[first].auc, error, fit.info.confidence, df)
            ends = gain.conf_low, gain.conf_high
            comparisons.append(AucDifference.of(first, second, gain.estimate, error, *ends, gain.p_value, math.nan, df))
        for each, adjusted in zip(comparisons, holm([each.p_value for each in comparisons]), strict=True):
            each.adjusted_p_value = float(adjusted)
        findings = unscored(offered.cases - sample.cases, fit)
        return ComparePredictionsResult(models=list(accuracy.values()), comparisons=comparisons, findings=findings)

    def present(self, result: ComparePredictionsResult, page: Page) -> list[Block]:
        numbers, pairs = page.numbers, result.comparisons
        rows_used = "the held-out rows" if page.info.origin == "fitted" else "the same rows"
        header = ["Comparison", f"Difference in AUC ({numbers.ci})", "p", "Holm p"]
        rows = [
            [
                f"{each.second} − {each.first}",
                numbers.estimate_interval(each.auc_difference, each.conf_low, each.conf_high),
                *map(numbers.p, (each.p_value, each.adjusted_p_value)),
            ]
            for each in pairs
        ]
        if len(pairs) == 1:
            header, rows = header[:-1], [row[:-1] for row in rows]
        subject = f"The models on {rows_used}."
        if len(result.models) > MOST_SERIES:
            subject = f"The first {MOST_SERIES} models on {rows_used}."
        return [
            Paragraph(" ".join(_sentence(each, len(pairs), page) for each in pairs[:_MOST_HEADLINES])),
            accuracy_table(f"Each model's performance on {rows_used}.", result.models, page),
            Table.of("DeLong's paired test of the difference in AUC.", header, rows),
            accuracy_figure(subject, result.models[:MOST_SERIES], page),
        ]

    def headlines(self, result: ComparePredictionsResult, page: Page) -> list[Text]:
        return [_sentence(each, len(result.comparisons), page) for each in result.comparisons[:_MOST_HEADLINES]]

    def methods(self, result: ComparePredictionsResult, page: Page) -> Method:
        return Method("The models' AUCs were compared on the same rows by DeLong's paired test.", (references.DELONG,))


def _sentence(pair: AucDifference, pairs: int, page: Page) -> str:
    numbers, many = page.numbers, page.info.unit.many
    first, second = f"“{pair.first}”", f"“{pair.second}”"
    if pair.std_error == 0 and pair.auc_difference == 0:
        return f"Models {first} and {second} rank these {many} equally well."
    gain = numbers.estimate(pair.auc_difference)
    if math.isnan(pair.p_value):
        return f"The AUC of {second} less that of {first} is {gain}, which these data are too few to test."
    p = numbers.p_equals(pair.adjusted_p_value)
    evidence = (
        f"difference in AUC {gain}, {numbers.ci} {numbers.estimate_range(pair.conf_low, pair.conf_high)}; "
        f"{p if pairs == 1 else f'Holm {p}'}"
    )
    if pair.adjusted_p_value >= page.info.alpha:
        return f"There is no clear evidence that {second} ranks the {many} better or worse than {first} ({evidence})."
    direction = "better" if pair.auc_difference > 0 else "worse"
    return f"Model {second} ranks the {many} {direction} than {first} ({evidence})."
