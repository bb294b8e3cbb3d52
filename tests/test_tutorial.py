"""docs/tutorial.md, done as it is written."""

import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_from_a_csv_to_a_shared_report(command):
    outputs = []
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8")):
        if language == "yaml":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text, encoding="utf-8")
        elif language == "sh":
            run = command(*shlex.split(text)[1:])
            assert run.exit_code == 0, run.output
            outputs.append(run.output)
        else:
            assert text.strip() in outputs[-1]
    assert "data/birthwt.csv" in outputs[0]
    assert outputs[2].count("Warning:") == 4
    assert "The effect of ptl is not linear" in outputs[2]
    assert "try ranges, with `cut()`" in outputs[2]  # ns(ptl, 3) cannot be formed

    assert "<code>cut()</code>" in Path("reports/birthwt/report.html").read_text(encoding="utf-8")

    page = Path("reports/final/report.html").read_text(encoding="utf-8")
    assert [words for words in ("No warnings", "in 189 births.", 'id="subgroups"') if words not in page] == []
    assert Path("reports/final/report.docx").exists()
