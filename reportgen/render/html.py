"""One self-contained page."""

from collections.abc import Mapping
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.document.blocks import Document, Span, Table, Text, plain, spans
from reportgen.render import templating
from reportgen.render.svg.figure import ForestCells, inline

_TAGS = {"strong": "strong", "emphasis": "em", "code": "code"}


def render_html(document: Document, templates: Path | None, context: Mapping[str, Any]) -> str:
    return templating.fill(_environment(templates), "report.html.j2", templates, document=document, **context)


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    jinja = templating.environment(templates, autoescape=True)
    jinja.filters |= {"text": lambda text: Markup(_text(text)), "math": _math, "rows": _rows}
    jinja.filters["plot"] = lambda panel, alone=True: Markup(inline(panel, alone))
    return jinja


def _text(text: Text) -> str:
    return escape(text) if isinstance(text, str) else "".join(map(_span, spans(text)))


def _span(span: str | Span) -> str:
    if isinstance(span, str):
        return escape(span)
    if span.style == "link":
        return f'<a href="{escape(span.address("html"))}">{escape(span.text)}</a>'
    if tag := _TAGS.get(span.style):
        return f"<{tag}>{escape(span.text)}</{tag}>"
    return f'<span class="verdict {span.style}">{escape(span.text)}</span>'


@lru_cache(maxsize=1024)
def _math(latex: str) -> Markup:
    from latex2mathml.converter import convert

    return Markup(convert(latex).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', ' displaystyle="true"'))


def _rows(table: Table) -> Markup:
    """A table's head and body. Cells are too many to pass one by one through the sandbox."""
    forest = ForestCells(table.forest) if table.forest else None

    def line(cells: list[str], plot: str, attributes: str = "") -> str:
        return f"<tr{attributes}>{''.join([*cells[:-1], plot, cells[-1]] if forest else cells)}</tr>"

    def cell(tag: str, column: int, text: Text, attributes: str = "") -> str:
        tag, attributes = (tag, attributes) if text else ("td", "")
        size = len(plain(text))
        kind = ("text short" if size < 20 else "text") if column < table.text_columns else "long" * (size > 30)
        attributes += f' class="{kind}"' * bool(kind)
        return f"<{tag}{attributes}>{_text(text)}</{tag}>"

    head = [cell("th", column, title, ' scope="col"') for column, title in enumerate(table.unbroken_header)]
    body = []
    for index, row in enumerate(table.aligned()):
        cells = [cell("td", column, text) for column, text in enumerate(row.cells)]
        cells[0] = cell("th", 0, row.cells[0], ' scope="row"') if table.text_columns else cells[0]
        plot = f'<td class="forest rule">{forest.row(index)}</td>' if forest else ""
        body.append(line(cells, plot, ' class="level"' * row.indent))
    if not forest:
        return Markup(f"<thead>{line(head, '')}</thead><tbody>{''.join(body)}</tbody>")
    blank, axis = '<td class="forest"></td>', f'<td class="forest">{forest.axis()}</td>'
    return Markup(
        f'<thead>{line(head, blank)}</thead><tbody style="--null:{forest.rule}">{"".join(body)}</tbody>'
        f"<tfoot>{line(['<td></td>'] * len(head), axis)}</tfoot>"
    )
