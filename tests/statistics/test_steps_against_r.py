"""Each step against R. The scripts in reference/ make the values."""

import json
from pathlib import Path

import pytest

import reportgen

REFERENCE = Path(__file__).parent / "reference"
CASES = {
    name: case
    for file in ("steps.json", "firth_and_margins.json", "prediction.json", "categories.json", "papers.json")
    for name, case in json.loads((REFERENCE / file).read_text()).items()
}


def differences(found, expected, tolerance, path):
    """R gives some of the fields. A mapping of indices stands for some of a list's items."""
    if isinstance(expected, list):
        if len(found) != len(expected):
            yield f"{path} has {len(found)} items, and R has {len(expected)}"
            return
        expected = dict(enumerate(expected))
    if isinstance(expected, dict):
        for key, value in expected.items():
            own = found[int(key) if isinstance(found, list) else key]
            yield from differences(own, value, tolerance, f"{path}.{key}")
    elif found != (pytest.approx(expected, tolerance, 1e-7) if isinstance(expected, int | float) else expected):
        yield f"{path} is {found}, and R has {expected}"


@pytest.mark.parametrize("name", CASES)
def test_values_are_rs(name, graded, groups):
    case = CASES[name]
    frames = {"study": graded.assign(risk=graded.t / 4, sure=graded.y * (graded.k == 4)), "groups": groups}
    spec = {**case["spec"], "steps": [{step["name"]: step["options"]} for step in case["steps"]]}
    stored = json.loads(reportgen.run(spec, data=frames[case["data"]]).results.to_json())
    entries = [entry for entry in stored["results"] if entry["step"] != "data"]
    wrong = []
    for entry, step in zip(entries, case["steps"], strict=True):
        assert entry["status"] == "ok", entry["reason"]
        wrong += differences(entry["values"], step["values"], step["tolerance"], step["name"])
    assert not wrong, "\n".join(wrong)
