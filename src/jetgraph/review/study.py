"""A folder under review: the state that the page, the placer and the store share."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..adaptation import sample_of
from ..errors import InputError
from ..example import lie_outside
from ..formats.annotation import numbered
from ..pictures.saving import part_colour
from ..provenance import Provenance
from .bunch import ExampleSet
from .edit import Edit, OutOfDate
from .folder import blank_marks, inspect, is_inside
from .guessing import is_astray
from .marks import Guess, Key, Reading, Specimen
from .masks import UNPAINTED, fits
from .numbering import numbers_of
from .scales import RulerSet
from .store import ReviewFile


class NotSaved(InputError):
    """The edit is sound but could not be written, so it is worth sending again."""


class Study:
    """Threads may share it. What it shows of a person's marks is always on the disk already.

    `folder` is resolved, `pictures` are names in it, and `search` holds the keywords of `Model.match`.
    """

    def __init__(
        self,
        folder: Path,
        pictures: Sequence[str],
        store: ReviewFile,
        search: Mapping[str, Any] = {},
        adapt: bool = False,
    ) -> None:
        settings, marks, guesses = store.read()
        self.every: bool = settings["all"]
        """Whether a picture may hold several specimens. Each then keeps a vacant slot, for the next that turns up."""
        self.folder, self.store, self.search = folder, store, {"mirror": self.every, **search}
        self.features: str = settings["features"]
        self.names: tuple[str, ...] = tuple(settings["names"])
        self.parts: tuple[str, ...] = tuple(settings["parts"])
        """The names of the parts from 1 on, in a review that has those in place of landmarks."""
        self.keys = numbered(len(self.names))
        counts = {name: slot + 1 for name, slot in sorted([*marks, *guesses])}
        listed = [(name, slot) for name in pictures for slot in range(counts.get(name, 1))]
        found = {key: inspect(folder, key, marks.get(key, ()), guesses.get(key)) for key in {*listed, *marks}}
        readings = store.readings()
        self.specimens: list[Specimen] = []
        self.indices: dict[str, list[int]] = {}
        """Of each picture's slots."""
        self.version, self._versions = 1, list[int]()
        self._unsaved: set[int] = set()
        for key in listed:
            self._put(replace(found[key].pop(0), reading=readings.get(key[0])))
        for name in pictures:
            self._keep_vacancy(name)
        self._unsaved.clear()
        self.unlisted = [one for key in marks for one in found[key] if one.marks]
        """Examples from other folders, and marked pictures that are gone or replaced. None is served or exported."""
        # Marks whose picture was recognized by its pixels have a new digest.
        everything = *self.specimens, *self.unlisted
        store.write(marked=[one for one in everything if one.marks not in marks.get(one.key, ())])
        self._sample = sample_of([folder / name for name in pictures] if adapt else [])
        self.bunch = self._bunch_of(everything)
        self.rulers = RulerSet.of(everything)
        self.ruler_faults: list[str] = []
        self.focus = 0
        """The picture on the page, which is placed first."""
        self.is_closed = False
        self.changed = threading.Condition()
        """Held for every change, and notified when there may be pictures to place."""
        self.faults: list[str] = []
        self.outliers: dict[int, int] = {}
        """The pictures whose shape is unlike the others', each with the landmark to blame."""
        self._failed_bunch = ""
        self._revision, self._last_token = 0, ""
        self._removed: dict[tuple[str, Key, int], tuple[np.ndarray, bool]] = {}
        """For undoing: the point and `manual` of each removed landmark, by its key and the marks' key and version."""

    def changes(self, since: int) -> dict[str, Any]:
        """The page's state, with only those pictures that have changed after the version `since`."""
        with self.changed:
            return {
                "version": self.version,
                "revision": self._revision,
                "folder": self.folder.name,
                "keys": self.keys,
                "names": self.names,
                "bunch": self.bunch.digest,
                "examples": len(self.bunch.members),
                "curves": self.bunch.curves,
                "parts": [(name, part_colour(n, {})) for n, name in enumerate(self.parts, 1)],
                "every": self.every,
                "waiting": len(self.waiting()),
                "faults": self.faults,
                "outliers": self.outliers,
                "rulers": len(self.rulers.members),
                "ruler_faults": self.ruler_faults,
                "unread": len(self.unread()),
                "pictures": [
                    described
                    for indices in self.indices.values()
                    if self._versions[indices[0]] > since
                    for described in self._described(indices)
                ],
            }

    def apply(self, edit: Edit) -> None:
        with self.changed:
            if edit.token == self._last_token:
                return
            if edit.revision != self._revision:
                raise OutOfDate
            edited = self._edited(edit)
            specimens, unlisted = list(self.specimens), self.unlisted
            is_reshaped = edit.keys != self.keys
            if is_reshaped:
                specimens[edit.picture] = replace(specimens[edit.picture], marks=None)
                specimens, unlisted = (self._reshaped(group, edit.keys) for group in (specimens, unlisted))
            guess = specimens[edit.picture].guess
            if guess and edited.marks and is_astray(guess.points, guess.found, edited.marks):
                guess = replace(guess, bunch="")
            specimens[edit.picture] = replace(edited, guess=guess)
            bunch = self._bunch_of([*specimens, *unlisted])
            is_emptied = bool(self.bunch.members) and not bunch.members
            if is_emptied:
                specimens = [replace(one, guess=None) for one in specimens]
            rewritten = [*specimens, *unlisted] if is_reshaped else [edited]
            try:
                self.store.write({"names": edit.names}, rewritten, forget_guesses=is_reshaped or is_emptied)
            except InputError as error:
                raise NotSaved(str(error)) from error
            for index in range(len(specimens)) if is_reshaped or is_emptied else [edit.picture]:
                self._put(specimens[index])
            self._keep_vacancy(edited.name)
            if bunch.digest != self.bunch.digest:
                self.faults, self._failed_bunch = [], ""
            if is_reshaped:
                self.outliers = {}
            self.keys, self.names, self.unlisted, self.bunch = edit.keys, edit.names, unlisted, bunch
            self._follow_rulers()
            self._revision, self._last_token = self._revision + 1, edit.token
            self.changed.notify_all()

    def add_picture(self, name: str) -> None:
        """One that is new in the folder, has come back, or could not be read before."""
        with self.changed:
            earlier = [self.specimens[n] for n in self.indices.get(name, ())]
            earlier += [one for one in self.unlisted if one.name == name]
            self.unlisted = [one for one in self.unlisted if one.name != name]
            for slot in range(max((one.slot for one in earlier), default=0) + 1):
                saved = [one.marks for one in earlier if one.marks and one.slot == slot]
                present, *others = inspect(self.folder, (name, slot), sorted(saved, key=lambda marks: marks.version))
                self._put(present)
                self.unlisted += others
            self._keep_vacancy(name)
            if earlier:
                self.bunch = self._bunch_of([*self.specimens, *self.unlisted])
                self._follow_rulers()
            self.changed.notify_all()

    def slots(self, index: int) -> tuple[Specimen, ...]:
        """All those of this one's picture."""
        with self.changed:
            return tuple(self.specimens[n] for n in self.indices[self.specimens[index].name])

    def waiting(self) -> list[int]:
        """The pictures that the present bunch has yet to place, each by its most urgent slot."""
        with self.changed:
            groups = (list(filter(self.is_waiting, indices)) for indices in self.indices.values())
            return [min(group, key=lambda index: self.specimens[index].urgency) for group in groups if group]

    def is_waiting(self, index: int) -> bool:
        one, digest = self.specimens[index], self.bunch.digest
        is_placed = one.guess is not None and one.guess.bunch == digest
        return digest not in ("", self._failed_bunch) and not (is_placed or one.is_accepted or one.problem)

    def unread(self) -> list[int]:
        """The pictures in which the present rulers have yet to be read."""
        with self.changed:
            return [index for index, one in enumerate(self.specimens) if self.rulers.has_to_read(one)]

    def record_reading(self, index: int, reading: Reading) -> None:
        """Like a guess, it is kept only to spare time. With a faulty ruler it is not, so that the fault shows again."""
        with self.changed, suppress(InputError):
            self._put(replace(self.specimens[index], reading=reading))
            if not (self.is_closed or self.ruler_faults):
                self.store.write(readings={self.specimens[index].name: reading})

    def record_guesses(self, before: Sequence[Specimen], guesses: Sequence[Guess], is_final: bool = True) -> None:
        """Keep the guesses for a picture's slots, unless the bunch or their marks have changed meanwhile."""
        with self.changed:
            first, slots = before[0], self.slots(self.indices[before[0].name][0])
            if guesses[0].bunch != self.bunch.digest or [s.marks for s in slots] != [s.marks for s in before]:
                return
            for slot, guess in enumerate(guesses):
                one = slots[slot] if slot < len(slots) else _further(first, slot)
                if not one.is_accepted:
                    self._put(replace(one, guess=guess if is_final else replace(guess, bunch="")))
            self._keep_vacancy(first.name, Guess.empty(len(self.names), self.bunch.digest, first.stamp))

    def record_problem(self, index: int, message: str) -> None:
        with self.changed:
            for one in self.slots(index):
                self._put(replace(one, problem=message))

    def record_faults(self, bunch: ExampleSet, faults: list[str], is_usable: bool) -> None:
        """Why some of a bunch's members are no examples."""
        with self.changed:
            if bunch.digest == self.bunch.digest:
                self.faults, self._failed_bunch = faults, "" if is_usable else bunch.digest

    def save_guesses(self) -> None:
        """Guesses are kept only to spare the next start some time, so a full disk does not stop the placing."""
        with self.changed, suppress(InputError):
            guesses = {one.key: one.guess for one in map(self.specimens.__getitem__, self._unsaved) if one.guess}
            if guesses and not self.is_closed:
                self.store.write(guesses=guesses)
            self._unsaved.clear()

    def close(self) -> None:
        with self.changed:
            self.save_guesses()
            self.is_closed = True
            self.store.close()
            self.changed.notify_all()

    def lost(self) -> list[Specimen]:
        """Marked pictures that are gone or replaced. Their marks stay in the store."""
        return [one for one in self.unlisted if one.problem]

    def examples_elsewhere(self) -> list[Specimen]:
        return [one for one in self.unlisted if not one.problem and not is_inside(one.path, self.folder)]

    def _put(self, specimen: Specimen) -> None:
        """In its slot, which may be its picture's next. All go to the page, since their numbers may change."""
        indices = self.indices.setdefault(specimen.name, [])
        if specimen.slot == len(indices):
            indices.append(len(self.specimens))
            self.specimens.append(specimen)
            self._versions.append(0)
        self.version += 1
        self.specimens[indices[specimen.slot]], self._versions[indices[0]] = specimen, self.version
        self._unsaved.add(indices[specimen.slot])

    def _keep_vacancy(self, name: str, guess: Guess | None = None) -> None:
        first, *others = (self.specimens[index] for index in self.indices[name])
        if self.every and not any(one.is_vacant for one in others):
            self._put(replace(_further(first, len(others) + 1), guess=guess))

    def _described(self, indices: list[int]) -> Iterator[dict[str, Any]]:
        slots = [self.specimens[index] for index in indices]
        numbers = numbers_of(slots)
        shared = {"scale": self.rulers.scale_of(slots[0]), "is_unread": self.rulers.has_to_read(slots[0])}
        for index, one in zip(indices, slots, strict=True):
            own = {key: getattr(one, key) for key in ("name", "size", "problem", "marks", "guess")}
            standing = {"number": numbers.get(one.slot), "is_listed": one.slot in numbers or one.is_edited}
            yield {"id": index, "slots": indices, **own, **standing, **shared}

    def _bunch_of(self, specimens: Sequence[Specimen]) -> ExampleSet:
        return ExampleSet.of(specimens, {**self.search, "all": self.every}, self._sample, self.features)

    def _follow_rulers(self) -> None:
        if (rulers := RulerSet.of([*self.specimens, *self.unlisted])).digest != self.rulers.digest:
            self.rulers, self.ruler_faults = rulers, []
            self.version += 1
            self._versions = [self.version] * len(self.specimens)

    def _edited(self, edit: Edit) -> Specimen:
        if not 0 <= edit.picture < len(self.specimens):
            raise InputError(f"There is no picture {edit.picture}; reload the page.")
        one = self.specimens[edit.picture]
        if one.size is None:
            raise InputError(one.problem)
        outside = lie_outside(edit.points, one.size)
        if outside[edit.manual].any():
            raise InputError(f"{one.name}: a point lies outside the picture; move it inside, or mark it as missing.")
        count = len(self.parts)
        if not (fits(edit.strokes, one.size, UNPAINTED, count) and fits(edit.parts, one.size, 0, count)):
            raise InputError("The edit is malformed (its parts do not fit the picture); reload the page.")
        before = one.marks or blank_marks(one, len(edit.names))
        is_absent = (edit.accepted or edit.manual.all()) and np.isnan(edit.points).all()
        marks = replace(
            before,
            # Nobody can have checked a guess beyond the picture's edge, so it is accepted as missing.
            points=np.where(((edit.manual | edit.accepted) & ~outside)[:, None], edit.points, np.nan),
            provenance=Provenance(edit.manual, edit.accepted, manual_curves=edit.manual_curves),
            imported=False,
            dismissed=None
            if not is_absent
            else one.guess.points
            if one.guess and one.guess.found
            else before.dismissed,
            ruler=edit.ruler,
            strokes=edit.strokes,
            parts=edit.parts if edit.accepted else (),
            curves=edit.curves if edit.manual_curves or edit.accepted else (),
        )
        return replace(one, marks=marks)

    def _reshaped(self, specimens: list[Specimen], keys: tuple[str, ...]) -> list[Specimen]:
        """With these landmarks. One that comes back after its removal has its points again."""
        if not keys and any(one.is_accepted for one in specimens):
            raise InputError("The accepted pictures need a landmark; add another before you remove this one.")
        places = {key: index for index, key in enumerate(self.keys)}
        order = [places.pop(key, -1) for key in keys]
        added = {key: index for index, key in enumerate(keys) if order[index] < 0}
        reshaped = []
        for one in specimens:
            marks = None
            if old := one.marks:
                marks = old.reordered(order)
                for key, index in places.items():
                    self._removed[key, one.key, old.version] = old.points[index], old.provenance.manual[index]
                for key, index in added.items():
                    if kept := self._removed.get((key, one.key, old.version)):
                        marks.points[index], marks.provenance.manual[index] = kept
            reshaped.append(replace(one, marks=marks, guess=one.guess and one.guess.reordered(order)))
        return reshaped


def _further(first: Specimen, slot: int) -> Specimen:
    return Specimen(first.name, first.path, first.size, first.stamp, first.problem, slot=slot)
