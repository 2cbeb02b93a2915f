"""A user's SQLite file: what it must be, how an older one is upgraded, and transactions that lose nothing."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from ..errors import InputError
from ..files import open_input, write_error

Migration = Callable[[sqlite3.Connection], object]


def statements(*texts: str) -> Migration:
    """A migration that is plain SQL."""
    return lambda connection: [connection.execute(text) for text in texts]


class SqliteFile:
    """One connection that threads take turns on; without a path, in memory. A subclass states the format.

    Reading never changes the file: one that is missing or older is read from a temporary copy in the newest format.
    The first write makes or upgrades it.
    """

    KIND: ClassVar[str]
    APPLICATION_ID: ClassVar[int]
    MIGRATIONS: ClassVar[Sequence[Migration]]
    """Step n turns format n into n + 1; the first makes the tables. Each runs in a transaction and must not commit."""
    IS_PRIVATE: ClassVar[bool] = False
    """Whether only its owner may read a new file."""
    IS_EXCLUSIVE: ClassVar[bool] = False
    """Whether other processes are locked out from the first write on, and refused without a wait."""
    ELSEWHERE: ClassVar[str] = "name a new file"

    # Seconds to wait for another process, which may be rewriting a large file.
    PATIENCE = 600

    def __init__(self, path: Path | None) -> None:
        self.path = path and path.absolute()
        self._lock = threading.RLock()
        self._connection = self._connect(":memory:")
        self._copy: sqlite3.Connection | None = None
        self._status: os.stat_result | None = None  # of the file that is open
        self._seen: tuple[bool, int] | None = None
        self._writes = 0
        with self._explained():
            self._upgrade(self._connection)
            self._refresh()

    @property
    def is_missing(self) -> bool:
        """Whether nothing has been written to the path yet."""
        return self.path is not None and not self._version

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, in the newest format."""
        with self._explained():
            self._refresh()
            with _transaction(self._view(), "DEFERRED") as connection:
                yield connection

    @contextmanager
    def writing(self, upgrade: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when the block ends.

        `upgrade=False` is for what can be made again: it goes to an older file's temporary copy, not to the file.
        """
        with self._explained():
            self._refresh()
            if upgrade and self.path:
                self._prepare(self.path)
            self._writes += 1
            with _transaction(self._view(), "IMMEDIATE") as connection:
                yield connection

    def state(self) -> object:
        """Changes whenever anybody writes."""
        with self._explained():
            self._refresh()
            return self._seen, self._writes

    def compact(self) -> None:
        """Rewrite the file, which also drops the stale copies of rows that page splits leave behind."""
        with self._explained():
            self._connection.execute("VACUUM")

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.path}: the {self.KIND} is damaged ({cause}); restore a copy, or {self.ELSEWHERE}.")

    def close(self) -> None:
        with self._lock:
            self._drop_copy()
            self._connection.close()

    def __del__(self) -> None:
        self.close()

    def __getstate__(self) -> Path | bytes:
        with self._lock:
            return self.path or self._connection.serialize()

    def __setstate__(self, state: Path | bytes) -> None:
        SqliteFile.__init__(self, state if isinstance(state, Path) else None)
        if isinstance(state, bytes):
            self._connection.deserialize(state)
        elif self.is_missing:
            raise InputError(f"{state}: there is no such {self.KIND} here; put it where every worker can read it.")

    def _refresh(self) -> None:
        """Open the file once it is there, and check it again after another process has written."""
        if self.path and not self._status and self.path.exists():
            if not self.path.is_file() or not os.access(self.path, os.R_OK):
                open_input(self.path)  # says why not. Closing a readable file here would drop this process's locks
            self._connection.close()
            self._connection, self._status = self._connect(self.path), self.path.stat()
        with _transaction(self._connection, "DEFERRED") as connection:
            seen = self._status is not None, _pragma(connection, "data_version")
            if seen != self._seen:
                self._drop_copy()
                self._version = self._checked_version(self.path) if self.path and self._status else 0
                self._seen = seen

    def _checked_version(self, path: Path) -> int:
        pages, page_size, application, version = (
            _pragma(self._connection, key) for key in ("page_count", "page_size", "application_id", "user_version")
        )
        size = path.stat().st_size
        if application != self.APPLICATION_ID and size:  # an empty file may be about to be filled
            raise self._foreign()
        if version > len(self.MIGRATIONS):
            raise InputError(f"{path}: a newer jetgraph wrote this {self.KIND} (format {version}); upgrade jetgraph.")
        if size < pages * page_size:
            raise self.damaged("its end is missing")
        return version

    def _view(self) -> sqlite3.Connection:
        if not self._status or self._version == len(self.MIGRATIONS):
            return self._connection
        if not self._copy:
            copy = self._connect("")  # SQLite's temporary file, which only this process can open
            self._connection.backup(copy)
            self._upgrade(copy)
            self._copy = copy
        return self._copy

    def _drop_copy(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = None

    def _prepare(self, path: Path) -> None:
        if not self._status:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600 if self.IS_PRIVATE else 0o666)
            self._refresh()
        if not (self._status and path.exists() and os.path.samestat(path.stat(), self._status)):
            raise InputError(f"{path}: it was moved or replaced; put it back, or open it again.")
        if self._version < len(self.MIGRATIONS):
            if self.IS_PRIVATE and not self._version:
                path.chmod(0o600)
            self._upgrade(self._connection)
            self._drop_copy()
            self._version = len(self.MIGRATIONS)

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        for version, migration in enumerate(self.MIGRATIONS):
            with _transaction(connection, "IMMEDIATE"):
                if _pragma(connection, "user_version") == version:  # another process may have been quicker
                    migration(connection)
                    connection.execute(f"PRAGMA application_id = {self.APPLICATION_ID}")
                    connection.execute(f"PRAGMA user_version = {version + 1}")

    def _connect(self, name: Path | str) -> sqlite3.Connection:
        # By name, since SQLite refuses the URI of a file on \\server\share.
        patience = 0 if self.IS_EXCLUSIVE else self.PATIENCE
        connection = sqlite3.connect(name, timeout=patience, isolation_level=None, check_same_thread=False)
        # A rollback journal keeps it one file, which opens from read-only and network disks too.
        connection.executescript(
            f"PRAGMA locking_mode = {'EXCLUSIVE' if self.IS_EXCLUSIVE else 'NORMAL'}; PRAGMA synchronous = EXTRA;"
            "PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF"
        )
        return connection

    def _foreign(self) -> InputError:
        return InputError(f"{self.path}: it is not a jetgraph {self.KIND}; check the path, or {self.ELSEWHERE}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise write_error(self.path or "", error) from error
        except sqlite3.ProgrammingError as error:
            raise InputError(f"{self.path or f'The {self.KIND}'}: {error} Open it again.") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            if code == sqlite3.SQLITE_BUSY:
                other = self.KIND if self.IS_EXCLUSIVE else "program"
                raise InputError(f"{self.path}: another {other} keeps it locked; close that and try again.") from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise InputError(
                    f"{self.path}: it cannot be written ({error}); check the free space and its rights, or "
                    f"{self.ELSEWHERE}. What it held is safe."
                ) from error
            raise self.damaged(error) from error


def _pragma(connection: sqlite3.Connection, key: str) -> int:
    return connection.execute(f"PRAGMA {key}").fetchone()[0]


@contextmanager
def _transaction(connection: sqlite3.Connection, kind: str) -> Iterator[sqlite3.Connection]:
    connection.execute(f"BEGIN {kind}")
    with connection:  # commits, or rolls back
        yield connection
