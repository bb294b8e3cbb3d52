"""strata(set) and (1 | g) are read as R reads them, and other random terms are refused."""

import pytest

from reportgen.formula.groups import Groups
from reportgen.formula.syntax import FormulaError
from reportgen.formula.terms import Formula, term_name


@pytest.mark.parametrize(
    ("right", "terms", "intercept", "groups"),
    [
        ("x + strata(s)", ["x"], True, Groups(strata=("s",))),
        ("strata(s, t) + x * z - z - 1", ["x", "x:z"], True, Groups(strata=("s", "t"))),
        (". + strata(s)", ["x", "g"], True, Groups(strata=("s",))),
        ("(1|g)", [], True, Groups(random_intercept="g")),
        ("0 + x + (1 | factor(g))", ["x"], False, Groups(random_intercept="g")),
        ("I((x > 1 | s > 1)) + (1 | g)", ["I((x > 1 | s > 1))"], True, Groups(random_intercept="g")),
    ],
)
def test_grouping_terms_are_not_predictors(right, terms, intercept, groups):
    formula = Formula.parse(f"y ~ {right}", ["x", "s", "g"])
    assert (list(map(term_name, formula.terms)), formula.intercept, formula.groups) == (terms, intercept, groups)


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("x + (x | g)", "random slope"),
        ("x + (1 + x || g)", "random slope"),
        ("x + (1 | g/h)", "one level of grouping"),
        ("x + (1 | g) + (1 | h)", "one random intercept"),
        ("x + 1 | g", "in brackets"),
        ("x * strata(s)", "term of its own"),
        ("x:(1 | g)", "term of its own"),
        ("x + strata(s) + (1 | g)", "Keep one"),
        ("x + strata(log(s))", "must name columns"),
        ("x + log(strata(s))", "cannot be called there"),
        ("x + strata(y)", "is the outcome"),
        ("strata(s)", "nothing to estimate"),
    ],
)
def test_other_uses_are_refused(right, words):
    with pytest.raises(FormulaError, match=words):
        Formula.parse(f"y ~ {right}")
