"""An author's Markdown as blocks, so that every format lays it out in the same way."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib import parse

from reportgen.document.blocks import Block, Bullets, Figure, Listing, Paragraph, Row, Span, Table, plain, walk
from reportgen.document.numbers import Printed

QUOTE = re.compile(r"\{\{\s*(.+?)\s*\}\}")
_STYLES: dict[str, Any] = {"strong": "strong", "em": "emphasis", "code_inline": "code"}
_HELD = re.compile("\ue000(\\d+)\ue001")
_HELD_IN_ADDRESS = re.compile(parse.quote("\ue000") + r"(\d+)" + parse.quote("\ue001"))
_LINKABLE = re.compile("https?:|mailto:|#")
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:|//")  # an address with a scheme or a host, and so not a file's path


def fill(text: str, quote: Callable[[str], str]) -> str:
    """Plain text with each {{ name }} replaced by the result that it names."""
    return QUOTE.sub(lambda match: quote(match[1]), text)


def prose(markdown: str, quote: Callable[[str], str]) -> list[Block]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # Quoted results go in after parsing, so that a label in one is never read as Markdown.
    names = QUOTE.findall(markdown)
    held = fill(markdown, lambda name: f"\ue000{names.index(name)}\ue001")
    tree = SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).enable("table").parse(held))
    return _Translator(lambda index: quote(names[int(index)])).blocks(tree.children)


def image_paths(markdown: str) -> list[str]:
    """The local files that it shows."""
    if "![" not in markdown:
        return []
    return [block.image_path for block in walk(prose(markdown, str)) if isinstance(block, Figure)]


class _Translator:
    """From markdown-it's tree to blocks. `quoted` gives the result that a held place stands for."""

    def __init__(self, quoted: Callable[[str], str]) -> None:
        self.quoted = quoted

    def blocks(self, nodes: Sequence[Any]) -> list[Block]:
        return [block for node in nodes for block in self.block(node)]

    def block(self, node: Any) -> Iterator[Block]:
        match node.type:
            case "bullet_list" | "ordered_list":
                yield self.bullets(node)
            case "fence" | "code_block":
                yield Listing(self.restored(node.content))
            case "heading":
                yield Paragraph(Span(plain(self.text(node)), "strong"))
            case "table":
                head, *rows = [[self.text(cell) for cell in row.children] for part in node for row in part.children]
                yield Table("", [plain(cell) for cell in head], [Row(row) for row in rows], text_columns=len(head))
            case "blockquote":
                for block in self.blocks(node.children):
                    yield Paragraph(block.text, aside=True) if isinstance(block, Paragraph) else block
            case "paragraph":
                yield from self.paragraph(node.children[0].children)

    def paragraph(self, nodes: Sequence[Any]) -> Iterator[Block]:
        """A local image becomes a numbered figure, between the words before it and those after."""
        words: list[str | Span] = []
        for node in [*nodes, None]:
            if node and not (node.type == "image" and not _ELSEWHERE.match(node.attrs["src"])):
                words += self.text(node)
                continue
            if plain(words).strip():
                yield Paragraph(words)
            words = []
            if node:
                yield Figure(plain(self.text(node)), [], image_path=parse.unquote(node.attrs["src"]))

    def bullets(self, node: Any) -> Bullets:
        items, nested = [], {}
        for index, item in enumerate(node.children):
            blocks = self.blocks(item.children)
            first = blocks[0] if blocks else None
            items.append(first.text if isinstance(first, Paragraph) else "")
            if beneath := blocks[1:] if isinstance(first, Paragraph) else blocks:
                nested[index] = beneath
        return Bullets(items, node.type == "ordered_list", nested)

    def text(self, node: Any) -> list[str | Span]:
        if node.type in ("softbreak", "hardbreak"):
            return [" "]
        inner = [span for child in node.children for span in self.text(child)] or [self.restored(node.content)]
        if node.type in ("link", "image"):  # an image on the web is not fetched, but linked to
            address = self.address(node.attrs.get("href") or node.attrs.get("src", ""))
            return [Span(plain(inner) or address, "link", address)] if _LINKABLE.match(address) else inner
        if node.type in _STYLES:
            has_link = any(isinstance(span, Span) and span.style == "link" for span in inner)
            if not has_link:
                return [Span(plain(inner), _STYLES[node.type])]
            return [Span(span, _STYLES[node.type]) if isinstance(span, str) else span for span in inner]
        return inner

    def restored(self, text: str) -> str:
        return _HELD.sub(lambda match: self.quoted(match[1]), text)

    def address(self, address: str) -> str:
        def escaped(match: re.Match[str]) -> str:
            value = self.quoted(match[1])
            if isinstance(value, Printed):  # as a program would read the number
                value = value.replace("−", "-").replace(",", "")
            return parse.quote(value, safe="")

        return _HELD_IN_ADDRESS.sub(escaped, address)
