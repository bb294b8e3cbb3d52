import json
import re
from pathlib import Path

import pytest
import yaml

from reportgen.pipeline.examples import examples


def rows(header, pattern):
    return "\n".join([header, *(pattern(n) for n in range(40))]) + "\n"


FILES = {
    "awkward names": (
        rows(
            "Patient ID;Dose (mg);class;Died?", lambda n: f"{n};{n % 7},5;{'ab'[n % 2]};{['no', 'Yes', 'yes'][n % 3]}"
        ),
        "`Died?` ~ `Dose (mg)` + class",
    ),
    "troubled columns": (
        rows("y,x,zip,side,name,z,z", lambda n: f"{n % 2},{n % 7},0{n},{['L', 'l', 'R'][n % 3]},p{n},1,2"),
        "y ~ x",
    ),
    "trials": (rows("distance,made,attempts", lambda n: f"{n % 9},{5 + n % 4},{10 + n}"), "made / attempts ~ distance"),
    "non-events": (rows("dose,cases,controls", lambda n: f"{n},{n % 5},{n % 7 + 1}"), "cbind(cases, controls) ~ dose"),
    "frequencies": (rows("x,y,n", lambda n: f"{n // 2},{n % 2},{n % 7 + 1}"), "y ~ x"),
    "coded 1 and 2": (rows("x,status", lambda n: f"{n % 7},{1 + (n % 3 == 0)}"), "status ~ x"),
    "three outcomes": (rows("x,grade", lambda n: f"{n % 7},{['a', 'b', 'c'][n % 3]}"), "grade ~ x"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_starter_is_valid_as_written(command, name):
    content, formula = FILES[name]
    Path("my data.csv").write_text(content)
    assert command("init", "my data.csv", "--out", "specs/a.yaml").exit_code == 0
    assert yaml.safe_load(Path("specs/a.yaml").read_text("utf-8"))["formula"] == formula
    checked = command("check", "specs/a.yaml")
    assert checked.exit_code == 0, checked.output


def test_a_starter_runs_with_its_variables_uncommented(command, configs):
    command("init", configs / "data" / "heart_smoking.csv", "--out", "a.yaml")
    head, variables = Path("a.yaml").read_text("utf-8").split("# variables:")
    Path("a.yaml").write_text(f"{head}variables:{re.sub('(?m)^# ', '', variables)}", "utf-8")
    assert yaml.safe_load(head)["formula"] == "chd / people ~ smoker"
    assert command("run", "a.yaml", "--out", "out").exit_code == 0


def test_init_overwrites_nothing(command, configs):
    Path("a.yaml").write_text("mine")
    assert command("init", configs / "data" / "birthwt.csv", "--out", "a.yaml").exit_code == 2
    assert Path("a.yaml").read_text() == "mine"


@pytest.mark.parametrize("name", examples())
def test_an_example_is_copied_with_what_it_needs(command, name):
    said = command("init", name).output
    if name == "heart_disease":
        assert Path("heart_disease.yaml").exists()  # its data are not ours to ship
        return
    first = re.search(r"reportgen run (\S+\.yaml)", said)[1]
    checked = command("check", first)
    assert checked.exit_code == 0, checked.output


def test_check_reports_types_levels_and_missing_counts(command):
    Path("t.csv").write_text(rows("y,x,g", lambda n: f"{n % 2},{n or 'NA'},{'abc'[n % 3]}"))
    Path("a.yaml").write_text("data: t.csv\nformula: y ~ x + g")
    said = command("check", "a.yaml").output
    assert "40 rows read, 39 used" in said
    assert "numeric; 1 missing" in said and "categorical; 0 missing; 3 levels: a, b and c" in said


def test_the_schema_accepts_the_examples_and_refuses_slips(command, configs):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(command("schema").output)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in configs.glob("*.yaml"):
        values = yaml.safe_load(path.read_text("utf-8"))
        validator.validate(json.loads(json.dumps(values, default=str)))
    assert validator.is_valid({"grouping": None, "steps": "default", "output": {"formats": "html"}})
    assert validator.is_valid({"grouping": True, "link": "${link}", "steps": [{"coefficients": None}]})
    assert not validator.is_valid({"formla": "y ~ x"})
    assert not validator.is_valid({"steps": [{"hosmer_lemeshow": {"group": 5}}]})
