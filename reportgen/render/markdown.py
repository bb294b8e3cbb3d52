"""Markdown as GitHub reads it, with each figure as a file beside it."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.document.blocks import Document, Figure, Span, Text, spans
from reportgen.document.picture import Drawing, Picture
from reportgen.document.plots import Plot
from reportgen.render import templating
from reportgen.render.drawings import draw, figure_path, svg_file

# What could start markup. An underscore inside a word cannot, nor can < before a digit or a space.
_SPECIAL = re.compile(r"[\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_])|<(?![\d =])|&(?=\S)|^[>+=-]|(?<=www)\.|:(?=//|\w+:)")
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")


def render_markdown(
    document: Document, name: str, templates: Path | None, context: Mapping[str, Any]
) -> dict[str, bytes]:
    """The page, called `name` without a suffix, and its figures."""
    files = {}

    def linked(label: str, suffix: str, content: bytes, alt: str) -> str:
        path = figure_path(name, label, suffix)
        files[path] = content
        return f"![{_escape(alt)}]({PurePosixPath(path).relative_to(PurePosixPath(name).parent)})"

    def picture(panels: Sequence[Plot | Drawing | Picture], label: str) -> Markup:
        figure = Figure("", panels)
        draw([(label, figure)], "")  # a user's template can bring a plot that is not drawn yet
        links = []
        if drawings := [each for each in figure.panels if isinstance(each, Drawing)]:
            alts = list(dict.fromkeys(drawing.alt for drawing in drawings))
            links.append(linked(label, "svg", svg_file(drawings), " ".join(alts[:4])))
        for each in figure.panels:
            if isinstance(each, Picture):
                links.append(linked(f"{label}-{len(links)}" if links else label, each.suffix, each.content, each.alt))
        return Markup(" ".join(links))

    text = templating.fill(
        _environment(templates), "report.md.j2", templates, document=document, picture=picture, **context
    )
    return {f"{name}.md": f"{text.rstrip()}\n".encode(), **files}


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    jinja = templating.environment(
        templates, finalize=lambda value: value if isinstance(value, Markup) else _escape(str(value))
    )
    jinja.filters |= {"text": _text, "fenced": _fenced}
    return jinja


@lru_cache(maxsize=4096)
def _escape(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", re.sub(r"\s*[\r\n]\s*", " ", text))
    return _NUMBERED.sub(r"\1\\\2", text)


def _text(text: Text) -> Markup:
    return Markup("".join(_escape(span) if isinstance(span, str) else _span(span) for span in spans(text)))


def _span(span: Span) -> str:
    text = _escape(span.text.strip())
    if span.style == "link":
        return f"[{text}](<{span.address('md')}>)"
    if span.style == "code" and not re.search(r"[`|\n]", span.text):
        return f"`{span.text}`"
    mark = {"strong": "**", "fail": "**", "emphasis": "*"}.get(span.style, "")
    marked = f"{mark}{text}{mark}" if text else ""
    return f"{marked} " if span.text.endswith(" ") else marked


def _fenced(text: str, language: str = "") -> Markup:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return Markup(f"{fence}{language}\n{text.rstrip()}\n{fence}")
