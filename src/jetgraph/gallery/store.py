"""A gallery's rows: entries as the truth, cards and signatures as a cache that is made again when it is stale."""

import json
import math
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.parallel import parallel_map
from .cards import CARD, ENGINE, Catalogue, Derived
from .database import Database
from .entry import Entry
from .signature import SHAPE

# Signatures that stay in memory once read: 240 MB.
KEPT_SIGNATURES = 2**16
# Rows that are read, or made again, at a time.
BATCH = 512

SIGNATURE_BYTES = math.prod(SHAPE)
_AMONG = "id IN (SELECT value FROM json_each(?))"


class Removed(Exception):
    """An entry that the work in hand counted on is gone."""


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._lock = threading.Lock()
        self._state: object = None
        self._settings: dict[str, Any] = {}
        self._catalogue = Catalogue.blank()
        self._signatures: dict[int, bytes] = {}

    def __reduce__(self) -> tuple[type["Store"], tuple[Database]]:
        return Store, (self.database,)

    def add(self, additions: Sequence[tuple[str, Entry, Derived]]) -> list[list[str]]:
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
                for table in ("pictures", "cards", "signatures", "entries"):
                    sql.execute(f"DELETE FROM {table} WHERE id IN (SELECT id FROM entries WHERE name = ?)", (name,))
            # Tells other processes that their catalogue needs more than additions.
            sql.execute("INSERT INTO settings VALUES ('removals', 1) ON CONFLICT (key) DO UPDATE SET value = value + 1")
        with self._lock:
            self._state, self._catalogue, self._signatures = None, Catalogue.blank(), {}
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
            state = self.database.state()
            if state != self._state:
                self._refresh()
                self._state = state
            return self._catalogue, self._settings

    def entries(self, ids: Sequence[int]) -> list[Entry]:
        with self.database.reading() as sql:
            query = f"SELECT id, facts, pixels, mask FROM pictures WHERE {_AMONG}"
            rows = {row[0]: row[1:] for row in sql.execute(query, (json.dumps(ids),))}
            if missing := [key for key in ids if key not in rows]:
                if sql.execute(f"SELECT 1 FROM entries WHERE {_AMONG}", (json.dumps(missing),)).fetchone():
                    raise self.database.damaged("an entry has no pixels")
                raise Removed
        try:
            return [Entry.decoded(*rows[key]) for key in ids]
        except (ValueError, TypeError, KeyError, zlib.error) as error:
            raise self.database.damaged(error) from error

    def signatures(self, ids: Sequence[int]) -> np.ndarray:
        kept = self._signatures
        with suppress(KeyError):
            return _stacked(map(kept.__getitem__, ids))
        read: dict[int, bytes] = {}
        if missing := [key for key in ids if key not in kept]:
            with self.database.reading() as sql:
                query = f"SELECT id, data FROM signatures WHERE {_AMONG} AND {_usable(SIGNATURE_BYTES)}"
                read.update(sql.execute(query, (json.dumps(missing),)))
            stale = [key for key in missing if key not in read]
            read.update((key, derived.signature) for key, derived in zip(stale, self._derive(stale), strict=True))
            if len(kept) < KEPT_SIGNATURES:
                kept.update(read)
        return _stacked(kept.get(key) or read[key] for key in ids)

    def _refresh(self) -> None:
        with self.database.reading() as sql:
            try:
                settings = {key: json.loads(value) for key, value in sql.execute("SELECT key, value FROM settings")}
            except (ValueError, TypeError) as error:
                raise self.database.damaged(error) from error
            if settings.get("removals") != self._settings.get("removals"):
                self._catalogue, self._signatures = Catalogue.blank(), {}
            start = len(self._catalogue)
            last = int(self._catalogue.ids[-1]) if start else 0
            [added] = sql.execute("SELECT count(*) FROM entries WHERE id > ?", (last,)).fetchone()
            catalogue = self._catalogue.extended(added) if added else self._catalogue
            join = f"LEFT JOIN cards ON cards.id = entries.id AND {_usable(CARD.itemsize)}"
            rows = sql.execute(
                f"SELECT entries.id, name, data FROM entries {join} WHERE entries.id > ? ORDER BY 1", (last,)
            )
            stale: list[int] = []
            while batch := rows.fetchmany(BATCH):
                ids, names, cards = zip(*batch, strict=True)
                where = slice(start, start + len(batch))
                catalogue.ids[where], catalogue.names[where] = ids, names
                catalogue.fill(where, [card or bytes(CARD.itemsize) for card in cards])
                stale += [index for index, card in enumerate(cards, start) if card is None]
                start += len(batch)
        for first in range(0, len(stale), BATCH):
            indices = stale[first : first + BATCH]
            catalogue.fill(indices, [derived.card for derived in self._derive(catalogue.ids[indices].tolist())])
        self._catalogue, self._settings = catalogue, settings

    def _derive(self, ids: list[int]) -> list[Derived]:
        if not ids:
            return []
        made = parallel_map(Derived.of, self.entries(ids))
        with suppress(InputError), self.database.writing(upgrade=False) as sql:  # a read-only gallery still answers
            for key, derived in zip(ids, made, strict=True):
                _cache(sql, key, derived)
        return made


def _stacked(signatures: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(signatures), np.int8).reshape(-1, *SHAPE)


def _usable(length: int) -> str:
    return f"engine = {ENGINE} AND typeof(data) = 'blob' AND length(data) = {length}"


def _cache(sql: sqlite3.Connection, key: int | None, derived: Derived) -> None:
    for table, data in ("cards", derived.card), ("signatures", derived.signature):
        sql.execute(f"INSERT OR REPLACE INTO {table} SELECT id, ?, ? FROM entries WHERE id = ?", (ENGINE, data, key))
