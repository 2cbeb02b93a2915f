import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from jetgraph import InputError
from jetgraph.runtime.sqlite import SqliteFile, statements


class First(SqliteFile):
    KIND, APPLICATION_ID = "list", 7
    MIGRATIONS = (statements("CREATE TABLE items (size)"),)


class Third(First):
    MIGRATIONS = (
        *First.MIGRATIONS,
        statements("UPDATE items SET size = size * 10"),
        statements("ALTER TABLE items ADD colour DEFAULT 'grey'"),
    )


def add(file, size, **options):
    with file.writing(**options) as sql:
        sql.execute("INSERT INTO items (size) VALUES (?)", (size,))


def rows(file):
    with file.reading() as sql:
        return sql.execute("SELECT * FROM items").fetchall()


@pytest.fixture
def old(tmp_path):
    add(First(tmp_path / "old.db"), 1)
    return tmp_path / "old.db"


def test_reading_and_caching_leave_an_older_file_as_it_is(old):
    before, file = old.read_bytes(), Third(old)
    add(file, 5, upgrade=False)
    assert rows(file) == [(10, "grey"), (5, "grey")]
    assert old.read_bytes() == before and list(old.parent.iterdir()) == [old]


def test_an_older_file_is_read_from_a_read_only_disk(old):
    file = Third(old)
    file._connection.execute("PRAGMA query_only = ON")  # rights do not bind root
    assert rows(file) == [(10, "grey")]
    with pytest.raises(InputError, match="cannot be written"):
        add(file, 2)
    assert rows(file) == [(10, "grey")]


def test_the_first_write_upgrades_once_and_readers_follow(old):
    earlier, reader, writer = First(old), Third(old), Third(old)
    assert rows(reader) == [(10, "grey")]
    add(earlier, 2)
    assert rows(reader) == [(10, "grey"), (20, "grey")]
    add(writer, 3)
    add(reader, 4)
    assert [size for size, _ in rows(writer)] == [10, 20, 3, 4]
    with pytest.raises(InputError, match="newer jetgraph"):
        add(earlier, 5)


def test_a_migration_that_fails_leaves_the_format_before_it(old):
    class Failing(First):
        last = statements("UPDATE items SET size = '{'", "SELECT json(size) FROM items")
        MIGRATIONS = (*Third.MIGRATIONS[:2], last)

    with pytest.raises(InputError):
        add(Failing(old), 2)
    with closing(sqlite3.connect(old)) as connection:
        assert connection.execute("SELECT * FROM items, pragma_user_version").fetchall() == [(10, 2)]
    assert rows(Third(old)) == [(10, "grey")]


def test_a_file_whose_uri_has_a_server_opens(old, monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda path: "file://server/share/old.db")  # as on a Windows share
    assert rows(First(old)) == [(1,)]
