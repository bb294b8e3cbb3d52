import pytest
from scipy.stats import binomtest

import reportgen
from reportgen.errors import InputError

RATIO = "calibration.observed_expected"
SCORES = {"outcome": "y", "predicted": "risk", "steps": ["discrimination", "calibration", "hosmer_lemeshow"]}


def checked(frame, *checks, **keys):
    return reportgen.run({**(keys if "steps" in keys else SCORES | keys), "checks": list(checks)}, frame).results.checks


@pytest.mark.parametrize(
    ("bound", "status", "codes"), [(0.5, "pass", [0, 0]), (1.1, "inconclusive", [0, 1]), (2, "fail", [1, 1])]
)
def test_verdicts_and_exit_codes(draw, spec, command, stored, bound, status, codes):
    path = spec(draw(), **SCORES, checks=[{"metric": RATIO, "min": bound}])
    runs = [command("run", path, "--quiet", *flags) for flags in ([], ["--strict"])]
    assert [run.exit_code for run in runs] == codes
    assert stored()["checks"][0]["status"] == status
    assert (runs[0].stdout, RATIO in runs[0].stderr) == ("", status == "fail")
    assert (RATIO in runs[1].stderr) == (status != "pass")


@pytest.mark.parametrize(("scope", "analyses"), [("all", 4), ("segments", 4), ("overall", 1)])
def test_intervals_are_corrected_for_the_number_of_segments(draw, scope, analyses):
    frame = draw(regions="abcd")
    found = checked(frame, {"metric": RATIO, "max": 2, "scope": scope}, segments="region")
    rows = frame if scope == "overall" else frame.query("region == 'd'")
    ends = binomtest(int(rows.y.sum()), len(rows)).proportion_ci(1 - 0.05 / analyses)
    assert len(found) == {"all": 5, "segments": 4, "overall": 1}[scope]
    assert [found[-1].conf_low, found[-1].conf_high] == pytest.approx([end / rows.risk.mean() for end in ends])


def test_p_values_are_corrected_too(draw):
    frame, check = draw(regions="abcd"), {"metric": "hosmer_lemeshow.p_value", "scope": "segments"}
    least = min(each.estimate for each in checked(frame, check | {"min": 0}, segments="region"))
    for times, status in (3.9, "inconclusive"), (4.1, "fail"):
        found = checked(frame, check | {"min": least * times}, segments="region")
        assert min(found, key=lambda each: each.estimate).status == status


def test_a_number_without_an_interval_is_taken_as_it_is(draw):
    found = checked(draw(), {"metric": "data.cases", "min": 600}, {"metric": "data.cases", "min": 601})
    assert [each.status for each in found] == ["pass", "fail"]


def test_forbidding_a_finding(draw):
    frame = draw(regions="abc")
    frame.loc[((frame.region == "b") & (frame.kind == "r")) | (frame.region == "c"), "y"] = 0
    found = checked(frame, {"forbid": "separation"}, formula="y ~ kind", segments="region", steps=["coefficients"])
    assert [each.status for each in found] == ["pass", "pass", "fail", "inconclusive"]


def test_a_check_covers_each_model_that_has_the_term(draw):
    models = {"small": {"formula": "y ~ x"}, "large": {"formula": "y ~ x + z"}}
    metrics = "coefficients.terms.x.estimate", "coefficients.terms.z.estimate", "small/coefficients.terms.x.estimate"
    found = checked(draw(), *({"metric": name, "max": 9} for name in metrics), models=models, steps=["coefficients"])
    assert [each.model for each in found] == ["small", "large", "large", "small"]


def test_a_row_named_by_a_number_is_not_taken_for_a_position(draw):
    frame = draw().assign(grade=lambda rows: rows.kind.map({"p": 1, "q": 2, "r": 3}))
    check = {"metric": "empirical_logit.variables.grade.bins.1.trials", "min": 1}
    keys = {"formula": "y ~ grade", "variables": {"grade": {"type": "categorical"}}, "steps": ["empirical_logit"]}
    found = checked(frame.query("region == 'a' or grade > 1"), check, segments="region", **keys)
    assert [each.status for each in found] == ["pass", "pass", "inconclusive"]


@pytest.mark.parametrize(
    "check",
    [
        {"metric": "discrimination.auc", "min": 0},
        {"metric": "coefficients.terms.x.estimat", "min": 0},
        {"metric": "coefficients.terms.absent.estimate", "min": 0},
        {"metric": "coefficients.terms.x.term", "min": 0},
        {"metric": "coefficients.terms.", "min": 0},
        {"metric": "other/coefficients.cases", "min": 0},
        {"forbid": "separated"},
    ],
)
def test_a_check_that_nothing_could_answer_is_a_spec_error(draw, check):
    with pytest.raises(InputError):
        checked(draw(), check, formula="y ~ x", steps=["coefficients"])
