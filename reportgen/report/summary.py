"""The first screen: what was asked, whether to trust it, and what was found."""

from collections.abc import Sequence

from reportgen.document.blocks import Block, Bullets, Callout, Facts, Paragraph, Section, Span, Text, plain, spans
from reportgen.document.words import listed
from reportgen.report.view import View, marked
from reportgen.results import Entry
from reportgen.steps.describe.data import question


def summary_of(view: View, lead: Sequence[Block] = (), grids: Sequence[Block] = ()) -> Section:
    """`lead` goes before all else. `grids` of segments take the place of the key figures, which they include."""
    problems = _problems(view)
    blocks: list[Block] = [
        *lead,
        *map(Paragraph, _joint_headlines(view, leading=True)),
        Paragraph(_opening(view)),
        *problems,
    ]
    blocks += grids or _key_figures(view)
    blocks += _findings(view)
    checks = view.checks if view.segment else view.results.checks
    if not (problems or view.awaits_outcomes or any(check.fails() for check in checks)):
        blocks.append(_what_was_checked(view))
    return Section("Summary", blocks, f"{view.prefix}summary")


def _opening(view: View) -> str:
    words = [question([page.info for page in view.pages.values()])]
    models = view.models[-1:] if view.exposure else view.models
    sizes = {model: _headlines(view, model, data=True) for model in models}
    for size, having in view.by_model({model: list(map(plain, lines)) for model, lines in sizes.items()}).items():
        words.append(view.credited(size, having))
    return " ".join(words)


def _headlines(view: View, model: str, data: bool = False) -> list[Text]:
    entries = [entry for entry in view.done(model) if entry.settings.always == data and not view.is_joint(entry)]
    return [line for entry in entries for line in entry.settings.headlines(entry.result, view.pages[model])]


def _joint_headlines(view: View, leading: bool) -> list[Text]:
    joint = [entry for entry in view.done(view.models[-1]) if view.is_joint(entry) and entry.settings.leads == leading]
    return [line for entry in joint for line in entry.settings.headlines(entry.result, view.pages[entry.model])]


def _key_figures(view: View) -> list[Block]:
    """A figure that differs between the models is given for each. An exposure's report has only the counts."""
    if view.exposure:
        page, accounts = view.pages[view.models[-1]], [e for e in view.done(view.models[-1]) if e.settings.always]
        return [Facts(entry.settings.figures(entry.result, page)) for entry in accounts]
    figures = []
    for (label, value), models in view.by_model({m: list(view.figures(m).items()) for m in view.models}).items():
        figures.append((label if models == view.models else f"{label}, {listed(models)}", value))
    return [Facts(figures)] if figures else []


def _findings(view: View) -> list[Block]:
    blocks: list[Block] = []
    lines = _joint_headlines(view, leading=False)
    if view.exposure:
        lines += _headlines(view, view.models[-1])
        return [Bullets(lines)] if lines else []
    if lines:
        blocks.append(Bullets(lines))
    for model in view.models:
        if not (lines := _headlines(view, model)):
            continue
        if len(view.models) > 1:
            info = view.pages[model].info
            predictors = listed(map(info.label, info.predictors)) or "no predictors"
            blocks.append(Paragraph([Span(f"Model “{model}”", "strong"), f", with {predictors}:"]))
        blocks.append(Bullets(lines))
    return blocks


def _problems(view: View) -> list[Block]:
    """Each error and warning once, with a link to it in every model that has it."""
    raised: dict[tuple[str, str], dict[str, Entry]] = {}
    for entry in view.entries:
        messages = [("warning", finding.message) for finding in entry.findings if finding.severity == "warning"]
        if entry.status == "error":
            messages.append(("error", entry.reason or ""))
        for message in messages:
            raised.setdefault(message, {}).setdefault(entry.model, entry)
    callouts: list[Block] = []
    analysed = [entry for entry in view.entries if entry.settings.analyses]
    if analysed and all(entry.status == "skipped" for entry in analysed):
        callouts.append(Callout("skipped", "Not analysed", marked(analysed[0].reason or "")))
    for (severity, words), entries in raised.items():
        text = [*spans(marked(words)), *_links(view, list(entries.values()))]
        is_error = severity == "error"
        callouts.append(Callout("error", "Not computed", text) if is_error else Callout("warning", "Warning", text))
    return callouts


def _links(view: View, entries: list[Entry]) -> list[str | Span]:
    links: list[str | Span] = []
    for entry in {id(view.first_of(entry)): entry for entry in entries}.values():
        heading = entry.settings.heading
        if len(view.models) > 1 and not (view.is_joint(entry) or view.is_shared(entry)):
            heading += f" ({entry.model})"
        links += [", " if links else " See ", Span(heading, "link", f"#{view.anchor(entry)}")]
    return [*links, "."]


def _could_warn(entry: Entry) -> bool:
    step = entry.settings
    return not step.codes or any(step.looked_for(code, entry.result) for code in step.codes)


def _what_was_checked(view: View) -> Callout:
    done = [entry for entry in view.entries if entry.status == "ok" and _could_warn(entry)]
    examined = list(dict.fromkeys(entry.settings.examined(view.pages[entry.model].info) for entry in done))
    if set(examined) <= {"", "separation"}:
        return Callout("note", "Not checked", "No step in this report checks how well the model fits.")
    words = f"The report looked at {listed(filter(None, examined))}, and found no serious problem."
    return Callout("good", "No warnings", f"{words} It cannot judge how the data were collected.")
