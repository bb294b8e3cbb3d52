"""A coefficient for each of many tiny groups inflates all the others, however many the groups.

In pairs it squares the odds ratio, and in groups of m the bias is about 1 / (m − 1): Breslow and Day (1980), The
Analysis of Case-Control Studies, section 7.1.
"""

import numpy as np

from reportgen.data.sample import Sample, as_categorical
from reportgen.errors import InputError
from reportgen.formula.design import Design

_SEVERAL, _MANY = 10, 20  # levels
_TINY, _SMALL = 5, 10  # observations in the average level


def refuse_tiny_levels(design: Design, sample: Sample) -> None:
    formula = design.formula
    if len(formula.terms) < 2:  # there is nothing else to inflate
        return
    for node in formula.factors:
        levels = len(design.encoding.levels.get(str(node), []))
        if levels < _SEVERAL or design.bins(node):
            continue
        size = sample.cases / levels
        events = np.bincount(as_categorical(design.evaluate(node, sample.columns)).codes, sample.events)
        is_matched = np.count_nonzero(events == 1) == levels
        if is_matched or size <= _TINY or (levels > _MANY and size < _SMALL):
            name = node.variables[0]
            raise InputError(
                f"{node} has {levels:,} levels of about {size:.0f} observations each, and a coefficient for each "
                f"would exaggerate every other effect. If they are matched sets, write strata({name}). If they are "
                f"clusters, such as sites or people, write (1 | {name}). Otherwise merge the levels."
            )
