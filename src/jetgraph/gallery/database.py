"""A gallery's SQLite file: who may open it, what it must be, and transactions that lose nothing."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import InputError
from ..files import open_input, write_error

APPLICATION_ID = int.from_bytes(b"JetG")
FORMAT_VERSION = 1
# Seconds to wait for another process. Removing from a large gallery rewrites the whole file.
PATIENCE = 600

SCHEMA = (
    # AUTOINCREMENT never gives an id twice, so what a reader remembers of one stays true.
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, digest BLOB NOT NULL)",
    "CREATE INDEX entries_by_name ON entries (name)",
    "CREATE INDEX entries_by_digest ON entries (digest)",
    "CREATE TABLE pictures (id INTEGER PRIMARY KEY, facts TEXT NOT NULL, pixels BLOB NOT NULL, mask BLOB)",
    "CREATE TABLE cards (id INTEGER PRIMARY KEY, engine INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE signatures (id INTEGER PRIMARY KEY, engine INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Database:
    """One connection that threads take turns on. The file is made by the first write; until then it reads as empty."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection = _connect(":memory:")
        self._is_attached = False
        self._writes = 0
        with _transaction(self._connection, "IMMEDIATE"):
            _create_tables(self._connection)
        with self._messages():
            self._attach(create=False)

    @property
    def is_missing(self) -> bool:
        """Whether the path holds no gallery yet."""
        return self.path is not None and not self._is_attached

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view of the file."""
        with self._lock, self._messages():
            self._attach(create=False)
            with _transaction(self._connection, "DEFERRED"):
                yield self._connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when the block ends."""
        with self._lock, self._messages():
            self._attach(create=True)
            self._writes += 1
            with _transaction(self._connection, "IMMEDIATE"):
                yield self._connection

    def state(self) -> tuple[bool, int, int]:
        """Changes whenever anybody writes."""
        with self._lock, self._messages():
            self._attach(create=False)
            return self._is_attached, self._writes, self._connection.execute("PRAGMA data_version").fetchone()[0]

    def compact(self) -> None:
        """Rewrite the file, which also drops the stale copies of rows that page splits leave behind."""
        with self._lock, self._messages():
            self._connection.execute("VACUUM")

    def damaged(self, cause: object) -> InputError:
        return InputError(
            f"{self.path}: the gallery is damaged ({cause}); restore a copy, or enrol again in a new file."
        )

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> Path | bytes:
        with self._lock:
            return self._connection.serialize() if self.path is None else self.path

    def __setstate__(self, state: Path | bytes) -> None:
        Database.__init__(self, state if isinstance(state, Path) else None)
        if isinstance(state, bytes):
            self._connection.deserialize(state)
        elif self.is_missing:
            raise InputError(f"{state}: there is no such gallery here; put it where every worker can read it.")

    def _attach(self, create: bool) -> None:
        if self.path is None or self._is_attached:
            return
        if not self.path.exists():
            if not create:
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o600)
        if not self.path.is_file() or not os.access(self.path, os.R_OK):
            open_input(self.path)  # says why not. Closing a readable file here would drop this process's SQLite locks
        connection = _connect(f"{self.path.as_uri()}?mode=rw")
        try:
            with _transaction(connection, "DEFERRED"):
                is_ready = self._is_gallery(connection)
            if create and not is_ready:
                self.path.chmod(0o600)
                with _transaction(connection, "IMMEDIATE"):
                    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():  # nobody was quicker
                        _create_tables(connection)
                is_ready = True
            if is_ready:
                self._connection, connection, self._is_attached = connection, self._connection, True
        finally:
            connection.close()

    def _is_gallery(self, connection: sqlite3.Connection) -> bool:
        """False for an empty file, which another process may be about to fill."""
        assert self.path is not None
        pages, application, version = (
            connection.execute(f"PRAGMA {key}").fetchone()[0]
            for key in ("page_count", "application_id", "user_version")
        )
        if pages == 0 and self.path.stat().st_size == 0:
            return False
        if application != APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: a newer jetgraph wrote this gallery (format {version}; this one reads up to "
                f"{FORMAT_VERSION}); upgrade jetgraph."
            )
        if self.path.stat().st_size < pages * connection.execute("PRAGMA page_size").fetchone()[0]:
            raise self.damaged("its end is missing")
        return True

    def _foreign(self) -> InputError:
        return InputError(f"{self.path}: it is not a jetgraph gallery; check the path, or name a new file.")

    @contextmanager
    def _messages(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise write_error(self.path or "", error) from error
        except sqlite3.ProgrammingError as error:
            raise InputError(f"{self.path or 'The gallery'}: {error} Open it again.") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            if code == sqlite3.SQLITE_BUSY:
                raise InputError(f"{self.path}: another program keeps it locked; close that and try again.") from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise InputError(
                    f"{self.path}: it cannot be written ({error}); check the free space and its rights. "
                    "What was enrolled before is safe."
                ) from error
            raise self.damaged(error) from error


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=PATIENCE, isolation_level=None, check_same_thread=False, uri=True)
    try:
        # A rollback journal keeps the gallery one file, which opens from read-only and network disks too.
        for pragma in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "trusted_schema = OFF"):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        with closing(connection):
            raise
    return connection


def _create_tables(connection: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        connection.execute(statement)


@contextmanager
def _transaction(connection: sqlite3.Connection, kind: str) -> Iterator[None]:
    connection.execute(f"BEGIN {kind}")
    with connection:  # commits, or rolls back
        yield
