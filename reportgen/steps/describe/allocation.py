import numpy as np

from reportgen.data.disclosure import Cases
from reportgen.data.sample import Array, Categorical, codes_of
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import Numbers, count, percent
from reportgen.errors import InputError, NotApplicable, suggest
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.schema import Record
from reportgen.steps.base import Method, Page, Result, Step, warning
from reportgen.steps.shared.groups import groups_of

# Every run of every sound experiment is tested, so the usual 5% would cry wolf (Fabijan and others, 2019).
_ALARM = 0.001


class Arm(Record):
    arm: str
    size: Cases
    planned_share: float


class AllocationResult(Result, Test):
    arms: list[Arm]
    by_cluster: bool  # whole clusters were assigned, and so they are what is counted


class Allocation(Step[AllocationResult]):
    """Whether a trial's arms have the sizes planned in `study.allocation`, by Pearson's test. It always runs with that
    key, and warns at p < 0.001. If whole clusters were assigned, it counts clusters."""

    name = "allocation"
    heading = "Allocation"
    result = AllocationResult
    across_models = True
    always_with = ("study", "allocation")
    codes = ("allocation",)
    in_r = "`chisq.test(table(arm), p = )`"
    in_sas = "`PROC FREQ / TESTP=`"

    def run(self, fit: Fitted) -> AllocationResult:
        plan, exposure = fit.info.study.allocation, fit.info.exposure
        if not (plan and exposure):
            raise NotApplicable("The spec must give `exposure` and `study.allocation`.")
        arms = groups_of(fit, fit.predictor_named(exposure))
        sizes, by_cluster = _sizes(fit, arms)
        planned = dict.fromkeys(arms.levels, 1.0) if plan == "equal" else plan
        if unplanned := [arm for arm, size in zip(arms.levels, sizes, strict=True) if size and arm not in planned]:
            hint = suggest(unplanned[0], planned)
            raise InputError(f"`study.allocation` gives no share for the arm {unplanned[0]!r}. {hint}")
        observed = np.array([sizes[arms.levels.index(arm)] if arm in arms.levels else 0 for arm in planned])
        shares = np.array(list(planned.values())) / sum(planned.values())
        if (expected := shares * observed.sum()).min() < 5:
            raise NotApplicable("An arm expects fewer than 5, which is too few for the test.")
        test = Test.chi_square(((observed - expected) ** 2 / expected).sum(), len(planned) - 1)
        message = (
            f"The arms are not of the planned sizes ({Numbers().p_equals(test.p_value)}). Assignment or recording may "
            "be faulty, or rows were left out unevenly: do not trust the comparison until you know why."
        )
        return AllocationResult(
            arms=Arm.from_columns(planned, observed, shares),
            by_cluster=by_cluster,
            findings=[warning("allocation", message, test.p_value)] if test.p_value < _ALARM else [],
            **test.as_fields(),
        )

    def present(self, result: AllocationResult, page: Page) -> list[Block]:
        total, noun = sum(arm.size for arm in result.arms), "clusters" if result.by_cluster else page.info.unit.many
        rows = [
            [arm.arm, count(arm.size), percent(arm.size / total), percent(arm.planned_share)] for arm in result.arms
        ]
        verdict = "below" if result.p_value < _ALARM else "not below"
        words = (
            f"Against the planned split, {result.in_words(page.numbers)}: {verdict} the {_ALARM} that raises a warning."
        )
        table = Table.of(f"The {noun} analysed in each arm.", ["Arm", "Number", "Share", "Planned"], rows)
        return [Paragraph(words), table]

    def methods(self, result: AllocationResult, page: Page) -> Method:
        return Method("The sizes of the arms were tested against the planned allocation by Pearson's χ².")


def _sizes(fit: Fitted, arms: Categorical) -> tuple[Array, bool]:
    """The size of each arm, and whether that is in clusters."""
    for name in filter(None, [fit.info.cluster, *fit.formula.groups.columns]):
        clusters = np.unique(codes_of(fit.column(name)), return_inverse=True)[1]
        pairs = np.unique(np.column_stack([clusters, arms.codes]), axis=0)
        if len(pairs) == clusters.max() + 1:
            return np.bincount(pairs[:, 1], minlength=len(arms.levels)), True
    return np.bincount(arms.codes, fit.sample.trials, len(arms.levels)), False
