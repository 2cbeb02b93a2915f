"""The default tracker: the follower's pose, and on it the model's landmarks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, Protocol

import numpy as np

from ..elastic.ranges import DEFAULT_ANGLE, Range
from ..elastic.view import Scene, View
from ..example import Example
from ..pictures import Picture, load_grey, load_pixels
from ..results import RELIABLE, Match
from ..warp import Warp, similarity_matrix, size_and_angle, transform_points
from .follower import Follower, Lead
from .spotter import ColourScene

# A video that shows the example's place with this score goes on from the example, whatever else looks like it.
CONTINUES = 0.4
# Examples that join the bunch. The rest of it is for learnt views.
MAX_EXAMPLES = 5
# The model's fit is taken if its corners lie this near to the follower's or the last fit's, in the object's units.
NEAR = 0.25
# Searching every angle takes long, so only one frame in this many gets it.
ALL_ANGLES_EVERY = 10
# Scores, and their reliabilities. A reliability of 1 stands for a person's marks.
RELIABILITIES = (0.1, 0.35, 0.7), (0.0, RELIABLE, 0.99)


class Finder(Protocol):
    """What a tracker needs of a `Model`."""

    examples: tuple[Example, ...]
    landmark_names: tuple[str, ...]

    def match(self, picture: Picture, *, angle: Range | None = None) -> Match: ...

    def refine(self, picture: Picture, start: Warp) -> Match: ...

    @property
    def parts_model(self) -> Any: ...


class ElasticTracker:
    def __init__(self, model: Finder, needs_warps: bool) -> None:
        self._model, first = model, model.examples[0]
        pixels = load_pixels(first.picture)
        self._box, mask = first.locate(pixels)
        self._scene = ColourScene(pixels)
        self._view = View.of_box(self._scene, self._box, mask)
        self._to_object = np.linalg.inv(self._view.pose)
        self._refines = needs_warps or any(one.landmarks is not None or one.curves for one in model.examples)
        self._attempts = count()
        self._follower: Follower | None = None
        self._fitted: tuple[Match, np.ndarray] | None = None

    def __call__(self, pixels: np.ndarray) -> Match:
        scene = ColourScene(pixels)
        if self._follower is None:
            start = self._start(scene)
            if isinstance(start, Match):
                return start
            self._follower = start
        lead, found = self._follower.follow(scene)
        reliability = float(np.interp(lead.score, *RELIABILITIES))
        if not found:
            reliability = min(reliability, RELIABLE / 2)
        match = self._fit(scene, lead, found) if self._refines else self._outline(self._follower, lead)
        return replace(match, found=found, score=lead.score, reliability=reliability)

    def _start(self, scene: ColourScene) -> Follower | Match:
        """A follower at the object's first place, or else the model's best guess."""
        if scene.shape == self._scene.shape:
            follower = Follower(self._scene, self._view, self._examples)
            if follower.lead(scene).score >= CONTINUES:
                return follower
        match = search(self._model, scene.level(0), next(self._attempts))
        if not match.found:
            return match
        centre = match.corners.mean(axis=0)
        pose = similarity_matrix(np.zeros(2), centre, match.scale * self._view.size, match.angle)
        start = View(scene, pose, self._view.extent)
        return Follower(scene, start, [*self._examples, start])

    @cached_property
    def _examples(self) -> Sequence[View]:
        """The model's examples, in the first one's object coordinates."""
        others = self._model.examples[1:MAX_EXAMPLES]
        warps = self._model.refine(self._scene.level(0), Warp(np.eye(3))).warps if others else ()
        views = [self._view]
        for example, warp in zip(others, warps[1:], strict=False):
            pose = np.linalg.solve(warp.matrix, self._view.pose)
            views.append(View(Scene(load_grey(example.picture)), pose, self._view.extent))
        return views

    def _outline(self, follower: Follower, lead: Lead) -> Match:
        """The bunch's own graph."""
        bunch, pose = follower.bunch, lead.sighting.pose
        shifts, nodes = bunch.deformation(lead.sighting), transform_points(self._view.pose, bunch.nodes[0, :2])
        warp = Warp(pose @ self._to_object, shifts * self._view.size, tuple(nodes[0]), nodes[1, 0] - nodes[0, 0])
        grid = np.where(bunch.on_object[..., None], transform_points(pose, bunch.nodes + shifts), np.nan)
        return Match(True, 0.0, 0.0, warp, self._box, grid=grid, warps=(warp,))

    def _fit(self, scene: ColourScene, lead: Lead, found: bool) -> Match:
        """The examples fitted anew to each frame, so that nothing drifts. Failing that, their last fit moved along."""
        pose = lead.sighting.pose
        start = Warp(pose @ self._to_object)
        if self._fitted is None:
            self._fitted = self._model.refine(scene.level(0), start), pose
            return self._fitted[0]
        carried = moved(self._fitted[0], pose @ np.linalg.inv(self._fitted[1]))
        if found:
            fit = self._model.refine(scene.level(0), start)
            miss = min(abs(fit.corners - one.corners).max() for one in (carried, replace(carried, warp=start)))
            if fit.found and miss < NEAR * size_and_angle(pose)[0]:
                self._fitted = fit, pose
                return fit
        return replace(carried, confidence=carried.confidence * found * RELIABLE / 2)


def search(model: Finder, grey: np.ndarray, attempt: int) -> Match:
    """The model's match, for an object that may stay away for many frames."""
    return model.match(grey, angle=DEFAULT_ANGLE if attempt % ALL_ANGLES_EVERY else None)


def moved(match: Match, motion: np.ndarray) -> Match:
    """A match after a 3×3 affine motion of its picture."""
    warps = tuple(replace(warp, matrix=motion @ warp.matrix) for warp in match.warps)
    return replace(
        match,
        warp=warps[0],
        warps=warps,
        grid=transform_points(motion, match.grid),
        landmarks=transform_points(motion, match.landmarks),
        curves=tuple(transform_points(motion, curve) for curve in match.curves),
    )
