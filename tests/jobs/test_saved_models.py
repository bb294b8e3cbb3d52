import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import chi2

import reportgen
from reportgen.errors import InputError

MODEL = "fit/models/main.json"


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fit(frame, formula, **keys):
        report = reportgen.run({"formula": formula, "steps": ["discrimination", "calibration"], **keys}, data=frame)
        report.write("fit", [])
        return report

    return fit


def values(report, step, **segment):
    return next(entry for entry in report.results.results if (entry.step, entry.segment) == (step, segment)).values


def score(frame, **keys):
    return reportgen.run({"fitted": MODEL, **keys}, data=frame)


@pytest.mark.parametrize(
    ("formula", "stock", "link"),
    [
        ("y ~ scale(x) * kind", "y ~ x * kind", "logit"),
        ("y ~ poly(x, 2) + log(z)", "y ~ x + I(x**2) + np.log(z)", "probit"),
        ("y ~ bs(x, df = 5) + kind", "y ~ bs(x, df=5) + kind", "logit"),
        ("y ~ ns(x, 3)", "y ~ cr(x, knots=thirds)", "cloglog"),
        ("y ~ 0 + kind + x:z", "y ~ 0 + kind + x:z", "logit"),
    ],
)
def test_predictions_and_intervals_equal_statsmodels_on_other_rows(save, draw, formula, stock, link):
    old, new = draw(), draw(40, seed=1).query("40 < x < 60 and kind != 'p'")
    save(old, formula, link=link)
    links = {"logit": sm.families.links.Logit, "probit": sm.families.links.Probit, "cloglog": sm.families.links.CLogLog}
    stock = stock.replace("thirds", f"{old.x.quantile([1 / 3, 2 / 3]).tolist()}, constraints='center'")
    fit = smf.glm(stock, old, family=sm.families.Binomial(links[link]())).fit(tol=1e-13)
    expected = fit.get_prediction(new).summary_frame(alpha=0.1)[["mean", "mean_ci_lower", "mean_ci_upper"]]
    found = reportgen.predict(MODEL, new.drop(columns="y"), confidence=0.9)
    np.testing.assert_allclose(found[["probability", "conf_low", "conf_high"]], expected, rtol=1e-6)


def coded(frame):
    return frame.assign(
        x=frame.x.mask(frame.index % 17 == 0, -99),
        code=frame.kind.map({"p": 1, "q": 2, "r": 3}),
        result=frame.y.map({0: "paid", 1: "bad"}),
        flag=frame.z > 5,
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.z.round(), "D"),
        n=frame.index % 3 + 1,
        trials=4,
        made=frame.y * 2 + frame.index % 2,
        share=(frame.y * 2 + frame.index % 2) / 4,
    )


ROUND_TRIPS = {
    "missing code": ("y ~ x", {"variables": {"x": {"missing": [-99]}}}),
    "missing everywhere": ("y ~ x", {"data": {"missing": [-99]}}),
    "levels": ("y ~ code", {"variables": {"code": {"levels": {1: "one", 2: "more", 3: "more"}, "reference": "more"}}}),
    "factor": ("y ~ factor(code) * z", {}),
    "derive": ("bad ~ b", {"data": {"derive": {"a": "z * 2", "b": "ln(a) + code", "bad": "result = 'bad'"}}}),
    "derive over a code": ("y ~ a", {"data": {"derive": {"a": "x / z"}}, "variables": {"x": {"missing": [-99]}}}),
    "derived labels": ("y ~ band", {"data": {"derive": {"band": "CASE WHEN z > 5 THEN 'hi' ELSE 'lo' END"}}}),
    "event": ("result ~ z + flag + day", {"event": "paid"}),
    "weights": ("y ~ ns(z, 2)", {"weights": "n"}),
    "trials": ("made / trials ~ z", {}),
    "cbind": ("cbind(made, trials - made) ~ z", {}),
    "proportion": ("share ~ z", {"weights": "trials"}),
    "grouping": ("y ~ kind + flag", {"grouping": {}}),
    "offset": ("y ~ kind + offset(log(z))", {}),
    "aliased": ("y ~ z + I(2 * z) + kind", {}),
    "firth": ("y ~ z + kind", {"method": "firth"}),
    "cluster": ("y ~ z", {"standard_errors": {"cluster": "day"}}),
    "intercept": ("y ~ 1", {}),
}


@pytest.mark.parametrize(("formula", "keys"), ROUND_TRIPS.values(), ids=ROUND_TRIPS)
def test_a_saved_model_scores_its_own_rows_as_the_fit_did(save, draw, formula, keys):
    frame = coded(draw(300))
    fitted = save(frame, formula, **keys)
    frame.to_csv("again.csv", index=False)
    scored = reportgen.run({"fitted": MODEL, "data": "again.csv", "steps": ["calibration", "stability"]})
    for name in "brier", "expected", "observed", "cases":
        assert values(scored, "calibration")[name] == pytest.approx(values(fitted, "calibration")[name], rel=1e-9)
    stability = values(scored, "stability")
    assert {stability["psi"], *(each["psi"] for each in stability["variables"])} == {0}
    found = reportgen.predict(MODEL, frame.drop(columns=["y", "result", "made", "share"])).dropna()
    assert len(found) > 250
    assert ((found.conf_low < found.probability) & (found.probability < found.conf_high)).all()


def test_the_dot_keeps_the_meaning_that_it_had(save, draw):
    fitted = save(draw()[["y", "x", "kind"]], "y ~ .")
    assert values(score(draw()), "calibration")["brier"] == pytest.approx(values(fitted, "calibration")["brier"])


def test_the_file_holds_no_rows(save, draw):
    sizes = []
    for size in 300, 6000:
        save(draw(size), "y ~ ns(x, 3) + kind")
        sizes.append(os.path.getsize(MODEL))
    assert sizes[1] < 1.1 * sizes[0]


def test_no_file_names_a_cluster(save, draw, contents):
    frame = draw().assign(patient=lambda rows: [f"patient-{row % 50}" for row in rows.index])
    reportgen.run({"formula": "y ~ x", "standard_errors": {"cluster": "patient"}}, data=frame).write("fit")
    assert MODEL.removeprefix("fit/") in contents("fit")
    assert not any(b"patient-1" in content for content in contents("fit").values())


def test_times_are_scored_in_the_days_that_the_model_counts(save, draw):
    old = coded(draw())
    save(old, "y ~ day")
    noon = old.assign(day=old.day + pd.Timedelta(hours=12))
    days = old.assign(day=old.z.round())
    expected = smf.glm("y ~ day", days, family=sm.families.Binomial()).fit().predict(days.assign(day=days.day + 0.5))
    np.testing.assert_allclose(reportgen.predict(MODEL, noon).probability, expected, rtol=1e-6)
    with pytest.raises(InputError, match="type: date"):
        reportgen.predict(MODEL, old.assign(day=20240101))


def test_a_score_never_depends_on_the_other_rows(save, draw):
    save(draw(), "y ~ centred", data={"derive": {"centred": "x - avg(x) OVER ()"}})
    with pytest.raises(InputError, match="depend on the others"):
        reportgen.predict(MODEL, draw(5))


def test_a_model_read_with_decimal_commas_puts_a_point_in_doubt(save, draw):
    save(draw(), "y ~ x", data={"decimal": ","})
    Path("new.csv").write_text("x\n1.523\n")
    with pytest.raises(InputError, match="thousands mark"):
        reportgen.predict(MODEL, "new.csv")


def test_predictions_keep_a_frames_index(save, draw):
    save(draw(), "y ~ x")
    shuffled = draw().sample(20, random_state=0)
    pd.testing.assert_series_equal(reportgen.predict(MODEL, shuffled).x, shuffled.x)


def test_an_unseen_level_is_an_error(save, draw):
    save(draw().query("kind != 'r'"), "y ~ kind")
    for use in score, lambda frame: reportgen.predict(MODEL, frame):
        with pytest.raises(InputError, match="level 'r'"):
            use(draw())


def test_an_unseen_cell_of_an_interaction_is_an_error(save, draw):
    seen = "kind != 'r' or region == 'a'"
    save(draw().query(seen), "y ~ kind * region + x")
    assert reportgen.predict(MODEL, draw(seed=1).query(seen)).probability.notna().all()
    for use in score, lambda frame: reportgen.predict(MODEL, frame):
        with pytest.raises(InputError, match=r"kind\[r\]:region\[b\]"):
            use(draw())


def test_a_value_outside_a_transform_is_an_error(save, draw):
    save(draw(), "y ~ log(z)")
    for use in score, lambda frame: reportgen.predict(MODEL, frame):
        with pytest.raises(InputError, match="log"):
            use(draw().assign(z=lambda frame: frame.z - 3))


def test_a_month_with_no_events_is_scored(save, draw):
    save(coded(draw()), "result ~ z", event="bad")
    checks = [{"metric": "discrimination.auc", "min": 0.6}, {"metric": "calibration.observed_expected", "min": 0.8}]
    report = score(coded(draw(seed=1)).assign(result="paid"), checks=checks)
    assert [check.status for check in report.results.checks] == ["inconclusive", "fail"]
    assert values(report, "calibration")["observed"] == 0
    assert "inconclusive" in report.html


def test_a_respelt_event_is_an_error_and_not_a_month_with_no_events(save, draw):
    save(coded(draw()), "result ~ z", event="bad")
    with pytest.raises(InputError, match="defaulted"):
        score(coded(draw()).replace({"result": {"bad": "defaulted"}}))


def test_a_separated_model_refuses_to_score(save, draw):
    frame = draw().assign(y=lambda rows: rows.y.mask(rows.kind == "r", 0))
    save(frame, "y ~ kind")
    with pytest.raises(InputError, match="separation"):
        score(frame)


@pytest.mark.parametrize(
    ("change", "says"),
    [({"format": 3}, "newer"), ({"coefficients": {"Intercept": 1}}, "changed"), ({"about": 1}, "not a model")],
)
def test_a_damaged_model_is_refused(save, draw, change, says):
    save(draw(), "y ~ x")
    Path(MODEL).write_text(json.dumps(json.loads(Path(MODEL).read_text()) | change))
    with pytest.raises(InputError, match=says):
        score(draw())


def psi(old, new):
    before, after = (rows.value_counts(normalize=True) for rows in (old, new))
    return ((after - before) * np.log(after / before)).sum()


def test_psi_equals_a_computation_by_hand(save, draw):
    old, new = (draw(2000, seed).assign(z=np.random.default_rng(seed).normal(seed / 2, 1, 2000)) for seed in (0, 1))
    new = new[(new.kind != "p") | (new.index % 2 == 0)]
    save(old, "y ~ z + kind")
    found = values(score(new), "stability")

    def over_deciles(then, now):
        edges = [-np.inf, *then.quantile(np.arange(1, 10) / 10, interpolation="midpoint"), np.inf]
        return psi(pd.cut(then, edges), pd.cut(now, edges))

    risks = [reportgen.predict(MODEL, rows).probability for rows in (old, new)]
    assert found["psi"] == pytest.approx(over_deciles(*risks))
    assert [each["psi"] for each in found["variables"]] == pytest.approx(
        [over_deciles(old.z, new.z), psi(old.kind, new.kind)]
    )


def test_psi_sees_a_shift_in_a_column_of_mostly_zeros(save, draw):
    old, new = (draw(2000).assign(z=lambda rows, n=n: (rows.z + 20).where(rows.index % n == 0, 0)) for n in (20, 2))
    save(old, "y ~ x + z")
    assert values(score(new), "stability")["variables"][1]["psi"] == pytest.approx(psi(old.z > 0, new.z > 0))


def test_each_segment_is_compared_with_its_own_baseline(save, draw):
    frame = draw(1000).assign(x=lambda rows: rows.x + 15 * (rows.region == "b"))
    save(frame, "y ~ x", segments=["region"])
    later = pd.concat([frame, frame.query("region == 'b'").assign(region="new")])
    report = score(later, segments=["region"], steps=["stability"], checks=[{"metric": "stability.psi", "max": 0.1}])
    assert values(report, "stability", region="b")["psi"] == 0
    assert [check.status for check in report.results.checks[1:]] == ["pass", "pass", "inconclusive"]


def test_another_systems_probabilities(draw):
    frame = draw(1000, lift=0).assign(risk=lambda rows: rows.risk * 0.9)
    report = reportgen.run({"outcome": "y", "predicted": "risk"}, data=frame)
    groups = frame.groupby(pd.qcut(frame.risk, 10), observed=True).agg(o=("y", "sum"), e=("risk", "sum"), n=("y", len))
    statistic = ((groups.o - groups.e) ** 2 / (groups.e * (1 - groups.e / groups.n))).sum()
    test = values(report, "hosmer_lemeshow")
    assert (test["statistic"], test["df"], test["p_value"]) == pytest.approx((statistic, 10, chi2.sf(statistic, 10)))
    assert values(report, "calibration")["observed_expected"] == pytest.approx(frame.y.sum() / frame.risk.sum())
    assert not report.models
    with pytest.raises(InputError, match="not a probability"):
        reportgen.run({"outcome": "y", "predicted": "x"}, data=frame)


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_predict_keeps_every_row_and_column_in_place(save, draw, command, out):
    save(draw(), "y ~ x")
    Path("new.csv").write_text("id,x,probability\n007,60,a\n002,,b\n007,60,a\n010,40,c\n")
    done = command("predict", MODEL, "new.csv", "--out", out)
    assert "1 lack a predictor" in done.output
    found = pd.read_csv(out, dtype={"id": str}) if out.endswith("csv") else pd.read_parquet(out)
    assert (list(found.id), list(found.probability)) == (["007", "002", "007", "010"], list("abac"))
    intercept, slope = json.loads(Path(MODEL).read_text())["coefficients"].values()
    expected = 1 / (1 + np.exp(-intercept - slope * np.array([60, np.nan, 60, 40])))
    np.testing.assert_allclose(found.predicted_probability, expected, rtol=1e-12)


@pytest.mark.parametrize("source", ["new.csv", "new.parquet"])
def test_text_stays_text_in_a_spreadsheet(save, draw, command, source):
    save(draw(), "y ~ x")
    frame = pd.DataFrame({"x": -1.5, "=note": ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-4", "plain"]})
    frame.to_csv(source, index=False) if source.endswith("csv") else frame.to_parquet(source)
    command("predict", MODEL, source, "--out", "out.csv")
    found = pd.read_csv("out.csv")
    assert list(found["'=note"]) == ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "-4", "plain"]
    assert set(found.x) == {-1.5}


@pytest.mark.parametrize("out", ["new.csv", "fit/../new.csv", "out.txt", "folder.csv"])
def test_predict_refuses_a_bad_destination(save, draw, command, out):
    save(draw(), "y ~ x")
    Path("new.csv").write_text("x\n1\n")
    Path("folder.csv").mkdir()
    assert command("predict", MODEL, "new.csv", "--out", out).exit_code == 2
    assert Path("new.csv").read_text() == "x\n1\n"
