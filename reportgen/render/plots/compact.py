"""matplotlib's SVG made fit to stand in a page beside others: short, with ids of its own, and with tips on hover."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from xml.etree import ElementTree

from reportgen.render.plots.fonts import printable

ID_PREFIX = "\ue000"  # stands in for the start of each id. No label holds it, as `printable` takes it out.
_LINK = "{http://www.w3.org/1999/xlink}href"
_BEYOND_TENTHS = re.compile(r"(?<=\.\d)\d+| \n|(?<=[MLCQ]) ")
_BEYOND_HUNDREDTHS = re.compile(r"(?<=\.\d\d)\d+| \n|(?<=[MLCQ]) ")


def compacted(svg: str, tips: Sequence[Sequence[str]]) -> str:
    """What is inside the root. A link whose address is a number marks the shapes that take those tips."""
    ids: dict[str, str] = {}

    def renamed(old: str) -> str:
        return ids.setdefault(old, f"{ID_PREFIX}-{len(ids)}")

    def markup(element: ElementTree.Element, tip: str = "", is_styled: bool = True) -> str:
        tag = element.tag.rpartition("}")[2]
        if tag == "style":  # it would restyle the whole page
            return ""
        if tag == "a":
            shapes = zip(element, tips[int(element.attrib[_LINK])], strict=True)
            shared = _presentation(element[0].get("style", ""))
            return f"<g{shared}>{''.join(markup(shape, text, is_styled=False) for shape, text in shapes)}</g>"
        inner = escape(element.text or "", quote=False) if tag == "text" else "".join(map(markup, element))
        if tip:
            inner += f"<title>{escape(printable(tip), quote=False)}</title>"
        is_marker = tag == "path" and "id" in element.attrib  # it is small, and is styled where it is used
        attributes = ""
        for key, value in element.attrib.items():
            if key == "style":
                attributes += _presentation(value) if is_styled and not is_marker else ""
            elif key == "id":
                attributes += f' id="{renamed(value)}"'
            elif key == _LINK:
                attributes += f' xlink:href="#{renamed(value[1:])}"'
            elif key == "clip-path":
                attributes += f' clip-path="url(#{renamed(value[5:-1])})"'
            elif not value.startswith("rotate(-0 "):
                rounded = (_BEYOND_HUNDREDTHS if is_marker else _BEYOND_TENTHS).sub("", value)
                attributes += f' {key}="{rounded}"'
        if tag in ("g", "defs") and not attributes and (tag == "g" or not inner):
            return inner
        return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"

    return "".join(map(markup, ElementTree.fromstring(svg)))


@lru_cache(maxsize=1024)
def _presentation(style: str) -> str:
    """A style as attributes, which a page's style sheet can select and override. The font is the root's."""
    pairs = (declaration.split(": ", 1) for declaration in style.split("; ") if declaration)
    usual = {("stroke-dashoffset", "0"), ("text-anchor", "start")}
    return "".join(
        f' {key}="{escape(value)}"' for key, value in pairs if key != "font-family" and (key, value) not in usual
    )
