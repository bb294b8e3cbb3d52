"""Markdown as GitHub reads it, with each figure as a file beside it."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.document.blocks import Document, Span, Text, spans
from reportgen.document.plots import Panel
from reportgen.render import templating
from reportgen.render.svg.figure import standalone

# What could start markup. An underscore inside a word cannot, nor can < before a digit or a space.
_SPECIAL = re.compile(r"[\\`*\[\]|$~#@]|(?<![^\W_])_|_(?![^\W_])|<(?![\d =])|&(?=\S)|^[>+=-]|(?<=www)\.|:(?=//|\w+:)")
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")


def render_markdown(
    document: Document, name: str, templates: Path | None, context: Mapping[str, Any]
) -> dict[str, str]:
    """The page, called `name` without a suffix, and its figures."""
    page, files = PurePosixPath(name), {}

    def picture(panels: list[Panel], label: str) -> Markup:
        address = f"figures/{f'{page.name}-' * (name != 'report')}{label}.svg"
        files[str(page.parent / address)] = standalone(panels)
        return Markup(f"![{_escape(' '.join(panel.alt for panel in panels[:4]))}]({address})")

    text = templating.fill(
        _environment(templates), "report.md.j2", templates, document=document, picture=picture, **context
    )
    return {f"{name}.md": text.rstrip() + "\n", **files}


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    jinja = templating.environment(
        templates, finalize=lambda value: value if isinstance(value, Markup) else _escape(str(value))
    )
    jinja.filters |= {"text": _text, "fenced": _fenced}
    return jinja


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
    mark = {"strong": "**", "fail": "**", "emphasis": "*"}.get(span.style, "") * bool(text)
    return f"{mark}{text}{mark}" + " " * span.text.endswith(" ")


def _fenced(text: str, language: str = "") -> Markup:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return Markup(f"{fence}{language}\n{text.rstrip()}\n{fence}")
