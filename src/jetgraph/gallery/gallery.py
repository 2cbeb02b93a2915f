"""What users call."""

import unicodedata
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from ..engine.scene import Scene
from ..errors import InputError
from ..example import Example
from ..files import PathLike
from ..papers.diffusion import DiffusionSettings
from ..pictures import Picture, describe, load_matchable
from ..pretrained.network import network_for
from ..results import Answer
from ..runtime.parallel import imap
from .cache import ENGINE, Catalogue, derive
from .calibration import Calibration, Progress, calibrate
from .database import Database
from .diffusion import DiffusionIdentifier
from .embeddings import Embeddings
from .entry import Entry
from .identification import Identifier
from .store import Removed, Store

MAX_NAME = 1000
# Entries in one transaction of `enroll_many`.
BATCH = 256


class Gallery:
    """Named examples, in memory or in one file. Threads and processes may share it.

    Parameters
    ----------
    path
        The file, which the first enrolment makes. Without one the gallery lives in memory.
    method
        "elastic"; or "diffusion" for the 1990 procedure, or that procedure's `DiffusionSettings`.
    create
        If false, a path that holds no gallery is an error.
    device
        With "cuda", exhaustive search and `scores` run on an NVIDIA GPU.
    features
        As for `Model`. With "dinov2" the network helps to rank what jets leave in doubt; only jets give a name.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        method: str | DiffusionSettings = "elastic",
        create: bool = True,
        device: str = "cpu",
        features: str = "jets",
    ) -> None:
        if not isinstance(method, DiffusionSettings) and method not in ("elastic", "diffusion"):
            raise InputError(f"The method is {method!r}; choose 'elastic' or 'diffusion'.")
        if device not in ("cpu", "cuda") or (device == "cuda" and method != "elastic"):
            raise InputError(f"The device is {device!r}; choose 'cpu', or 'cuda' with the default method.")
        self._device, self._network = device, network_for(features, method)
        self._method = DiffusionSettings() if method == "diffusion" else method
        self._store = Store(Database(None if path is None else Path(path).absolute()))
        if self._store.database.is_missing and not create:
            raise InputError(f"{path}: there is no such gallery; check the path, or enrol something first.")
        self._start_afresh()

    @property
    def names(self) -> list[str]:
        """Every name once, sorted."""
        return list(self.counts)

    @property
    def counts(self) -> dict[str, int]:
        """How many entries each name has."""
        return self._store.counts()

    def enroll(self, name: str, example: Example | Picture) -> None:
        """Add an entry, which is on the disk when the call returns.

        Parameters
        ----------
        name
            Text of up to 1,000 characters. A name may have several entries; a repeat adds nothing.
        example
            A picture of the object, or an `Example` with its box, mask or landmarks.
        """
        self._add([_prepared((name, example))])

    def enroll_many(self, examples: Iterable[tuple[str, Example | Picture]]) -> None:
        """`enroll` on all cores.

        Parameters
        ----------
        examples
            (name, example) pairs. A bad one raises, and those before it are kept.
        """
        prepared = imap(_prepared, examples)
        while True:
            batch: list[_Prepared] = []
            try:
                batch.extend(islice(prepared, BATCH))
            finally:
                self._add(batch)
            if len(batch) < BATCH:
                return

    def remove(self, *names: str) -> None:
        """Erase all entries of these names, leaving no trace in the file.

        Parameters
        ----------
        *names
            If one is not enrolled, nothing is erased.
        """
        names = tuple(map(_checked_name, names))
        for name in names:
            if not self._store.holds(name):
                raise InputError(f"Nothing is enrolled as {name!r}; check the gallery's names.")
        self._store.remove(names)
        self._start_afresh()

    def identify(self, picture: Picture, exhaustive: bool = False) -> Answer:
        """Say which entry a picture shows.

        Parameters
        ----------
        picture
            The object may lie anywhere in it, at any angle, and be partly hidden.
        exhaustive
            Match every entry's signature, and not only a shortlist.

        Returns
        -------
        Answer
            With a `name` only if the picture is recognized.
        """
        scene = Scene.of(load_matchable(picture))

        def answer(catalogue: Catalogue) -> Answer:
            if not len(catalogue):
                return Answer("unknown", None, [])
            if isinstance(self._identifier, DiffusionIdentifier):
                return self._identifier.answer(scene, catalogue)
            ask = partial(self._identifier.answer, scene, catalogue, exhaustive, self.threshold)
            return self._embeddings.reordered(ask, scene, catalogue) if self._embeddings else ask()

        result = self._on_current(answer)
        if self._store.database.is_missing:
            warnings.warn(f"{self._store.database.path} holds no gallery yet; everything is unknown.", stacklevel=2)
        return replace(result, match=result.match and replace(result.match, picture=picture))

    def scores(self, picture: Picture) -> np.ndarray:
        """Compare a whole picture with every entry, with no search and no decision.

        Parameters
        ----------
        picture
            Framed like the entries.

        Returns
        -------
        numpy.ndarray
            Float32 (entries,) in the order of enrolment: 1 for the same picture. None depends on the others.
        """
        scene = Scene.of(load_matchable(picture))

        def scores(catalogue: Catalogue) -> np.ndarray:
            by_jets = self._identifier.scores(scene, catalogue)
            return self._embeddings.scores(by_jets, scene, catalogue) if self._embeddings else by_jets

        return self._on_current(scores)

    @property
    def threshold(self) -> float:
        """The margin above which a name is given: 0 unless the gallery was calibrated."""
        stored = self._store.current()[1].get("calibration")
        if stored is None:
            return 0.0
        if not (isinstance(stored, dict) and isinstance(stored.get("threshold"), float)):
            raise self._store.database.damaged("its calibration has no threshold")
        if stored.get("engine") != ENGINE:
            warnings.warn("Another version calibrated this gallery; calibrate it again.", stacklevel=2)
            return max(float(stored["threshold"]), 0.0)
        return float(stored["threshold"])

    def calibrate(
        self,
        false_accepts: float,
        probes: Iterable[tuple[str, Picture]] | None = None,
        progress: Progress = lambda trials, total: trials,
    ) -> Calibration:
        """Store the threshold at which this share of strangers gets a name.

        Parameters
        ----------
        false_accepts
            Between 0 and 1. A rate r needs 1/r − 1 pictures that can play a stranger.
        probes
            (name, picture) pairs, of enrolled names and of others. Without them the entries themselves serve.
        progress
            Is given the trials and their number, and passes them on, as a progress bar does.

        Returns
        -------
        Calibration
            The threshold, and how the pictures fare with it.
        """
        if self._method != "elastic":
            raise InputError("Only the default method is calibrated; DiffusionSettings holds the other's thresholds.")
        labelled = None if probes is None else [(_checked_name(name), picture) for name, picture in probes]
        result = self._on_current(
            lambda catalogue: calibrate(self._store, catalogue, false_accepts, labelled, progress)
        )
        self._store.set("calibration", {"engine": ENGINE, "threshold": result.threshold})
        return result

    def close(self) -> None:
        """Close the file, as the end of a `with` block does."""
        self._store.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_afresh(self) -> None:
        """Forget all that was derived from entries."""
        self._embeddings = self._network and Embeddings(self._store, self._network)
        self._identifier: Identifier | DiffusionIdentifier
        if isinstance(self._method, DiffusionSettings):
            self._identifier = DiffusionIdentifier(self._store, self._method)
        else:
            self._identifier = Identifier(self._store, self._device == "cuda")

    def _on_current[Result](self, work: Callable[[Catalogue], Result]) -> Result:
        while True:
            try:
                return work(self._store.current()[0])
            except Removed:
                continue

    def _add(self, batch: list[_Prepared]) -> None:
        twins = self._store.add([addition for _, addition in batch]) if batch else []
        if self._embeddings and batch:
            self._on_current(self._embeddings.of_entries)
        for (source, (name, _, _)), others in zip(batch, twins, strict=True):
            if others:
                warnings.warn(
                    f"{source} is enrolled as {name!r} and also as {', '.join(map(repr, others[:3]))}; "
                    "it will be uncertain until one is removed.",
                    stacklevel=3,
                )


_Prepared = tuple[str, tuple[str, Entry, dict[str, bytes]]]


def _prepared(named: tuple[str, Example | Picture]) -> _Prepared:
    name, example = _checked_name(named[0]), named[1] if isinstance(named[1], Example) else Example(named[1])
    entry = Entry.of(example)
    return describe(example.picture), (name, entry, derive(entry))


def _checked_name(name: str) -> str:
    """In one Unicode form, since a folder's name and the same name typed can differ in how accents are composed."""
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise InputError(f"{name!r:.80} is not a name; give text of 1 to {MAX_NAME} characters.")
    if any(unicodedata.category(character) == "Cs" for character in name):
        raise InputError(f"The name {name!a} is not valid Unicode; rename its file or folder, or give another name.")
    return unicodedata.normalize("NFC", str(name))
