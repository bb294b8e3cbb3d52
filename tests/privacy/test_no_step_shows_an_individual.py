"""The contract of `output.min_cases`: every registered step runs on data in which a few people stand out."""

import json
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.pipeline.withholding import declaration_of
from reportgen.spec.validation import models_in
from reportgen.steps.registry import STEPS

SIZE = 300
ASKED_FOR_INDIVIDUALS = {"influence"}
OPTIONS = {
    "table_one": {"variables": ["pay", "grade", "name", "bonus"]},
    "wald_test": {"terms": ["grade"]},
    "score_test": {"terms": ["grade"]},
    "contrasts": {"variable": "grade"},
    "subgroups": {"exposure": "pay", "by": ["grade"]},
    "predictions": {"at": {"pay": 5_500_000}},
    "discrimination": {"thresholds": [0.01, 0.5, 0.99]},
    "validation": {"resamples": 10},
    "ratio_curve": {"variable": "pay"},
    "effective_dose": {"variable": "pay"},
    "crosstab": {"variable": "grade", "by": "team"},
}
SPECS = {
    "one number": {"formula": "left ~ pay", "segments": ["team"]},
    "several": {"formula": "left ~ pay + age + grade"},
    "interaction": {"formula": "left ~ pay * age + grade"},
    "spline": {"formula": "left ~ ns(pay, 3) + grade"},
    "bins": {"formula": "left ~ quantiles(pay, 4) + grade"},
    "grouped": {"formula": "left ~ pay", "grouping": {"by": ["pay"]}},
    "groups": {"formula": "left ~ grade", "grouping": {"by": ["grade", "floor"]}},
    "clustered": {"formula": "left ~ pay + grade", "standard_errors": {"cluster": "office"}},
    "two models": {"models": {"a": {"formula": "left ~ pay"}, "b": {"formula": "left ~ pay + age"}}},
    "a rare bin": {"formula": "left ~ cut(pay, c(-Inf, 5500000, 6050000, Inf)) + age", "exposure": "pay"},
    "eight people": {"formula": "left ~ pay * arm", "segments": ["extreme"], "exposure": "pay"},
    "trial": {"formula": "left ~ arm + pay", "exposure": "arm", "study": {"design": "trial", "allocation": "equal"}},
    "held out": {
        "models": {"a": {"formula": "left ~ pay"}, "b": {"formula": "left ~ addNA(quantiles(pay, 4)) + age"}},
        "holdout": {"fraction": 0.4},
    },
    "survey": {"formula": "left ~ pay + grade", "survey": {"weights": "age", "cluster": "office"}},
    "matched": {"formula": "left ~ pay + grade + strata(office)"},
    "random intercept": {"formula": "left ~ pay + (1 | office)"},
    "gee": {"formula": "left ~ pay", "method": "gee", "standard_errors": {"cluster": "office"}},
    "imputed": {"formula": "left ~ pay + tenure + grade", "impute": {"imputations": 3}},
    "ordinal": {"formula": "rating ~ pay + age", "family": "ordinal"},
    "multinomial": {"formula": "rating ~ pay + grade", "family": "multinomial"},
    "saved": {"fitted": "models/main.json", "segments": ["team"]},
}

# Whole numbers that count no group of cases. Any other must have a type from `reportgen.data.disclosure`.
NOT_GROUPS = {
    "df",
    "df_residual",
    "coefficients",
    "level_count",
    "stratum_count",
    "informative_strata",
    "curve",
    "rank",
    "new_levels",
    "rows",
    "missing",
    "left_out",
}
GUARDED_BY_THEIR_STEP = {"RiskGroup", "Threshold", "KindOfSet", "Quality", "Accuracy"}


@pytest.fixture(scope="module")
def staff():
    """Pay is from 5 to 6 million, but for four people at each end. One team has four people, and one grade three."""
    random = np.random.default_rng(3)
    pay = random.uniform(5e6, 6e6, SIZE).round()
    pay[:8] = 4_611_003, 4_702_119, 4_803_227, 4_899_331, 6_101_447, 6_203_559, 6_305_661, 6_399_773
    frame = pd.DataFrame({"pay": pay, "age": random.integers(20, 60, SIZE), "team": "large"})
    frame["grade"] = random.choice(["a", "b", "c"], SIZE)
    frame["floor"] = np.where(frame.index > 14, frame.index % 6, 0)
    frame["left"] = (random.random(SIZE) < 0.3 + (pay - 5e6) / 3e6).astype(int)
    frame["rating"] = random.integers(1, 4, SIZE)
    frame["tenure"] = np.where((frame.index == 7) | (frame.index > 296), np.nan, random.uniform(0, 20, SIZE))
    frame["arm"] = frame.index % 2
    frame["extreme"] = frame.index < 8
    frame.loc[:7, "left"] = 0, 1, 1, 0, 1, 0, 0, 1
    frame["name"] = [f"Secret{number}" for number in range(SIZE)]
    frame["office"] = [f"SecretOffice{number % 40}" for number in range(SIZE)]
    frame.loc[8:11, ["team", "left"]] = [["tiny", 0], ["tiny", 1], ["tiny", 0], ["tiny", 1]]
    frame.loc[12:14, ["grade", "left"]] = [["rare", 0], ["rare", 1], ["rare", 0]]
    frame.loc[20:22, "bonus"] = 6_200_001, 6_200_002, 6_200_003
    return frame


def run_every_step(staff, spec, folder):
    """A step that this model cannot take, such as one that names another predictor, is left out."""
    steps = [{name: OPTIONS.get(name, {})} for name in STEPS if name not in ASKED_FOR_INDIVIDUALS]
    while True:
        try:
            report = reportgen.run({**spec, "steps": steps}, data=staff)
        except reportgen.InputError as error:
            refused = re.findall(r"Step (\w+):", str(error))
            assert refused, error
            steps = [step for step in steps if not step.keys() & refused]
        else:
            report.write(folder, ["md"])
            return report


@pytest.fixture(scope="module")
def written(staff, tmp_path_factory):
    """The folder of each spec's report."""
    folders = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_DEBUG", "1")
        for name, spec in SPECS.items():
            folders[name] = tmp_path_factory.mktemp("report")
            patch.chdir(folders["one number"])
            run_every_step(staff, spec, folders[name])
    return folders


def leaves(node, path=""):
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, f"{path}/{key}")
    elif isinstance(node, list):
        yield f"{path}/#", len(node)
        for value in node:
            yield from leaves(value, path)
    else:
        yield path, node


def stored(folder):
    """Every value in the results and the saved models, with its path."""
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    for entry in results.pop("results"):
        yield from leaves(entry, entry["step"])
    yield from leaves(results)
    for path in folder.glob("models/*.json"):
        yield from leaves(json.loads(path.read_text(encoding="utf-8")), "saved")


def is_extreme_pay(value):
    return 4.6e6 < value < 4.9e6 or 6.1e6 < value < 6.4e6


@pytest.mark.parametrize("name", SPECS)
def test_no_file_holds_a_name_or_an_extreme_value(name, written, staff):
    numbers = [(path, value) for path, value in stored(written[name]) if isinstance(value, int | float)]
    tiny_team = set(staff.pay[staff.team == "tiny"])
    # An effective dose follows from the coefficients. It may fall among the extreme values, but not on one.
    doses = {int(value) for path, value in numbers if "/doses/" in path} - set(staff.pay[:8])
    doses |= {dose + 1 for dose in doses}  # as it may be printed, rounded up
    numbers = [(path, value) for path, value in numbers if int(value) not in doses or "/doses/" not in path]
    # A saved spline cannot score without its outer knots. The next test holds that exception to just those.
    numbers = [(path, value) for path, value in numbers if not re.fullmatch("saved/encoding/state/.*/boundary", path)]
    assert {path for path, value in numbers if is_extreme_pay(value) or value in tiny_team} == set()
    assert {path for path, value in numbers if path.endswith("#") and value > SIZE * 0.7} == set()
    for path in written[name].rglob("*.*"):
        if path.suffix in (".md", ".json"):
            text = path.read_text(encoding="utf-8")
            assert re.findall(r".{20}Secret", text) == [], path.name
            if path.parent.name == "models":  # its numbers were looked at above
                continue
            printed = re.findall(r"(?<![\w.])\d,?\d{3},?\d{3}(?![\w])", text)
            assert set(filter(is_extreme_pay, (int(each.replace(",", "")) for each in printed))) <= doses, path.name


def test_a_saved_spline_holds_extreme_values_only_as_outer_knots_that_were_not_given(written, staff):
    def extremes(values):
        return [value for _, value in values if isinstance(value, float) and is_extreme_pay(value)]

    saved = [(path, value) for path, value in stored(written["spline"]) if path.startswith("saved")]
    assert extremes(saved) == [staff.pay.min(), staff.pay.max()]
    spec = {"formula": "left ~ ns(pay, 3, Boundary.knots = c(5000000, 6000000))", "steps": ["data"]}
    assert extremes(leaves(reportgen.run(spec, data=staff).models["main"].model_dump())) == []


@pytest.mark.parametrize("name", SPECS)
def test_no_count_of_cases_is_small(name, written):
    counts = [(path, value) for path, value in stored(written[name]) if re.search("/(cases|trials)$", path)]
    assert counts
    assert {path for path, value in counts if value is not None and 0 < value < 5} == set()


@pytest.mark.parametrize("name", ["one number", "saved"])
def test_no_file_holds_the_probability_of_an_extreme_case(name, written, staff):
    intercept, slope = json.loads((written["one number"] / "models/main.json").read_text())["coefficients"].values()
    log_odds = intercept + slope * staff.pay[:8].to_numpy()
    secrets = np.concatenate([log_odds, 1 / (1 + np.exp(-log_odds))])
    numbers = [(path, value) for path, value in stored(written[name]) if isinstance(value, float)]
    assert {path for path, value in numbers if np.abs(secrets - value).min() < 1e-10} == set()


def test_every_step_was_tried(written):
    entries = [
        entry for folder in written.values() for entry in json.loads((folder / "results.json").read_text())["results"]
    ]
    ran = {entry["step"] for entry in entries if entry["status"] == "ok"}
    assert set(STEPS) - ran == ASKED_FOR_INDIVIDUALS, "Give the step what it needs, in OPTIONS or SPECS."


def records_in(kind):
    for field in kind.model_fields.values():
        for inner in models_in(field.annotation):
            yield inner
            yield from records_in(inner)


def holds_whole_numbers(annotation):
    return annotation is int or any(map(holds_whole_numbers, get_args(annotation)))


def test_every_record_declares_its_counts():
    """A result's own totals are those of the whole sample, which the pipeline has found large enough."""
    steps = [step for name, step in STEPS.items() if name not in ASKED_FOR_INDIVIDUALS]
    undeclared = {
        f"{kind.__name__}.{name}"
        for step in steps
        for kind in records_in(step.result)
        for name, field in kind.model_fields.items()
        if holds_whole_numbers(field.annotation)
        and name not in {*NOT_GROUPS, *declaration_of(kind).roles}
        and kind.__name__ not in GUARDED_BY_THEIR_STEP
    }
    assert undeclared == set()


def test_no_cluster_of_a_few_is_drawn(staff):
    pairs = staff.assign(office=np.where(staff.index < 200, staff.index // 2, staff.index // 20 + 1000))
    pairs["left"] = np.where(np.arange(SIZE) % 7 > 0, pairs.office % 2, 1 - pairs.office % 2)
    report = reportgen.run({"formula": "left ~ age + (1 | office)", "steps": ["random_effects"]}, data=pairs)
    assert len(report.results.results[-1].result.intercepts) == 5
