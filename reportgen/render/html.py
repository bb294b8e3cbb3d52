"""One self-contained page."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.document.blocks import Document, Span, Table, Text, plain, spans
from reportgen.document.picture import Drawing, Picture
from reportgen.render import templating
from reportgen.render.cells import Value, grid_of
from reportgen.render.columns import page_wide_parts
from reportgen.render.drawings import font_list
from reportgen.render.forest_cells import ForestCells

_TAGS = {"strong": "strong", "emphasis": "em", "code": "code"}
_BARE_INTERVAL = re.compile(r"\S+\s+to\s+\S+")
_PRINTED_WIDTH, _FOREST_WIDTH = 48, 13  # in ems of a table's type, allowing for a wide font


def render_html(document: Document, templates: Path | None, context: Mapping[str, Any]) -> str:
    page = templating.fill(_environment(templates), "report.html.j2", templates, document=document, **context)
    return _without_dead_links(page) if templates else page


def _without_dead_links(page: str) -> str:
    """A user's template can leave out the section that a link leads to. The link's words then stand alone."""
    ids = set(re.findall(r"""\b(?:id|name)=["']?([^"'\s>]+)""", page)) | {"top"}
    return re.sub(r'<a href="#([^"]+)">([^<]*)</a>', lambda link: link[0] if link[1] in ids else link[2], page)


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    jinja = templating.environment(templates, autoescape=True)
    jinja.filters |= {"text": lambda text: Markup(_text(text)), "math": _math, "rows": _rows}
    jinja.filters |= {"plot": _plot, "printed_parts": _printed_parts}
    return jinja


def _plot(drawn: Drawing | Picture) -> Markup:
    if isinstance(drawn, Picture):
        width = f' width="{96 * drawn.inches:.0f}"' if drawn.inches else ""
        return Markup(f'<img class="picture" src="{drawn.uri}" alt="{escape(drawn.alt)}"{width}>')
    classes = "plot" if drawn.has_colours else "plot themed"
    fonts = f' style="font-family:{font_list(drawn.fonts)}"' if drawn.fonts else ""
    svg = (
        f'<svg class="{classes}" viewBox="0 0 {drawn.width:g} {drawn.height:g}" role="img" '
        f'aria-label="{escape(drawn.alt)}"{fonts}>{drawn.markup}</svg>'
    )
    return Markup(f'<div class="wide scroll" tabindex="0">{svg}</div>' if drawn.is_wide else svg)


def _printed_parts(table: Table) -> list[Table]:
    """What stands in on paper for a table that is too wide for it."""
    parts = page_wide_parts(table, _PRINTED_WIDTH - _FOREST_WIDTH if table.forest else _PRINTED_WIDTH)
    return parts if len(parts) > 1 else []


def _data_attribute(table: Table) -> str:
    """The table as data, for the buttons that copy and save it."""

    def stored(value: Value) -> Value:
        if not isinstance(value, float):
            return value
        if math.isinf(value):
            return "Inf" if value > 0 else "-Inf"
        return int(value) if value.is_integer() else float(f"{value:.8g}")

    grid = grid_of(table)
    rows = json.dumps(
        [grid.header, *([*map(stored, row)] for row in grid.rows)], ensure_ascii=False, separators=(",", ":")
    )
    return " data-rows='{}'".format(escape(rows, quote=False).replace("'", "&#39;"))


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


def _rows(table: Table, with_data: bool = True) -> Markup:
    """A table's head and body. Cells are too many to pass one by one through Jinja."""
    forest = ForestCells(table.forest) if table.forest else None

    def line(cells: list[str], plot: str, attributes: str = "") -> str:
        return f"<tr{attributes}>{''.join([*cells[:-1], plot, cells[-1]] if forest else cells)}</tr>"

    def cell(tag: str, column: int, text: Text, attributes: str = "") -> str:
        tag, attributes = (tag, attributes) if text else ("td", "")
        size = len(plain(text))
        if column < table.text_columns:
            attributes += ' class="text short"' if size < 20 else ' class="text"'
        elif size > 30:
            attributes += ' class="long"'
        elif tag == "td" and _BARE_INTERVAL.fullmatch(plain(text).strip()):
            attributes += ' class="limits"'
        return f"<{tag}{attributes}>{_text(text)}</{tag}>"

    head = [cell("th", column, title, ' scope="col"') for column, title in enumerate(table.unbroken_header)]
    body = []
    for index, row in enumerate(table.aligned()):
        cells = [cell("td", column, text) for column, text in enumerate(row.cells)]
        cells[0] = cell("th", 0, row.cells[0], ' scope="row"') if table.text_columns else cells[0]
        plot = f'<td class="forest rule">{forest.row(index)}</td>' if forest else ""
        body.append(line(cells, plot, ' class="level"' if row.indent else ' class="alarm"' if row.alarm else ""))
    data = _data_attribute(table) if with_data else ""
    if not forest:
        return Markup(f"<thead{data}>{line(head, '')}</thead><tbody>{''.join(body)}</tbody>")
    blank, axis = '<td class="forest"></td>', f'<td class="forest">{forest.axis()}</td>'
    return Markup(
        f'<thead{data}>{line(head, blank)}</thead><tbody style="--null:{forest.rule}">{"".join(body)}</tbody>'
        f"<tfoot>{line(['<td></td>'] * len(head), axis)}</tfoot>"
    )
