"""The format of a gallery's SQLite file. Later releases must read it, so a change is one more migration."""

import json
import sqlite3
import zlib

import numpy as np

from ..runtime.sqlite import SqliteFile, statements
from .entry import MAX_STORED_PIXELS, encode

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


def format_2(sql: sqlite3.Connection) -> None:
    """Pictures and masks become image files, where they were zlib of one byte a pixel. The cache is made anew."""
    for [key] in sql.execute("SELECT id FROM pictures").fetchall():
        text, *packed = sql.execute("SELECT facts, pixels, mask FROM pictures WHERE id = ?", (key,)).fetchone()
        try:
            facts = json.loads(text)
            shape = facts.pop("stored_shape")
            pixels, mask = (
                None
                if data is None
                else np.frombuffer(zlib.decompressobj().decompress(data, MAX_STORED_PIXELS), np.uint8).reshape(shape)
                for data in packed
            )
            if pixels is None:
                continue
            row = json.dumps(facts), encode(pixels), None if mask is None else encode(mask > 0), key
        except ValueError, TypeError, KeyError, AttributeError, zlib.error:
            continue  # a damaged row stays as it is, and gets its message when it is read; it can still be removed
        sql.execute("UPDATE pictures SET facts = ?, pixels = ?, mask = ? WHERE id = ?", row)
    for table in "cards", "signatures":
        sql.execute(f"DROP TABLE {table}")
    for table in "summaries", "signatures", "templates", "keypoints":
        sql.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, engine INTEGER NOT NULL, data BLOB NOT NULL)")


class Database(SqliteFile):
    KIND = "gallery"
    APPLICATION_ID = int.from_bytes(b"JetG")
    MIGRATIONS = FORMAT_1, format_2
    IS_PRIVATE = True
