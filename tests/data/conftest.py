import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from reportgen import InputError
from reportgen.data.sample import Categorical
from reportgen.data.sources import delimited
from reportgen.pipeline.job import Job
from reportgen.spec.text import SpecText


class Read(NamedTuple):
    cases: dict  # each column's values, one for each case used, in the order of the model's patterns
    levels: dict
    events: int
    subject: object

    @property
    def counts(self):
        return self.subject.account.rows_read, self.subject.account.rows_used


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["tidied", "direct"])
def _either_path(request, monkeypatch):
    """Runs a test as for a plain text file, and as for one that has to be tidied first."""
    if request.param == "tidied":
        monkeypatch.setattr(delimited.Delimited, "_is_plain", lambda *_: False)


@pytest.fixture(scope="session")
def read():
    """What a model would be fitted on."""

    def read(data="t.csv", formula="y ~ x", frame=None, **spec):
        spec = {"data": data, "formula": formula, "steps": ["coefficients"], **spec}
        subject = Job(SpecText.of(spec), {}, frame).prepare().analyses[0].subjects[0]
        sample, cases, levels = subject.sample, {}, {}
        for name, column in sample.columns.items():
            if isinstance(column, Categorical):
                levels[name], column = list(column.levels), np.array(column.levels)[column.codes]
            cases[name] = np.repeat(column, sample.trials.astype(int)).tolist()
        return Read(cases, levels, sample.total_events, subject)

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(*arguments, **spec):
        with pytest.raises(InputError) as error:
            read(*arguments, **spec)
        return str(error.value)

    return refusal


@pytest.fixture(scope="session")
def write_columns():
    """Writes t.csv from its columns. The outcome y alternates, unless it is given."""

    def write(**columns):
        columns = {"y": [index % 2 for index in range(max(map(len, columns.values())))]} | columns
        with Path("t.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    return write
