"""The checks that need a look, worst first and in words: at the top of a page, and on the terminal."""

import math
from collections import Counter

from reportgen.data.spelling import TRUTH
from reportgen.document.blocks import Block, Bullets, Callout, Span, Text, spans
from reportgen.document.numbers import Numbers
from reportgen.document.words import counted, plural, sentence
from reportgen.model.capabilities import PROBABILITIES
from reportgen.model.info import ModelInfo
from reportgen.model.saved import REJECTED
from reportgen.report.checks import baseline_words, bounds, figures, verdict_word, worst_first
from reportgen.report.history import trend_of
from reportgen.report.view import View, marked
from reportgen.results import NEW_ROWS, SEGMENT_PRESENT, CheckResult, Results, segment_name
from reportgen.spec.measures import OBSERVED_EXPECTED, measure_of
from reportgen.spec.metrics import Metric

_MOST_ALARMS = 12
_CHANGES_IN_DATA = ("shifted", "more_missing", "unseen_levels")  # the warnings that even --quiet prints
_REJECTED = f"As a check failed, this fit is saved in models/{REJECTED}, and replaces no model that is in use."


def in_words(check: CheckResult, results: Results) -> str:
    """A sentence or two, such as: 1.94 times as many defaults as expected in broker (1.78 to 2.11), where..."""
    if check.metric in (NEW_ROWS, SEGMENT_PRESENT):
        return check.reason or ""
    info, metric = results.models[check.model], Metric.parse(check.metric, results.models)
    name, place = str(metric._replace(model=None)), _place(check, results)
    if math.isnan(check.estimate):
        return f"The check on {name}{place}. {check.reason or ''}".strip()
    value, *ends = figures(check, Numbers(results.confidence, results.look.digits))
    measure, row = measure_of(metric)
    if measure is OBSERVED_EXPECTED:
        words = f"{value} times as many {_events(info)} as expected{place}"
    elif measure.words:
        words = f"{sentence(measure.words.format(info.label(row)))}{place} is {value}"
    else:
        words = f"{name}{place} is {value}"
    if ends:
        words += f" ({ends[0]} to {ends[1]})"
    return " ".join(filter(None, [f"{words}, where {bounds(check)} is allowed.", baseline_words(check), check.reason]))


def attention(results: Results, strict: bool = False) -> list[str]:
    """A line for each thing that someone should look at, and none in a sound period."""
    broken = (entry for entry in results.results if entry.status == "error")
    lines = list(
        dict.fromkeys(f"Error: part of the job broke, in {segment_name(e.segment)}: {e.reason}" for e in broken)
    )
    for check in worst_first(results.checks):
        if check.needs_attention or check.fails(strict):
            verdict = "Check failed" if check.status == "fail" else "Check inconclusive"
            lines.append(f"{verdict}: {in_words(check, results)} [{check.metric}]")
    if _is_rejected(results, strict):
        lines.append(_REJECTED)
    findings = [finding for entry in results.results if not entry.segment for finding in entry.findings]
    changes = dict.fromkeys(f"Warning: {finding.message}" for finding in findings if finding.code in _CHANGES_IN_DATA)
    return [*lines, *changes]


def tally_of_checks(checks: list[CheckResult]) -> str:
    verdicts = Counter(map(verdict_word, checks))
    others = [f"{verdicts[word]} {word}" for word in ("inconclusive", "waiting") if verdicts[word]]
    return ", ".join([f"{verdicts['pass']} of {counted(len(checks), 'check')} passed", *others])


def alarms(checks: list[CheckResult], addresses: dict[View, str]) -> list[Block]:
    """What a summary opens with. An anchor in one of the views is reached by adding it to that view's address."""
    results = next(iter(addresses)).results
    see_all: list[str | Span] = [" See ", Span("Checks", "link", "#checks"), "."]
    failed, unsettled, waiting = (
        [check for check in worst_first(checks) if verdict_word(check) == word]
        for word in ("fail", "inconclusive", "waiting")
    )

    def line(check: CheckResult) -> Text:
        return [*spans(marked(in_words(check, results))), *_evidence(check, addresses)]

    blocks: list[Block] = []
    if len(failed) == 1:
        blocks.append(Callout("error", "1 check failed", line(failed[0])))
    elif failed:
        order = "The worst comes first." if len(failed) <= _MOST_ALARMS else f"These are the worst {_MOST_ALARMS}."
        blocks.append(Callout("error", f"{counted(len(failed), 'check')} failed", [order, *see_all]))
        blocks.append(Bullets(list(map(line, failed[:_MOST_ALARMS]))))
    if checks is results.checks and _is_rejected(results):
        blocks.append(Callout("note", "Model set aside", _REJECTED))
    if len(unsettled) == 1:
        blocks.append(Callout("warning", "1 check inconclusive", line(unsettled[0])))
    elif unsettled:
        words = "Each is out of bounds by no more than chance could explain, or could not be judged."
        blocks.append(Callout("warning", f"{counted(len(unsettled), 'check')} inconclusive", [words, *see_all]))
    if waiting:
        words = f"Run this period again when its outcomes are in. In all, {tally_of_checks(checks)}."
        blocks.append(Callout("note", f"{counted(len(waiting), 'check')} waiting", [words, *see_all]))
    if checks and not blocks:
        blocks.append(Callout("good", "Every check passed", [f"{counted(len(checks), 'check')} in all.", *see_all]))
    return blocks


def _is_rejected(results: Results, strict: bool = False) -> bool:
    saves = any(info.origin == "fitted" and PROBABILITIES in info.capabilities for info in results.models.values())
    return saves and any(check.fails(strict) for check in results.checks)


def _evidence(check: CheckResult, addresses: dict[View, str]) -> list[str | Span]:
    """A link to the metric's trend or, if there is none yet, to the step that gives it."""
    view = next((view for view in addresses if view.segment == check.segment), None)
    if not view:
        return []
    if trend_of(check, view):
        return [" ", Span("See the trend", "link", f"{addresses[view]}history"), "."]
    step = Metric.parse(check.metric, view.models).step
    for entry in view.done(check.model):
        if entry.step == step or any(check.metric == f"no {finding.code}" for finding in entry.findings):
            target = addresses[view] + view.anchor(entry).removeprefix(view.prefix)
            return [" See ", Span(entry.settings.heading, "link", target), "."]
    return []


def _events(info: ModelInfo) -> str:
    """The outcome's label in the plural, where it is a noun that plainly takes one."""
    label = info.event
    is_noun = label not in info.outcome.columns and label.isalpha() and not label.endswith(("s", "y", "ed", "ing", "h"))
    return plural(label) if (is_noun or label == "death") and plural(label) != label else "events"


def _place(check: CheckResult, results: Results) -> str:
    words = f" for {check.model}" if len(results.models) > 1 else ""
    if check.segment:
        # A label such as 1 or yes says nothing without its column.
        is_clear = all(label[:1].isalpha() and label.lower() not in TRUTH for label in check.segment.values())
        words += f" in {', '.join(check.segment.values()) if is_clear else segment_name(check.segment)}"
    elif any(entry.segment for entry in results.results):
        words += " overall"
    if len(check.periods) > 1:
        words += f" over the {len(check.periods)} periods from {check.periods[0]}"
    return words
