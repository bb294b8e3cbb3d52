"""What reportgen makes of a spec and its data before any fit."""

from collections.abc import Iterator

import numpy as np

from reportgen.data.hints import about_category_codes, about_missing_codes
from reportgen.data.names import Header
from reportgen.data.shared_source import SharedSource
from reportgen.document.words import counted, listed
from reportgen.errors import InputError, NotApplicable
from reportgen.pipeline.analysis import Subject, require_fittable, require_sensible
from reportgen.pipeline.job import Job
from reportgen.spec.options import Spec


def check(job: Job, source: SharedSource | None = None) -> list[str]:
    """Validate a spec against its data, and say what was found."""
    overall, *segments = job.prepare(source).analyses
    lines = [f"{counted(len(segments), 'segment')}."] if segments else []
    hints: list[str] = []
    for subject in overall.subjects:
        info, sample, account = subject.info, subject.sample, subject.account
        try:
            require_fittable(subject)
            design = subject.saved.design if subject.saved else info.estimator.design(subject.formula, sample)
        except NotApplicable as reason:
            raise InputError(str(reason)) from None
        if subject.saved:
            subject.saved.eta(sample.columns, len(sample))
        else:
            require_sensible(design, sample)
        outcomes = f"{counted(sample.total_events, 'event')} ({info.event})"
        if sample.category is not None:
            outcomes = f"in the categories {listed(sample.categories)}"
        lines += [
            f"Model {info.name}: {info.formula} ({counted(len(design.coefficients), 'coefficient')})",
            f"  {counted(account.rows_read, 'row')} read, {account.rows_used:,} used: "
            f"{info.unit.counted(sample.cases)}, {outcomes}",
        ]
        width = max(map(len, counts := account.missing | account.also_missing))
        for name, missing in counts.items():
            variable = info.variables.get(name)
            levels = (
                f"; {counted(len(variable.levels), 'level')}: {listed(variable.levels)}"
                if variable and variable.levels
                else ""
            )
            role = "outcome" if name in info.outcome.columns else "used"
            lines.append(f"  {name:{width}}  {variable.kind if variable else role}; {missing:,} missing{levels}")
        if info.origin != "predicted":
            hints += _hints(subject, job.spec)
    return lines + [f"Hint: {hint}" for hint in dict.fromkeys(hints)]


def _hints(subject: Subject, spec: Spec) -> Iterator[str]:
    """About the predictors that are fitted as numbers. Those that the spec calls numeric are not asked about again."""
    settled = Header([name for name, variable in spec.variables.items() if variable.type == "numeric"])
    as_written = {str(factor) for factor in subject.formula.factors}
    for name in subject.formula.predictors:
        if subject.info.variables[name].kind == "numeric":
            distinct = np.unique(np.asarray(subject.sample.columns[name]))
            distinct = distinct[~np.isnan(distinct)]
            yield from about_missing_codes(name, distinct)
            if name in as_written and not settled.positions(name):
                yield from about_category_codes(name, distinct, subject.sample.cases)
