"""Provenance as files state it: in fields of their own, or else in a note of one line."""

import re
from functools import lru_cache

import numpy as np

from ..provenance import Provenance
from .locating import escape, unescape

# Names may hold spaces, so they come first and reach to the last " manual:".
NOTE = re.compile(
    r"jetgraph names:(?P<names>.*) manual:(?P<manual>[01]*)(?: accepted:(?P<accepted>[01]))?"
    r"(?: curves:(?P<curves>[01]))?(?: reliability:(?P<reliability>[01]\.[0-9]+))?"
)


def stated(
    landmarks: np.ndarray,
    manual: np.ndarray | None = None,
    accepted: bool | None = None,
    confidence: np.ndarray | None = None,
    reliability: float | None = None,
    manual_curves: bool | None = None,
) -> Provenance | None:
    """The provenance that follows from as much as a file says. Scores below 1 tell of a program."""
    known = ~np.isnan(landmarks[:, 0])
    if confidence is not None and np.isnan(confidence).all():
        confidence = None
    is_scored = (confidence is not None and (confidence < 1).any()) or (reliability is not None and reliability < 1)
    if accepted is None and (not len(landmarks) or (manual is None and not is_scored)):
        return None
    if manual is None:
        manual = known & bool(accepted and not is_scored)
    if accepted is None:
        accepted = not is_scored and bool(reliability == 1 or (manual.any() and manual[known].all()))
    return Provenance(manual, accepted, confidence, reliability, accepted if manual_curves is None else manual_curves)


def write_note(provenance: Provenance | None, names: tuple[str, ...] = ()) -> str:
    """Empty if there is nothing to say."""
    listed = ",".join(escape(name).replace(",", "%2C") for name in names)
    if provenance is None:
        return f"jetgraph names:{listed} manual:" if names else ""
    flags = "".join(f"{flag:d}" for flag in provenance.manual.tolist())
    note = (
        f"jetgraph names:{listed} manual:{flags} accepted:{provenance.accepted:d} curves:{provenance.manual_curves:d}"
    )
    if provenance.reliability is not None:
        note += f" reliability:{provenance.reliability:.8f}"
    return note + " guess" * (provenance.is_doubtful and provenance.reliability == 0)


@lru_cache(1)  # a file's specimens share their names
def _names(listed: str) -> tuple[str, ...]:
    return tuple(map(unescape, listed.split(","))) if listed else ()


def read_note(text: str, landmarks: np.ndarray) -> tuple[tuple[str, ...] | None, Provenance | None]:
    """Names and flags count only while there is one for each landmark: another program may have added some."""
    if not (note := NOTE.search(text)):
        return None, None
    names = _names(note["names"])
    manual = np.frombuffer(note["manual"].encode(), np.uint8) == ord("1")
    accepted, curves = (None if note[key] is None else note[key] == "1" for key in ("accepted", "curves"))
    reliability = float(note["reliability"]) if note["reliability"] else None
    return (
        names if names and len(names) == len(landmarks) else None,
        stated(landmarks, manual if len(manual) == len(landmarks) else None, accepted, None, reliability, curves),
    )
