"""The default tracker for one object: the follower's pose, and on it the model's landmarks."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..engine.decision import probability
from ..engine.deformation import Points, WarpLattice
from ..engine.field import Prior
from ..engine.ranges import DEFAULT_ANGLE, Range
from ..engine.scene import Scene, View
from ..example import Example
from ..pictures import Picture, load_pixels
from ..results import RELIABLE, Match
from ..warp import Warp, similarity_matrix, size_and_angle, transform_points
from .appearance import Candidate
from .follower import VOUCHED, Follower
from .poses import step_between, stepped, upright_sides

# Examples that join the bunch, beside the frame that the follower starts from.
MAX_EXAMPLES = 5
# The model's fit is taken if its corners lie this near to the follower's or the last fit's, in the object's units.
NEAR = 0.25
# Lattice steps across the object in a warp without landmarks.
WARP_STEPS = 8
# Searching every angle takes long, so only one frame in this many gets it.
ALL_ANGLES_EVERY = 10


class TrackedModel(Protocol):
    """What a tracker needs of a `Model`."""

    examples: tuple[Example, ...]
    landmark_names: tuple[str, ...]

    def match(self, picture: Picture, *, angle: Range | None = None, alike: bool | None = None) -> Match: ...

    def find_all(
        self, picture: Picture, *, scale: Range | None = None, angle: Range | None = None, alike: bool | None = None
    ) -> list[Match]: ...

    def refine(self, picture: Picture, start: Warp) -> Match: ...

    @property
    def parts_model(self) -> Any: ...


class ElasticTracker:
    """A frame goes through `propose` and then `conclude`, so that objects can be kept apart in between."""

    def __init__(self, model: TrackedModel, needs_warps: bool = False) -> None:
        self.model, pixels = model, load_pixels(model.examples[0].picture)
        self._box, mask = model.examples[0].locate(pixels)
        self._view = View.of_box(Scene.of(pixels), self._box, mask)
        self._to_object = np.linalg.inv(self._view.pose)
        self._refines = needs_warps or any(one.landmarks is not None or one.curves for one in model.examples)
        self._marks = {number: _thumbnail(load_pixels(one.picture)) for number, one in enumerate(model.examples)}
        self.follower: Follower | None = None
        self.since_mark: float = math.inf
        """Frames since the last one that is an example's picture."""
        self._attempts, self._guess = 0, Match(False, 0.0, 0.0, Warp(np.eye(3)), self._box)
        self._fitted: tuple[Match, np.ndarray] | None = None

    def started(self, scene: Scene, pose: np.ndarray) -> ElasticTracker:
        """Another tracker, which follows what lies at this pose."""
        return self._with(Follower(View(scene, pose, self._view.extent), self._examples))

    def reversed(self) -> ElasticTracker:
        return self._with(self.follower and self.follower.reversed())

    def _with(self, follower: Follower | None) -> ElasticTracker:
        """A copy that heeds no marks."""
        other = copy.copy(self)
        other.follower, other._marks, other._fitted = follower, {}, None
        return other

    def pose_of(self, match: Match) -> np.ndarray:
        return stepped(self._view.pose, step_between(self._view.pose, match.warp.matrix @ self._view.pose))

    def awaits_mark(self, pixels: np.ndarray) -> bool:
        """Whether an example may yet turn out to be a frame of the video that this one is from."""
        return any(shape == pixels.shape for shape, _ in self._marks.values())

    def propose(self, pixels: np.ndarray, scene: Scene, others: Sequence[np.ndarray]) -> tuple[Candidate | None, bool]:
        """See `Follower.propose`. There is no candidate until the object has first appeared."""
        self.since_mark += 1
        if marked := self._marked_view(pixels, scene):
            self.follower, self.since_mark, self._fitted = Follower(marked, self._examples), 0, None
            return replace(self.follower.appearance.examine(scene, marked.pose), pose=marked.pose), True
        self.follower = self.follower or self._first_follower(pixels, scene)
        return self.follower.propose(scene, others) if self.follower else (None, False)

    def conclude(
        self, pixels: np.ndarray, scene: Scene, seen: Candidate | None, found: bool, is_crowded: bool
    ) -> Match:
        if not (self.follower and seen):
            return self._guess
        measurements = self.follower.measurements(seen)
        self.follower.update(scene, seen if found else None, is_crowded)
        pose, reliability = self.follower.pose, probability("track", measurements)
        match = self._fit(pixels, pose, found) if self._refines else self._outline(self.follower, seen, pose)
        if not found or (len(match.landmarks) and self._fitted and match is not self._fitted[0]):
            reliability = min(reliability, RELIABLE / 2)
        sides = upright_sides(match.warp.matrix, self._box[2:])
        return replace(
            match, found=found, score=seen.score, reliability=reliability, measurements=measurements, sides=sides
        )

    def _marked_view(self, pixels: np.ndarray, scene: Scene) -> View | None:
        thumbnail = self._marks and _thumbnail(pixels)
        for number in [number for number, mark in self._marks.items() if mark == thumbnail]:
            if np.array_equal(pixels, load_pixels(self.model.examples[number].picture)):
                del self._marks[number]
                return self._examples[number] if number < MAX_EXAMPLES else self._example_view(number)
        return None

    def _first_follower(self, pixels: np.ndarray, scene: Scene) -> Follower | None:
        """A video that shows the example in its place goes on from there, whatever else looks like it."""
        if not self._attempts and scene.shape == self._view.scene.shape:
            look = (follower := Follower(self._view, self._examples)).appearance
            if look.examine(scene, look.locate(scene, self._view.pose)).example >= VOUCHED:
                return follower
        self._guess, self._attempts = search(self.model, pixels, self._attempts), self._attempts + 1
        return self.started(scene, self.pose_of(self._guess)).follower if self._guess.found else None

    @cached_property
    def _examples(self) -> Sequence[View]:
        return [self._view, *map(self._example_view, range(1, min(len(self.model.examples), MAX_EXAMPLES)))]

    @cached_property
    def _to_first(self) -> Sequence[Warp]:
        return self.model.refine(self.model.examples[0].picture, Warp(np.eye(3))).warps

    def _example_view(self, number: int) -> View:
        """In the first example's object coordinates. The model knows its angle, and a box its place and sides."""
        example = self.model.examples[number]
        pose = np.linalg.solve(self._to_first[number].matrix, self._to_first[0].matrix @ self._view.pose)
        own = View.of_box(Scene.of(example.picture), *example.locate(load_pixels(example.picture)))
        if example.landmarks is None:
            pose = similarity_matrix(np.zeros(2), own.pose[:2, 2], 1, size_and_angle(pose)[1])
            pose[:2, :2] *= np.multiply(upright_sides(pose.T, own.extent), own.size) / self._view.extent
        return replace(own, pose=pose, extent=self._view.extent)

    @cached_property
    def _warp_lattice(self) -> tuple[WarpLattice, Points]:
        lattice = WarpLattice(self._view, np.eye(3), self._box, WARP_STEPS)
        return lattice, Points(Prior(self._view.extent), transform_points(self._to_object, lattice.points))

    def _outline(self, follower: Follower, seen: Candidate, pose: np.ndarray) -> Match:
        """The bunch's own graph, bent as it was fitted, at this pose."""
        (lattice, points), graph = self._warp_lattice, follower.appearance.views.graph
        motion = pose @ np.linalg.inv(seen.fit.affine)
        warp = lattice.warp(transform_points(motion, points.places(seen.fit.deformation)), pose @ self._to_object)
        nodes = np.where(
            graph.weights[:, None] > graph.weights.max() / 8, transform_points(motion, seen.fit.nodes), np.nan
        )
        return Match(True, 0.0, 0.0, warp, self._box, grid=nodes.reshape(*graph.grid.shape, 2), warps=(warp,))

    def _fit(self, pixels: np.ndarray, pose: np.ndarray, found: bool) -> Match:
        """The examples fitted anew to each frame, so that nothing drifts. Failing that, their last fit moved along."""
        start = Warp(pose @ self._to_object)
        if self._fitted is None:
            self._fitted = self.model.refine(pixels, start), pose
            return self._fitted[0]
        carried = moved(self._fitted[0], pose @ np.linalg.inv(self._fitted[1]))
        if found:
            fit = self.model.refine(pixels, start)
            miss = min(abs(fit.corners - one.corners).max() for one in (carried, replace(carried, warp=start)))
            if fit.found and miss < NEAR * size_and_angle(pose)[0]:
                self._fitted = fit, pose
                return fit
        return replace(carried, confidence=carried.confidence * found * RELIABLE / 2)


def _thumbnail(pixels: np.ndarray) -> tuple[tuple[int, ...], int]:
    return pixels.shape, hash(pixels[::8, ::8].astype(np.float32).tobytes())


def search(model: TrackedModel, pixels: np.ndarray, attempt: int) -> Match:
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
