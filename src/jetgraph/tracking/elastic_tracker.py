"""The default tracker: the follower's pose, and on it the model's landmarks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, Protocol

import numpy as np

from ..engine.deformation import Points, WarpLattice
from ..engine.field import Prior
from ..engine.ranges import DEFAULT_ANGLE, Range
from ..engine.scene import Scene, View
from ..example import Example
from ..pictures import Picture, load_pixels
from ..results import RELIABLE, Match
from ..warp import Warp, similarity_matrix, size_and_angle, transform_points
from .follower import Candidate, Follower

# A video that shows the example's place with this score goes on from the example, whatever else looks like it.
CONTINUES = 0.4
# Examples that join the bunch. The rest of it is for learnt views.
MAX_EXAMPLES = 5
# The model's fit is taken if its corners lie this near to the follower's or the last fit's, in the object's units.
NEAR = 0.25
# Lattice steps across the object in a warp without landmarks.
WARP_STEPS = 8
# Searching every angle takes long, so only one frame in this many gets it.
ALL_ANGLES_EVERY = 10
# Scores, and their reliabilities. A reliability of 1 stands for a person's marks.
RELIABILITIES = (0.1, 0.35, 0.7), (0.0, RELIABLE, 0.99)


class Finder(Protocol):
    """What a tracker needs of a `Model`."""

    examples: tuple[Example, ...]
    landmark_names: tuple[str, ...]

    def match(self, picture: Picture, *, angle: Range | None = None, alike: bool | None = None) -> Match: ...

    def refine(self, picture: Picture, start: Warp) -> Match: ...

    @property
    def parts_model(self) -> Any: ...


class ElasticTracker:
    def __init__(self, model: Finder, needs_warps: bool) -> None:
        self._model, first = model, model.examples[0]
        pixels = load_pixels(first.picture)
        self._box, mask = first.locate(pixels)
        self._scene = Scene.of(pixels)
        self._view = View.of_box(self._scene, self._box, mask)
        self._to_object = np.linalg.inv(self._view.pose)
        self._refines = needs_warps or any(one.landmarks is not None or one.curves for one in model.examples)
        self._attempts = count()
        self._follower: Follower | None = None
        self._fitted: tuple[Match, np.ndarray] | None = None

    def __call__(self, pixels: np.ndarray) -> Match:
        scene = Scene.of(pixels)
        if self._follower is None:
            start = self._start(pixels, scene)
            if isinstance(start, Match):
                return start
            self._follower = start
        lead, found = self._follower.follow(scene)
        reliability = float(np.interp(lead.score, *RELIABILITIES))
        if not found:
            reliability = min(reliability, RELIABLE / 2)
        match = self._fit(pixels, lead, found) if self._refines else self._outline(self._follower, lead)
        return replace(match, found=found, score=lead.score, reliability=reliability)

    def _start(self, pixels: np.ndarray, scene: Scene) -> Follower | Match:
        """A follower at the object's first place, or else the model's best guess."""
        if scene.shape == self._scene.shape:
            follower = Follower(self._view, self._examples)
            if follower.lead(scene).score >= CONTINUES:
                return follower
        match = search(self._model, pixels, next(self._attempts))
        if not match.found:
            return match
        centre = match.corners.mean(axis=0)
        pose = similarity_matrix(np.zeros(2), centre, match.scale * self._view.size, match.angle)
        start = View(scene, pose, self._view.extent)
        return Follower(start, [*self._examples, start])

    @cached_property
    def _examples(self) -> Sequence[View]:
        """The model's examples, in the first one's object coordinates."""
        others = self._model.examples[1:MAX_EXAMPLES]
        warps = self._model.refine(self._model.examples[0].picture, Warp(np.eye(3))).warps if others else ()
        views = [self._view]
        for example, warp in zip(others, warps[1:], strict=False):
            pose = np.linalg.solve(warp.matrix, self._view.pose)
            views.append(View(Scene.of(example.picture), pose, self._view.extent))
        return views

    @cached_property
    def _warp_lattice(self) -> tuple[WarpLattice, Points]:
        lattice = WarpLattice(self._view, np.eye(3), self._box, WARP_STEPS)
        return lattice, Points(Prior(self._view.extent), transform_points(self._to_object, lattice.points))

    def _outline(self, follower: Follower, lead: Candidate) -> Match:
        """The bunch's own graph."""
        lattice, points = self._warp_lattice
        warp = lattice.warp(points.places(lead.fit.deformation), lead.fit.affine @ self._to_object)
        weights = follower.views.graph.weights[:, None]
        grid = np.where(weights > weights.max() / 8, lead.fit.nodes, np.nan).reshape(
            *follower.views.graph.grid.shape, 2
        )
        return Match(True, 0.0, 0.0, warp, self._box, grid=grid, warps=(warp,))

    def _fit(self, pixels: np.ndarray, lead: Candidate, found: bool) -> Match:
        """The examples fitted anew to each frame, so that nothing drifts. Failing that, their last fit moved along."""
        pose = lead.fit.affine
        start = Warp(pose @ self._to_object)
        if self._fitted is None:
            self._fitted = self._model.refine(pixels, start), pose
            return self._fitted[0]
        carried = moved(self._fitted[0], pose @ np.linalg.inv(self._fitted[1]))
        if found:
            fit = self._model.refine(pixels, start)
            miss = min(abs(fit.corners - one.corners).max() for one in (carried, replace(carried, warp=start)))
            if fit.found and miss < NEAR * size_and_angle(pose)[0]:
                self._fitted = fit, pose
                return fit
        return replace(carried, confidence=carried.confidence * found * RELIABLE / 2)


def search(model: Finder, pixels: np.ndarray, attempt: int) -> Match:
    """The model's match, for an object that may stay away for many frames."""
    return model.match(pixels, angle=DEFAULT_ANGLE if attempt % ALL_ANGLES_EVERY else None, alike=True)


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
