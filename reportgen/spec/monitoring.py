"""What a spec's checks and other monitoring keys need from the rest of it."""

import re
from collections.abc import Iterator

from reportgen.document.words import listed
from reportgen.errors import Problem, suggest
from reportgen.spec.metrics import Metric
from reportgen.spec.options import Spec

_POOLED = ("calibration.observed_expected", "data.event_rate", "discrimination.auc")
_IN_BASELINE = ("discrimination.auc", "discrimination.gini", "calibration.brier", "data.event_rate")
_MISSING_SHARE = re.compile(r"data_quality\.variables\..+\.missing")


def monitoring_problems(spec: Spec) -> Iterator[Problem]:
    for key in ("retired", "unseen_levels"):
        if key in spec.model_fields_set and not spec.fitted:
            yield Problem(f"`{key}` is for data that a saved model scores. Name one with `fitted`.", (key,))
    for index, segment in enumerate(spec.retired):
        for column in (column for column in segment or [""] if column not in spec.segments):
            message = f"`retired` names {column!r}, which is not in `segments`. {suggest(column, spec.segments)}"
            yield Problem(message, ("retired", index))
    for index, check in enumerate(spec.checks):
        key, name = ("checks", index), str(Metric.parse(check.metric or "", []))
        name = name if _MISSING_SHARE.fullmatch(name) else name.rpartition("/")[2]
        if check.window > 1 and not spec.history:
            yield Problem("`window` pools the periods of a history. Add `history: FOLDER`.", key)
        if check.window > 1 and name not in _POOLED:
            yield Problem(f"`window` can pool only {listed(_POOLED)}.", key)
        if check.is_relative and not spec.fitted:
            yield Problem("`max_drop` and `max_rise` need a saved model's baseline. Name one with `fitted`.", key)
        if check.is_relative and name not in _IN_BASELINE and not _MISSING_SHARE.fullmatch(name):
            known = listed([*_IN_BASELINE, "data_quality.variables.NAME.missing"])
            yield Problem(f"A baseline holds only {known}. For this metric, use `min` or `max`.", key)
