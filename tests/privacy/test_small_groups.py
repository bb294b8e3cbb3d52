import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import reportgen
from reportgen.data.disclosure import Disclosure
from reportgen.data.tally import Tally

groups = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(any), min_size=1, max_size=40)
rules = st.builds(Disclosure, min_cases=st.integers(1, 8), min_count=st.sampled_from([1, 3, 11]))


def tally_of(cells):
    events, others = np.array(cells, float).T
    return Tally(np.arange(len(cells)) * 1.37, events, events + others)


def frame_of(**levels):
    """Each level's events and non-events, as one case a row."""
    rows = [(level, y) for level, (events, others) in levels.items() for y in [1] * events + [0] * others]
    return pd.DataFrame(rows, columns=["g", "y"]).assign(x=lambda frame: np.sin(frame.index))


@given(groups, rules, st.integers(2, 40))
def test_merged_bins_are_never_small_and_lose_no_case(cells, rule, count):
    tally = tally_of(cells)
    bins = tally.pooled(rule.merged(tally, tally.bins(count)))
    assert bins.trials.sum() == tally.trials.sum()
    assert len(bins) == 1 or not rule.is_small(bins.trials, bins.events, bins.trials - bins.events).any()


@given(groups, st.integers(2, 40), st.integers(2, 40))
def test_one_binning_less_another_leaves_no_small_count(cells, first, second):
    tally, rule = tally_of(cells), Disclosure(min_count=5)
    pieces = tally.pooled(np.union1d(*(rule.merged(tally, tally.bins(count)) for count in (first, second))))
    assert len(pieces) == 1 or min(pieces.events.min(), (pieces.trials - pieces.events).min()) >= 5


@given(groups)
def test_the_total_less_what_is_shown_is_not_small(cells):
    events, others = np.array(cells).T
    hidden = Disclosure(min_count=5).withheld(events + others, events, others)
    counts = [*events[~hidden], *others[~hidden], events[hidden].sum(), others[hidden].sum()]
    assert hidden.all() or not any(0 < count < 5 for count in counts)


@given(groups, st.integers(2, 8))
def test_enough_cases_reach_each_end_of_a_span(cells, least):
    tally = tally_of(cells)
    if span := Disclosure(min_cases=least).span(tally):
        assert span[0] < span[1]
        assert tally.trials[tally.values <= span[0]].sum() >= least
        assert tally.trials[tally.values >= span[1]].sum() >= least


def test_a_cell_is_not_left_alone_in_its_row_or_column():
    cases, row, column = np.array([2, 30, 40, 50, 60, 70]), np.array([0, 0, 0, 1, 1, 1]), np.array([0, 1, 2] * 2)
    hidden = Disclosure(min_count=5).withheld(cases, margins=(row, column))
    assert hidden.tolist() == [True, True, False, True, True, False]


def test_fits_and_tests_do_not_change(births):
    def tests(output):
        spec = {"formula": "low ~ age + lwt + factor(ftv)", "steps": ["default", {"hosmer_lemeshow": {"groups": 30}}]}
        entries = json.loads(reportgen.run({**spec, "output": output}, data=births).results.to_json())["results"]
        names = "terms", "statistic", "df", "p_value", "auc", "std_error", "ks"
        return [entry["values"].get(name) for entry in entries for name in names]

    assert tests({"min_cases": 1}) == tests({}) == tests({"min_cases": 20, "min_count": 11})


def test_a_small_level_keeps_its_estimate_and_loses_its_counts(step_of):
    entry = step_of("coefficients", frame_of(a=(20, 40), b=(3, 30), c=(1, 3)), formula="y ~ g")
    rows = entry["values"]["effects"][0]["rows"]
    assert [(row["events"], row["cases"]) for row in rows] == [(20, 60), (3, 33), (None, None)]
    assert rows[2]["odds_ratio"] == approx((1 / 3) / (20 / 40))
    assert "withheld" in [finding["code"] for finding in entry["findings"]]


def test_a_small_count_takes_the_next_smallest_level_with_it(step_of):
    frame = frame_of(a=(20, 40), b=(3, 30), c=(15, 25), d=(0, 80))
    entry = step_of("table_one", frame, formula="y ~ g", output={"min_count": 11})
    assert [row["level"] for row in entry["values"]["variables"][0]["levels"]] == ["a", "d"]


def test_the_cases_that_lack_a_value_count_as_a_group(step_of):
    frame = frame_of(a=(20, 40), b=(30, 50), lacking=(2, 20)).replace({"lacking": None})
    entry = step_of({"table_one": {"variables": "g"}}, frame, formula="y ~ x", output={"min_count": 11})
    assert [row["level"] for row in entry["values"]["variables"][0]["levels"]] == ["b"]


def test_the_mean_of_a_few_events_cannot_be_found_from_the_other_columns(step_of):
    [x] = step_of("table_one", frame_of(a=(2, 40)), formula="y ~ x")["values"]["variables"]
    assert [summary["mean"] is None for summary in x["summaries"]] == [False, True, True]
    assert x["smd"] is None


@pytest.mark.parametrize(("output", "shown"), [({}, ["a", "b", "c"]), ({"min_count": 11}, ["a"])])
def test_small_segments_are_withheld_whole(output, shown):
    frame = frame_of(a=(20, 40), b=(3, 30), c=(15, 25), d=(2, 2))
    report = reportgen.run({"formula": "y ~ x", "segments": "g", "output": output}, data=frame)
    reported = {entry.segment["g"] for entry in report.results.results if entry.segment and entry.values}
    assert sorted(reported) == shown
    assert [baseline.segment["g"] for baseline in report.models["main"].baselines[1:]] == shown


def test_too_few_cases_in_all_are_refused():
    with pytest.raises(reportgen.InputError, match=r"fewer than 5 observations.*output.min_cases"):
        reportgen.run({"formula": "y ~ x"}, data=frame_of(a=(2, 2)))


def test_a_table_of_counts_is_shown_as_it_was_given(step_of):
    frame = pd.DataFrame({"dose": [1, 2, 3], "dead": [1, 1, 2], "n": [4, 3, 3]})
    groups = step_of("data", frame, formula="dead / n ~ dose")["values"]["groups"]
    assert [group["trials"] for group in groups] == [4, 3, 3]


def test_stability_keeps_its_index_and_withholds_the_share_of_a_few(step_of, tmp_path):
    reportgen.run({"formula": "y ~ g"}, data=frame_of(a=(20, 30), b=(20, 30))).write(tmp_path, [])
    entry = step_of("stability", frame_of(a=(40, 58), b=(1, 1)), fitted=str(tmp_path / "models/main.json"))
    [shift] = entry["values"]["variables"]
    assert shift["current"] == [0.98, None]
    assert shift["psi"] == approx(0.48 * np.log(0.98 / 0.02))


def test_a_finding_gives_no_small_count(step_of):
    entry = step_of("coefficients", frame_of(a=(20, 40), b=(10, 30), c=(2, 0)), formula="y ~ g")
    [separation] = [finding for finding in entry["findings"] if finding["code"] == "separation"]
    assert "in fewer than 5 observations" in separation["message"]


@pytest.mark.parametrize("model", [{"formula": "y / n ~ pay"}, {"formula": "y ~ pay", "weights": "n"}])
def test_counts_that_are_all_1_are_single_cases(model, tmp_path):
    frame = pd.DataFrame({"pay": [*range(100, 159), 987654], "y": [0, 1, 1] * 20, "n": 1})
    reportgen.run(model | {"steps": ["table_one", "effect_plots"]}, data=frame).write(tmp_path, [])
    assert [path.name for path in tmp_path.rglob("*.json") if "987654" in path.read_text(encoding="utf-8")] == []


def test_segments_of_a_measurement_are_refused(births):
    with pytest.raises(reportgen.InputError, match="would describe individuals"):
        reportgen.run({"formula": "low ~ smoke", "segments": "bwt"}, births)
