"""The summary and the methods say what is so, of the model that it is so of, and say it once."""

import re

import numpy as np
import pandas as pd
import pytest

MODELS = {"small": {"formula": "low ~ ht"}, "large": {"formula": "low ~ ht + lwt + smoke"}}


def section(words, title):
    return re.split(r"^## ", words.split(f"## {title}\n")[1], flags=re.M)[0]


def test_each_model_has_its_auc(words_of, births):
    """R's pROC gives 0.5401 and 0.6915."""
    summary = section(words_of(births, ["discrimination"], models=MODELS), "Summary")
    assert re.search(r"AUC, small\W+0\.540", summary)
    assert re.search(r"AUC, large\W+0\.691", summary)
    assert summary.count("59 events") == 1


def test_a_warning_that_models_share_names_them_all(words_of, births):
    gappy = births.assign(lwt=births.lwt.mask(births.index % 3 == 0))
    models = {name: {"formula": f"low ~ lwt + copy + {name}"} for name in ("age", "smoke")}
    summary = section(words_of(gappy.assign(copy=gappy.lwt), ["coefficients"], models=models), "Summary")
    [line] = [line for line in summary.splitlines() if "Aliased" in line]
    assert "Effects (age)" in line and "Effects (smoke)" in line


def test_a_finding_that_two_models_share_stands_under_both(words_of, births):
    models = {"one": {"formula": "low ~ smoke"}, "two": {"formula": "low ~ smoke"}}
    assert section(words_of(births, ["coefficients"], models=models), "Summary").count("2.02") == 2


def test_warnings_come_before_the_findings(words_of, births):
    summary = section(words_of(births.assign(copy=births.lwt), ["coefficients"], formula="low ~ lwt + copy"), "Summary")
    assert summary.index("Aliased") < summary.index("odds ratio")


def test_no_sentence_is_said_twice(words_of, births):
    words = words_of(births, ["coefficients"], formula="low ~ lwt + smoke + ht + age + ftv")
    bullets = [line for line in words.splitlines() if line.startswith("- **")]
    assert len(bullets) == len(set(bullets)) >= 5
    assert "Adjusted for" not in words


def test_a_probit_effect_has_the_sign_of_its_interval(words_of, kicks):
    words = words_of(kicks, ["coefficients"], formula="result ~ distance", event="made", link="probit")
    assert re.search(r"is lower for each additional unit \(difference in probit −0\.\d+, 95% CI −", words)


def test_methods_account_for_every_row_and_name_the_model(words_of, births):
    gappy = births.assign(lwt=births.lwt.mask(births.age == 20))
    methods = section(words_of(gappy, ["methods"], formula="low ~ lwt", data={"where": ["age < 30"]}), "Methods")
    older, twenty = (births.age >= 30).sum(), (births.age == 20).sum()
    assert f"{older} that did not meet the condition age" in methods
    assert f"{twenty} with a missing value" in methods
    assert "by logistic regression" in methods


def test_several_models_have_one_methods_paragraph(words_of, births):
    words = words_of(births, ["coefficients", {"hosmer_lemeshow": {"models": "large"}}, "methods"], models=MODELS)
    assert words.count("We modelled") == 1
    assert "Model “small” included ht" in words
    assert "groups (model “large”)" in words


def test_robustness_names_the_clear_effects_that_it_did_not_try(words_of, kicks):
    frame = kicks.assign(noise=np.arange(len(kicks)) % 7)
    words = words_of(frame, ["robustness"], formula="result ~ ns(distance, 2) + noise", event="made")
    assert "Every conclusion" not in words
    assert "not tried: distance" in words


def test_hosmer_lemeshow_declines_where_few_events_are_expected(step_of):
    frame = pd.DataFrame({"x": range(400), "y": [int(row in (2, 3, 5, 390, 395)) for row in range(400)]})
    entry = step_of("hosmer_lemeshow", frame, formula="y ~ x")
    assert (entry["status"], entry["findings"]) == ("skipped", [])


@pytest.mark.parametrize(("events", "severity"), [([3, 15, 40, 75, 93], "note"), ([1, 2, 4, 8, 16], "warning")])
def test_one_small_expected_count_is_only_a_note(step_of, events, severity):
    frame = pd.DataFrame({"x": range(5), "e": events, "n": 100})
    entry = step_of({"hosmer_lemeshow": {"method": "balanced"}}, frame, formula="e / n ~ x")
    assert [(each["code"], each["severity"]) for each in entry["findings"]] == [("small_expected_counts", severity)]


def test_whole_number_weights_are_said_to_be_counts(words_of, births):
    said = "The weights in n are taken as counts of identical observations, not as a survey's."
    weighted = births.assign(n=1 + births.index % 3)
    assert said in section(words_of(weighted, ["coefficients"], formula="low ~ lwt", weights="n"), "Summary")
    assert "taken as counts" not in words_of(weighted, ["coefficients"], formula="low ~ lwt", survey={"weights": "n"})


@pytest.mark.parametrize(
    ("family", "said"),
    [("ordinal", "only 7.6 observations, allowing for their ties,"), ("multinomial", "only 1.6 observations in the")],
)
def test_too_few_cases_are_a_warning_for_several_categories_too(words_of, family, said):
    """By hand: 30 - (18³ + 7³ + 5³) / 30² = 23.0, and the rarest category has 5, for 3 predictors."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "c"])
    frame["y"] = np.repeat([0, 1, 2], [18, 7, 5])
    assert said in words_of(frame, ["data"], formula="y ~ a + b + c", family=family)
    assert "for each coefficient" not in words_of(
        pd.concat([frame] * 6), ["data"], formula="y ~ a + b + c", family=family
    )


def test_a_title_keeps_the_capital_of_a_name(words_of, births):
    assert "# Modified Poisson regression" in words_of(births, ["data"], formula="low ~ lwt", method="modified_poisson")
