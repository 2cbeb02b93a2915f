"""Frames in, matches out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..results import Match
from . import gaps
from .elastic_tracker import ElasticTracker, TrackedModel
from .frames import Frame, Frames, read_frames
from .group import Group

if TYPE_CHECKING:
    from ..parts import PartsModel

METHODS = ("elastic", "wavelet-network")


def track(
    model: TrackedModel, frames: Frames, method: str, parts: bool | str, both_ways: bool | None
) -> Iterator[Match]:
    """See `Model.track`. The call is checked at once, and no frame is read until a match is asked for."""
    if method not in METHODS:
        raise InputError(f"No tracker is called {method!r}; choose 'elastic', or 'wavelet-network' for the paper's.")
    labelling = parts if isinstance(parts, str) else "elastic"
    labeller = _labeller(model, method, labelling) if parts else None
    if method == "elastic":
        steps = _steps(Group([ElasticTracker(model, bool(parts))]), frames, both_ways)
    else:
        from .network_tracker import NetworkTracker

        tracker = NetworkTracker(model)
        steps = ((frame, [tracker(frame.pixels)]) for frame in read_frames(frames))
    return _labelled(((frame, _finished(match, model, frame)) for frame, (match,) in steps), labeller, labelling)


def track_all(model: TrackedModel, frames: Frames, both_ways: bool | None) -> Iterator[list[Match]]:
    """See `Model.track_all`."""
    return _numbered(Group([], ElasticTracker(model)), frames, both_ways)


def track_together(
    models: Iterable[TrackedModel], frames: Frames, both_ways: bool | None = None
) -> Iterator[list[Match]]:
    """Follow several objects in one pass over a video, and keep them apart when they cross.

    Parameters
    ----------
    models : iterable of Model
        One for each object.
    frames, both_ways
        As for `Model.track`.

    Returns
    -------
    iterator of list of Match
        For each frame, a match for each model. Its `id` is its place in the list.
    """
    return _numbered(Group([ElasticTracker(model) for model in models]), frames, both_ways)


def _steps(group: Group, frames: Frames, both_ways: bool | None) -> Iterator[gaps.Step]:
    stream = read_frames(frames)
    if isinstance(frames, Sequence | np.ndarray | os.PathLike) if both_ways is None else both_ways:
        return gaps.both_ways(group, stream)
    return ((frame, group(frame.pixels)) for frame in stream)


def _numbered(group: Group, frames: Frames, both_ways: bool | None) -> Iterator[list[Match]]:
    return (
        [_finished(match, group.trackers[number].model, frame, number) for number, match in enumerate(matches)]
        for frame, matches in _steps(group, frames, both_ways)
    )


def _finished(match: Match, model: TrackedModel, frame: Frame, number: int | None = None) -> Match:
    return replace(match, picture=frame.picture, time=frame.time, landmark_names=model.landmark_names, id=number)


def _labeller(model: TrackedModel, method: str, labelling: str) -> PartsModel:
    from ..parts import PartsModel, check_options

    check_options(labelling)
    return model.parts_model if method == "elastic" else PartsModel(model.examples[:1])


def _labelled(steps: Iterable[tuple[Frame, Match]], labeller: PartsModel | None, labelling: str) -> Iterator[Match]:
    previous = None
    for frame, match in steps:
        if labeller:
            previous = labeller.label(frame.pixels, match, labelling, previous=previous) if match.found else None
            match = replace(match, parts=previous.parts if previous else np.zeros(frame.pixels.shape[:2], np.int32))
        yield match
