"""How alike each of a set of pictures is to each other."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from PIL import Image

from .errors import InputError
from .example import Example
from .files import PathLike
from .gabor import gabor_jets
from .gallery import Gallery
from .gallery.entry import Entry
from .pictures import Picture, brightness_range, find_pictures, load_grey, load_pixels
from .pictures.planes import in_chosen_plane
from .runtime.parallel import imap

# The matrix then takes 400 MB, and its CSV twice that.
MAX_PICTURES = 10_000

# Pixels across an object as it is kept for a comparison: a third more than the finest jets use.
COMPARED_SIZE = 128

# Rows a task. It is fixed, so that no sum depends on how the work is spread.
BLOCK = 16

# The Gabor-jet model of Biederman's laboratory: a 10 × 10 grid at 39, 59, … 219 on a picture of 256 × 256.
SIDE, FIRST_NODE, NODE_SPACING, NODES = 256, 39, 20, 10


class Measure(Protocol):
    is_distance: bool

    def extract(self, example: Example) -> Any:
        """The little that is needed of one picture."""

    def load(self, extracts: Sequence[Any]) -> None:
        """Take the pictures that are to be compared."""

    def rows(self, indices: Sequence[int]) -> np.ndarray:
        """These pictures against all."""


class Elastic:
    """The gallery's score: 1 for the same picture, whatever its lighting, and after bending it to fit."""

    is_distance = False

    def __init__(self, device: str | None, features: str) -> None:
        self._gallery = Gallery(device=device or "cpu", features=features)

    @staticmethod
    def extract(example: Example) -> Example:
        entry = Entry.of(example, COMPARED_SIZE)
        (pixels, mask), (x, y, width, height) = entry.pixels, (max(0, round(value)) for value in entry.stored_box)
        inside = np.s_[y : y + height, x : x + width]
        example = Example(pixels[inside], mask=None if mask is None else mask[inside])
        example.locate(pixels[inside])  # a long thin picture may have become too small
        return example

    def load(self, extracts: Sequence[Example]) -> None:
        self._probes = [example.picture for example in extracts]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # here the same picture may come twice
            self._gallery.enroll_many((str(number), example) for number, example in enumerate(extracts))

    def rows(self, indices: Sequence[int]) -> np.ndarray:
        return np.array([self._gallery.scores(self._probes[index]) for index in indices])


class GaborJet:
    """The Gabor-jet model of perceived similarity: the distance between 4,000 magnitudes, with no alignment."""

    is_distance = True

    def __init__(self, device: str | None, features: str) -> None:
        if features != "jets":
            raise InputError(f"The measure 'gabor-jet' has its own jets; leave out the features {features!r}.")
        if device not in (None, "cpu"):
            raise InputError(f"The measure 'gabor-jet' runs on the CPU only; leave out the device {device!r}.")

    @staticmethod
    def extract(example: Example) -> np.ndarray:
        pixels = load_pixels(example.picture)
        (x, y, width, height), _ = example.locate(pixels)
        black, white = brightness_range(pixels)
        image = Image.fromarray(load_grey(pixels))
        square = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, (x, y, x + width, y + height)))
        grey = np.roll((square - black) * (255 / (white - black)), -FIRST_NODE, (0, 1))
        return gabor_jets(grey, NODE_SPACING, border="wrap")[:NODES, :NODES].ravel()

    def load(self, extracts: Sequence[np.ndarray]) -> None:
        self._jets = np.array(extracts, np.float64)
        self._squares = np.einsum("ij,ij->i", self._jets, self._jets)

    def rows(self, indices: Sequence[int]) -> np.ndarray:
        sums = self._squares[list(indices), None] + self._squares
        squares = sums - 2 * self._jets[list(indices)] @ self._jets.T
        return np.sqrt(np.where(squares > 1e-12 * sums, squares, 0))  # less is rounding: the pictures are the same


MEASURES: dict[str, type[Elastic | GaborJet]] = {"elastic": Elastic, "gabor-jet": GaborJet}


def compare(
    pictures: PathLike | Iterable[Picture | Example],
    measure: str = "elastic",
    device: str | None = None,
    client: Any = None,
    features: str = "jets",
) -> np.ndarray:
    """Say how alike each picture is to each other.

    Parameters
    ----------
    pictures
        Up to 10,000 pictures or examples, or a folder.
    measure
        "elastic", a similarity of at most 1, or "gabor-jet", a distance.
    device, features
        As for `Gallery`.
    client
        A `distributed.Client`, whose workers must see the pictures under the same paths.

    Returns
    -------
    numpy.ndarray
        Symmetric float32 (N, N), in the order given.
    """
    items = find_pictures(pictures) if isinstance(pictures, str | os.PathLike) else list(pictures)
    chosen = choose_measure(measure, device, len(items), features)
    sent = (os.path.abspath(item) if client and isinstance(item, str | os.PathLike) else item for item in items)  # noqa: PTH100
    chosen.load(list(imap(in_chosen_plane(partial(extract, type(chosen))), sent, client)))
    scores = np.empty((len(items), len(items)), np.float32)
    for index, row in score_rows(chosen, range(len(items)), client):
        scores[index] = row
    return symmetric(scores)


def choose_measure(name: str, device: str | None, count: int, features: str = "jets") -> Measure:
    """The measure of this name, for so many pictures."""
    if name not in MEASURES:
        raise InputError(f"The measure is {name!r}; give one of {', '.join(MEASURES)}.")
    if not 1 <= count <= MAX_PICTURES:
        raise InputError(f"A comparison takes 1 to {MAX_PICTURES:,} pictures, not {count:,}; use a gallery for more.")
    return MEASURES[name](device, features)


def extract(kind: Any, picture: Picture | Example) -> Any:
    """What a kind of measure needs of one picture."""
    return kind.extract(picture if isinstance(picture, Example) else Example(picture))


def score_rows(measure: Measure, indices: Sequence[int], client: Any = None) -> Iterator[tuple[int, np.ndarray]]:
    """Each of these pictures' index, with its scores against all."""
    blocks = [indices[first : first + BLOCK] for first in range(0, len(indices), BLOCK)]
    for block, rows in zip(blocks, imap(measure.rows, blocks, client), strict=True):
        yield from zip(block, rows.astype(np.float32), strict=True)


def symmetric(scores: np.ndarray) -> np.ndarray:
    """Give each pair the mean of its two directions, in place."""
    for index in range(len(scores)):
        scores[index, index:] = scores[index:, index] = (scores[index, index:] + scores[index:, index]) / 2
    return scores
