"""The E-value of a ratio, as VanderWeele and Ding (2017) define it."""

import math
from collections.abc import Sequence

import numpy as np

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import percent
from reportgen.model.inference import Inferred
from reportgen.schema import Number, Record
from reportgen.steps.base import Page
from reportgen.steps.shared import effects as show

RARE = 0.15


class EValue(Record):
    estimate: Number
    limit: Number  # for the limit nearer to 1. It is 1 where the interval holds 1


def e_value(log_ratio: Inferred, is_risk_ratio: bool) -> EValue:
    """The square root of a common outcome's odds ratio stands for its risk ratio."""
    nearer_limit = np.clip(0, log_ratio.conf_low, log_ratio.conf_high)
    ratios = np.exp(np.abs([log_ratio.estimate, nearer_limit]) / (1 if is_risk_ratio else 2))
    return EValue.of(*(ratios + np.sqrt(ratios * (ratios - 1))).tolist())


def e_value_blocks(rows: Sequence[tuple[str, Inferred, EValue]], is_rare: bool, page: Page) -> list[Block]:
    if not rows:
        return []
    info, ratio = page.info, page.numbers.ratio
    words = (
        "To explain an estimate away, an unmeasured confounder would need a risk ratio of at least its E-value with "
        "both the predictor and the outcome, beyond what the model adjusts for. A weaker association with one of them "
        "would need a stronger one with the other."
    )
    cells = [
        [label, show.cell(value, page), ratio(each.estimate), "1" if math.isclose(each.limit, 1) else ratio(each.limit)]
        for label, value, each in rows
    ]
    note = "The E-value for the interval is that of its limit nearer to 1, and is 1 where the interval holds 1."
    if info.scale.quantity != "risk" and is_rare:
        note += f" The outcome is taken to be rare (under {percent(RARE, 0)}), so odds ratios stand for risk ratios."
    elif info.scale.quantity != "risk":
        note += " The outcome is taken to be common, so the square root of an odds ratio stands for the risk ratio."
    header = ["Effect", show.column_title(page), "E-value", "For the interval"]
    return [Paragraph(words), Table.of("Sensitivity to unmeasured confounding.", header, cells, note)]
