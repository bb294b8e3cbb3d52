"""An author's Markdown as blocks, so that every format lays it out in the same way."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from reportgen.document.blocks import Block, Bullets, Listing, Paragraph, Row, Span, Table, plain

QUOTE = re.compile(r"\{\{\s*(.+?)\s*\}\}")
_STYLES: dict[str, Any] = {"strong": "strong", "em": "emphasis", "code_inline": "code"}
_HELD = re.compile("\ue000(\\d+)\ue001")


def fill(text: str, quote: Callable[[str], str]) -> str:
    """Plain text with each {{ name }} replaced by the result that it names."""
    return QUOTE.sub(lambda match: quote(match[1]), text)


def prose(markdown: str, quote: Callable[[str], str]) -> list[Block]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # Quoted results go in after parsing, so that a label in one is never read as Markdown.
    names = QUOTE.findall(markdown)
    held = fill(markdown, lambda name: f"\ue000{names.index(name)}\ue001")
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")

    def restore(text: str) -> str:
        return _HELD.sub(lambda match: quote(names[int(match[1])]), text)

    def inline(node: Any) -> Iterator[str | Span]:
        if node.type in ("softbreak", "hardbreak"):
            yield " "
            return
        inner = [span for child in node.children for span in inline(child)] or [restore(node.content)]
        if node.type == "link" and re.match("https?:|mailto:|#", node.attrs["href"]):
            yield Span(plain(inner), "link", node.attrs["href"])
        elif node.type in _STYLES:
            yield Span(plain(inner), _STYLES[node.type])
        else:
            yield from inner
            if node.type == "paragraph" and node.parent.type != "root":
                yield " "

    def block(node: Any) -> Block:
        match node.type:
            case "bullet_list" | "ordered_list":
                return Bullets([list(inline(item)) for item in node.children], node.type == "ordered_list")
            case "fence" | "code_block":
                return Listing(restore(node.content))
            case "heading":
                return Paragraph(Span(plain(list(inline(node))), "strong"))
            case "table":
                head, *rows = [[list(inline(cell)) for cell in row.children] for part in node for row in part.children]
                return Table("", [plain(cell) for cell in head], [Row(row) for row in rows], text_columns=len(head))
        return Paragraph(list(inline(node)), aside=node.type == "blockquote")

    return [block(node) for node in SyntaxTreeNode(parser.parse(held)).children if node.type != "hr"]
