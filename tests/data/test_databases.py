import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import reportgen
from reportgen.data.addresses import public_name
from reportgen.data.sources.database import server_url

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


@pytest.fixture
def mariadb():
    url, password = os.environ.get("REPORTGEN_TEST_MARIADB"), os.environ.get("REPORTGEN_TEST_PASSWORD")
    if not (url and password):
        pytest.skip("REPORTGEN_TEST_MARIADB and REPORTGEN_TEST_PASSWORD name no server")
    import sqlalchemy

    name = f"test_{os.getpid()}"
    with sqlalchemy.create_engine(server_url(url, "REPORTGEN_TEST_PASSWORD")).begin() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        for statement in SETUP:
            statement = statement.format(f"{name}.visits").replace("NUMERIC", "DOUBLE")
            connection.execute(sqlalchemy.text(statement))
    yield {"url": f"{url}/{name}", "password_env": "REPORTGEN_TEST_PASSWORD"}
    with sqlalchemy.create_engine(server_url(url, "REPORTGEN_TEST_PASSWORD")).begin() as connection:
        connection.exec_driver_sql(f"DROP DATABASE {name}")


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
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


@pytest.mark.parametrize(
    "password", ["Qq/Zz", "Qq;Zz", "Qq@Zz", "Qq/Zz;k=Zz", "Qq@Zz/Zz?k=Zz", "12/Zz?k=Zz", "Q@Zz?k=Z"]
)
@pytest.mark.parametrize("url", ["postgresql://me:{}@db/loans", "postgresql://db:5432/loans?password={}"])
def test_a_password_is_read_whole_or_refused_and_no_part_of_it_is_shown(url, password):
    url = url.format(password)
    assert public_name(url) in ("postgresql://…/loans", "postgresql://…/")
    try:
        parsed = server_url(url, None)
    except reportgen.InputError as error:
        assert "Zz" not in str(error) and "password_env" in str(error)
    else:
        assert (parsed.host, parsed.database, parsed.password or parsed.query["password"]) == ("db", "loans", password)


def test_a_mistyped_name_is_not_taken_as_text(read, refusal, sqlite):
    assert "no such column: regoin" in refusal(sqlite | {"query": """SELECT * FROM visits WHERE "regoin" <> 'a'"""})
    assert read(sqlite | {"query": """SELECT "y", x AS "it's" FROM "visits" """}, "y ~ `it's`").counts == (3, 2)


@pytest.mark.parametrize(
    ("condition", "value", "rows"),
    [
        ("strftime('%m', seen) >= ${n}", 2, 2),
        ("${n} < strftime ('%m', seen)", 2, 1),
        ("(strftime('%m', seen)) <> ${n}", 2, 2),
        ("strftime('%m', seen) NOT IN (${n}, 7)", 2, 2),
        ("y >= 0 AND(strftime('%m', seen) BETWEEN 1 AND ${n})", 2, 2),
        ('v."term" >= ${n}', 10, 1),
        ("term < ${n}", 10, 1),
        ("y IN (SELECT y FROM visits WHERE abs(y - 3) > ${n})", 2, 1),
        ("(SELECT count(*) FROM visits w WHERE w.y = v.y AND term > ${n}) > ${n}", 0, 3),
        ("g <> ${n}", 2, 3),
        ("seen >= ${n} || '-02'", 2024, 2),
        ("CASE WHEN y >= 0 THEN term ELSE '0' END > ${n}", 10, 1),
        ("${n} < CASE y WHEN 7 THEN '0' ELSE term END", 10, 1),
        ("substr(seen, 1, 4) || substr(seen, 6, 2) >= ${n}", 202402, 2),
        (
            "rowid IN (SELECT i FROM (SELECT rowid i, ${n} > min(term) OVER (ORDER BY seen) b FROM visits) WHERE b)",
            13,
            2,
        ),
        ("term > -(1.5e-1 - ${n}) -- a ) in a comment", 10, 1),
        ("${n} BETWEEN term AND 11", 10, 1),
        ("term NOT BETWEEN 1 AND ${n} + 1", 10, 1),
        ("seen < '${n}'", 2025, 3),
        ("seen BETWEEN '${n}' AND '2024-02-28'", 2024, 2),
        ("y >= '${n}'", 1, 2),
        ("g > '${n}'", 6, 2),
    ],
)
def test_sqlite_compares_a_numeric_parameter_as_a_number(read, sqlite, condition, value, rows):
    with closing(sqlite3.connect("t.db", isolation_level=None)) as connection:
        connection.execute("ALTER TABLE visits ADD term TEXT")
        connection.execute("UPDATE visits SET term = CASE rowid WHEN 1 THEN '9' WHEN 2 THEN '12' ELSE '' END")
    data = sqlite | {"query": f"SELECT * FROM visits v WHERE {condition}"}
    assert read(data, "y ~ g", params={"n": value}).counts == (rows, rows)


@pytest.mark.parametrize("condition", ["seen >= ${year}", "${year} > date(seen)", "seen BETWEEN ${year} AND 2030"])
def test_sqlite_refuses_to_order_a_number_and_a_date(refusal, sqlite, condition):
    message = refusal(sqlite | {"query": f"SELECT * FROM visits WHERE {condition}"}, params={"year": 2025})
    assert "compared with the text '2024-01-05'" in message


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
@pytest.mark.parametrize("interval", ["INTERVAL ${n} DAY", "interval '${n}' day", "INTERVAL ${one} MONTH"])
def test_a_parameter_can_be_the_length_of_an_interval(read, request, server, interval):
    data = request.getfixturevalue(server) | {"query": f"SELECT * FROM visits WHERE seen < DATE ${{day}} + {interval}"}
    assert read(data, params={"day": "2024-01-04", "n": 30, "one": 1}).cases == {"x": [1.125]}


@pytest.mark.parametrize("group", ["y >= ${least}", "g = '${name}'"])
def test_one_parameter_in_select_and_group_by(read, database, group):
    query = f"SELECT {group} AS x, sum(y) AS events, count(*) AS n FROM visits GROUP BY {group}"
    found = read(database | {"query": query}, "events / n ~ x", params={"least": 1, "name": "a:b"})
    assert (found.counts, found.events) == ((2, 2), 2)


@pytest.mark.parametrize(
    ("mode", "condition"),
    [
        ("", r"g = 'O\'Brien' OR g = ${value}"),
        ("", r"g = 'O\'Brien' OR g = 'it\'s ${value}'"),
        ("", r"""g = "O\'Brien" OR g = "\"" OR g = '${value}'"""),
        ("", "g = 'O''Brien' # it's his\n OR g = '${value}'"),
        ("", "y = 1--1 - 2 OR g = '${value}'"),
        ("NO_BACKSLASH_ESCAPES", r"g = '\' OR y = 0 OR g = '${value}'"),
    ],
)
@pytest.mark.parametrize("value", [" OR 1 = 1 -- ", "\\' OR 1 = 1 -- "])
def test_on_mysql_a_parameter_stays_a_value_whatever_the_quoting(read, mariadb, mode, condition, value):
    data = mariadb | {"query": f"SELECT * FROM visits WHERE {condition}"}
    data["url"] += f"?sql_mode={mode}" if mode else ""
    assert read(data, "y ~ g", params={"value": value}).cases == {"g": ["O'Brien"]}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM visits INTO OUTFILE '{}'",
        "SELECT g into/**/dumpfile '{}' FROM visits LIMIT 1",
        r"SELECT 'it\'s' INTO OUTFILE '{}' -- '",
        "SELECT 1.0INTO OUTFILE '{}'",
        "SELECT * FROM visits /*!50000 INTO OUTFILE '{}' */",
    ],
)
def test_on_mysql_a_query_writes_no_file(refusal, mariadb, query):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)  # so that the server could
        message = refusal(mariadb | {"query": query.format(f"{folder}/rows.txt")})
        assert not os.listdir(folder)
    assert "may only read" in message or "would be run" in message
