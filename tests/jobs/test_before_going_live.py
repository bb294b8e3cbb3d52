"""Held-out rows, champion against challenger, and scorecards. Their numbers are in reference/prediction.R."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import reportgen

MODELS = {"old": {"formula": "y ~ x"}, "new": {"formula": "y ~ x + z + kind"}}


@pytest.fixture(scope="module")
def loans():
    random, size = np.random.default_rng(0), 600
    frame = pd.DataFrame({"x": random.normal(size=size), "z": random.normal(size=size)})
    frame["kind"] = random.choice(["p", "q", "r"], size)
    frame["year"] = random.choice([2022, 2023, 2024], size)
    frame["branch"] = frame.index // 10
    return frame.assign(y=(random.random(size) < 1 / (1 + np.exp(1 - frame.x - frame.z))).astype(int))


def entries_of(report, step):
    return [entry for entry in report.results.results if entry.step == step]


def result_of(step, frame, **spec):
    return entries_of(reportgen.run({"steps": [step], **spec}, data=frame), step)[0].result


def test_nothing_is_learnt_from_the_test_rows(loans):
    spec = {"formula": "y ~ ns(x, 3) + quantiles(z, 4) + kind", "steps": ["coefficients"]}
    held = reportgen.run({**spec, "holdout": {"where": "year = 2024"}}, data=loans).models["main"]
    alone = reportgen.run(spec, data=loans[loans.year < 2024]).models["main"]
    for part in ("coefficients", "encoding", "baselines", "predictor_bins", "performance"):
        assert getattr(held, part) == getattr(alone, part)


def test_a_predictor_derived_from_all_the_rows_is_refused(loans):
    spec = {"data": {"derive": {"c": "x - avg(x) OVER ()"}}, "formula": "y ~ c", "holdout": {"fraction": 0.3}}
    with pytest.raises(reportgen.InputError, match="test rows"):
        reportgen.run(spec, data=loans)


def test_every_row_is_accounted_for(loans):
    frame = loans.assign(year=loans.year.mask(loans.index < 7), x=loans.x.mask(loans.index >= 590))
    report = reportgen.run({"formula": "y ~ x", "holdout": {"where": "year = 2024"}}, data=frame)
    [data], [holdout] = (entries_of(report, step) for step in ("data", "holdout"))
    assert holdout.result.train.cases == data.result.rows_used == (frame.dropna().year < 2024).sum()
    assert holdout.result.test.cases == (frame.dropna().year == 2024).sum()
    removed = {removal.reason: removal.rows for removal in data.result.removed}
    assert removed["holdout"] == (frame.year == 2024).sum()
    assert removed["missing"] == 7 + ((frame.year < 2024) & frame.x.isna()).sum()


def test_a_fraction_is_exact_and_seeded_and_splits_identical_rows(loans):
    def split(seed):
        return result_of("holdout", loans[["kind", "y"]], formula="y ~ kind", holdout={"fraction": 0.3, "seed": seed})

    assert (split(0).train.cases, split(0).test.cases) == (420, 180)
    assert split(0) == split(0) != split(1)


def test_a_fraction_keeps_clusters_whole(loans):
    """As segments, the branches show that each lies wholly on one side."""
    spec = {"formula": "y ~ x", "holdout": {"fraction": 0.25}, "standard_errors": {"cluster": "branch"}}
    report = reportgen.run({**spec, "steps": ["holdout"], "segments": "branch"}, data=loans)
    sizes = [entry.result.cases for entry in entries_of(report, "data")]
    assert sizes == [450] + [10] * 45


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"holdout": {"where": "year = 1999"}}, "holds out no row"),
        ({"holdout": {"where": "year > 0"}}, "holds out every row"),
        ({"holdout": {"where": "year"}}, "not a condition"),
        ({"holdout": {"where": "yaer = 1"}}, "year"),
        ({"holdout": {"where": "year = 2024", "fraction": 0.3}}, "either"),
        ({"holdout": {"where": "year = 2024"}, "survey": {"weights": "year"}}, "counted alike"),
        ({"holdout": {"fraction": 0.3}, "formula": "y ~ x + strata(branch)"}, "gives no predictions to test"),
        ({"holdout": {"fraction": 0.3}, "weights": "branch"}, "frequencies"),
        ({"holdout": {"fraction": 0.3}, "formula": None, "outcome": "y", "predicted": "x"}, "nothing is fitted"),
    ],
)
def test_a_holdout_that_cannot_work_is_refused(spec, words, loans):
    spec = {key: value for key, value in {"formula": "y ~ x", **spec}.items() if value}
    with pytest.raises(reportgen.InputError, match=words):
        reportgen.run(spec, data=loans)


def test_a_level_seen_only_in_the_test_rows_is_counted(loans):
    frame = loans.assign(kind=loans.kind.mask((loans.year == 2024) & (loans.index < 60), "novel"))
    found = result_of("holdout", frame, formula="y ~ x + kind", holdout={"where": "year = 2024"})
    assert found.test.cases == ((frame.year == 2024) & (frame.kind != "novel")).sum()
    assert f"{(frame.kind == 'novel').sum()} " in found.findings[0].message


def test_each_segment_has_its_own_test_rows(loans):
    spec = {"formula": "y ~ x", "holdout": {"where": "year = 2024"}, "steps": ["holdout"]}
    segment = entries_of(reportgen.run({**spec, "segments": "kind"}, data=loans), "holdout")[2]
    assert segment.result.test.brier == approx(result_of("holdout", loans[loans.kind == "q"], **spec).test.brier)


@pytest.fixture(scope="module")
def saved(loans, tmp_path_factory):
    """Two models fitted to the years before 2024, and their comparison on that year."""
    folder = tmp_path_factory.mktemp("fit")
    loans.to_csv(folder / "loans.csv", index=False)
    spec = {"data": str(folder / "loans.csv"), "models": MODELS, "holdout": {"where": "year = 2024"}}
    (report := reportgen.run(spec)).write(folder / "out", ["md"])
    paths = {name: str(folder / f"out/models/{name}.json") for name in MODELS}
    return spec["data"], paths, entries_of(report, "compare_predictions")


def test_saved_models_compare_as_fitted_ones_do(saved):
    data, paths, [when_fitted] = saved
    report = reportgen.run({"data": {"path": data, "where": ["year = 2024"]}, "fitted": paths})
    [now] = entries_of(report, "compare_predictions")
    assert now.values["comparisons"] == [approx(when_fitted.values["comparisons"][0])]
    assert [entry.model for entry in entries_of(report, "stability")] == ["old", "new"]
    assert report.results.look.title.startswith("Validation")
    assert "“new” ranks the observations better than “old”" in report.html


@pytest.mark.parametrize("where", [[], ["year < 2024"], ["year > 2022"]])
def test_scoring_the_rows_of_the_fit_is_no_validation(where, saved):
    data, paths, _ = saved
    report = reportgen.run({"data": {"path": data, "where": where}, "fitted": paths["old"]})
    assert "Validation" not in report.results.look.title
    assert "in_sample" in [finding.code for entry in report.results.results for finding in entry.findings]


def test_the_rows_of_the_fit_are_known_in_another_file_and_order(saved, loans):
    report = reportgen.run({"fitted": saved[1]}, data=loans[loans.year < 2024][::-1])
    assert "Validation" not in report.results.look.title
    assert [entry for entry in entries_of(report, "compare_predictions") if entry.status == "ok"] == []


def test_models_are_not_compared_on_the_rows_of_their_fit(loans):
    [entry] = entries_of(
        reportgen.run({"models": MODELS, "steps": ["compare_predictions"]}, data=loans), "compare_predictions"
    )
    assert entry.status == "skipped"
    assert "holdout" in entry.reason


def test_saved_models_that_derive_one_column_differently_are_refused(loans, tmp_path):
    for name, sql in {"a": "x * 2", "b": "z * 2"}.items():
        spec = {"data": {"derive": {"w": sql}}, "formula": "y ~ w", "steps": ["data"]}
        reportgen.run(spec, data=loans).write(tmp_path / name, [])
    with pytest.raises(reportgen.InputError, match="'w'"):
        reportgen.run({"fitted": {name: str(tmp_path / name / "models/main.json") for name in "ab"}}, data=loans)


def test_a_model_with_missing_as_a_level_is_reported_saved_and_scored(loans, tmp_path):
    frame = loans.assign(x=loans.x.mask(loans.index % 7 == 0), kind=loans.kind.mask(loans.index % 9 == 0))
    steps = ["default", "effect_plots", "adjusted_risks", "marginal_effects", "table_one", "scorecard"]
    fitted = reportgen.run({"formula": "y ~ addNA(quantiles(x, 4)) + addNA(kind) + z", "steps": steps}, data=frame)
    fitted.write(tmp_path, ["md"])
    scored = reportgen.run({"fitted": str(tmp_path / "models/main.json")}, data=frame)
    assert entries_of(scored, "data")[0].result.cases == 600
    assert entries_of(scored, "discrimination")[0].result.auc == approx(fitted.models["main"].performance.auc)
    assert entries_of(scored, "stability")[0].result.psi == approx(0)


def test_points_add_up_to_the_models_odds(loans):
    report = reportgen.run({"formula": "y ~ kind", "steps": ["scorecard"]}, data=loans)
    card = entries_of(report, "scorecard")[0].result
    rates = loans.groupby("kind").y.mean()
    scores = [card.base_points + level.points for level in card.terms[0].levels]
    assert scores == approx(list(600 + 20 * np.log2((1 - rates) / rates / 50)))


@pytest.mark.parametrize(
    "spec", [{"formula": "y ~ x * kind"}, {"formula": "y ~ ns(x, 3)"}, {"formula": "y ~ x", "link": "probit"}]
)
def test_a_model_whose_points_would_not_add_up_gets_no_scorecard(spec, loans):
    assert entries_of(reportgen.run({**spec, "steps": ["scorecard"]}, data=loans), "scorecard")[0].status == "skipped"


def test_test_rows_with_twice_the_risk_raise_a_warning(loans):
    def codes(frame):
        found = result_of("holdout", frame, formula="y ~ x + z", holdout={"where": "year = 2024"})
        return [finding.code for finding in found.findings]

    assert codes(loans) == []
    assert codes(loans.assign(y=loans.y.mask((loans.year == 2024) & (loans.index % 2 == 0), 1))) == ["miscalibrated"]


def test_the_holdouts_condition_is_hidden_with_the_spec(loans):
    spec = {"formula": "y ~ x", "holdout": {"where": "branch > 41"}, "steps": ["holdout"]}
    assert b"those that meet branch > 41" in reportgen.run(spec, data=loans).results.to_json()
    assert b"branch >" not in reportgen.run({**spec, "output": {"hide_spec": True}}, data=loans).results.to_json()


def test_no_comparison_is_made_where_just_one_model_has_seen_the_rows(saved, loans, tmp_path):
    reportgen.run({"formula": "y ~ z", "steps": ["data"]}, data=loans[loans.year == 2024]).write(tmp_path, [])
    spec = {"fitted": {"seen": str(tmp_path / "models/main.json"), "old": saved[1]["old"]}}
    [entry] = entries_of(reportgen.run(spec, data=loans[loans.year == 2024]), "compare_predictions")
    assert entry.status == "skipped"
