"""Labels as people type them: which mean yes or no, which are the same, and their order."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

TRUTH = {"1": True, "true": True, "yes": True, "y": True, "t": True}
TRUTH |= {"0": False, "false": False, "no": False, "n": False, "f": False}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\u00ad\u200b-\u200f\u2060\ufeff]")


def likeness(label: str) -> str:
    """A label without its case, width, spacing, stray punctuation and trailing decimal zeros."""
    folded = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", label)).casefold().replace("’", "'").split())
    bare = folded.rstrip(".,;:!?。、\"' ").lstrip("\"'") or folded
    return bare.rstrip("0").removesuffix(".") if re.fullmatch(r"-?\d+\.\d+", bare) else bare


def lookalikes(counts: Mapping[str, int], accepted: Iterable[str]) -> list[str]:
    """The first set of labels that seem to be one, commonest first, unless the spec has named them."""
    named = set(accepted)
    alike = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        alike[likeness(label)].append(label)
    return next((group for group in alike.values() if set(group[1:]) - named), [])


def sort_key(label: str) -> tuple[str, str]:
    """Alphabetical, as R sorts in an English locale: case and accents only break ties."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", label.casefold())), label.swapcase()
