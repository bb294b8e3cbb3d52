"""Performance on related rows. The constants are from R: sandwich's `vcovCL(type = "HC0")`, and survey's `svymean`,
`svyratio` and `svyciprop(method = "beta")` on `svydesign(~id)`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import reportgen
from reportgen.errors import InputError
from reportgen.steps.prediction.stability import _p_value

CLUSTERED = {"standard_errors": {"cluster": "id"}}
GIVEN = {"outcome": "y", "predicted": "p"}
STEPS = [{"discrimination": {"thresholds": [0.5]}}, "calibration", "hosmer_lemeshow"]


@pytest.fixture(scope="module")
def visits():
    row = np.arange(600)
    person = row // 15
    p = expit((person * 7 % 11 - 5) / 4 + (row * 3 % 7 - 3) / 5)
    y = (person * 17 % 40 / 60 + row * 13 % 29 / 87 < p).astype(int)
    return pd.DataFrame({"id": [f"person{each}" for each in person], "p": p, "x": logit(p), "y": y})


@pytest.fixture(scope="module", params=[{"formula": "y ~ x", **CLUSTERED}, {"formula": "y ~ x + (1 | id)"}])
def saved(request, visits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    reportgen.run({"steps": ["data"], **request.param}, data=visits).write(folder, [])
    return str(folder / "models" / "main.json")


def run(frame, steps=STEPS, **spec):
    entries = reportgen.run({"steps": steps, **spec}, data=frame).results.results
    return {entry.step: entry for entry in entries if not entry.segment}


def notes(entries):
    return " ".join(each.message for each in entries["data"].findings if each.code == "taken_as_independent")


def test_calibration_has_clustered_errors(visits):
    result = run(visits, **GIVEN, **CLUSTERED)["calibration"].result
    errors = [result.std_errors[name] for name in ("intercept", "slope", "brier")]
    assert errors == pytest.approx([0.2648506390, 0.3431537082, 0.01868385083])
    assert result.interval("observed_expected", 0.95) == pytest.approx([0.8561522736, 1.3052300038])


def test_a_fit_has_them_too(visits):
    """Its log-odds are those of `p` times their slope."""
    result = run(visits, formula="y ~ x", **CLUSTERED)["calibration"].result
    assert result.std_errors["slope"] == pytest.approx(0.3431537082 / 1.1728469893)


def test_proportions_have_korn_and_graubards_intervals(visits):
    """R has t on the rows where we have z, so the two differ a little."""
    entries = run(visits, **GIVEN, **CLUSTERED)
    [threshold] = entries["discrimination"].result.thresholds
    assert entries["data"].result.interval("event_rate", 0.95) == pytest.approx([0.39658, 0.66343], abs=0.001)
    assert threshold.interval("sensitivity", 0.95) == pytest.approx([0.52593, 0.85223], abs=0.001)
    assert threshold.interval("ppv", 0.95) == pytest.approx([0.57597, 0.85742], abs=0.001)


def test_copies_of_a_row_add_nothing(visits):
    once = visits[::15]
    copied = run(once.loc[once.index.repeat(25)], **GIVEN, **CLUSTERED)["calibration"].result
    sizes = pd.qcut(once.p.repeat(25), 10).value_counts(sort=False) // 25
    for point, size in zip(copied.bins, sizes, strict=True):
        wilson = stats.binomtest(round(point.probability * size), size).proportion_ci(method="wilson")
        assert (point.conf_low, point.conf_high) == pytest.approx(wilson)


def test_with_no_events_each_cluster_counts_once(visits):
    frame = visits.assign(y=(visits.index == 0) * 1, late=visits.index >= 300)
    report = reportgen.run({"steps": ["data"], **GIVEN, **CLUSTERED, "segments": "late"}, data=frame)
    ends = report.results.results[-1].result.interval("event_rate", 0.95)
    assert ends == pytest.approx(stats.binomtest(0, 20).proportion_ci())


def test_a_saved_model_keeps_its_clusters(visits, saved, tmp_path):
    entries = run(visits, fitted=saved)
    slope = entries["calibration"].result
    assert slope.std_errors["slope"] / slope.slope == pytest.approx(0.3431537082 / 1.1728469893, rel=0.03)
    assert "assumes independent" in entries["hosmer_lemeshow"].reason
    assert not notes(entries)
    reportgen.run({"fitted": saved}, data=visits).write(tmp_path, ["md"])
    assert not any("person1" in (tmp_path / name).read_text(encoding="utf-8") for name in ("report.md", "results.json"))


def test_without_the_column_rows_are_independent(visits, saved):
    absent = run(visits.drop(columns="id"), fitted=saved)
    assert "no such column" in notes(absent)
    for ids, words in (range(600), ""), (np.nan, "no id for 600"), ("one", "same id"):
        entries = run(visits.assign(id=ids), fitted=saved)
        assert entries["discrimination"].result.std_error == pytest.approx(absent["discrimination"].result.std_error)
        assert entries["hosmer_lemeshow"].status == ("skipped" if ids == "one" else "ok")
        assert words in notes(entries) and bool(words) == bool(notes(entries))


def test_a_row_with_no_cluster_is_its_own(visits, saved):
    lacks, steps = visits.index % 15 < 9, ["calibration", "data_quality"]
    entries = run(visits.assign(id=visits.id.mask(lacks)), steps, fitted=saved)
    named = run(visits.assign(id=visits.id.mask(lacks, visits.index.astype(str))), steps, fitted=saved)
    assert entries["data"].result.cases == entries["data_quality"].result.variables[0].cases == 600
    assert entries["calibration"].result.std_errors == pytest.approx(named["calibration"].result.std_errors)


def test_clusters_do_not_hold_up_rows_that_await_outcomes(visits, saved):
    assert run(visits.drop(columns="y"), ["default"], fitted=saved)["stability"].status == "ok"


@pytest.mark.parametrize(("errors", "words"), [({"cluster": "ward"}, "no column 'ward'"), ("hc0", "can only be")])
def test_errors_that_scores_cannot_have_are_refused(visits, errors, words):
    with pytest.raises(InputError, match=words):
        run(visits, **GIVEN, standard_errors=errors)


def test_an_auc_from_two_events_has_no_interval(visits, words_of):
    frame = visits.assign(y=visits.index.isin(visits.p.nlargest(30).index[[0, 29]]) * 1)
    assert "with no interval, as there are fewer than 10 events" in words_of(frame, ["discrimination"], **GIVEN)


def test_one_missing_value_is_no_proof_of_a_shift():
    """R's fisher.test gives 0.0125."""
    assert 0.0125 < _p_value(np.array([[5000, 5000, 0], [50, 50, 1.0]])) < 0.05
    assert _p_value(np.array([[5000, 5000, 0], [45, 45, 10.0]])) < 1e-15


def test_the_test_of_a_shift_holds_its_level_on_sparse_bins():
    random, shares = np.random.default_rng(0), np.array([*[0.0999] * 10, 0.001])
    tables = [np.array([random.multinomial(5000, shares), random.multinomial(40, shares)], float) for _ in range(2000)]
    p_values = np.array([_p_value(table[:, table.any(axis=0)]) for table in tables])
    assert (p_values < 0.05).mean() < 0.05 and (p_values < 0.001).mean() < 0.002


def test_copies_within_clusters_are_no_evidence_of_a_shift(tmp_path):
    """With every row ten times in its cluster, the answer is that for the single rows."""

    def people(seed):
        random = np.random.default_rng(seed)
        rows = pd.DataFrame(
            {"id": np.arange(200), "y": random.integers(2, size=200), "g": random.choice([*"abc"], 200)}
        )
        return rows.assign(g=rows.g.where(random.random(200) > 0.1))

    before, now = people(1), people(2)
    spec = {"formula": "y ~ g", "steps": ["data"], **CLUSTERED}
    reportgen.run(spec, pd.concat([before] * 10)).write(tmp_path, [])
    found = run(pd.concat([now] * 10), ["stability", "data_quality"], fitted=str(tmp_path / "models" / "main.json"))
    counts = [rows.g.fillna("z").value_counts().sort_index() for rows in (before, now)]
    for shift in found["stability"].result.score, *found["stability"].result.variables:
        assert shift.p_value == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0.01)
    exact = stats.binomtest(int(now.g.isna().sum()), 200).proportion_ci()
    assert found["data_quality"].result.variables[0].interval("missing", 0.95) == pytest.approx(exact, rel=0.01)


def test_an_imputed_fits_event_rate_allows_for_clusters(visits):
    gappy, spec = visits.assign(x=visits.x.where(visits.index % 9 > 0)), {"formula": "y ~ x", **CLUSTERED}
    imputed = run(gappy, ["data"], impute={"imputations": 3}, **spec)["data"].result
    assert imputed.effective_cases == pytest.approx(run(visits, ["data"], **spec)["data"].result.effective_cases)
