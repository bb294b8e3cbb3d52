"""Guess whether the rows are a survey, matched sets or clusters, which an ordinary fit would get wrong."""

import re

import numpy as np

from reportgen.data.overview import ColumnOverview
from reportgen.document.words import listed
from reportgen.pipeline.starter.draft import Draft, in_formula

_SAMPLING_WEIGHT = re.compile(
    r"pw|pweight|(sampl(e|ing)|survey|final|person|design).?(weight|wgt|wt)|wt(mec|int).*", re.I
)
_WEIGHT = re.compile(r"weights?|wgt|wt|w", re.I)  # a sampling weight, beside strata or sampling units
_SURVEY = {
    "strata": re.compile(r"strat(a|um)(.?id)?|sdmvstra", re.I),
    "cluster": re.compile(r"(sdmv)?psu(.?id)?", re.I),
    "fpc": re.compile("fpc", re.I),
}
_SURVEY_WORDS = {"weights": "weights", "strata": "strata", "cluster": "sampling units", "fpc": "population sizes"}
_SET = re.compile(r"(strat(a|um)|(matched.?)?(set|pair)|match)(.?(id|no))?", re.I)
_CLUSTER = re.compile(
    r"id|cl|(subject|patient|person|participant|child|household|family|cluster|herd|litter|clinic|hospital|school|site|"
    r"cent(er|re)|village|practice)(.?(id|no))?",
    re.I,
)
_FEWEST_CLUSTERS = 10


def guess_design(draft: Draft) -> None:
    if draft.has_counts or not (_guess_survey(draft) or _guess_sets(draft)):
        _guess_clusters(draft)


def _named(draft: Draft, pattern: re.Pattern[str]) -> ColumnOverview | None:
    return next((column for column in draft.free if pattern.fullmatch(column.name) and not column.problem), None)


def _guess_survey(draft: Draft) -> bool:
    roles = {role: column for role, pattern in _SURVEY.items() if (column := _named(draft, pattern))}
    weights = _named(draft, _SAMPLING_WEIGHT) or (_named(draft, _WEIGHT) if roles.keys() - {"strata"} else None)
    if not weights or weights.kind != "numeric":
        return False
    if "fpc" in roles and "strata" not in roles and len(roles["fpc"].distinct) > 1:
        # Each stratum has its own population size, so the sizes show which column holds the strata.
        strata = [column for column in draft.free if column.kind == "categorical" and are_alike(column, roles["fpc"])]
        roles["strata"] = strata[0] if strata else roles["fpc"]
    roles = {"weights": weights} | roles
    draft.used += roles.values()
    draft.settings["survey"] = {role: column.name for role, column in roles.items()}
    described = listed(f"{_SURVEY_WORDS[role]} in {column.name}" for role, column in roles.items())
    draft.guesses.append(f"The rows are a survey sample, with {described} (`survey`).")
    return True


def _guess_sets(draft: Draft) -> bool:
    """Small sets, nearly all of which have both events and non-events."""
    sets, outcome = _named(draft, _SET), draft.used[0]
    if not sets or "event" not in draft.settings or len(sets.distinct) < _FEWEST_CLUSTERS:
        return False
    if len(sets.known) > 12 * len(sets.distinct) or count_pairs(sets, outcome) < 1.9 * len(sets.distinct):
        return False
    draft.used.append(sets)
    draft.terms.append(f"strata({in_formula(sets)})")
    draft.guesses.append(f"The rows are matched in {len(sets.distinct):,} sets, by {sets.name} (`strata()`).")
    return True


def _guess_clusters(draft: Draft) -> None:
    named = [column for column in draft.free if _CLUSTER.fullmatch(column.name) and not column.problem]
    repeating = [column for column in named if _FEWEST_CLUSTERS <= len(column.distinct) <= len(column.known) / 1.5]
    if repeating and "family" in draft.settings:
        draft.hints.append(f"Several rows have the same {repeating[0].name}, and the model takes them as independent.")
    elif repeating:
        cluster = min(repeating, key=lambda column: len(column.distinct))  # the outermost, where they are nested
        draft.used.append(cluster)
        draft.settings["standard_errors"] = {"cluster": cluster.name}
        draft.guesses.append(f"Rows with the same {cluster.name} are not independent (`standard_errors`).")


def count_pairs(first: ColumnOverview, second: ColumnOverview) -> int:
    """The number of distinct pairs of values, in the rows that have both."""
    both = ~(np.isnan(first.values) | np.isnan(second.values))
    codes = [np.searchsorted(column.distinct, column.values[both]) for column in (first, second)]
    return len(np.unique(codes[0] * len(second.distinct) + codes[1]))


def are_alike(first: ColumnOverview, second: ColumnOverview) -> bool:
    """Whether two columns divide the rows into the same groups."""
    return len(first.distinct) == len(second.distinct) and count_pairs(first, second) == len(first.distinct)
