"""OpenCV on the scoreboard's trials. Its results have the attributes of jetgraph's that the judges read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np

from ..identity_sets import THINGS
from ..jobs.strangers import INDIVIDUALS, with_best_thresholds
from . import csrt, registration, sift, templates
from .lbph import Lbph

VERSION = cv2.__version__


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable
    """As a job's."""
    revise: Callable = list
    """Changes a row's judgements once they are all there."""


def peer_of(job, protocol):
    """None where the row has no peer."""
    match job, protocol.set, protocol.variant:
        case ("strangers", name, _) if name in INDIVIDUALS:  # with nobody to name rightly, naming nobody is perfect
            return None
        case ("identity" | "strangers", name, _):
            if name in THINGS:
                # Strangers are not timed, and each of their pictures meets the same entries in many galleries.
                title, make = "RootSIFT", partial(sift.Ranker, memory={} if job == "strangers" else None)
            else:
                title, make = "cascade + LBPH" if name == "caltech" else "LBPH", Lbph
            return Peer(title, partial(_identifier, make), with_best_thresholds if job == "strangers" else list)
        case ("finding", "views", _):
            return Peer("RootSIFT", partial(_finder, sift.find))
        case ("finding", name, _):
            return Peer("matchTemplate", partial(_finder, templates.SEARCHES[name]))
        case ("landmarks", _, "one" | "five" | "turned"):
            return Peer("ECC + DIS", _landmarks)
        case ("parts", _, "one"):
            return Peer("ECC + DIS", _parts)
        case ("tracking", _, _):
            return Peer("CSRT", _tracker)
    return None


def _match(found=True, **attributes):
    """A peer has no reliability, so whatever it finds is confident."""
    return SimpleNamespace(found=found, reliability=float(found), **attributes)


def _identifier(make, trial):
    best = make([(name, example.picture, example.box) for name, example in trial.examples]).best

    def identify(picture):
        name, score = best(picture)
        return SimpleNamespace(name=name, ranking=[(name, score)], match=None)

    return identify


def _finder(search, trial):
    find = search(trial.examples[0].picture, trial.examples[0].box)
    return lambda picture: [_match(warp=lambda _, centre=centre: [centre]) for centre in find(picture)]


def _landmarks(trial):
    carry = registration.carry_turned_points if "angle" in trial.options else registration.carry_points

    def place(picture):
        shapes = [carry(example.picture, picture, example.landmarks) for example in trial.examples]
        return _match(landmarks=np.ma.median(np.ma.masked_invalid(shapes), axis=0).filled(np.nan))

    return place


def _parts(trial):
    example, mask = trial.examples[0].picture, trial.examples[0].parts.astype(np.uint8)
    return lambda picture: SimpleNamespace(parts=registration.carry_mask(example, picture, mask), match=_match())


def _tracker(trial):
    return lambda frames: [box and _match(box=box) for box in csrt.track(frames, trial.truth[0])]
