"""What `init` guesses, and that it says so."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

from reportgen.data.hints import missing_codes
from reportgen.pipeline.starter.orders import natural_order

ROWS = 60


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    return pd.DataFrame({"age": random.integers(20, 80, ROWS), "died": random.integers(0, 2, ROWS)})


@pytest.fixture
def init(command):
    """The starter for a file, which must be valid as it is, and what was said of it."""

    def init(source="t.csv", *arguments):
        if isinstance(source, pd.DataFrame):
            source.to_csv(source := "t.csv", index=False)
        result = command("init", source, "--out", "a.yaml", *arguments)
        assert result.exit_code == 0, result.output
        checked = command("check", "a.yaml")
        assert checked.exit_code == 0, checked.output
        return yaml.load(Path("a.yaml").read_text("utf-8"), yaml.BaseLoader), result.output

    return init


def test_the_event_is_the_label_yes_whatever_its_code(init, command, people):
    people["died"] = np.where(np.arange(ROWS) < 15, 1, 2)
    people.loc[0, "age"] = 999
    labels = {"died": {1: "No", 2: "Yes"}, "age": {999: "Refused"}}
    pyreadstat.write_sav(people, "t.sav", variable_value_labels=labels)
    spec, said = init("t.sav")
    assert (spec["formula"], spec["event"], spec["variables"]) == ("died ~ age", "Yes", {"age": {"missing": ["999"]}})
    assert "died = Yes (code 2)" in said and "45 events" in command("check", "a.yaml").output


@pytest.mark.parametrize("title", ["Ward study,Exported 2024-01-05\n", "Ward,Study\n\n", "Report:,Ward study\n"])
def test_a_title_is_not_the_header(init, people, title):
    Path("t.csv").write_text(title + people.to_csv(index=False))
    assert init()[0]["formula"] == "died ~ age"


def test_a_surveys_questions_are_not_answers(init):
    Path("t.csv").write_text("Q1,Q2\nWould you return?,Which plan do you have?\n" + "yes,a\nno,b\nyes,b\nno,a\n" * 9)
    spec, said = init()
    assert (spec["data"]["subheader"], spec["formula"], spec["event"]) == ("1", "Q1 ~ Q2", "yes")
    assert "units or questions" in said


def test_spaces_can_be_the_separator(init, people):
    people.to_csv("t.txt", sep=" ", index=False)
    spec, said = init("t.txt")
    assert (spec["data"]["delimiter"], spec["formula"]) == ("space", "died ~ age") and "`delimiter`" in said


def test_every_column_that_is_left_out_is_named_with_its_reason(init, people):
    reasons = {
        "contact": (2_025_550_100 + np.arange(ROWS) * 37 % 61, "identifier"),
        "phone": (np.arange(ROWS) % 7, "identifier"),
        "months": (people.age * 12, "the same information as age"),
        "days_to_death": (people.died * (1 + people.age), "gives died away"),
        "dose": (["4 mg", *range(ROWS - 1)], "'4 mg' is not a number"),
        "bmi": ([25, 30] + [None] * (ROWS - 2), "missing in most"),
    }
    spec, said = init(people.assign(**{name: values for name, (values, _) in reasons.items()}))
    assert spec["formula"] == "died ~ age"
    for name, (_, reason) in reasons.items():
        assert any(name in line and reason in line for line in said.splitlines()), name


def test_repeated_names_are_named_as_the_cause(init, command, people):
    people.assign(a=1, b=2).set_axis(["age", "died", "x", "x"], axis=1).to_excel("t.xlsx", index=False)
    assert "x: the name of several columns" in init("t.xlsx")[1]
    people.set_axis(["x", "x"], axis=1).to_excel("u.xlsx", index=False)
    assert "2 columns named 'x'" in command("init", "u.xlsx").output


@pytest.mark.parametrize(
    ("outcome", "formula"),
    [("Smokes now", "`Smokes now` ~ age + died"), ("age > 50", "age > 50 ~ died + `smokes now`")],
)
def test_the_outcome_can_be_chosen(init, people, outcome, formula):
    assert init(people.assign(**{"smokes now": np.arange(ROWS) % 2}), "--outcome", outcome)[0]["formula"] == formula


@pytest.mark.parametrize(("outcome", "words"), [("deid", "Did you mean 'died'"), ("age", '--outcome "age > 10"')])
def test_an_outcome_that_will_not_do_is_refused(command, people, outcome, words):
    people.to_csv("t.csv", index=False)
    result = command("init", "t.csv", "--outcome", outcome)
    assert result.exit_code == 2 and words in result.output and not Path("t.yaml").exists()


def test_a_glob_and_a_file_with_no_header_get_a_starter(init, people):
    people.to_csv("1.csv", index=False, header=False)
    people.to_csv("2.csv", index=False, header=False)
    spec, _ = init("*.csv", "--data", "names=age,died")
    assert (spec["data"], spec["formula"]) == ({"path": "*.csv", "names": ["age", "died"]}, "died ~ age")


def test_codes_ranges_and_missing_values_are_declared(init, command, people):
    people = people.assign(
        race=np.resize([1, 2, 3], ROWS),
        band=np.resize(["0-39", "40-79", "120+", "40-79", "?"], ROWS),
        bmi=[0, *np.linspace(18, 40, ROWS - 1) ** 1.01],
    )
    people.loc[1, "age"] = 999
    assert init(people)[0]["variables"] == {
        "age": {"missing": ["999"]},
        "race": {"type": "categorical"},
        "band": {"missing": ["?"], "order": ["0-39", "40-79", "120+"]},
        "bmi": {"missing": ["0"]},
    }
    Path("b.yaml").write_text("data: t.csv\nformula: died ~ age + race + bmi")
    said = command("check", "b.yaml").output
    assert all(hint in said for hint in ["age holds 999", "bmi holds 0", "{race: {type: categorical}}"])
    assert "Hint" not in command("check", "a.yaml").output


def test_repeated_people_get_clustered_errors(init, people):
    spec, _ = init(people.assign(patient_id=np.arange(ROWS) // 3))
    assert (spec["formula"], spec["standard_errors"]) == ("died ~ age", {"cluster": "patient_id"})


def test_an_outcome_on_a_scale_is_ordinal(init, people):
    spec, _ = init(people.drop(columns="died").assign(pain=np.resize(["severe", "none", "mild"], ROWS)))
    assert (spec["family"], spec["variables"]) == ("ordinal", {"pain": {"order": ["none", "mild", "severe"]}})


@pytest.mark.parametrize(
    "labels",
    [
        ["<5", "5-9", "10-14", "15+", "Unknown"],
        ["Under 18", "18 to 64", "65 and over"],
        ["None", "$1-$9,999", "$10,000-$49,999", "$50k+"],
        ["(-10,-5]", "(-5,0]", "(0,5]"],
        ["Low", "Medium", "High"],
    ],
)
def test_levels_are_put_in_their_natural_order(labels):
    assert natural_order(sorted(labels)) == natural_order(labels[::-1]) == labels


def test_names_have_no_natural_order():
    assert natural_order(["North", "South", "Zone 1"]) is None


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(20, 80), 999], [999]),
        ([-99, -9, *range(1, 6), 9], [-99, -9, 9]),
        (range(60, 100), []),
        (range(1, 10), []),
        (range(-2, 3), []),
        (range(-9, 30), []),
    ],
)
def test_only_a_value_that_stands_apart_looks_like_a_missing_code(values, codes):
    assert missing_codes("x", np.array(values, float)) == codes


def test_an_unknown_key_does_not_list_every_other(command):
    Path("a.yaml").write_text("data: t.csv\nformula: y ~ x\nzzz: 1")
    said = command("check", "a.yaml").output
    assert "Unknown key `zzz`" in said and "segments" not in said


def test_verify_notices_that_its_arguments_are_swapped(command):
    Path("a.yaml").write_text("data: t.csv\nformula: y ~ x")
    Path("results.json").write_text("{}")
    result = command("verify", "results.json", "a.yaml")
    assert result.exit_code == 2 and "reportgen verify a.yaml results.json" in result.output


def test_a_survey_is_known_by_its_columns_and_a_body_weight_is_not(init, people):
    people["weight"] = 50 + np.arange(ROWS) % 17
    assert init(people)[0]["formula"] == "died ~ age + weight"
    Path("a.yaml").unlink()
    spec, _ = init(people.assign(stratum=np.arange(ROWS) // 20, psu=np.arange(ROWS) % 4))
    assert spec["survey"] == {"weights": "weight", "strata": "stratum", "cluster": "psu"}


def test_matched_pairs_get_a_conditional_model(init, people):
    spec, _ = init(people.assign(died=np.arange(ROWS) % 2, pair=np.arange(ROWS) // 2))
    assert spec["formula"] == "died ~ age + strata(pair)"
