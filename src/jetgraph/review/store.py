"""The review's SQLite file. Later releases must read it: docs/review.md states the format."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ..provenance import Provenance
from ..runtime.sqlite import SqliteFile, statements
from .marks import Guess, Key, Reading, RulerMarks, SavedMarks, Specimen
from .masks import runs_from_json

FILE_NAME = "jetgraph-review.db"
TABLES = ("settings", "marks", "guesses")

FORMAT_1 = statements(*(f"CREATE TABLE {table} (name BLOB PRIMARY KEY, value TEXT NOT NULL)" for table in TABLES))
FORMAT_2 = statements(
    "ALTER TABLE marks RENAME TO marks_1",
    "CREATE TABLE marks (name BLOB, slot INTEGER, version INTEGER, value TEXT NOT NULL, "
    "PRIMARY KEY (name, slot, version))",
    "INSERT INTO marks SELECT name, 0, 0, value FROM marks_1",
    "DROP TABLE marks_1",
    "ALTER TABLE guesses RENAME TO guesses_1",
    "CREATE TABLE guesses (name BLOB, slot INTEGER, value TEXT NOT NULL, PRIMARY KEY (name, slot))",
    "INSERT INTO guesses SELECT name, 0, value FROM guesses_1",
    "DROP TABLE guesses_1",
    "CREATE TABLE scales (name BLOB PRIMARY KEY, value TEXT NOT NULL)",
)


class ReviewFile(SqliteFile):
    """Locked against other processes until it is closed."""

    KIND = "review"
    APPLICATION_ID = int.from_bytes(b"jgrv")
    MIGRATIONS = (FORMAT_1, FORMAT_2)
    IS_EXCLUSIVE = True
    ELSEWHERE = "name another file with --store"
    path: Path

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self.writing() as sql:  # takes the lock; a file that is read-only fails here, before any work
            sql.execute(f"PRAGMA application_id = {self.APPLICATION_ID}")

    def read(self) -> tuple[dict[str, Any], dict[Key, list[SavedMarks]], dict[Key, Guess]]:
        """The settings, and the marks and guesses."""
        with self.reading() as sql:
            try:
                settings = {
                    "names": [],
                    "imported": [],
                    "all": False,
                    "parts": [],
                    "features": "jets",
                    **dict(_rows(sql, "settings")),
                }
                count = len(settings["names"])
                marks = defaultdict(list)
                for name, value, slot, version in _rows(sql, "marks", ", slot, version"):
                    marks[name, slot].append(_marks(value, version, count))
            except (ValueError, TypeError, KeyError) as error:
                raise self.damaged(f"{type(error).__name__}: {error}") from error
            guesses = {}
            with suppress(ValueError, TypeError, KeyError):  # guesses can be made again
                guesses = {(name, slot): _guess(value, count) for name, value, slot in _rows(sql, "guesses", ", slot")}
        return settings, dict(marks), guesses

    def readings(self) -> dict[str, Reading]:
        with self.reading() as sql, suppress(ValueError, TypeError):  # they can be made again
            return {name: Reading(**value) for name, value in _rows(sql, "scales")}
        return {}

    def write(
        self,
        settings: Mapping[str, Any] = {},
        marked: Iterable[Specimen] = (),
        guesses: Mapping[Key, Guess] = {},
        forget_guesses: bool = False,
        readings: Mapping[str, Reading] = {},
    ) -> None:
        """All of it is on the disk when this returns, and none of it if this raises."""
        with self.writing() as sql:
            if forget_guesses:
                sql.execute("DELETE FROM guesses")
            for table, values in ("settings", settings), ("scales", readings):
                sql.executemany(f"REPLACE INTO {table} VALUES (?, ?)", [_row(*item) for item in values.items()])
            rows = [(*_row(one.name, one.marks), one.slot, one.marks.version) for one in marked if one.marks]
            sql.executemany("REPLACE INTO marks (name, value, slot, version) VALUES (?, ?, ?, ?)", rows)
            guessed = [(*_row(name, guess), slot) for (name, slot), guess in guesses.items()]
            sql.executemany("REPLACE INTO guesses (name, value, slot) VALUES (?, ?, ?)", guessed)


def _row(name: str, value: Any) -> tuple[bytes, str]:
    return name.encode(errors="surrogateescape"), json.dumps(value, default=as_json, allow_nan=False)


def _rows(sql: sqlite3.Connection, table: str, more: str = "") -> Iterator[Any]:
    query = f"SELECT CAST(name AS BLOB), value{more} FROM {table} ORDER BY name{more}"
    for name, value, *rest in sql.execute(query).fetchall():
        yield name.decode(errors="surrogateescape"), json.loads(value), *rest


def as_json(value: SavedMarks | Guess | RulerMarks | Reading | np.ndarray) -> Any:
    """For `json.dumps`: numbers keep every digit, and a missing number or point is null."""
    if not isinstance(value, np.ndarray):
        plain = {field.name: getattr(value, field.name) for field in fields(value) if field.name != "version"}
        if provenance := plain.pop("provenance", None):
            plain |= {key: getattr(provenance, key) for key in ("manual", "accepted", "manual_curves")}
        return plain
    missing = np.isnan(value).any(axis=tuple(range(1, value.ndim)))
    return [None if is_missing else item for item, is_missing in zip(value.tolist(), missing, strict=True)]


def points_from_json(values: Any, count: int = -1) -> np.ndarray:
    points = np.array([(np.nan, np.nan) if point is None else point for point in values], float)
    points = points.reshape(len(values) if count < 0 else count, 2)
    points[~np.isfinite(points).all(axis=1)] = np.nan
    return points


def _marks(value: dict[str, Any], version: int, count: int) -> SavedMarks:
    width, height = value["size"]
    manual = np.array(value["manual"], bool).reshape(count)
    return SavedMarks(
        (int(width), int(height)),
        value.get("file_digest", ""),
        value.get("pixel_digest", ""),
        version,
        points_from_json(value["points"], count),
        Provenance(manual, bool(value["accepted"]), manual_curves=bool(value["manual_curves"])),
        bool(value["imported"]),
        tuple(map(points_from_json, value["curves"])),
        value["box"] and tuple(value["box"]),
        value["units_per_pixel"],
        RulerMarks.from_json(value.get("ruler")),
        None if value.get("dismissed") is None else points_from_json(value["dismissed"]),
        runs_from_json(value.get("strokes")),
        runs_from_json(value.get("parts")),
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
        runs_from_json(value.get("parts")),
    )
