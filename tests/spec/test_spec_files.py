import json
from pathlib import Path

import pytest

import reportgen
from reportgen import InputError
from reportgen.pipeline.job import Job
from reportgen.spec.text import SpecText

SPEC = "data: in/t.csv\nformula: y ~ x\ntitle: Doses\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **params):
        (tmp_path / "spec.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Job(SpecText.of(tmp_path / "spec.yaml"), params).spec

    return load


@pytest.fixture
def complaint(load):
    def complaint(text, **params):
        with pytest.raises(InputError) as error:
            load(text, **params)
        return str(error.value)

    return complaint


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SPEC.replace("\n", "\r\n"),
        SPEC.replace(": ", ":\t").replace("\n", "\t# a note\t\n"),
        SPEC.replace(": ", ":\u00a0"),
        SPEC.replace("Doses", "“Doses”"),
        SPEC.replace("/", "\\"),
        SPEC.replace("y ~ x", ">\n  y ~\n  x"),
        f"---\n{SPEC}...\n",
    ],
)
def test_a_spec_as_it_is_typed(load, text):
    spec = load(text)
    assert (spec.data.path, spec.formula, spec.title) == ("in/t.csv", "y ~ x", "Doses")


@pytest.mark.parametrize("word", ["no", "NO", "on", "010", "12:30", "1.10", "2024-01-05"])
def test_text_stays_text(load, word):
    assert load(f"{SPEC}event: {word}").event == word


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("output:\n\tdigits: 3", ["line 5", "tab"]),
        ('history: "C:\\Users\\me"', ["line 4", "backslash"]),
        ('history: "runs\\new"', ["line 4", "backslash"]),
        ("subtitle: “Part one: doses”", ["line 4", "curly"]),
        ("title: Again", ["twice", "line 3"]),
        ("where: x > 1", ["line 4", "belongs under `data`"]),
        ("confidence: 95", ["line 4", "0.95"]),
        ("standard_errors: hc9", ["line 4", "cannot be 'hc9'"]),
        ("standard_errors: {clustre: g}", ["Did you mean 'cluster'"]),
        ("subtitle: ${month}", ["line 4", "not a parameter"]),
        ("params: {month: }", ["--param month=VALUE"]),
        ("variables:\n  x:\n    missing: 98, 99", ["line 6", "[98, 99]"]),
        ("variables:\n  x:\n    missing: #NV", ["line 6", "quotes"]),
        ("event: !smoker", ["line 4", "drops a !"]),
        ("output: {logo: logo.png}", ["line 4", "logo.png is missing"]),
        ("predicted: p", ["exactly one of"]),
        ("steps: [{empirical_logit: {bins: 1000000}}]", ["bins", "1000"]),
    ],
)
def test_a_slip_is_named_with_its_cause(complaint, addition, words):
    message = complaint(SPEC + addition)
    assert all(word in message for word in words), message


def test_all_problems_come_together_in_the_order_of_their_lines(complaint):
    lines = complaint(f"{SPEC}lnk: logit\ninterval: walt\nsteps:\n  - coeficients\n").splitlines()
    expected = [("line 4", "'link'"), ("line 5", "'wald'"), ("line 7", "'coefficients'")]
    for line, (place, suggestion) in zip(lines, expected, strict=True):
        assert place in line and f"Did you mean {suggestion}" in line


def test_parameters_fill_values_but_not_sql(load):
    spec = load("params: {m: 1}\ndata: {path: t${m}.csv, where: [x > ${m}]}\nformula: y ~ x", m="02")
    assert (spec.data.path, spec.data.where) == ("t02.csv", ["x > ${m}"])


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(35))
POWER = f"data: t.csv\nformula: y ~ ({' + '.join(f'x{n}' for n in range(26))})^9"


@pytest.mark.parametrize(
    "text",
    [ALIASES, "a: &a [*a]", "a: " + "[" * 600 + "]" * 600, "#" * 1_000_001, POWER],
    ids=["aliases", "cycle", "nesting", "size", "terms"],
)
def test_a_spec_past_a_limit_is_refused(complaint, text):
    assert "limit" in complaint(text)


def test_another_encoding_is_named(complaint):
    assert "UTF-8" in complaint(SPEC.encode("utf-16"))


def test_a_password_is_not_echoed_in_a_complaint(complaint):
    message = complaint("data: {url:postgresql://me:secret@db/loans}\nformula: y ~ x")
    assert "space after the colon" in message and "secret" not in message


def test_no_local_path_or_secret_is_written(tmp_path, configs):
    params = {
        "folder": str(configs / "data"),
    } | dict.fromkeys(["token", "db_pwd", "api_key"], "secret-value")
    spec = {"params": params, "data": "${folder}/birthwt.csv", "formula": "low ~ age", "steps": ["coefficients"]}
    reportgen.run(spec).write(tmp_path)
    written = "".join(path.read_text("utf-8", "ignore") for path in Path(tmp_path).rglob("*") if path.is_file())
    assert "birthwt.csv" in written
    assert str(configs) not in written and "secret-value" not in written
    assert json.loads((tmp_path / "results.json").read_text("utf-8"))["provenance"]


@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_no_break_space_in_quotes_is_kept(load, quote):
    spec = load(f"{SPEC}variables:\n\u00a0\u00a0x:\u00a0{{reference: {quote}10\u00a0mg-\tday{quote}}}\u00a0")
    assert spec.variables["x"].reference == "10\u00a0mg-\tday"


def test_several_mappings_can_be_merged_and_the_first_wins(load):
    variables = "  a: &a {unit: year, per: 10}\n  b: &b {unit: day, label: B}\n  x: {per: 5, <<: [*a, *b]}\n"
    x = load(f"{SPEC}variables:\n{variables}").variables["x"]
    assert (x.unit, x.label, x.per) == ("year", "B", 5)


def test_a_masked_parameter_is_in_no_file_wherever_it_is_used(tmp_path, births):
    births.assign(site="Zq9x").to_csv(tmp_path / "Zq9x.csv", index=False)
    spec = {
        "params": {"token": "Zq9x", "pass_mark": 20},
        "data": {
            "path": f"{tmp_path}/${{token}}.csv",
            "derive": {"older": "age > ${pass_mark} AND site = '${token}'"},
            "where": ["site = ${token}", "site LIKE '%${token}%'"],
        },
        "formula": "low ~ older",
        "variables": {"older": {"label": "Over ${pass_mark} at ${token}"}},
        "title": "Births at ${token}",
        "steps": ["coefficients", "methods", {"text": "From ${token}."}],
        "history": f"{tmp_path}/out/runs",
    }
    reportgen.run(spec).write(tmp_path / "out")
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert [name for name, content in written.items() if b"Zq9x" in content] == []
    assert "Over 20 at …".encode() in written["report.html"]


def test_a_parameter_that_is_only_a_databases_name_is_shown(load, complaint):
    spec = "params: {host: h, month: 2024-01}\nformula: y ~ x\nhistory: runs\n"
    spec += "data: {url: 'postgresql://${host}/loans_${month}', query: SELECT 1}\n"
    assert load(spec + "title: ${month} on ${host}").title == "2024-01 on …"
    assert "kept out of them" in complaint(spec + "period: ${host}")
