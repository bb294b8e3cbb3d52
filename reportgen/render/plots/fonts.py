"""Measure text, and break it into lines that fit.

On a page the reader's own fonts draw the text. So it is measured in DejaVu Sans, the widest of the common ones, and
in the style sheet's font, and is given the room that the wider of the two needs.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from matplotlib.font_manager import FontProperties, findfont, font_scalings, fontManager, get_font
from matplotlib.ft2font import LoadFlags

from reportgen.render.plots.style import setting

_MOST_CHARACTERS = 400


class Font(NamedTuple):
    families: tuple[str, ...]
    size: float
    weight: str | int = "normal"

    @classmethod
    def named(cls, size_setting: str = "font.size", weight: str | int | None = None) -> "Font":
        """The font that the current style gives to one kind of text, such as `xtick.labelsize`."""
        size = setting(size_setting)
        if isinstance(size, str):
            size = setting("font.size") * font_scalings[size]
        return cls(tuple(setting("font.family")), size, weight or setting("font.weight"))

    @property
    def leading(self) -> float:
        return 1.25 * self.size

    def width(self, text: str) -> float:
        """Of the longest line."""
        return self.size * _ems(text, self.families, self.weight)

    def height(self, text: str) -> float:
        return self.leading * len(text.splitlines())

    def wrap(self, text: str, room: float, most_lines: int = 3) -> str:
        """Broken at spaces where there are any. What does not fit in `most_lines` gives way to an ellipsis."""
        lines: list[str] = []
        rest = printable(text)[:_MOST_CHARACTERS]
        while len(rest) > 1 and self.width(rest) > room:
            if len(lines) == most_lines - 1:
                rest = rest[: self._fitting(rest, room - self.width("…"))] + "…"
                break
            fitting = self._fitting(rest, room)
            space = rest.rfind(" ", 0, fitting + 1)
            cut = space if space > 0 else fitting
            lines.append(rest[:cut])
            rest = rest[cut:].lstrip()
        return "\n".join([*lines, rest])

    def _fitting(self, text: str, room: float) -> int:
        """How many of the first characters fit, and at least one."""
        for count, character in enumerate(text):
            room -= self.width(character)
            if room < 0:
                return max(count, 1)
        return len(text)


def printable(text: str) -> str:
    """On one line, without the control characters that XML forbids."""
    if not text.isprintable():
        text = "".join(" " if _is_control(each) else each for each in text)
    return " ".join(filter(None, text.split(" ")))


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Co", "Cs", "Zl", "Zp") or character in "\ufffe\uffff"


def families_for(texts: Iterable[str], families: list[str]) -> list[str]:
    """Those families, then installed ones for any characters that they lack, as in Chinese or Thai."""
    lacking = {ord(character) for text in texts for character in text if not character.isspace()}
    for family in families:
        lacking -= set(get_font(_file(family, "normal")).get_charmap())
    upright = {entry.name for entry in fontManager.ttflist if entry.style == "normal" and entry.weight == 400}
    found = list(families)
    for family in sorted(upright, key=lambda name: ("Sans" not in name, name)):
        if not lacking:
            break
        if family.startswith("Last Resort"):  # matplotlib's own boxes
            continue
        if covered := lacking.intersection(get_font(_file(family, "normal")).get_charmap()):
            found.append(family)
            lacking -= covered
    return found


@lru_cache(maxsize=8192)
def _ems(text: str, families: tuple[str, ...], weight: str | int) -> float:
    lines = text.split("\n")
    return max(sum(_advance(each, family, weight) for each in line) for line in lines for family in families)


@cache
def _advance(character: str, family: str, weight: str | int) -> float:
    """In ems. A character that the font lacks comes from some other font, and gets a whole em."""
    font = get_font(_file(family, weight))
    if not font.get_char_index(ord(character)):
        return 1.25 if unicodedata.category(character) == "So" else 1.0  # an emoji is wider
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / 100  # 16.16 fixed point


@cache
def _file(family: str, weight: str | int) -> str:
    return findfont(FontProperties(family=[family], weight=weight))
