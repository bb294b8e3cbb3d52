"""One document as files, in each format that is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from reportgen.document.blocks import Document, Figure, Paragraph, Section
from reportgen.document.picture import Drawing, Picture
from reportgen.document.plots import Axis, Flow, Line, Mark, Panel, Points
from reportgen.render.drawings import draw, figure_path, figures_in, svg_file


@dataclass(frozen=True)
class Order:
    """What to make of a document."""

    name: str  # the files' path, without a suffix
    formats: Sequence[str]
    created: datetime
    figure_formats: Sequence[str] = ()
    style: str = ""  # the text of a matplotlib style sheet
    templates: Path | None = None
    reference_docx: Path | None = None


def render(document: Document, order: Order, context: Mapping[str, Any]) -> dict[str, bytes]:
    """`context` is what a user's templates get besides the document."""
    name, formats = order.name, set(order.formats)
    figures = list(figures_in(document, forests=bool(formats & {"md", "docx", "pdf"} or order.figure_formats)))
    files = _journal_files(figures, order)
    if formats - {"xlsx"} or "svg" in order.figure_formats:
        draw(figures, order.style)
    if "svg" in order.figure_formats:
        for label, figure in figures:
            if drawings := [each for each in figure.panels if isinstance(each, Drawing)]:
                files[figure_path(name, label, "svg")] = svg_file(drawings)
    if "html" in formats:
        from reportgen.render.html import render_html

        files[f"{name}.html"] = render_html(document, order.templates, context).encode()
    if "md" in formats:
        from reportgen.render.markdown import render_markdown

        files |= render_markdown(document, name, order.templates, context)
    if "docx" in formats:
        from reportgen.render.paged import render_docx

        files[f"{name}.docx"] = render_docx(document, order.created, order.reference_docx)
    if "pdf" in formats:
        from reportgen.render.paged import render_pdf

        files[f"{name}.pdf"] = render_pdf(document, order.created)
    if "xlsx" in formats:
        from reportgen.render.workbook import render_xlsx

        files[f"{name}.xlsx"] = render_xlsx(document, order.created)
    return files


def _journal_files(figures: Sequence[tuple[str, Figure]], order: Order) -> dict[str, bytes]:
    """Each figure as PDF, PNG or TIFF. The SVG is the drawing that the pages share."""
    if not (suffixes := [suffix for suffix in order.figure_formats if suffix != "svg"]):
        return {}
    from reportgen.render.plots.figure import figure_files

    files = {}
    for label, figure in figures:
        if plots := drawable(figure):
            for suffix, content in figure_files(plots, suffixes, order.style).items():
                files[figure_path(order.name, label, suffix)] = content
    return files


def drawable(figure: Figure) -> list[Panel | Flow | Picture]:
    """What matplotlib can draw of it. An author's own image is a file already."""
    if figure.image_path:
        return []
    return [each for each in figure.panels if not isinstance(each, Drawing)]


def warm_up() -> None:
    """Load matplotlib, its fonts and the templates, by rendering a small page. A spare process has time for it."""
    marks: list[Mark] = [Line([0, 7], [0, 7]), Points([0, 7], [0, 7])]
    y_axes = Axis("y"), Axis("y", categories=list("01234567"))
    figure = Figure("", [Panel(Axis("x"), y, marks, "") for y in y_axes])
    document = Document("", [Section("", [Paragraph(""), figure])])
    render(document, Order("page", ["html", "md"], datetime.now()), {})
    import latex2mathml.converter  # noqa: F401
