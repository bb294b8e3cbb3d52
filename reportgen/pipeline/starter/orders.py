"""The natural order of levels that the alphabet would shuffle."""

import math
import re

_SCALES = [
    "none|very low|lowest|low|lower|medium|mid|middle|moderate|intermediate|average|high|higher|highest|very high",
    "none|absent|no|minimal|slight|mild|some|moderate|marked|severe|very severe|critical",
    "very poor|very bad|poor|bad|fair|average|good|very good|excellent",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|usually|always",
    "never|former|current",
    "strongly disagree|disagree|somewhat disagree|neutral|neither agree nor disagree|"
    "somewhat agree|agree|strongly agree",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "very unlikely|unlikely|neutral|somewhat likely|likely|very likely",
    "small|medium|large",
    "worse|same|unchanged|better|improved",
    "underweight|normal|overweight|obese",
    "i|ii|iii|iv|v",
]
_NUMBER = re.compile(r"(?:(?<![\w%])-)?\d+(?:,\d{3})*(?:\.\d+)?(k\b)?", re.I)
_BELOW = re.compile(r"^(<|≤|under|below|less|fewer|up to)|(or|and) (less|fewer|under|below|younger)|-inf", re.I)
_ABOVE = re.compile(r"^(>|over|above|more)", re.I)


def natural_order(labels: list[str]) -> list[str] | None:
    """Ranges such as 0-39, 40-79 and 120+ by their bounds, or the words of a common scale. None for other labels."""
    if len(labels) < 2:
        return None
    for scale in (words.split("|") for words in _SCALES):
        if {label.lower() for label in labels} <= set(scale):
            return sorted(labels, key=lambda label: scale.index(label.lower()))
    ranges = [label for label in labels if _NUMBER.search(label)]
    others = [label for label in labels if label not in ranges]
    if len(ranges) < 2 or len(others) > 1 or len(set(map(_lower_bound, ranges))) < len(ranges):
        return None
    ranges.sort(key=_lower_bound)
    # One label may have no number: None comes first, and one such as Unknown last.
    return others + ranges if others and others[0].lower() in ("none", "never", "no") else ranges + others


def _lower_bound(label: str) -> tuple[float, int]:
    found = _NUMBER.search(label)
    assert found
    number = float(found[0].lower().replace(",", "").removesuffix("k")) * (1000 if found[1] else 1)
    if _BELOW.search(label):
        return -math.inf, 0
    return number, 1 if _ABOVE.search(label) else 0
