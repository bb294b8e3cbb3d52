"""How SAS, SPSS and Stata store numbers, dates and text."""

from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from reportgen.data.sources.statistical import _before_truncation

WRITERS = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}
SPSS_1970 = (date(1970, 1, 1) - date(1582, 10, 14)).days * 86_400


def write(suffix, values, display=None):
    frame = pd.DataFrame({"y": np.arange(len(values)) % 2, "x": values})
    WRITERS[suffix](frame, f"t.{suffix}", variable_format={"x": display} if display else None)
    return f"t.{suffix}"


def test_statas_32_bit_numbers_are_as_they_were_entered(read):
    pd.DataFrame({"y": [0, 1, 0], "x": np.float32([6.1, 99.9, 6])}).to_stata("t.dta")
    assert read({"path": "t.dta", "missing": [99.9], "where": "x >= 6.1"}).cases == {"x": [6.1]}


def test_sas_numbers_of_length_4_are_as_they_were_entered():
    entered = np.array([99.9, -6.1, 0.001, 0, 2_097_151, np.nan])
    stored = (entered.view("uint64") >> 32 << 32).view("float64")
    np.testing.assert_array_equal(_before_truncation(stored, bits=20), entered)


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "day"),
    [
        ("dta", "%tdDD/NN/CCYY", 23_406, date(2024, 1, 31)),
        ("dta", "%-td", -1, date(1959, 12, 31)),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 23_406 * 86_400_000, date(2024, 1, 31)),
        ("dta", "%tw", 64 * 52 + 2, date(2024, 1, 15)),
        ("dta", "%tm", 64 * 12 + 1, date(2024, 2, 1)),
        ("dta", "%tq", 64 * 4 + 1, date(2024, 4, 1)),
        ("dta", "%th", -1, date(1959, 7, 1)),
        *(("xpt", name, 23_406, date(2024, 1, 31)) for name in ["DATE11.", "MMDDYYS10.", "WORDDATE18.", "MONYY7."]),
        *(("xpt", name, 23_406 * 86_400, date(2024, 1, 31)) for name in ["DATETIME23.3", "E8601DT19.", "DTDATE9."]),
        *(("sav", name, SPSS_1970 + 86_400, date(1970, 1, 2)) for name in ["ADATE10", "MOYR8", "DATETIME20"]),
    ],
)
def test_a_date_is_known_by_its_format(read, suffix, display, stored, day):
    found = read(write(suffix, [float(stored), np.nan], display))
    assert (found.cases["x"], found.subject.info.variables["x"].kind) == ([(day - date(1970, 1, 1)).days], "date")


@pytest.mark.parametrize(("suffix", "display"), [("xpt", "TIME8."), ("sav", "DTIME12")])
def test_a_time_is_a_duration(read, suffix, display):
    assert read(write(suffix, [5400.0, 129_600.0], display), variables={"x": {"unit": "hour"}}).cases["x"] == [1.5, 36]


def test_an_absurd_date_is_refused_by_its_row_until_it_is_declared_missing(read, refusal):
    path = write("sav", [SPSS_1970 + 86_400.0, SPSS_1970 + 172_800.0, 9e14], "ADATE10")
    assert "row 3, column 'x': '900000000000000' is not a date" in refusal(path)
    assert read({"path": path, "missing": ["900000000000000"]}).cases == {"x": [1, 2]}


def test_an_encoding_is_known_by_pythons_name_for_it(read):
    content = Path(write("sav", ["abcd", "efgh"])).read_bytes()
    Path("t.sav").write_bytes(content.replace(b"abcd", "서울".encode("euc-kr")))
    assert read({"path": "t.sav", "encoding": "euc-kr"}).levels == {"x": ["efgh", "서울"]}


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("lost", [1, 24, 80, 160])
def test_a_transport_file_that_is_cut_short_is_refused(read, refusal, version, lost):
    frame = pd.DataFrame({"y": [0, 1] * 15, "x": range(30), "z": 1})
    pyreadstat.write_xport(frame, "t.xpt", file_format_version=version)
    assert read("t.xpt").counts == (30, 30)
    Path("t.xpt").write_bytes(Path("t.xpt").read_bytes()[:-lost])
    assert "cut short" in refusal("t.xpt")


def test_sas_labels_are_found_though_the_format_has_a_width(read, monkeypatch):
    # No free library writes a catalogue, so its contents are given.
    catalogue = SimpleNamespace(value_labels={"SEXF": {1.0: "Male", 2.0: "Female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda _: (None, catalogue))
    Path("formats.sas7bcat").touch()
    assert read(write("xpt", [1.0, 2.0], "SEXF8.")).levels == {"x": ["Male", "Female"]}


def test_a_stata_file_that_has_lost_its_labels_is_refused(refusal):
    frame = pd.DataFrame({"y": [0, 1], "x": [1, 2]})
    pyreadstat.write_dta(frame, "t.dta", variable_value_labels={"x": {1: "Urban", 2: "Rural"}})
    content = Path("t.dta").read_bytes()
    Path("t.dta").write_bytes(content[: content.index(b"<lbl>")])
    assert "t.dta" in refusal("t.dta")
