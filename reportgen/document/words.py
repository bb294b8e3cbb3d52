"""Small pieces of English."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from reportgen.document.numbers import count, short

_IRREGULAR_NOUNS = {"person": "people", "child": "children", "woman": "women", "man": "men", "mouse": "mice"}
_IRREGULAR_NOUNS |= {"calf": "calves", "tooth": "teeth", "larva": "larvae", "sheep": "sheep", "fish": "fish"}
_IRREGULAR_NOUNS |= {"stratum": "strata"}
_ADJECTIVES = re.compile(
    "made|missed|good|bad|poor|positive|negative|high|low|failed|successful|approved|accepted|rejected|late|abnormal"
)


class Noun(NamedTuple):
    one: str
    many: str

    @classmethod
    def of(cls, noun: str) -> "Noun":
        """With its English plural. In a phrase such as 'loan application', the last word changes."""
        first, space, last = noun.rpartition(" ")
        if last in _IRREGULAR_NOUNS:
            last = _IRREGULAR_NOUNS[last]
        elif re.search("[^aeiou]y$", last):
            last = last[:-1] + "ies"
        elif last.endswith("sis"):
            last = last[:-2] + "es"
        elif last.endswith(("ss", "us", "x", "ch", "sh")):
            last += "es"
        elif not last.endswith("s"):
            last += "s"
        return cls(noun, first + space + last)

    def counted(self, number: float) -> str:
        return f"{count(number)} {self.one if number == 1 else self.many}"


def listed(items: Iterable[str], last: str = "and", most: int = 10) -> str:
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(number: float, noun: str) -> str:
    return Noun.of(noun).counted(number)


def settings_text(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def amount(number: float, unit: str | None) -> str:
    """'yard', '5 yards', '10 mmHg' or '2 units': what follows 'per'."""
    unit = unit or "unit"
    if number == 1:
        return unit if unit[0].isalpha() else f"1{unit}"
    return f"{short(number)}{' ' if unit[0].isalpha() else ''}{plural(unit)}"


def plural(unit: str) -> str:
    """Words take a plural; symbols such as kg and mmHg do not. In 'percentage point', the last word does."""
    first, _, last = unit.partition(" ")
    if last and first in ("percentage", "basis", "standard", "square", "cubic", "pack", "person"):
        return f"{first} {plural(last)}"
    if irregular := {"foot": "feet", "day": "days", "percent": "percent"}.get(unit):
        return irregular
    is_word = unit.isascii() and unit.isalpha() and unit.islower() and len(unit) > 3 and unit not in ("mmol", "kcal")
    return Noun.of(unit).many if is_word and not unit.endswith("s") else unit


def qualified(noun: str, value: str) -> str | None:
    """'a made kick', if the value is known to be an adjective and the noun is a plain singular."""
    adjective = value.lower()
    if not _ADJECTIVES.fullmatch(adjective) or not re.fullmatch("[a-z][a-z -]*([^s]|ss|us|is)", noun):
        return None
    return f"{'an' if adjective[0] in 'aeiou' else 'a'} {adjective} {noun}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
