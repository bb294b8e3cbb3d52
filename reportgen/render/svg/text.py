"""Text in a plot. The reader's own fonts draw it, so its width is a cautious estimate."""

import unicodedata
from functools import lru_cache
from html import escape

SIZE = 12
LEADING = 15


@lru_cache(maxsize=4096)
def width(text: str) -> float:
    return SIZE * sum(map(_em, text))


def _em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@":
        return 1.0
    if character in "iljtfrI.,:;'()[] |!":
        return 0.38
    return 0 if unicodedata.combining(character) else 0.74 if character.isupper() or character > "\u02ff" else 0.62


def wrap(text: str, room: float, most: int = 3) -> list[str]:
    """Lines that fit, broken at spaces where there are any. What does not fit in `most` lines ends in an ellipsis."""
    lines: list[str] = []
    rest = " ".join(text.split())[:400]
    while width(rest) > room and len(rest) > 1:
        fits = max(next(size for size in range(1, len(rest) + 1) if width(rest[:size] + "…") > room) - 1, 1)
        if len(lines) == most - 1:  # labels often differ only at the end, so that is kept
            return [*lines, f"{rest[: fits * 2 // 3]}…{rest[len(rest) - fits // 4 :]}"]
        cut = space if (space := rest.rfind(" ", 0, fits + 1)) > 0 else fits
        lines, rest = [*lines, rest[:cut]], rest[cut:].lstrip()
    return [*lines, rest] if rest else lines


def safe(text: str) -> str:
    return escape(text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text))


def draw(lines: list[str], x: float, y: float, anchor: str = "start", bold: bool = False) -> str:
    """`y` is the first line's baseline."""
    style = f' text-anchor="{anchor}"' * (anchor != "start") + ' font-weight="600"' * bold
    return "".join(
        f'<text x="{x:.0f}" y="{y + LEADING * index:.0f}"{style}>{safe(line)}</text>'
        for index, line in enumerate(lines)
    )
