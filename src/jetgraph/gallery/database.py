"""The format of a gallery's SQLite file. Later releases must read it, so a change is one more migration."""

from ..runtime.sqlite import SqliteFile, statements

FORMAT_1 = statements(
    # AUTOINCREMENT never gives an id twice, so what a reader remembers of one stays true.
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, digest BLOB NOT NULL)",
    "CREATE INDEX entries_by_name ON entries (name)",
    "CREATE INDEX entries_by_digest ON entries (digest)",
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY, facts TEXT NOT NULL, pixels BLOB NOT NULL, mask BLOB)",
    "CREATE TABLE cards (id INTEGER PRIMARY KEY, engine INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE signatures (id INTEGER PRIMARY KEY, engine INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)


class Database(SqliteFile):
    KIND = "gallery"
    APPLICATION_ID = int.from_bytes(b"JetG")
    MIGRATIONS = (FORMAT_1,)
    IS_PRIVATE = True
