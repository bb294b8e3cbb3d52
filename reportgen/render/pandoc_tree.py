"""A Document as pandoc's own tree. Text goes in as data, so no format's markup can be read into it."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any

from reportgen.document import blocks as b
from reportgen.document.plots import Panel
from reportgen.render.svg.figure import standalone
from reportgen.render.svg.text import width

Node = dict[str, Any]
_PLAIN: list[Any] = ["", [], []]
_STYLES = {"strong": "Strong", "fail": "Strong", "emphasis": "Emph"}
_PANELS_ON_A_PAGE = 6


def _node(kind: str, content: Any = None) -> Node:
    return {"t": kind} if content is None else {"t": kind, "c": content}


def _note(content: Node) -> Node:
    """Small print, in Word by a named style and in Typst by a size."""
    return _node("Div", [["", [], [["custom-style", "Note"], ["typst:text:size", "8.5pt"]]], [content]])


class Tree:
    """`store` saves a picture's bytes under a suffix, and gives the file's name."""

    def __init__(self, suffix: str, store: Callable[[bytes, str], str]) -> None:
        self.suffix, self.store = suffix, store

    def document(self, document: b.Document) -> Node:
        head = {"title": document.title, "subtitle": document.subtitle, "author": document.byline}
        meta = {name: _node("MetaInlines", self.text(text)) for name, text in head.items() if text}
        body = self.blocks(document.sections, 1)
        if logo := re.fullmatch(r"data:image/(\w+).*?,(.*)", document.logo):
            name = self.store(base64.b64decode(logo[2]), logo[1])
            body.insert(0, _node("Para", [_node("Image", [["", [], [["height", "1.2cm"]]], [], [name, ""]])]))
        return {"pandoc-api-version": [1, 23, 1], "meta": meta, "blocks": body}

    def text(self, text: b.Text) -> list[Node]:
        nodes = []
        for span in b.spans(text):
            own = span if isinstance(span, str) else span.text
            words = [
                _node("Str", word) if word != " " else _node("Space") for word in re.findall("[^ ]+| ", _printable(own))
            ]
            if isinstance(span, str) or span.style in ("pass", "inconclusive"):
                nodes += words
            elif span.style == "link":
                nodes.append(_node("Link", [_PLAIN, words, [span.address(self.suffix), ""]]))
            else:
                nodes.append(
                    _node("Code", [_PLAIN, own]) if span.style == "code" else _node(_STYLES[span.style], words)
                )
        return nodes

    def paragraph(self, text: b.Text, kind: str = "Para") -> Node:
        return _node(kind, self.text(text))

    def blocks(self, blocks: Sequence[b.Block], level: int) -> list[Node]:
        return [node for block in blocks for node in self.block(block, level)]

    def block(self, block: b.Block, level: int) -> list[Node]:
        match block:
            case b.Section():
                heading = _node("Header", [level, [block.anchor, [], []], self.text(block.title)])
                return [heading, *self.blocks(block.blocks, level + 1)]
            case b.Paragraph():
                return [_note(self.paragraph(block.text)) if block.aside else self.paragraph(block.text)]
            case b.Bullets():
                items = [[self.paragraph(item)] for item in block.items]
                numbering = [1, _node("Decimal"), _node("Period")]
                return [_node("OrderedList", [numbering, items]) if block.ordered else _node("BulletList", items)]
            case b.Equation():
                return [_node("Para", [_node("Math", [_node("DisplayMath"), line])]) for line in block.lines()]
            case b.Listing():
                return [_node("CodeBlock", [_PLAIN, block.text])]
            case b.Callout():
                lead = b.Span(f"{block.title}.", "strong")
                return [_node("BlockQuote", [self.paragraph([lead, " ", *b.spans(block.text)])])]
            case b.Facts():
                facts = [span for label, value in block.items for span in (f" · {label} ", b.Span(value, "strong"))]
                return [self.paragraph([f"{block.items[0][0]} ", *facts[1:]])]
            case b.Figure():
                return self.figure(block.panels, f"Figure {block.number}. {block.caption}")
        forest = self.figure([block.forest.panel()], f"The estimates of Table {block.number}.") if block.forest else []
        note = [_note(self.paragraph(block.note))] if block.note else []
        return [self.table(block), *note, *forest]

    def figure(self, panels: list[Panel], caption: str) -> list[Node]:
        nodes = []
        for first in range(0, len(panels), _PANELS_ON_A_PAGE):
            own = panels[first : first + _PANELS_ON_A_PAGE]
            svg = standalone(own)
            wide, high = map(int, re.findall(r'(?:width|height)="(\d+)"', svg)[:2])
            size = f"{min(wide / 48, 16, 20 * wide / high):.1f}cm"
            alt = self.text(" ".join(panel.alt for panel in own))
            image = _node("Image", [["", [], [["width", size]]], alt, [self.store(svg.encode(), "svg"), ""]])
            words = caption if first == 0 else f"{caption.partition('.')[0]}, continued."
            nodes.append(_node("Figure", [_PLAIN, [None, [self.paragraph(words, "Plain")]], [_node("Plain", [image])]]))
        return nodes

    def table(self, table: b.Table) -> Node:
        def row(cells: Sequence[b.Text], indent: bool = False) -> list[Any]:
            texts = [
                ["\u2003" * (indent and not column), *b.spans(cell or "\u00a0")] for column, cell in enumerate(cells)
            ]
            return [_PLAIN, [[_PLAIN, _node("AlignDefault"), 1, 1, [self.paragraph(text, "Plain")]] for text in texts]]

        needs = []
        for column, title in enumerate(table.header):
            cells = [width(b.plain(own.cells[column])) + 12 * own.indent * (not column) for own in table.rows]
            needs.append(min(max([*cells, *map(width, title.split()), width(title) / 2.2]), 260) + 22)
        sides = ["AlignLeft" if column < table.text_columns else "AlignRight" for column in range(len(needs))]
        columns = [
            [_node(side), _node("ColWidth", need / max(sum(needs), 640))]
            for side, need in zip(sides, needs, strict=True)
        ]
        caption = [None, [self.paragraph(f"Table {table.number}. {table.caption}", "Plain")]]
        body = [_PLAIN, 0, [], [row(own.cells, own.indent) for own in table.aligned()]]
        return _node("Table", [_PLAIN, caption, columns, [_PLAIN, [row(table.unbroken_header)]], [body], [_PLAIN, []]])


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", text)
