"""Results as Documents: one page, or with many segments an index and a page for each."""

import json
from datetime import datetime

from reportgen.document.blocks import (
    OTHER_PAGE,
    Block,
    Callout,
    Document,
    Figure,
    Listing,
    Paragraph,
    Section,
    Span,
    Table,
    walk,
)
from reportgen.document.picture import Picture
from reportgen.document.words import counted, listed
from reportgen.files import safe_name
from reportgen.report.alarms import alarms
from reportgen.report.checks import checks_section
from reportgen.report.history import change_sections, segment_history, trend_sections
from reportgen.report.segments import segment_blocks
from reportgen.report.steps import step_sections
from reportgen.report.summary import summary_of
from reportgen.report.view import View
from reportgen.results import Results, Segment, segment_name
from reportgen.spec.public import as_yaml

MAIN = "report"
FOLDER_NEEDED = "Each segment's page is in the folder “segments” beside this file, so share the whole folder."
_MOST_ON_ONE_PAGE = 4


def has_segment_pages(results: Results) -> bool:
    """Whether there are too many segments for one page of HTML or Markdown."""
    return len(results.by_segment()) - 1 > _MOST_ON_ONE_PAGE


def split(results: Results) -> dict[str, Results]:
    """Each page's name, with the results that it shows."""
    pages = {MAIN: results}
    if has_segment_pages(results):
        for segment, entries, checks in results.by_segment()[1:]:
            shown = {
                "results": entries,
                "checks": checks,
                "history": results.history and results.history.of_segment(segment),
            }
            pages[_page_name(segment)] = results.model_copy(update=shown)
    return pages


def views_of(results: Results) -> list[View]:
    parts = enumerate(results.by_segment())
    return [View(results, part, f"segment-{number}-" if number else "") for number, part in parts]


def compose(views: list[View], complete: bool = False) -> Document:
    """A `complete` document holds every segment, however many there are."""
    first, *segments = views
    results, look = first.results, first.results.look
    grids: list[Block] = []
    addresses = {first: f"#{first.prefix}"}
    sections, inline = [], complete or not has_segment_pages(results)
    if segments:
        targets = [f"#{view.prefix}page" if inline else _page_name(view.segment) + OTHER_PAGE for view in segments]
        grids, across = segment_blocks(views, targets)
        sections.append(across)
        addresses |= {
            view: f"#{view.prefix}" if inline else f"{_page_name(view.segment)}{OTHER_PAGE}#" for view in segments
        }
    summary = summary_of(first, [*alarms(results.checks, addresses), *_broken(segments)], grids)
    sections[:0] = segment_history(first) if first.segment else trend_sections(first)
    if results.checks:
        sections.append(checks_section(results, first.numbers, complete=inline))
    sections += change_sections(first)
    sections += step_sections(first, summary)
    if inline:
        sections += map(_segment_section, segments)
    else:
        summary.blocks.append(Paragraph(FOLDER_NEEDED, aside=True))
    _embed_images([summary, *sections], look.images)
    created = datetime.fromisoformat(results.provenance.created)
    return Document(
        title=f"{segment_name(first.segment)}: {look.title}" if first.segment else look.title,
        sections=[summary, *sections, _provenance(results)],
        subtitle=look.subtitle,
        byline=" · ".join(filter(None, [listed(look.authors, most=30), f"{created.day} {created:%B %Y}"])),
        logo=look.logo,
        accent=look.accent,
        back=Span("All segments", "link", f"../{MAIN}{OTHER_PAGE}") if first.segment else None,
    )


def _segment_section(view: View) -> Section:
    summary = summary_of(view, alarms(view.checks, {view: f"#{view.prefix}"}))
    blocks: list[Block] = [summary, *segment_history(view), *step_sections(view, summary)]
    return Section(segment_name(view.segment), blocks, f"{view.prefix}page", folded=True)


def _embed_images(sections: list[Section], images: dict[str, Picture]) -> None:
    for block in walk(sections):
        if isinstance(block, Figure) and block.image_path in images:
            block.panels = [images[block.image_path].model_copy(update={"alt": block.caption})]


def _page_name(segment: Segment) -> str:
    return "segments/" + safe_name("\x1f".join(segment.values()))


def _broken(segments: list[View]) -> list[Block]:
    names = [segment_name(view.segment) for view in segments if any(entry.status == "error" for entry in view.entries)]
    return [Callout("error", f"{counted(len(names), 'segment')} broke", f"{listed(names)}.")] if names else []


def _provenance(results: Results) -> Section:
    record = results.provenance
    rows = [
        ["Data", listed(record.data.names)],
        ["Data's hash", record.data.hash],
        ["Saved model's hash", f"sha256:{record.saved_model}" if record.saved_model else ""],
        ["Period", record.period or ""],
        ["Run at", f"{record.created[:19].replace('T', ' ')} UTC"],
        ["Software", ", ".join(f"{name} {version}" for name, version in record.software.items())],
    ]
    rows = [[item, value] for item, value in rows if value]
    table = Table.of("What this report was made from.", ["Item", "Value"], rows, text_columns=2)
    return Section("Provenance", [table, Listing(as_yaml(json.dumps(record.spec)))], "provenance", folded=True)
