import sqlite3
from contextlib import closing
from datetime import date

import pandas as pd
import polars
import pyarrow
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROWS = st.lists(
    st.tuples(
        st.integers(0, 1),
        st.none() | st.integers(-(10**7), 10**7).map(lambda thousandths: thousandths / 1000),
        st.sampled_from(["North", "None", "Zürich, West", 'the "Cut"', "a;b|c", "01 Ward"]),
        st.dates(date(1950, 1, 1), date(2040, 1, 1)),
    ),
    max_size=8,
)
# Shows the decimal mark and the order of day and month, so that no form is ambiguous.
ANCHOR = (1, 0.5, "South", date(2024, 1, 31))


def to_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.astype({"d": str}).to_sql("t", connection, if_exists="replace")


def dated(frame, pattern):
    return frame.assign(d=[day.strftime(pattern) for day in frame.d])


FILES = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "german.csv": lambda frame, path: dated(frame, "%d.%m.%Y").to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "american.tsv.gz": lambda frame, path: dated(frame, "%m/%d/%Y").to_csv(path, sep="\t", na_rep="NA", quoting=1),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.jsonl": lambda frame, path: frame.astype({"d": str}).to_json(path, orient="records", lines=True),
    "t.xlsx": lambda frame, path: frame.to_excel(path, startrow=2),
    "t.ods": lambda frame, path: frame.to_excel(path, index=False),
    "t.sav": pyreadstat.write_sav,
    "t.dta": pyreadstat.write_dta,
    "t.xpt": pyreadstat.write_xport,
    "t.db": to_sqlite,
}
FRAMES = {"pandas": pd.DataFrame, "polars": polars.from_pandas, "arrow": pyarrow.table}


@pytest.mark.parametrize("form", [*FILES, *FRAMES])
@settings(max_examples=6)
@given(rows=ROWS)
def test_one_table_in_any_form_gives_one_result(read, form, rows):
    rows = [*rows, ANCHOR]
    frame = pd.DataFrame(rows, columns=list("yxgd"))
    if form in FILES:
        FILES[form](frame, form)
    data = {"url": "sqlite:///t.db", "query": "SELECT * FROM t"} if form == "t.db" else form
    found = read(data, "y ~ x + g + d", FRAMES[form](frame) if form in FRAMES else None)
    complete = [row for row in rows if row[1] is not None]
    expected = sorted((x, g, (d - date(1970, 1, 1)).days) for _, x, g, d in complete)
    assert sorted(zip(*found.cases.values(), strict=True)) == expected
    assert (found.events, found.counts) == (sum(row[0] for row in complete), (len(rows), len(complete)))
