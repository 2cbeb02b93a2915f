"""The review's SQLite file. Later releases must read it: docs/review.md states the format."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .marks import Guess, Marks

FILE_NAME = "jetgraph-review.db"
APPLICATION_ID = int.from_bytes(b"jgrv")
FORMAT_VERSION = 1

TABLES = ("settings", "marks", "guesses")


class Store:
    """Locked against other processes until it is closed. Its threads must take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(
                path.absolute(), timeout=0, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
                self._status = path.stat()
            except BaseException:
                self.close()
                raise

    def read(self) -> tuple[dict[str, Any], dict[str, Marks], dict[str, Guess]]:
        """The settings, and the marks and guesses by their picture's name."""
        with self._explained():
            try:
                settings = {"names": [], "imported": [], **dict(self._rows("settings"))}
                count = len(settings["names"])
                marks = {name: _marks(value, count) for name, value in self._rows("marks")}
            except (ValueError, TypeError, KeyError) as error:
                raise sqlite3.DatabaseError(f"{type(error).__name__}: {error}") from error
            guesses = {}
            with suppress(ValueError, TypeError, KeyError):  # guesses can be made again
                guesses = {name: _guess(value, count) for name, value in self._rows("guesses")}
        return settings, marks, guesses

    def write(
        self,
        settings: Mapping[str, Any] = {},
        marks: Mapping[str, Marks] = {},
        guesses: Mapping[str, Guess] = {},
        forget_guesses: bool = False,
    ) -> None:
        """All of it is on the disk when this returns, and none of it if this raises."""
        with self._explained(), self._connection:
            if not (self.path.exists() and os.path.samestat(self.path.stat(), self._status)):
                raise InputError(f"{self.path}: it was moved or replaced; put it back, or start the review again.")
            self._connection.execute("BEGIN")
            if forget_guesses:
                self._connection.execute("DELETE FROM guesses")
            for table, values in zip(TABLES, (settings, marks, guesses), strict=True):
                rows = [
                    (name.encode(errors="surrogateescape"), json.dumps(value, default=as_json, allow_nan=False))
                    for name, value in values.items()
                ]
                self._connection.executemany(f"REPLACE INTO {table} VALUES (?, ?)", rows)

    def close(self) -> None:
        self._connection.close()

    def _prepare(self) -> None:
        execute = self._connection.execute
        for pragma in ("locking_mode = EXCLUSIVE", "synchronous = EXTRA", "fullfsync = ON"):
            execute(f"PRAGMA {pragma}")
        with self._connection:
            execute("BEGIN EXCLUSIVE")
            application, version = (
                execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
            )
            if not application and not execute("SELECT 1 FROM sqlite_master").fetchone():
                execute(f"PRAGMA application_id = {APPLICATION_ID}")
                for table in TABLES:
                    execute(f"CREATE TABLE {table} (name BLOB PRIMARY KEY, value TEXT NOT NULL)")
            elif application != APPLICATION_ID:
                raise InputError(f"{self.path}: it is not a review's file; move it, or name another with --store.")
            elif version > FORMAT_VERSION:
                raise InputError(f"{self.path}: a later jetgraph wrote it (format {version}); upgrade jetgraph.")
            execute(f"PRAGMA user_version = {FORMAT_VERSION}")  # a file that is read-only fails here, before any work

    def _rows(self, table: str) -> Iterator[tuple[str, Any]]:
        for name, value in self._connection.execute(f"SELECT CAST(name AS BLOB), value FROM {table}").fetchall():
            yield name.decode(errors="surrogateescape"), json.loads(value)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise InputError(f"{self.path}: another review has it open; use that one, or stop it.") from error
            raise InputError(
                f"{self.path}: it cannot be written ({error}); free some space, or name another file with --store."
            ) from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path}: it is damaged ({error}); restore a copy, or name another file with --store."
            ) from error


def as_json(value: Marks | Guess | np.ndarray) -> Any:
    """For `json.dumps`: numbers keep every digit, and a missing number or point is null."""
    if not isinstance(value, np.ndarray):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    missing = np.isnan(value).any(axis=tuple(range(1, value.ndim)))
    return [None if is_missing else item for item, is_missing in zip(value.tolist(), missing, strict=True)]


def points_from_json(values: Any, count: int = -1) -> np.ndarray:
    points = np.array([(np.nan, np.nan) if point is None else point for point in values], float)
    points = points.reshape(len(values) if count < 0 else count, 2)
    points[~np.isfinite(points).all(axis=1)] = np.nan
    return points


def _marks(value: dict[str, Any], count: int) -> Marks:
    width, height = value["size"]
    return Marks(
        (int(width), int(height)),
        points_from_json(value["points"], count),
        np.array(value["manual"], bool).reshape(count),
        int(value["accepted"]),
        bool(value["imported"]),
        tuple(map(points_from_json, value["curves"])),
        bool(value["manual_curves"]),
        value["box"] and tuple(value["box"]),
        value["units_per_pixel"],
    )


def _guess(value: dict[str, Any], count: int) -> Guess:
    return Guess(
        points_from_json(value["points"], count),
        np.array(value["confidence"], float).reshape(count),
        tuple(map(points_from_json, value["curves"])),
        bool(value["found"]),
        float(value["reliability"]),
        value["bunch"],
        value["file"],
    )
