"""How each run ended: for a person at a terminal, for a program, and for a notice."""

import json
import re
from typing import Any

import click

from reportgen.cli import explained
from reportgen.document.words import counted, settings_text
from reportgen.pipeline.batch import Run
from reportgen.report.alarms import attention, in_words, tally_of_checks
from reportgen.report.checks import worst_first
from reportgen.report.pages import views_of
from reportgen.report.report import Report
from reportgen.results import Results

_STATUSES = {0: "pass", 1: "fail", 2: "refused", 3: "error"}
_HEADLINES = {0: "needs a look", 1: "a check failed", 2: "the input was refused", 3: "the job broke"}
_NOTICE_RUNS, _NOTICE_LINES = 20, 8
_CHECK_KEYS = {"segment", "model", "metric", "status", "min", "max", "estimate", "conf_low", "conf_high"}


class Ending:
    def __init__(self, run: Run, strict: bool) -> None:
        self.run, self._strict = run, strict
        if run.results:
            self.code = Report(run.results).status(strict)
            self.lines = attention(run.results, strict)
        else:
            assert run.error
            self.code, self.lines = explained(run.error)
            if run.job:
                self.lines = [run.job.params.masked_in(line) for line in self.lines]

    def complaints(self, quiet: bool) -> list[str]:
        """The lines, without the warnings that `sum_up` is about to print."""
        return [line for line in self.lines if quiet or not line.startswith("Warning: ")]

    def sum_up(self) -> None:
        if self.run.results:
            _sum_up(self.run.results, self.run.varied)
            click.echo(f"  Report: {self.run.path}")
        if self.run.needs_its_folder:
            click.echo("  It links to a page for each segment, so share its whole folder.")
            click.echo("  For one file, set `single_file: true` under `output`, or use --format pdf or docx.")

    def record(self) -> dict[str, Any]:
        run, results = self.run, self.run.results
        checks = worst_first(results.checks) if results else []
        return {
            "spec": str(run.spec),
            "for_each": run.varied,
            "title": results.look.title if results else None,
            "period": results.provenance.period if results else None,
            "status": _STATUSES[self.code],
            "exit_code": self.code,
            "messages": self.lines,
            "failed_checks": [
                json.loads(check.model_dump_json(include=_CHECK_KEYS)) | {"message": in_words(check, results)}
                for check in checks
                if results and check.fails(self._strict)
            ],
            "report": str(run.path) if results else None,
            "results": str(run.folder / "results.json") if results else None,
        }


def as_json(endings: list[Ending], code: int, errors: list[str]) -> str:
    """`errors` are those of the whole command."""
    runs = [ending.record() for ending in endings]
    return json.dumps({"status": _STATUSES[code], "exit_code": code, "errors": errors, "runs": runs}, indent=1)


def as_notice(endings: list[Ending], code: int, errors: list[str]) -> tuple[str, str] | None:
    """A title and a body, worst first, if anything needs a look."""
    troubled = sorted((ending for ending in endings if ending.code or ending.lines), key=lambda ending: -ending.code)
    if not (troubled or errors):
        return None
    paragraphs = ["\n".join(errors)] if errors else []
    for ending in troubled[:_NOTICE_RUNS]:
        lines = [_heading(ending.run), *ending.lines[:_NOTICE_LINES]]
        if more := ending.lines[_NOTICE_LINES:]:
            lines.append(f"And {len(more)} more.")
        lines.append(f"Report: {ending.run.path}" if ending.run.path else "No report was written.")
        paragraphs.append("\n".join(lines))
    if others := troubled[_NOTICE_RUNS:]:
        paragraphs.append(f"And {counted(len(others), 'more run')}.")
    if len(endings) == 1:
        subject = _heading(endings[0].run)
    else:
        subject = f"reportgen, {len(troubled)} of {counted(len(endings), 'run')}" if troubled else "reportgen"
    return f"{subject}: {_HEADLINES[code]}", "\n\n".join(paragraphs)


def _heading(run: Run) -> str:
    if not run.results:
        return run.name
    title, period = run.results.look.title, run.results.provenance.period
    parts = dict.fromkeys(filter(None, [*run.varied.values(), period]))
    return ", ".join([title, *(part for part in parts if not _names(title, part))])


def _names(title: str, value: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(value)}(?![\w-])", title))


def _sum_up(results: Results, varied: dict[str, str]) -> None:
    overall, *segments = views_of(results)
    values = settings_text({name: value for name, value in varied.items() if not _names(results.look.title, value)})
    click.secho(f"{results.look.title} ({values})" if values else results.look.title, bold=True)
    for model in overall.models:
        figures = ", ".join(f"{label} {value}" for label, value in overall.figures(model).items())
        click.echo(f"  {model}: {figures}" if len(overall.models) > 1 else f"  {figures}")
    totals = [counted(len(segments), "segment")] if segments else []
    if results.checks:
        totals.append(tally_of_checks(results.checks))
    if totals:
        click.echo(f"  {'; '.join(totals)}")
    findings = [finding for entry in overall.entries for finding in entry.findings]
    for message in dict.fromkeys(finding.message for finding in findings if finding.severity == "warning"):
        click.secho(f"  Warning: {message}", fg="yellow")
