"""The work of `jetgraph landmarks` on one picture, and the gathering of its results."""

from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..batch import Output, Record, plain
from ..checking import advise
from ..example import Example
from ..formats import Annotation
from ..model import Model
from ..morphometrics.curves import Semilandmarks
from ..morphometrics.ruler import Ruler
from ..morphometrics.specimens import find_specimens, with_marked
from ..morphometrics.tracing import CurveTracer
from ..provenance import RELIABLE, Provenance
from ..results import Match
from .options import match_record, suggest_features
from .printing import counted, note


@dataclass(frozen=True)
class Placing:
    """A picture's pixels to a record for each specimen. There is one even if nothing is found."""

    model: Model
    search: dict[str, Any]
    every: bool
    keep_guess: bool
    tracer: CurveTracer | None
    ruler: Ruler | None

    def __call__(self, pixels: np.ndarray) -> Output:
        matches = find_specimens(self.model, pixels, **self.search) if self.every else []
        matches = matches or [self.model.match(pixels, **self.search)]
        if self.tracer:
            matches = [self.tracer.trace(pixels, match) if match.found else match for match in matches]
        scale = {"units_per_pixel": self.ruler.read(pixels)} if self.ruler else {}
        records = [self._record(match) | scale for match in matches]
        return Output(records, result=matches if len(matches) > 1 else matches[0])

    def _record(self, match: Match) -> Record:
        placed = Annotation.from_match(match, keep_guess=self.keep_guess)
        second = not self.every and match.found and match.measurements.get("second", 0) >= RELIABLE
        return match_record(match) | _marks(placed) | {"second": second, "appearance": match.appearance}


def _marks(specimen: Annotation) -> Record:
    origin = specimen.origin
    marks = {"landmarks": specimen.landmarks, "confidence": origin.confidence, "curves": specimen.curves}
    return plain({"reliability": origin.reliability or 0.0, "landmark_names": specimen.names, **marks})


class Placed:
    """Gathers the records as annotations. The points that a person set or accepted stay."""

    def __init__(
        self,
        own: dict[Path, list[Example]],
        units: dict[Path, float],
        names: tuple[str, ...],
        every: bool,
        semilandmarks: Semilandmarks | None,
    ) -> None:
        self._own, self._units, self._names = own, units, names or None
        self._every, self._semilandmarks = every, semilandmarks
        self.annotations: list[Annotation] = []
        self._judged: list[Any] = []

    def add(self, records: list[Record]) -> list[Record]:
        """One picture's records, as they are written."""
        picture, appearances = Path(records[0]["image"]), [record.pop("appearance") for record in records]
        shared = {"units_per_pixel": self._units.get(picture, records[0].get("units_per_pixel"))}
        if "units_per_pixel" in records[0]:
            shared["ruler"] = shared["units_per_pixel"] is not None
        amended = []
        for index, specimen in self._merged(picture, records):
            specimen = replace(specimen, picture=picture, units_per_pixel=shared["units_per_pixel"])
            specimen = self._semilandmarks.add(specimen) if self._semilandmarks else specimen
            self.annotations.append(specimen)
            unmatched = {"image": str(picture), "found": False, "score": None, "second": False}
            record, accepted = unmatched if index is None else records[index], specimen.origin.accepted
            if index is not None and not accepted:
                judged = {key: record[key] for key in ("found", "reliability", "second")}
                looks = np.array(appearances[index], np.float32)
                self._judged.append(SimpleNamespace(picture=picture, appearance=looks, **judged))
            status = {"manual": accepted, "found": accepted or record["found"], "guess": specimen.is_guess}
            amended.append(record | {"specimen": specimen.specimen or 1} | _marks(specimen) | status | shared)
        return amended

    def _merged(self, picture: Path, records: list[Record]) -> list[tuple[int | None, Annotation]]:
        placed = [self._annotation(picture, record) for record in records]
        own = list(map(Annotation.from_example, self._own.get(picture, [])))
        if not self._every:
            return [(0, placed[0].under(own[0]) if len(own) == 1 else placed[0])]
        found = placed if records[0]["found"] else []
        return with_marked(found, own) or [(0, replace(placed[0], specimen=1))]

    def _annotation(self, picture: Path, record: Record) -> Annotation:
        landmarks = np.array(record["landmarks"], float).reshape(-1, 2)
        confidence = np.array(record["confidence"], float)
        origin = Provenance(np.zeros(len(landmarks), bool), False, confidence, record["reliability"])
        curves = tuple(np.array(curve, float) for curve in record["curves"])
        return Annotation(picture, landmarks, self._names, curves, provenance=origin)

    def summarise(self, output: Path, left_out: int, advice: int, features: str) -> None:
        noun = "specimen" if self._every else "picture"
        note(f"Wrote {counted(len(self.annotations) - left_out, noun)} to {output}.")
        if missed := sum(not one.found for one in self._judged):
            kept = any(one.is_guess for one in self.annotations)
            note(f"The object was not found in {counted(missed, 'picture')}{'; the best guess is kept' * kept}.")
        if doubtful := sum(one.found and one.reliability < RELIABLE for one in self._judged):
            note(f"Look at the {counted(doubtful, noun)} with a reliability below {RELIABLE}.")
        suggest_features(features, missed + doubtful, len(self._judged))
        if crowded := sum(one.second for one in self._judged):
            note(f"There is a second specimen in {counted(crowded, 'picture')}; --all marks every one.")
        if advice and len(self._judged) > 1:
            note("To improve the model most, mark these next and add them to the examples:")
            chosen = advise(self._judged, min(advice, len(self._judged) // 2))
            for picture in dict.fromkeys(self._judged[index].picture for index in chosen):
                note(f"  {picture}")
