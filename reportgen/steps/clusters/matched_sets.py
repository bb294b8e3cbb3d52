from collections import Counter

from reportgen.document.blocks import Block, Paragraph, Table, Text
from reportgen.document.numbers import count
from reportgen.document.words import counted
from reportgen.model import capabilities as can
from reportgen.model.estimators.conditional import MATCHED, ConditionalFit
from reportgen.schema import Record
from reportgen.steps.base import Method, Page, Result, Step

_MOST_KINDS = 12


class KindOfSet(Record):
    with_event: int
    without_event: int
    sets: int


class MatchedSetsResult(Result):
    sets: int
    informative: int
    uninformative: int
    members: int  # of the informative sets
    kinds: list[KindOfSet]  # the commonest


class MatchedSets(Step[MatchedSetsResult]):
    """The matched sets that the fit used, and those that say nothing because all their members have one outcome."""

    name = "matched_sets"
    heading = "Matched sets"
    result = MatchedSetsResult
    requires = {can.FITTED, MATCHED}
    in_r = "`table(tapply(y, set, sum), table(set))`"
    in_sas = "`PROC LOGISTIC`, `STRATA / INFO`"

    def run(self, fit: ConditionalFit) -> MatchedSetsResult:
        events, sizes = fit.set_events.astype(int), fit.set_sizes.astype(int)
        commonest = Counter(zip(events.tolist(), (sizes - events).tolist(), strict=True)).most_common(_MOST_KINDS)
        disclosure = fit.info.disclosure
        # The counts of a kind that only one set has would describe that set.
        kinds = [
            KindOfSet.of(*kind, sets)
            for kind, sets in commonest
            if sets >= disclosure.min_count and sets * sum(kind) >= disclosure.min_cases
        ]
        return MatchedSetsResult(
            sets=len(sizes),
            informative=fit.is_informative.sum(),
            uninformative=(~fit.is_informative).sum(),
            members=sizes[fit.is_informative].sum(),
            kinds=kinds,
        )

    def present(self, result: MatchedSetsResult, page: Page) -> list[Block]:
        rows = [
            [count(kind.with_event), count(kind.without_event), count(kind.sets), _is_informative(kind)]
            for kind in result.kinds
        ]
        if others := result.sets - sum(kind.sets for kind in result.kinds):
            rows.append(["other", "other", count(others), ""])
        header = ["With the event", "Without it", "Sets", "Informative"]
        note = "The members of a set are compared only with each other, so a set needs both outcomes to say anything."
        table = Table.of(f"The matched sets, by their numbers of {page.info.unit.many}.", header, rows, note, 0)
        return [Paragraph(_account(result, page)), table]

    def headlines(self, result: MatchedSetsResult, page: Page) -> list[Text]:
        return [_account(result, page)]

    def figures(self, result: MatchedSetsResult, page: Page) -> list[tuple[str, str]]:
        return [("Informative sets", count(result.informative))]

    def methods(self, result: MatchedSetsResult, page: Page) -> Method | None:
        if not result.uninformative:
            return None
        return Method(f"Sets with only one outcome ({count(result.uninformative)}) did not contribute.")


def _is_informative(kind: KindOfSet) -> str:
    return "yes" if kind.with_event and kind.without_event else "no"


def _account(result: MatchedSetsResult, page: Page) -> str:
    used = (
        f"The estimates rest on {counted(result.informative, 'matched set')} ({page.info.unit.counted(result.members)})"
    )
    if not result.uninformative:
        return f"{used}. Every set has both outcomes."
    return (
        f"{used}. In the other {counted(result.uninformative, 'set')}, the outcome does not vary, which says nothing."
    )
