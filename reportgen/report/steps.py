"""Each step's result as a section, in the spec's order.

With several models, what they share is said once, and the steps that support each model go to an appendix. So they do
in the report of an exposure, whose body is about the last model.
"""

from reportgen.document.blocks import Block, Callout, Figure, Paragraph, Section, Table, spans, walk
from reportgen.document.prose import fill
from reportgen.report.view import View, marked
from reportgen.results import Entry

_MOST_ROWS_UNFOLDED = 50


def step_sections(view: View, summary: Section) -> list[Section]:
    """Prose that comes before every step joins the summary."""
    sections = _in_order(view, summary)
    if len(view.models) == 1 and not view.exposure:
        return [section for _, section in sections]
    body: list[Section] = []
    of_models: dict[str, Section] = {}
    appendix: dict[str, list[Section]] = {model: [] for model in ["", *view.models]}
    for entry, section in sections:
        step = entry.settings
        model = "" if view.is_joint(entry) or view.is_shared(entry) else entry.model
        if step.goes_to_appendix(view.pages[entry.model].info) or view.is_aside(entry):
            appendix[model].append(section)
        elif not model or view.exposure:
            if model not in ("", view.models[-1]) and not step.title:
                section.title += f" ({model})"
            body.append(section)
        else:
            if not of_models:
                of_models = {name: _of_model(view, name, "model", []) for name in view.models}
                body += of_models.values()
            of_models[model].blocks.append(section)
    return [*(section for section in body if section.blocks), *_appendix(view, appendix)]


def _appendix(view: View, sections: dict[str, list[Section]]) -> list[Section]:
    blocks: list[Block] = list(sections[""])
    for model in (model for model in view.models if sections[model]):
        blocks += [_of_model(view, model, "appendix", sections[model])] if len(view.models) > 1 else sections[model]
    return [Section("Appendix", blocks, f"{view.prefix}appendix")] if blocks else []


def _of_model(view: View, model: str, anchor: str, sections: list[Section]) -> Section:
    return Section(f"Model: {model}", list(sections), f"{view.prefix}{anchor}-{view.models.index(model) + 1}")


def _in_order(view: View, summary: Section) -> list[tuple[Entry, Section]]:
    """Prose with no title joins the section before it, in its own model."""
    sections: list[tuple[Entry, Section]] = []
    latest: dict[str, Section] = {}  # by model
    for entry in sorted(view.entries, key=lambda entry: entry.position):
        step, is_for_all = entry.settings, view.is_joint(entry) or view.is_shared(entry)
        if view.first_of(entry) is not entry or not (blocks := _blocks(view, entry)):
            continue
        if title := fill(step.title or step.heading, view.pages[entry.model].quote):
            section = Section(title, blocks, view.anchor(entry))
            sections.append((entry, section))
            latest |= dict.fromkeys(view.models if is_for_all else [entry.model], section)
        else:
            latest.get(entry.model, summary).blocks += blocks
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
