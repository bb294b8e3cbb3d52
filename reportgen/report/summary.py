"""The first screen: what was asked, what was found, and whether to trust it."""

from collections.abc import Sequence

from reportgen.document.blocks import Block, Bullets, Callout, Facts, Paragraph, Section, Span, Text, plain, spans
from reportgen.document.words import listed
from reportgen.report.view import View, marked
from reportgen.results import Entry
from reportgen.steps.registry import STEPS


def summary_of(view: View, lead: Sequence[Block] = (), grids: Sequence[Block] = ()) -> Section:
    """`lead` goes before all else. `grids` of segments take the place of the key figures, which they include."""
    blocks: list[Block] = list(lead)
    told: set[str] = set()
    for model in view.models:
        page, lines = view.pages[model], []
        for entry in sorted(view.done(model), key=lambda entry: entry.step != "data"):
            lines += entry.settings.headlines(entry.result, page)
        if not lines:
            continue
        question, *found = lines
        if len(view.models) > 1:
            question = [Span(f"Model “{model}”.", "strong"), " ", *spans(question)]
        figures = list(view.figures(model).items())
        blocks += [Paragraph(question), *([] if told else grids or [Facts(figures)])]
        if fresh := [line for line in found if plain(line) not in told]:
            blocks.append(Bullets(fresh))
        told |= set(map(plain, lines))
    return Section("Summary", [*blocks, *_trust(view)], f"{view.prefix}summary")


def _trust(view: View) -> list[Block]:
    def evidence(entry: Entry, message: str) -> Text:
        model = f" ({entry.model})" * (len(view.models) > 1)
        heading = entry.settings.heading + model
        return [*spans(marked(message)), " See ", Span(heading, "link", f"#{view.anchor(entry)}"), "."]

    callouts: dict[str, Block] = {}
    for entry in view.entries:
        if entry.status == "error":
            callouts.setdefault(
                entry.reason or "", Callout("error", "Not computed", evidence(entry, entry.reason or ""))
            )
        for finding in (finding for finding in entry.findings if finding.severity == "warning"):
            callouts.setdefault(finding.message, Callout("warning", "Warning", evidence(entry, finding.message)))
    analysed = [entry for entry in view.entries if entry.step not in ("data", "text")]
    if analysed and all(entry.status == "skipped" for entry in analysed):
        return [Callout("skipped", "Not analysed", marked(analysed[0].reason or "")), *callouts.values()]
    if callouts:
        return list(callouts.values())
    # On the data that it was fitted to, a model's calibration is right by construction.
    is_fitted = view.pages[view.models[0]].info.origin == "fitted"
    telling = [
        entry for entry in view.entries if entry.status == "ok" and not (is_fitted and entry.step == "calibration")
    ]
    examined = list(dict.fromkeys(STEPS[entry.step].diagnostic for entry in telling))
    if set(examined) <= {"", "separation"}:
        return [Callout("note", "Not checked", "No step in this report checks how well the model fits.")]
    words = f"The report looked at {listed(filter(None, examined))}, and found no serious problem."
    return [Callout("good", "No warnings", f"{words} It cannot judge how the data were collected.")]
