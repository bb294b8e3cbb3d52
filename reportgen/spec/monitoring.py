"""What a spec's checks and other monitoring keys need from the rest of it."""

from collections.abc import Iterator

from reportgen.document.words import listed
from reportgen.errors import Problem, suggest
from reportgen.spec.measures import MEASURES, measure_of
from reportgen.spec.metrics import Metric
from reportgen.spec.options import Spec


def monitoring_problems(spec: Spec) -> Iterator[Problem]:
    for name in ("retired", "unseen_levels"):
        if name in spec.model_fields_set and not spec.fitted:
            yield Problem(f"`{name}` is for data that a saved model scores. Name one with `fitted`.", (name,))
    for index, segment in enumerate(spec.retired):
        for column in (column for column in segment or [""] if column not in spec.segments):
            message = f"`retired` names {column!r}, which is not in `segments`. {suggest(column, spec.segments)}"
            yield Problem(message, ("retired", index))
    for index, check in enumerate(spec.checks):
        key, (model, slash, rest) = ("checks", index), (check.metric or "").partition("/")
        measure, _ = measure_of(Metric.parse(rest if slash and "." not in model else check.metric or "", []))
        if check.window > 1 and not spec.history:
            yield Problem("`window` pools the periods of a history. Add `history: FOLDER`.", key)
        if check.window > 1 and not measure.pooled_as:
            yield Problem(f"`window` can pool only {listed(each.metric for each in MEASURES if each.pooled_as)}.", key)
        if check.is_relative and not spec.fitted:
            yield Problem("`max_drop` and `max_rise` need a saved model's baseline. Name one with `fitted`.", key)
        if check.is_relative and not measure.has_baseline:
            known = listed(each.metric for each in MEASURES if each.has_baseline)
            yield Problem(f"A baseline holds only {known}. For this metric, use `min` or `max`.", key)
