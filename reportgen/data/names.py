"""Match the names in a spec to the names in a header."""

import re
import unicodedata
from collections.abc import Callable, Sequence


def _any_case(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def loose(name: str) -> str:
    """A name without its case, and with spaces, dots, hyphens and underscores all alike."""
    return re.sub(r"[\s._-]+", "_", _any_case(name))


class Header:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        spellings: list[Callable[[str], str]] = [str.strip, _any_case, loose]
        self._indexes: list[tuple[Callable[[str], str], dict[str, list[int]]]] = [(key, {}) for key in spellings]
        for key, index in self._indexes:
            for position, name in enumerate(self.names):
                index.setdefault(key(name), []).append(position)

    def positions(self, name: str) -> list[int]:
        """The columns that match best: exactly, else in any case, else loosely."""
        return next((found for key, index in self._indexes if (found := index.get(key(name)))), [])
