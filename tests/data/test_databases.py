import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import reportgen
from reportgen.data.sources.database import public_name

ROWS = "(0, 1.125, 'O''Brien', '2024-01-05'), (1, 2.5, '5% gel', '2024-02-05'), (1, NULL, 'a:b', '2024-03-05')"
SETUP = ["CREATE TABLE {} (y INT, x NUMERIC, g TEXT, seen DATE)", f"INSERT INTO {{}} VALUES {ROWS}"]


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect("t.db", isolation_level=None)) as connection:
        for statement in SETUP:
            connection.execute(statement.format("visits"))
    return {"url": "sqlite:///t.db"}


@pytest.fixture
def postgres(monkeypatch):
    url, password = os.environ.get("REPORTGEN_TEST_POSTGRES"), os.environ.get("REPORTGEN_TEST_PASSWORD")
    if not (url and password):
        pytest.skip("REPORTGEN_TEST_POSTGRES and REPORTGEN_TEST_PASSWORD name no server")
    import psycopg

    schema = f"test_{os.getpid()}"
    monkeypatch.setenv("PGOPTIONS", f"-c search_path={schema}")
    with psycopg.connect(url, password=password, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        for statement in SETUP:
            connection.execute(statement.format("visits"))
        connection.execute("CREATE FUNCTION wipe() RETURNS INT LANGUAGE sql AS 'DELETE FROM visits RETURNING 1'")
        yield {"url": url, "password_env": "REPORTGEN_TEST_PASSWORD"}
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_rows_arrive_typed(read, database):
    found = read(database | {"query": "-- all visits\nSELECT * FROM visits;"}, "y ~ x + g + seen")
    assert found.cases == {"x": [1.125, 2.5], "g": ["O'Brien", "5% gel"], "seen": [19727, 19758]}
    assert found.counts == (3, 2)


@pytest.mark.parametrize(
    ("condition", "value", "label"),
    [
        ("g = ${value}", "O'Brien", "O'Brien"),
        ("g LIKE '%${value}%' AND g <> ':x'", ":", "a:b"),
        ("g = '${value}' OR g = '5% gel'", "z' OR '1' = '1", "5% gel"),
        ("x > ${value}", "2", "5% gel"),
        ("seen > ${value}", "2024-02-20", "a:b"),
    ],
)
def test_parameters_are_bound(read, database, condition, value, label):
    data = database | {"query": f"SELECT * FROM visits WHERE {condition}"}
    assert read(data, "y ~ g", params={"value": value}).cases == {"g": [label]}


def test_parameters_can_be_cast(read, postgres):
    query = "SELECT y, x::float8 FROM visits WHERE seen < DATE '${day}' + INTERVAL '${n} days' AND y < ${n}::int"
    assert read(postgres | {"query": query}, params={"day": "2024-01-04", "n": 2}).cases == {"x": [1.125]}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM visits RETURNING *",
        "SELECT * FROM visits; DELETE FROM visits",
        "WITH one AS (SELECT 1) DELETE FROM visits RETURNING *",
        "WITH gone AS (DELETE FROM visits RETURNING *) SELECT * FROM gone",
        "SELECT 1 AS y, wipe() AS x",
    ],
)
def test_a_query_cannot_write(read, refusal, database, query):
    assert "query" in refusal(database | {"query": query})
    assert read(database | {"query": "SELECT * FROM visits"}).counts == (3, 2)


def test_rows_come_through_a_cursor_on_the_server(read, postgres):
    query = (
        "SELECT i % 2 AS y, (SELECT count(*) FROM pg_cursors WHERE name <> '') AS x FROM generate_series(1, 45000) i"
    )
    assert read(postgres | {"query": query}).cases == {"x": [1] * 45_000}


def test_the_password_is_in_no_output(refusal, postgres, monkeypatch):
    password = os.environ["REPORTGEN_TEST_PASSWORD"]
    data = postgres | {"query": "SELECT i % 2 AS y, i AS x FROM generate_series(1, 20) i"}
    reportgen.run({"data": data, "formula": "y ~ x", "steps": ["coefficients"]}).write("out")
    written = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert b"generate_series" in written and password.encode() not in written
    monkeypatch.setenv("REPORTGEN_TEST_PASSWORD", "mistyped-secret")
    message = refusal(data)
    assert "authentication failed" in message and "mistyped-secret" not in message


def test_an_unset_password_is_explained(refusal):
    assert "is not set" in refusal({"url": "postgresql:///loans", "query": "SELECT 1", "password_env": "NO_SUCH_NAME"})


@pytest.mark.parametrize(
    "url", ["postgresql://me:secret/loans", "postgresql://me:a@secret@db/loans", "password=secret"]
)
def test_a_malformed_url_is_not_echoed(refusal, url):
    message = refusal({"url": url, "query": "SELECT 1"})
    assert "password_env" in message and "secret" not in message


def test_a_url_given_as_a_path_is_not_echoed(refusal):
    message = refusal("postgresql://me:secret@db/loans")
    assert "`url`" in message and "secret" not in message


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("postgresql+psycopg://me:a?b/c@db:5432/loans", "postgresql://…/loans"),
        ("postgresql://db/loans?password=a@b/c", "postgresql://…/loans"),
        ("sqlite:///C:\\Users\\me\\loans.db", "sqlite://…/loans.db"),
    ],
)
def test_a_databases_public_name(url, name):
    assert public_name(url) == name


def test_a_missing_sqlite_file_is_not_created(refusal):
    assert "unable to open" in refusal({"url": "sqlite:///no.db", "query": "SELECT 1"})
    assert not Path("no.db").exists()
