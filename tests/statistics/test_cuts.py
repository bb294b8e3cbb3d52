"""cut() and quantiles() bin as R does, and lose no row."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.data.sample import Sample
from reportgen.errors import InputError, NotApplicable
from reportgen.formula.design import Design, Encoding
from reportgen.formula.syntax import FormulaError
from reportgen.formula.terms import Formula


def learnt(term, x, cases=None):
    x = np.array(x, float)
    sample = Sample({"x": x}, np.zeros(len(x)), np.ones(len(x)) if cases is None else np.array(cases, float))
    return Design.learn(Formula.parse(f"y ~ {term}"), sample)


def labels(design, x):
    bins = design.evaluate(design.formula.factors[0], {"x": np.array(x, float)})
    return [bins.levels[code] if code >= 0 else None for code in bins.codes]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("cut(x, c(-Inf, 1, 2, Inf))", ["≤ 1", "> 1 to 2", "> 2"]),
        ("cut(x, c(Inf, 2, 3, -Inf), right = FALSE)", ["< 2", "2 to < 3", "≥ 3"]),
        ("cut(x, c(1, 2, 3), include.lowest = TRUE)", ["1 to 2", "1 to 2", "> 2 to 3"]),
        ("cut(x, seq(1, 3, by = 1), include.lowest = TRUE, right = FALSE)", ["1 to < 2", "2 to 3", "2 to 3"]),
        ("cut(x, breaks = c(0, 1.5, 9), c('low', 'high'))", ["low", "high", "high"]),
        ("cut(x, 2)", ["≤ 2", "≤ 2", "> 2"]),
        ("quantiles(x, 3)", ["≤ 1.66667", "> 1.66667 to 2.33333", "> 2.33333"]),
    ],
)
def test_labels_say_which_end_is_held(term, expected):
    assert labels(learnt(term, [1, 2, 3]), [1, 2, 3, np.nan]) == [*expected, None]


def test_quantiles_count_cases_and_keep_ties_together():
    # R: unique(quantile(rep(c(0, 1, 2, 7), c(6, 1, 1, 2)), 0:4 / 4)) is 0, 1.75, 7
    design = learnt("quantiles(x, 4)", [0, 1, 2, 7], cases=[6, 1, 1, 2])
    assert design.bins(design.formula.factors[0]).breaks == (-np.inf, 1.75, np.inf)


@given(st.lists(st.integers(0, 12), min_size=2, max_size=30), st.integers(2, 10))
def test_no_quantile_bin_is_empty(x, count):
    try:
        design = learnt(f"quantiles(x, {count})", x)
    except NotApplicable:
        assert len(np.unique(np.quantile(x, np.arange(count + 1) / count))) <= 2
    else:
        assert set(labels(design, x)) == set(design.bins(design.formula.factors[0]).labels)


def test_saved_cuts_take_new_values_beyond_the_old_range():
    design = learnt("quantiles(x, 2)", [1, 2, 3, 4])
    restored = Design(design.formula, Encoding.model_validate_json(design.encoding.model_dump_json()))
    assert labels(restored, [-50, 2.5, 2.6, 50]) == ["≤ 2.5", "≤ 2.5", "> 2.5", "> 2.5"]


def test_the_reference_is_the_bin_that_holds_a_value():
    design = learnt("cut(x, c(-Inf, 18.5, 25, Inf), right = FALSE, reference = 22)", [17, 20, 30])
    assert list(design.encoding.references.values()) == ["18.5 to < 25"]


def test_a_value_in_no_interval_is_an_error():
    with pytest.raises(InputError, match="no interval for x = 40"):
        learnt("cut(x, c(40, 50, 60))", [40, 45, 55])


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("cut(x)", "where to cut"),
        ("cut(x, c(1, 1, 2))", "same break twice"),
        ("cut(x, c(0, z))", "plain number"),
        ("cut(x, c(0, 1, 2), labels = c('a'))", "2 different labels"),
        ("cut(x, seq(0, 1e9, 1))", "at most"),
        ("cut(x, c(0, 1, 2), reference = 5)", "reference"),
        ("cut(x, quantile(x))", r"quantiles\(x, 4\)"),
        ("quantiles(x, 2.5)", "whole number"),
        ("quantiles(x, c(0.25, 0.5))", "whole number"),
        ("poly(x, Inf)", "break of cut"),
    ],
)
def test_mistakes_are_refused_before_the_data_are_read(term, words):
    with pytest.raises(FormulaError, match=words):
        Formula.parse(f"y ~ {term}")
