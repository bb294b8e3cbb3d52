"""Each step's result as a section, in the spec's order."""

from reportgen.document.blocks import Block, Callout, Figure, Paragraph, Section, Table, spans, walk
from reportgen.document.prose import fill
from reportgen.report.view import View, marked
from reportgen.results import Entry

_MOST_ROWS_UNFOLDED = 50


def step_sections(view: View, summary: Section) -> list[Section]:
    """Prose that comes before every step joins the summary."""
    if len(view.models) == 1:
        return _sections(view, view.entries, summary)
    sections = _sections(view, list(filter(view.is_joint, view.entries)), summary)
    for number, model in enumerate(view.models, 1):
        section = Section(f"Model: {model}", [], f"{view.prefix}model-{number}")
        entries = [entry for entry in view.entries if entry.model == model and not view.is_joint(entry)]
        section.blocks += _sections(view, [entry for entry in entries if entry.step != "methods"], section)
        sections.append(section)
    # One paragraph describes all the models.
    return sections + _sections(view, [entry for entry in view.entries if entry.step == "methods"][:1], summary)


def _sections(view: View, entries: list[Entry], before: Section) -> list[Section]:
    sections: list[Section] = []
    for entry in entries:
        step, quote = entry.settings, view.pages[entry.model].quote
        if title := fill(step.title or step.heading, quote):
            sections.append(Section(title, _blocks(view, entry), view.anchor(entry)))
        else:
            (sections[-1] if sections else before).blocks += _blocks(view, entry)
    return sections


def _blocks(view: View, entry: Entry) -> list[Block]:
    step, page, reason = entry.settings, view.pages[entry.model], marked(entry.reason or "")
    if entry.status == "error":
        return [Callout("error", "Not computed", reason)]
    if entry.status == "skipped":
        return [Paragraph(["Skipped. ", *spans(reason)], aside=True)]
    blocks = step.present(entry.result, page)
    captioned = [block for kind in (Figure, Table) for block in walk(blocks) if isinstance(block, kind)]
    if step.caption and captioned:
        captioned[0].caption = fill(step.caption, page.quote)
    callouts = [Callout(each.severity, each.severity.capitalize(), marked(each.message)) for each in entry.findings]
    return [*callouts, *map(folded_if_long, blocks)]


def folded_if_long(block: Block) -> Block:
    if isinstance(block, Table) and len(block.rows) > _MOST_ROWS_UNFOLDED:
        return Section(f"{block.caption.rstrip('.')} ({len(block.rows):,} rows)", [block], folded=True)
    return block
