import os
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from workbench.db.errors import NewerFormatError, ServerAwayError, StoreError
from workbench.db.migrations import Migration
from workbench.db.postgres import PostgresDatabase, without_password

FIRST = Migration("notes", ["CREATE TABLE notes (text text)", "INSERT INTO notes VALUES ('a')"])
SECOND = Migration("authors", ["ALTER TABLE notes ADD author text DEFAULT 'b'"])


def notes(database):
    with database.use("read") as sql:
        return sql.rows("SELECT * FROM notes")


def test_migrations_run_once_and_all_or_none_and_a_newer_format_is_refused(postgres_url):
    assert not PostgresDatabase(postgres_url, "test").exists()
    with ThreadPoolExecutor(4) as pool:
        racing = [PostgresDatabase(postgres_url, "test", [FIRST]) for _ in range(4)]
        assert list(pool.map(notes, racing)) == [[("a",)]] * 4
    with pytest.raises(StoreError, match="syntax error"):
        notes(
            PostgresDatabase(postgres_url, "test", [FIRST, SECOND, Migration("bad", ["NONSENSE"])])
        )
    assert notes(racing[0]) == [("a",)]
    assert notes(PostgresDatabase(postgres_url, "test", [FIRST, SECOND])) == [("a", "b")]
    with pytest.raises(NewerFormatError, match="format 2"):
        notes(PostgresDatabase(postgres_url, "test", [FIRST]))
    assert PostgresDatabase(postgres_url, "test").exists()
    assert notes(PostgresDatabase(postgres_url, "other", [FIRST])) == [("a",)]


def test_it_outlives_a_restart_of_the_server_and_a_fork(postgres, postgres_url):
    database, unused = (PostgresDatabase(postgres_url, "test", [FIRST]) for _ in range(2))
    assert notes(database) == notes(unused)
    postgres.stop()
    try:
        with pytest.raises(ServerAwayError, match="Can't read at postgresql://workbench@127"):
            notes(database)
    finally:
        postgres.start()
    assert notes(database) == notes(unused) == [("a",)]
    if (child := os.fork()) == 0:
        try:
            notes(database)
            database.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert notes(database) == [("a",)]


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter@hunter", "hunter/hunter", "hunter%zz", "hunter?hunter", "h%40"]
)
def test_no_error_holds_a_piece_of_the_password(postgres, password):
    with pytest.raises(StoreError, match=r"authentication failed|percent-encoded") as caught:
        notes(PostgresDatabase(postgres.url.replace(postgres.password, password), "test"))
    assert "hunter" not in "".join(traceback.format_exception(caught.value))
    assert not isinstance(caught.value.__cause__, psycopg.Error)


def test_a_url_is_shown_without_its_password_wherever_that_is():
    for url in ("postgres://ana:pw@db:5/x", "postgresql://ana@db:5/x?password=pw&sslpassword=pw"):
        assert without_password(url) == "postgresql://ana@db:5/x"


def test_a_database_that_cannot_hold_all_text_is_refused_unless_it_is_in_use(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    url = postgres.url.removesuffix("postgres") + "latin"
    with pytest.raises(StoreError, match="is in LATIN1"):
        notes(PostgresDatabase(url, "test", [FIRST]))
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA workbench_journal")
    assert notes(PostgresDatabase(url, "test", [FIRST])) == [("a",)]
