"""The command line's second process."""

import os
import subprocess
import sys


def run(folder, *options):
    command = [sys.executable, "-m", "reportgen", "run", "spec.yaml", "--format", "html", *options]
    environment = os.environ | {"SOURCE_DATE_EPOCH": "1700000000"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_it_writes_the_page_that_one_process_would(births, tmp_path):
    births.to_csv(tmp_path / "births.csv", index=False)
    (tmp_path / "spec.yaml").write_text("{data: births.csv, formula: low ~ lwt, steps: [residuals, fitted_curve]}")
    for jobs in "12":
        done = run(tmp_path, "--jobs", jobs, "--out", jobs)
        assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "1" / "report.html").read_bytes() == (tmp_path / "2" / "report.html").read_bytes()


def test_an_error_there_is_told_here(births, tmp_path):
    births.to_csv(tmp_path / "births.csv", index=False)
    (tmp_path / "house.docx").write_text("not a Word document")
    spec = "{data: births.csv, formula: low ~ lwt, steps: [coefficients], output: {reference_docx: house.docx}}"
    (tmp_path / "spec.yaml").write_text(spec)
    done = run(tmp_path, "--jobs", "2", "--format", "docx")
    assert done.returncode == 2
    assert "not a Word document" in done.stderr
    assert "Traceback" not in done.stderr
