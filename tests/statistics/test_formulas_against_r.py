"""Formulas mean what they mean in R, and cannot run code."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from reportgen.data.sample import Categorical, Sample
from reportgen.errors import InputError
from reportgen.formula.design import Design
from reportgen.formula.syntax import FormulaError
from reportgen.formula.terms import Formula, term_name

FROM_R = json.loads((Path(__file__).parent / "reference" / "formulas.json").read_text())
PREDICTORS = ["x", "z", "k", "a", "b", "s", "t"]


def sample_of(frame):
    def column(values):
        if values.dtype.kind in "if":
            return values.to_numpy(float)
        codes, levels = values.factorize(sort=True)
        return Categorical(codes, tuple(levels))

    trials = frame.n.to_numpy(float) if "n" in frame else np.ones(len(frame))
    return Sample({name: column(values) for name, values in frame.items()}, np.zeros(len(frame)), trials)


def design_of(right, frame):
    return Design.learn(Formula.parse(f"y ~ {right}", PREDICTORS), sample_of(frame))


def matrix_of(design, frame):
    return design.matrix(sample_of(frame).columns, len(frame))


def bare(names):
    return [re.sub(r"[\[\]() ]", "", name) for name in names]


@pytest.mark.parametrize("right", FROM_R)
def test_terms_and_columns_are_rs(right, study):
    expected, design = FROM_R[right], design_of(right, study)
    probe = np.array([np.sin(np.arange(1, len(study) + 1)), np.ones(len(study))]).T
    assert bare(map(term_name, design.formula.terms)) == bare(expected["terms"])
    assert matrix_of(design, study) @ probe == pytest.approx(np.array(expected["sums"]), rel=1e-8, abs=1e-8)
    if right != "ns(x, 1)" and "cut" not in right:  # R numbers no lone column, and labels bins in its own way
        assert bare(design.names) == bare(expected["names"])
    offset = design.offset(sample_of(study).columns)
    assert (None if offset is None else offset @ probe[:, 0]) == pytest.approx(expected["offset"])


@pytest.mark.parametrize("right", ["scale(k)", "poly(k, 3)", "ns(k, 3)", "bs(k, 4)"])
def test_curves_learn_from_the_cases_not_the_distinct_rows(right, study):
    collapsed = study.groupby("k").size().rename("n").reset_index()
    assert matrix_of(design_of(right, collapsed), study) == pytest.approx(matrix_of(design_of(right, study), study))


def test_a_natural_spline_runs_straight_beyond_the_data(study):
    far = matrix_of(design_of("ns(x, 4)", study), study[:3].assign(x=[100, 150, 200]))
    assert far[:, 1] == pytest.approx((far[:, 0] + far[:, 2]) / 2)


def test_an_unseen_level_is_not_scored_as_the_reference(study):
    with pytest.raises(InputError, match="not fitted with"):
        matrix_of(design_of("a", study), study.assign(a="new"))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ I(__import__('os'))", "cannot be called"),
        ("y ~ np.log(x)", "cannot be called"),
        ("y ~ eval ('1')", "cannot be called|no column"),
        ("y ~ {x + 1}", "no meaning"),
        ("y ~ x[0]", "no meaning"),
        ("y ~ log10(x)", r"log\(x, 10\)"),
        ("y ~ poly(x, z)", "must be a number"),
        ("y ~ I(k == c(1, 2))", "can only follow %in%"),
        ("y ~ x + y", "is the outcome"),
        ("y ~ x ~ z", "one ~"),
        ("y ~ 2 * x", "not a term"),
        ("y ~ x^0.5", r"I\(x\^2\)"),
        ("y ~ (x + z", "not closed"),
        ("y ~ x +", "ends too soon"),
        ("y ~ 0", "nothing to estimate"),
        ("y ~ x + (x > 1)", "not a formula operator"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
    ],
)
def test_what_is_not_a_formula_is_refused(formula, message):
    with pytest.raises(FormulaError, match=message):
        Formula.parse(formula)
