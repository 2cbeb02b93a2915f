"""Frames in, matches out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..results import Match
from .elastic_tracker import ElasticTracker, Finder
from .frames import Frame, Frames, read_frames

if TYPE_CHECKING:
    from ..regions import PartsModel

METHODS = ("elastic", "wavelet-network")


def track(model: Finder, frames: Frames, method: str, parts: bool | str) -> Iterator[Match]:
    """See `Model.track`. The call is checked at once, and each frame is read when its match is asked for."""
    if method not in METHODS:
        raise InputError(f"No tracker is called {method!r}; choose 'elastic', or 'wavelet-network' for the paper's.")
    stream = read_frames(frames)
    labelling = parts if isinstance(parts, str) else "elastic"
    labeller = _labeller(model, method, labelling) if parts else None
    if method == "elastic":
        return _matches(model, stream, ElasticTracker(model, bool(parts)), labeller, labelling)
    from .network_tracker import NetworkTracker

    return _matches(model, stream, NetworkTracker(model), labeller, labelling)


def _labeller(model: Finder, method: str, labelling: str) -> "PartsModel":
    from ..regions.parts_model import PartsModel, check_options

    check_options(labelling)
    return model.parts_model if method == "elastic" else PartsModel(model.examples[:1])


def _matches(
    model: Finder,
    frames: Iterable[Frame],
    tracker: Callable[[np.ndarray], Match],
    labeller: "PartsModel | None",
    labelling: str,
) -> Iterator[Match]:
    previous = None
    for frame in frames:
        match = tracker(frame.pixels)
        match = replace(match, picture=frame.picture, time=frame.time, landmark_names=model.landmark_names)
        if labeller:
            previous = labeller.label(frame.pixels, match, labelling, previous=previous) if match.found else None
            match = replace(match, parts=previous.parts if previous else np.zeros(frame.pixels.shape[:2], np.int32))
        yield match
