import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import reportgen
from reportgen import InputError
from reportgen.pipeline.job import Job
from reportgen.spec.text import SpecText

BASE = """\
params: {least: 15, as_of: 2024-01-31}
data:
  path: births.csv
  where: ["age >= ${least}"]
  missing: [-99]
variables:
  race: {reference: white, label: Race}
formula: low ~ age + race
steps: [coefficients, likelihood_ratio]
"""


@pytest.fixture
def write(tmp_path, monkeypatch, births):
    """write(name=text) makes specs, of which base.yaml and its data are in a folder of their own."""
    monkeypatch.chdir(tmp_path)
    for folder in "shared [1]", "jobs":
        Path(folder).mkdir()
    births.to_csv("shared [1]/births.csv", index=False)
    Path("shared [1]/base.yaml").write_text(BASE)

    def write(**specs):
        for name, text in specs.items():
            Path(f"jobs/{name}.yaml").write_text(text.replace("BASE", "'../shared [1]/base.yaml'"))
        return f"jobs/{name}.yaml"

    return write


def loaded(path, **params):
    return Job(SpecText.of(path), params).spec


def complaint(path):
    with pytest.raises(InputError) as error:
        reportgen.run(path)
    return str(error.value)


def test_mappings_merge_and_lists_and_values_replace(write):
    spec = loaded(
        write(a="extends: BASE\nvariables: {race: {label: Group}}\nsteps: [coefficients]\nparams: {least: 20}")
    )
    assert (spec.variables["race"].reference, spec.variables["race"].label) == ("white", "Group")
    assert [step.name for step in spec.steps] == ["data", "coefficients"]
    assert spec.params == {"least": "20", "as_of": "2024-01-31"}


def test_the_last_of_several_wins_and_the_spec_wins_over_all(write):
    path = write(
        a="title: A\nsubtitle: A\nauthors: A", b="title: B\nsubtitle: B", c="extends: [BASE, a.yaml, b.yaml]\ntitle: C"
    )
    assert (loaded(path).title, loaded(path).subtitle, loaded(path).authors) == ("C", "B", ["A"])


@pytest.mark.parametrize("data", ["births.csv", "birth*.csv", "{url: 'sqlite:///births.db', query: SELECT * FROM t}"])
def test_a_path_is_relative_to_the_file_that_states_it(write, births, data):
    with closing(sqlite3.connect("shared [1]/births.db")) as connection:
        births.to_sql("t", connection)
    Path("shared [1]/middle.yaml").write_text(f"extends: base.yaml\ndata: {data}\nhistory: runs\nperiod: '2024'")
    report = reportgen.run(write(a="extends: ../shared [1]/middle.yaml"))
    report.write("out")
    assert report.results.results[0].values["cases"] == (births.age >= 15).sum()
    assert Path("shared [1]/runs/run-2024.json").exists()
    assert "shared [1]" not in Path("out/results.json").read_text()


def test_naming_another_file_keeps_the_other_keys_of_data(write):
    data = loaded(write(a="extends: BASE\ndata: mine.csv")).data
    assert (data.path, data.missing) == ("mine.csv", ["-99"])


def test_an_empty_value_removes_an_inherited_one_and_a_model_replaces_a_model(write):
    spec = loaded(write(a="extends: BASE\ndata: {where: null}\nmodels: {small: {formula: low ~ age}}"))
    assert (spec.data.where, spec.formula, list(spec.models)) == ([], None, ["small"])
    assert "--param least=VALUE" in complaint(write(a="extends: BASE\nparams: {least: }"))


@pytest.mark.parametrize(
    ("base", "child", "place"),
    [
        ("\n\nlink: logti", "", "jobs/b.yaml, line 3"),
        ("link: logit", "link: logti", "jobs/a.yaml, line 2"),
        ("variables:\n  age: {per: ten}", "variables: {age: {unit: year}}", "jobs/b.yaml, line 2"),
        ("\nformula: low ~ aeg", "title: A", "jobs/b.yaml, line 2"),
        (
            "checks:\n- {metric: data.cases, min: 1}",
            "\n\nchecks: [{metric: data.cases, min: x}]",
            "jobs/a.yaml, line 4",
        ),
        ("title: A\ntitle: B", "", "jobs/b.yaml, line 2"),
        ("title: [", "", "jobs/b.yaml, line 1"),
        ("\nextends: absent.yaml", "", "jobs/b.yaml, line 2"),
    ],
)
def test_an_error_names_the_file_and_the_line_that_hold_it(write, base, child, place):
    assert complaint(write(b=base, a=f"extends: [BASE, b.yaml]\n{child}")).startswith(place)


def test_a_cycle_is_refused_but_a_base_may_be_reached_twice(write):
    assert "circle" in complaint(write(b="extends: ./a.yaml", a="extends: b.yaml"))
    assert loaded(write(b="extends: BASE", c="extends: BASE", a="extends: [b.yaml, c.yaml]")).formula


def test_specs_that_double_at_each_step_reach_the_limit(write):
    specs = {f"s{n}": f"extends: [s{n - 1}.yaml, s{n - 1}.yaml]" for n in range(1, 30)}
    assert "limit" in complaint(write(s0="title: A", **specs))


def test_a_mapping_in_python_can_extend_a_file(write):
    report = reportgen.run({"extends": "shared [1]/base.yaml", "formula": "low ~ race"})
    shown = json.loads(report.results.to_json())["provenance"]["spec"]
    assert (shown["formula"], shown["data"]["missing"], "extends" in shown) == ("low ~ race", ["-99"], False)


def test_an_image_in_inherited_prose_is_beside_the_file_that_names_it(write):
    Path("shared [1]/flow.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    Path("shared [1]/prose.yaml").write_text("extends: base.yaml\nsteps:\n- text: '![Flow](flow.svg)'")
    assert "data:image/svg+xml" in reportgen.run(write(a="extends: ../shared [1]/prose.yaml")).html
