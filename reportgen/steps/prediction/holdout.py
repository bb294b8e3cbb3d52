from reportgen.document.blocks import Block, Paragraph, Text
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.performance.held_out import Predicted, new_cases, require_both_outcomes, scorable
from reportgen.model.performance.measures import is_trivial, mean_gap
from reportgen.steps.base import Finding, Method, Page, Result, Step, warning
from reportgen.steps.shared.accuracy import Accuracy, accuracy_figure, accuracy_of, accuracy_table, unscored


class HoldoutResult(Result):
    train: Accuracy
    test: Accuracy


class Holdout(Step[HoldoutResult]):
    """With the spec's `holdout`: the AUC, Brier score and calibration on the rows that were held out, beside those
    on the rows that the model was fitted to."""

    name = "holdout"
    heading = "Held-out rows"
    result = HoldoutResult
    requires = {can.FITTED, can.PREDICTS, can.UNWEIGHTED, can.HELD_OUT}
    default_with = ("holdout",)
    codes = ("unseen_levels", "miscalibrated")
    in_r = "`predict(fit, test)`, `pROC::ci.auc`, `rms::val.prob` for the slope"
    in_sas = "`PROC HPLOGISTIC` with `PARTITION`"

    def run(self, fit: Fitted) -> HoldoutResult:
        held_out = new_cases(fit)
        test = held_out[scorable(fit, held_out)]
        require_both_outcomes(test, fit)
        predicted = Predicted(fit, test)
        accuracy = accuracy_of(predicted, "Test")
        findings = unscored(held_out.cases - test.cases, fit) + _miscalibration(accuracy, predicted)
        return HoldoutResult(train=accuracy_of(fit, "Training"), test=accuracy, findings=findings)

    def present(self, result: HoldoutResult, page: Page) -> list[Block]:
        both = [result.train, result.test]
        words = (
            f"The test rows are {page.info.holdout}. The model, with any knots, cuts and scales, was learnt from the "
            "training rows alone, and this report's other sections on the model describe those rows."
        )
        note = "The training figures flatter the model, which was fitted to make them good."
        return [
            Paragraph(f"{words} {self.headlines(result, page)[0]}"),
            accuracy_table("Performance on the training rows and on the test rows.", both, page, note),
            accuracy_figure("The training rows and the test rows.", both, page),
        ]

    def headlines(self, result: HoldoutResult, page: Page) -> list[Text]:
        numbers, test = page.numbers, result.test
        ratio, low, high = numbers.ratios(test.observed_expected, *test.ends("observed_expected", numbers.confidence))
        return [
            f"On {page.info.unit.counted(test.cases)} held out, the AUC is {numbers.statistic(test.auc)}, against "
            f"{numbers.statistic(result.train.auc)} in training, and there were {ratio} times as many events as "
            f"expected ({numbers.ci} {low} to {high})."
        ]

    def figures(self, result: HoldoutResult, page: Page) -> list[tuple[str, str]]:
        return [("AUC, held out", page.numbers.statistic(result.test.auc))]

    def methods(self, result: HoldoutResult, page: Page) -> Method:
        return Method(
            f"Performance was measured on {page.info.unit.counted(result.test.cases)} that took no part in the "
            f"fitting ({page.info.holdout})."
        )


def _miscalibration(test: Accuracy, predicted: Predicted) -> list[Finding]:
    """Two measures are looked at, so each takes half the significance level."""
    names = {"observed_expected": "ratio of observed to expected events", "slope": "calibration slope"}
    ends = {name: test.ends(field, 1 - predicted.info.alpha / 2) for field, name in names.items()}
    off = [name for name, (low, high) in ends.items() if high < 1 or low > 1]
    if not off or is_trivial(mean_gap(predicted.ranking), predicted.sample):
        return []
    verb = "differs" if len(off) == 1 else "differ"
    message = f"On the held-out rows, there is evidence that the {' and the '.join(off)} {verb} from 1."
    return [warning("miscalibrated", f"{message} The model may be overfitted, or those rows unlike the rest.")]
