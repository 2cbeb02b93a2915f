"""A gallery's rows: entries as the truth, and a cache of records that is made again when it is stale."""

import json
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PIL.Image import DecompressionBombError

from ..engine.votes import Index
from ..errors import InputError
from ..runtime.parallel import parallel_map
from .cache import EMPTY, ENGINE, RECORDS, Catalogue, derive
from .database import Database
from .entry import Entry

# Signatures that stay in memory once read: 300 MB.
KEPT_SIGNATURES = 2**16
# Keypoints in the index, 150 MB, unless that leaves an entry too few to agree on a pose.
INDEXED, FEWEST_INDEXED = 2**20, 16
# Rows that are read, or made again, at a time.
BATCH = 512

_AMONG = "id IN (SELECT value FROM json_each(?))"


class Removed(Exception):
    """An entry that the work in hand counted on is gone."""


class Store:
    _state: object
    _catalogue: Catalogue
    _index: tuple[Catalogue, Index] | None

    def __init__(self, database: Database) -> None:
        self.database = database
        self._lock = threading.Lock()
        self._settings: dict[str, Any] = {}
        self._forget()

    def __reduce__(self) -> tuple[type[Store], tuple[Database]]:
        return Store, (self.database,)

    def add(self, additions: Sequence[tuple[str, Entry, dict[str, bytes]]]) -> list[list[str]]:
        """Store all or none. For each, the other names that hold the same picture. A repeat is not stored again."""
        rows = [(name, entry.digest, entry.encoded(), derived) for name, entry, derived in additions]
        others = []
        with self.database.writing() as sql:
            for name, digest, encoded, derived in rows:
                query = "SELECT name, facts FROM entries JOIN pictures USING (id) WHERE digest = ?"
                twins = sql.execute(query, (digest,)).fetchall()
                others.append(sorted({other for other, _ in twins} - {name}))
                if (name, encoded[0]) not in twins:
                    row = sql.execute("INSERT INTO entries (name, digest) VALUES (?, ?)", (name, digest)).lastrowid
                    sql.execute("INSERT INTO pictures VALUES (?, ?, ?, ?)", (row, *encoded))
                    _cache(sql, row, derived)
        return others

    def remove(self, names: Sequence[str]) -> None:
        with self.database.writing() as sql:
            for name in names:
                for table in ("pictures", *RECORDS, "entries"):
                    sql.execute(f"DELETE FROM {table} WHERE id IN (SELECT id FROM entries WHERE name = ?)", (name,))
            # Tells other processes that their catalogue needs more than additions.
            sql.execute("INSERT INTO settings VALUES ('removals', 1) ON CONFLICT (key) DO UPDATE SET value = value + 1")
        with self._lock:
            self._forget()
        self.database.compact()

    def counts(self) -> dict[str, int]:
        with self.database.reading() as sql:
            return dict(sql.execute("SELECT name, count(*) FROM entries GROUP BY name ORDER BY name"))

    def holds(self, name: str) -> bool:
        with self.database.reading() as sql:
            return sql.execute("SELECT 1 FROM entries WHERE name = ?", (name,)).fetchone() is not None

    def set(self, key: str, value: object) -> None:
        with self.database.writing() as sql:
            sql.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def current(self) -> tuple[Catalogue, dict[str, Any]]:
        """The entries and the settings as they are now. Only what is new since the last call is read."""
        with self._lock:
            while (state := self.database.state()) != self._state:
                with suppress(Removed):
                    self._refresh()
                    self._state = state
                    break
            return self._catalogue, self._settings

    def entries(self, ids: Sequence[int], with_pixels: bool = True) -> list[Entry]:
        with self.database.reading() as sql:
            query = f"SELECT id, name, facts, pixels, mask FROM entries LEFT JOIN pictures USING (id) WHERE {_AMONG}"
            rows = {row[0]: row[1:] for row in sql.execute(query, (json.dumps(ids),))}
        if any(key not in rows for key in ids):
            raise Removed
        entries = []
        for name, *encoded in map(rows.__getitem__, ids):
            try:
                entries.append(entry := Entry.decoded(*encoded))
                if with_pixels:
                    entry.pixels  # noqa: B018 - decoded here, where damage gets its message
            except (ValueError, TypeError, KeyError, OSError, SyntaxError, DecompressionBombError) as error:
                raise self.database.damaged(f"an entry of {name!r}, which can be removed: {error}") from error
        return entries

    def signatures(self, ids: Sequence[int]) -> np.ndarray:
        kept = self._signatures
        read = self._records("signatures", [key for key in ids if key not in kept])
        if len(kept) < KEPT_SIGNATURES:
            kept.update(read)
        return np.frombuffer(b"".join([kept.get(key) or read[key] for key in ids]), RECORDS["signatures"])

    def keypoints(self, ids: list[int], most: int | None = None) -> list[np.ndarray]:
        """Each entry's, or its `most` distinct ones."""
        records = self._records("keypoints", ids)
        return [np.frombuffer(records[key], RECORDS["keypoints"])[:most].copy() for key in ids]

    def index(self, catalogue: Catalogue) -> Index:
        """Of all entries' keypoints. They are read when votes are first needed."""
        with self._lock:
            if self._index is None or self._index[0] is not catalogue:
                ids, most = catalogue.ids.tolist(), max(INDEXED // len(catalogue), FEWEST_INDEXED)
                batches = (self.keypoints(ids[first : first + BATCH], most) for first in range(0, len(ids), BATCH))
                self._index = catalogue, Index([own for batch in batches for own in batch])
            return self._index[1]

    def table(self, name: str, ids: np.ndarray) -> np.ndarray:
        """The records of many entries."""
        table = np.empty(len(ids), RECORDS[name])
        for first in range(0, len(ids), BATCH):
            records = self._records(name, batch := ids[first : first + BATCH].tolist())
            table[first : first + BATCH] = np.frombuffer(b"".join(map(records.__getitem__, batch)), table.dtype)
        return table

    def _forget(self) -> None:
        self._state, self._catalogue, self._index = None, EMPTY, None
        self._signatures: dict[int, bytes] = {}

    def _refresh(self) -> None:
        with self.database.reading() as sql:
            try:
                settings = {key: json.loads(value) for key, value in sql.execute("SELECT key, value FROM settings")}
            except (ValueError, TypeError) as error:
                raise self.database.damaged(error) from error
            if settings.get("removals") != self._settings.get("removals"):
                self._forget()
            old = self._catalogue
            added = dict(
                sql.execute("SELECT id, name FROM entries WHERE id > ? ORDER BY id", (int(old.ids.max(initial=0)),))
            )
        if added:
            ids = np.fromiter(added, np.int64)
            summaries = np.concatenate([old.summaries, self.table("summaries", ids)], dtype=old.summaries.dtype)
            self._catalogue = Catalogue(np.concatenate([old.ids, ids]), [*old.names, *added.values()], summaries)
        self._settings = settings

    def _records(self, table: str, ids: list[int]) -> dict[int, bytes]:
        """Those that are missing or stale are made again."""
        if not ids:
            return {}
        with self.database.reading() as sql:
            fits = ("% {} = 0" if table == "keypoints" else "= {}").format(RECORDS[table].itemsize)
            usable = f"engine = {ENGINE} AND typeof(data) = 'blob' AND length(data) {fits}"
            records = dict(sql.execute(f"SELECT id, data FROM {table} WHERE {_AMONG} AND {usable}", (json.dumps(ids),)))
        if stale := [key for key in ids if key not in records]:
            made = dict(zip(stale, parallel_map(lambda key: derive(self.entries([key])[0]), stale), strict=True))
            with suppress(InputError), self.database.writing(upgrade=False) as sql:  # a read-only gallery still answers
                for key, derived in made.items():
                    _cache(sql, key, derived)
            records.update((key, derived[table]) for key, derived in made.items())
        return records


def _cache(sql: sqlite3.Connection, key: int | None, derived: dict[str, bytes]) -> None:
    for table, data in derived.items():
        sql.execute(f"INSERT OR REPLACE INTO {table} SELECT id, ?, ? FROM entries WHERE id = ?", (ENGINE, data, key))
