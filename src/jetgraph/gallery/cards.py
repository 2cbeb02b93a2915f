"""What is derived from an entry's pixels: its signature, and the small card that stays in memory."""

import math
from dataclasses import dataclass

import numpy as np

from . import outline
from .entry import Entry
from .shortlist import SUMMARY_LENGTH, summary_of
from .signature import FULL, frame_of, signature_of

# Raise this whenever cards, signatures or scores change. Stored ones of another engine are then made again.
ENGINE = 1

GEOMETRY = np.dtype([("centre", "<f8", 2), ("extent", "<f4", 2), ("size", "<f4"), ("share", "<f4"), ("is_figure", "?")])
"""An object in its enrolled picture. The size is in pixels, and the share is the size over the picture's."""
CARD = np.dtype([("summary", "i1", SUMMARY_LENGTH), ("outline", "i1", outline.LENGTH), ("geometry", GEOMETRY)])


@dataclass(frozen=True, eq=False)
class Derived:
    card: bytes
    signature: bytes

    @classmethod
    def of(cls, entry: Entry) -> "Derived":
        view = entry.view()
        signature, size = signature_of(view), view.size * entry.step
        summary = np.round(summary_of(signature[..., :-1] * (signature[..., -1:] / FULL**2)) * FULL)
        centre, share = (entry.to_picture @ view.pose)[:2, 2], size / math.sqrt(math.prod(entry.shape))
        geometry = centre, view.extent, size, share, entry.figure is not None
        return cls(np.array((summary, outline.outline_of(view), geometry), CARD).tobytes(), signature.tobytes())


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The cards of all entries at one moment, in the order of enrolment."""

    ids: np.ndarray
    names: list[str]
    summaries: np.ndarray
    outlines: np.ndarray
    geometry: np.ndarray

    @classmethod
    def blank(cls, count: int = 0) -> "Catalogue":
        return cls(
            np.empty(count, np.int64), [""] * count, *(np.empty(count, CARD[field]) for field in CARD.names or ())
        )

    def __len__(self) -> int:
        return len(self.ids)

    def extended(self, count: int) -> "Catalogue":
        """A copy with room for more."""
        longer = Catalogue.blank(len(self) + count)
        for field, values in vars(self).items():
            getattr(longer, field)[: len(self)] = values
        return longer

    def fill(self, where: slice | list[int], cards: list[bytes]) -> None:
        fields = np.frombuffer(b"".join(cards), CARD)
        self.summaries[where], self.outlines[where], self.geometry[where] = (fields[key] for key in CARD.names or ())

    def enrolled_frame(self, index: int) -> np.ndarray:
        """An entry's frame in the picture that was enrolled."""
        (x, y), extent, size, *_ = self.geometry[index]
        return frame_of(np.array([[size, 0, x], [0, size, y], [0, 0, 1]], float), extent)
