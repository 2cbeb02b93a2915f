"""The network's one vector for a whole object. It reorders the names that jets leave open, and never gives one."""

import math
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..engine.scene import Scene, View
from ..errors import InputError
from ..pretrained.network import Network
from ..pretrained.patches import embedding
from ..results import Answer, Match
from ..runtime.parallel import parallel_map
from .cache import Catalogue
from .ranking import POSSIBLE
from .store import Store

# Of a score. More would blur what only detail tells apart, such as cartons of one brand.
SHARE = 0.2
# Entries that are embedded between two writes.
BATCH = 64

# A cache that only these galleries have. The trigger erases a removed entry's row, whichever program removes it.
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS embeddings (id INTEGER PRIMARY KEY, network INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TRIGGER IF NOT EXISTS erase_embedding AFTER DELETE ON entries "
    "BEGIN DELETE FROM embeddings WHERE id = old.id; END",
)


class Embeddings:
    def __init__(self, store: Store, network: Network) -> None:
        self._store, self._network, self._lock = store, network, threading.Lock()
        self._ids, self._vectors = np.empty(0, np.int64), np.empty((0, 0), np.float32)

    def __reduce__(self) -> tuple:
        return Embeddings, (self._store, self._network)

    def of_entries(self, catalogue: Catalogue) -> np.ndarray:
        """(entries, channels). Those that the file lacks are made, and kept there."""
        with self._lock:
            if not np.array_equal(self._ids, catalogue.ids):
                ids, known = catalogue.ids.tolist(), dict(zip(self._ids.tolist(), self._vectors, strict=True))
                known |= self._stored(missing) if (missing := [key for key in ids if key not in known]) else {}
                missing = [key for key in missing if key not in known]
                for first in range(0, len(missing), BATCH):
                    known |= self._made(missing[first : first + BATCH])
                self._ids, self._vectors = catalogue.ids, np.array([known[key] for key in ids], np.float32)
            return self._vectors

    def scores(self, by_jets: np.ndarray, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        """For each entry, against the whole picture."""
        return _mixed(by_jets, self._cosines([View.whole(scene)], catalogue)) if len(catalogue) else by_jets

    def reordered(self, ask: Callable[..., Answer], scene: Scene, catalogue: Catalogue) -> Answer:
        """`ask` gives the jets' answer, with any entries `hidden`. The status stays as they left it."""
        match = (answer := ask()).match
        if answer.name or match is None or match.reliability > POSSIBLE or len(set(catalogue.names)) < 2:
            return answer
        by_jets = dict(answer.ranking)
        last = min(by_jets.values())  # for names that were not on the shortlist
        cosines = self._cosines(_views(scene, match), catalogue)
        scores = _mixed(np.array([by_jets.get(name, last) for name in catalogue.names]), cosines)
        ranking = catalogue.ranking(1 - scores, winner := int(scores.argmax()))
        if ranking[0][0] == answer.ranking[0][0]:
            return replace(answer, ranking=ranking, match=replace(match, score=ranking[0][1]))
        placed = ask(hidden=[entry for entry in range(len(catalogue)) if entry != winner]).match or match
        confidence = np.minimum(placed.confidence, match.reliability)
        match = replace(
            placed, found=match.found, score=ranking[0][1], reliability=match.reliability, confidence=confidence
        )
        message = answer.message and (
            f"Its look is most like {ranking[0][0]!r} and its detail like {answer.ranking[0][0]!r}; "
            "enrol more pictures of each, from this side too."
        )
        return replace(answer, ranking=ranking, match=match, message=message)

    def _cosines(self, views: list[View], catalogue: Catalogue) -> np.ndarray:
        return (self.of_entries(catalogue) @ np.array([embedding(self._network, view) for view in views]).T).max(axis=1)

    def _stored(self, ids: list[int]) -> dict[int, np.ndarray]:
        query = (
            "SELECT id, data FROM embeddings WHERE id >= ? AND network = ? AND length(data) = ? AND typeof(data) = ?"
        )
        with self._store.database.reading() as sql:
            if not _has_table(sql):
                return {}
            rows = sql.execute(query, (ids[0], self._network.checksum, 2 * self._network.channels, "blob"))
            return {key: np.frombuffer(data, "<f2") for key, data in rows}

    def _made(self, ids: list[int]) -> dict[int, np.ndarray]:
        vectors = parallel_map(lambda entry: embedding(self._network, entry.boxed), self._store.entries(ids))
        made = dict(zip(ids, np.array(vectors, "<f2"), strict=True))
        with suppress(InputError), self._store.database.writing(upgrade=False) as sql:  # it may be read-only
            for statement in SCHEMA:
                sql.execute(statement)
            rows = [(self._network.checksum, vector.tobytes(), key) for key, vector in made.items()]
            sql.executemany("INSERT OR REPLACE INTO embeddings SELECT id, ?, ? FROM entries WHERE id = ?", rows)
        return made


def _has_table(sql: sqlite3.Connection) -> bool:
    return sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'embeddings'").fetchone() is not None


def _views(scene: Scene, match: Match) -> list[View]:
    """The whole picture, and the place where the jets see something of the kind."""
    views, (x, y, width, height) = [View.whole(scene)], match.box
    return views + [View.of_box(scene, (x, y, width, height))] * bool(0 < width * height < math.prod(scene.shape) / 2)


def _mixed(by_jets: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    return (1 - SHARE) * by_jets + SHARE * cosines.clip(max=1)
