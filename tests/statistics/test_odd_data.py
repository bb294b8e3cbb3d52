"""On odd but plausible data, every step works or is skipped with a reason, and the report can be laid out."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import reportgen
from reportgen.errors import FitError, InputError
from reportgen.steps.registry import STEPS

ODD = {
    "tiny": (lambda d: d[:9], "y ~ x + b"),
    "intercept only": (lambda d: d, "y ~ 1"),
    "offset only": (lambda d: d, "y ~ offset(log(t))"),
    "one indicator": (lambda d: d, "y ~ s"),
    "no intercept": (lambda d: d, "y ~ 0 + a + x"),
    "complete separation": (lambda d: d.assign(y=(d.x > 50) * 1), "y ~ x + a"),
    "quasi-separation": (lambda d: d.assign(y=d.y * (d.a != "q")), "y ~ x + a"),
    "a level of one case": (lambda d: d.assign(a=d.a.mask(d.index == 3, "rare")), "y ~ x + a"),
    "two events": (lambda d: d.assign(y=d.index.isin([5, 50]) * 1), "y ~ x + b"),
    "aliased": (lambda d: d.assign(z=2 * d.x, t=1.0), "y ~ x + z + t + a"),
    "an empty cell": (lambda d: d[(d.a != "q") | (d.b != "u")], "y ~ a * b + x"),
    "dates": (lambda d: d.assign(x=pd.Timestamp("2024-01-01") + pd.to_timedelta(d.site * 9, "D")), "y ~ x + a"),
    "times": (lambda d: d.assign(x=pd.Timestamp("2024-01-01") + pd.to_timedelta(d.x, "h")), "y ~ x * b"),
    "logical": (lambda d: d.assign(s=d.s == 1), "y ~ s * x + I(k > 2)"),
    "numeric factor": (lambda d: d, "y ~ factor(k) * x + offset(t)"),
    "a number and a factor": (lambda d: d, "y ~ factor(k) + k:x + x"),
    "banded number": (lambda d: d.assign(x=d.x + 40 * (d.x > 50)), "y ~ factor(x %/% 10) + s"),
    "curves": (lambda d: d, "y ~ ns(x, 3) * b + poly(k, 2) + log(z) + sqrt(t)"),
    "an outlier": (lambda d: d.assign(x=d.x.mask(d.index == np.argmax(d.y), 1e5)), "y ~ x + a"),
    "no effect at all": (lambda d: pd.concat([d.assign(y=0), d.assign(y=1)]), "y ~ k + b"),
}
SETTINGS = {
    "plain": {},
    "probit clusters": {"link": "probit", "standard_errors": {"cluster": "site"}},
    "cloglog groups": {"link": "cloglog", "grouping": {}},
    "firth": {"method": "firth"},
    "hc3": {"standard_errors": "hc3"},
    "quasi": {"standard_errors": "quasi", "grouping": {}},
}
# These errors do not exist for these data, so the model itself is refused.
REFUSED = {
    *((odd, "quasi") for odd in ("intercept only", "one indicator", "banded number", "quasi-separation")),
    ("a level of one case", "quasi"),
    ("complete separation", "quasi"),
    ("no effect at all", "quasi"),
}


def steps_for(formula):
    names = re.findall(r"\b[xzkabs]\b", formula)
    options = {"validation": {"resamples": 10}, "discrimination": {"thresholds": [0.5]}}
    if names:
        options["subgroups"] = {"exposure": names[0], "by": "a" if names[0] != "a" else "b"}
    for factor in {"a", "b", "s"} & set(names):
        options["contrasts"] = {"variable": factor, "adjust": "bonferroni"}
    if "a" in names:
        options["predictions"] = {"at": {"a": ["p", "q"]}}
    plain = set(STEPS) - {"subgroups", "contrasts", "predictions", "text"}
    return [{name: options.get(name, {})} for name in STEPS if name in plain or name in options]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("odd", ODD)
def test_each_step_works_or_says_why_not(study, odd, setting):
    change, formula = ODD[odd]
    spec = {"formula": formula, "steps": steps_for(formula), "explain": True, **SETTINGS[setting]}
    if (odd, setting) in REFUSED:
        with pytest.raises(reportgen.errors.InputError, match=r"[Dd]ispersion"):
            reportgen.run(spec, data=change(study[:120]))
        return
    report = reportgen.run(spec, data=change(study[:120]))
    assert all(entry.status == "ok" or (entry.status == "skipped" and entry.reason) for entry in report.results.results)
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r"<(style|script).*?</\1>", "", report.html, flags=re.S))


def rare_events(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=350)
    return pd.DataFrame({"x": x, "p": 1 / (1 + np.exp(3.9 - x)), "y": random.random(350) < 1 / (1 + np.exp(3.9 - x))})


@pytest.mark.parametrize("seed", [95, 100, 166, 226])
def test_a_spline_that_all_but_separates_rare_events_breaks_nothing(seed):
    frame = rare_events(seed)
    assert reportgen.run({"formula": "y ~ x"}, frame).status() == 0
    assert reportgen.run({"outcome": "y", "predicted": "p"}, frame).status() == 0
    # No event lies below the upper knot, so the spline can fall there without end.
    assert frame.x[frame.y].min() > frame.x.quantile(2 / 3)
    entry = reportgen.run({"formula": "y ~ ns(x, 3)", "steps": ["coefficients"]}, frame).results.results[-1]
    assert [finding.code for finding in entry.findings] == ["separation"]


@pytest.mark.parametrize("wild", [1e6, 999_999_999, 1e12])
def test_one_wild_value_is_never_taken_for_separation(wild):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": (x := random.normal(size=300)), "y": random.logistic(size=300) < x})
    expected = sm.GLM(frame.y, sm.add_constant(frame.x), sm.families.Binomial()).fit().params["x"]
    frame.loc[300] = wild, True
    spec = {"formula": "y ~ x", "steps": ["coefficients"]}
    if wild < 1e7:
        assert reportgen.run(spec, frame).tables["coefficients"].estimate[1] == pytest.approx(expected)
    else:
        with pytest.raises(FitError, match="extreme values"):
            reportgen.run(spec, frame)


@pytest.mark.parametrize(
    ("term", "variables", "why"),
    [
        ('I(g == "b" | x > 1)', {"g": {"levels": {"b": "Bee"}}}, "compare with its label, 'Bee'"),
        ('I(n == "1" | x > 1)', {"n": {"levels": {0: "no", 1: "yes"}}}, "compare with its label, 'yes'"),
        ('I(g %in% c("a", "B"))', {}, "also has 'b'"),
        ('I(g %in% c("a", 1))', {}, "mixes text and numbers"),
    ],
)
def test_a_formula_that_would_quietly_miss_a_label_is_refused(term, variables, why):
    rows = pd.DataFrame({"y": [0, 1, 1, 0, 1] * 12, "g": [*"abc"] * 20, "x": [0, 1, 2, 3] * 15, "n": [0, 1] * 30})
    with pytest.raises(InputError, match=why):
        reportgen.run({"formula": f"y ~ {term}", "variables": variables, "steps": ["coefficients"]}, rows)
