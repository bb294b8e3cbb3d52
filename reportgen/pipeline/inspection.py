"""What reportgen makes of a spec and its data before any fit."""

from reportgen.document.words import counted, listed
from reportgen.errors import InputError, NotApplicable
from reportgen.formula.design import Design
from reportgen.pipeline.analysis import require_fittable, require_sensible
from reportgen.pipeline.job import Job


def check(job: Job) -> list[str]:
    """Validate a spec against its data, and say what was found."""
    overall, *segments = job.prepare().analyses
    lines = [f"{counted(len(segments), 'segment')}."] * bool(segments)
    for subject in overall.subjects:
        info, sample, account = subject.info, subject.sample, subject.account
        try:
            require_fittable(subject)
            design = overall.saved.design if overall.saved else Design.learn(subject.formula, sample)
        except NotApplicable as reason:
            raise InputError(str(reason)) from None
        if overall.saved:
            overall.saved.eta(sample.columns, len(sample))
        else:
            require_sensible(design, sample)
        lines += [
            f"Model {info.name}: {info.formula} ({counted(len(design.coefficients), 'coefficient')})",
            f"  {counted(account.rows_read, 'row')} read, {account.rows_used:,} used: {counted(sample.cases, 'case')}, "
            f"{counted(sample.total_events, 'event')} ({info.event})",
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
    return lines
