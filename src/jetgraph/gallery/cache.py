"""What is derived from an entry's pixels. Each kind of record has a table of its own."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.features import IDENTIFYING, SEARCHING
from ..engine.keypoints import KEYPOINT, keypoints_of
from ..engine.ranges import Turns
from ..engine.search import QUICK_STEPS, template_of, template_type
from ..engine.signature import details, frame_of, layers, signature_of, signature_type
from ..warp import similarity_matrix
from .entry import Entry
from .shortlist import SUMMARY_LENGTH, summary_of_signature

# Raise this whenever records or scores change. Stored ones of another engine are then made again.
ENGINE = 3

TURNS, TEMPLATE_NODES = Turns((-20.0, 0.0, 20.0)), 40
# An entry has up to this many keypoints, and no more than one for so many pixels.
KEYPOINTS, PIXELS_PER_KEYPOINT = 300, 60

RECORDS = {
    # What stays in memory: the object in the enrolled picture, with its size in pixels and as a share of the picture's.
    "summaries": np.dtype(
        [
            ("summary", "i1", SUMMARY_LENGTH),
            ("details", "<f4", len(IDENTIFYING.descriptors)),
            ("centre", "<f8", 2),
            ("extent", "<f4", 2),
            ("size", "<f4"),
            ("share", "<f4"),
        ],
        align=True,
    ),
    "signatures": signature_type(IDENTIFYING),
    "templates": template_type(TEMPLATE_NODES, SEARCHING.length),
    # The only kind of which an entry has several, or none.
    "keypoints": KEYPOINT,
}


def derive(entry: Entry) -> dict[str, bytes]:
    """The entry's `RECORDS`."""
    view = entry.view()
    signature, size = signature_of(IDENTIFYING, view), view.size * entry.step
    summary = np.zeros((), RECORDS["summaries"])
    summary[()] = (
        summary_of_signature(layers(signature)[0]),
        details(signature[None])[0],
        (entry.to_picture @ view.pose)[:2, 2],
        view.extent,
        size,
        size / math.sqrt(math.prod(entry.shape)),
    )
    template = template_of([view], SEARCHING, TURNS, QUICK_STEPS, TEMPLATE_NODES)
    keypoints = keypoints_of(entry.boxed, min(KEYPOINTS, math.ceil(entry.boxed.size**2 / PIXELS_PER_KEYPOINT)))
    records = summary, signature, template, keypoints
    return {table: record.tobytes() for table, record in zip(RECORDS, records, strict=True)}


@dataclass(frozen=True, eq=False)
class Catalogue:
    """All entries at one moment, in the order of enrolment."""

    ids: np.ndarray
    names: list[str]
    summaries: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def ranking(self, distances: np.ndarray, winner: int) -> list[tuple[str, float]]:
        """Each name that has a finite distance, with its best score. None passes the `winner`, which is an entry."""
        (names, owners), entries = self._owners, np.flatnonzero(distances < np.inf)
        nearest = np.full(len(names), np.inf, distances.dtype)
        np.minimum.at(nearest, owners[entries], distances[entries])
        nearest[owners[winner]] = -np.inf
        listed = np.flatnonzero(nearest < np.inf)
        listed = listed[np.argsort(nearest[listed], kind="stable")]
        scores = 1 - np.maximum(nearest[listed], distances[winner])
        return list(zip(names[listed].tolist(), scores.tolist(), strict=True))

    @cached_property
    def _owners(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct names, and each entry's index among them."""
        numbers: dict[str, int] = {}
        owners = [numbers.setdefault(name, len(numbers)) for name in self.names]
        return np.array(list(numbers), object), np.array(owners)

    def frame(self, entry: int) -> np.ndarray:
        """Of an entry's signature, in the picture that was enrolled."""
        own = self.summaries[entry]
        return frame_of(similarity_matrix(np.zeros(2), own["centre"], own["size"]), own["extent"])


EMPTY = Catalogue(np.empty(0, np.int64), [], np.empty(0, RECORDS["summaries"]))
