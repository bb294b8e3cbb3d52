"""The processes that read the data and draw the page while the main one fits."""

import os
import subprocess
import sys
from contextlib import closing
from functools import partial

from reportgen.cli.side_process import SideProcess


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


def test_bad_data_are_told_with_their_place_in_the_spec(births, tmp_path):
    births.to_csv(tmp_path / "births.csv", index=False)
    (tmp_path / "spec.yaml").write_text("data: births.csv\nformula: low ~ lwtt")
    alone, aside = (run(tmp_path, "--jobs", jobs) for jobs in "12")
    assert (aside.returncode, aside.stderr) == (2, alone.stderr)
    assert "line 2" in aside.stderr and "Did you mean 'lwt'" in aside.stderr


def test_the_work_of_a_process_that_died_is_done_here():
    with closing(SideProcess(partial(os._exit, 1))) as process:
        assert process.map(abs, [-1, -2]) == [1, 2]
