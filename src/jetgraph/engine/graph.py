"""A bunch graph: examples in one frame, what finds them, and what a fit carries into a picture."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..results import Match
from ..runtime.parallel import parallel_map
from ..shapes import fit_similarity, mean_of_known
from ..warp import Warp, transform_points
from .bunch import WARP_STEPS, Bunch, Member, shares_marks
from .crop import Crop
from .decision import Detection
from .deformation import Grid, WarpLattice
from .fit import Fit
from .landmarks import LandmarkRefiner
from .matcher import Matcher
from .scene import Scene, on_picture

# Nodes across the object in the graph that a match shows.
SHOWN_NODES = 12
# Numbers in each half of a match's appearance, and what makes differences in shape count as much as those in look.
SKETCH, SHAPE_WEIGHT = 32, 10.0


class BunchGraph:
    def __init__(self, crops: Sequence[Crop], twins: Sequence[Crop] = ()) -> None:
        """`twins` add their shapes and jets, but get no warps."""
        self._bunch = bunch = _gather([*crops, *twins])
        self.members = bunch.members[: len(crops)]
        self.matcher = Matcher(bunch)
        prior = self.matcher.fitter.prior
        self._refiner = refiner = LandmarkRefiner(self.matcher.fitter.stack, prior, bunch)
        self._warps = []
        for member in self.members:
            lattice = WarpLattice(member.crop.view, member.crop.to_example, member.crop.box, WARP_STEPS)
            self._warps.append((lattice, refiner.carrier(bunch.to_frame(member, lattice.points))))
        self._landmarks = refiner.carrier(bunch.marks)
        self._curves = [refiner.carrier(curve) for curve in _mean_curves(bunch, self.members)]
        rows, columns = (max(2, round(side * SHOWN_NODES)) for side in bunch.extent[::-1])
        self._grid = Grid(prior, (rows, columns), 1 / SHOWN_NODES)
        self._hidden = np.where(self.members[0].coverage(self._grid, bunch.extent) < 0.05, np.nan, 0)[..., None]

    def refine(self, scene: Scene, start: Warp) -> Match:
        """The match near a rough warp from the first example."""
        nodes = start(self._grid.nodes(self.members[0].in_example))
        pose = fit_similarity(self._grid.points.reshape(-1, 2), nodes)
        return self.describe(scene, self.matcher.refine(scene, pose))

    def describe(self, scene: Scene, detection: Detection) -> Match:
        fit = detection.fit
        shifts, variances = self._refiner.shifts(scene, fit.deformation)
        warps = tuple(lattice.warp(places(fit.deformation, shifts)) for lattice, places in self._warps)
        landmarks = self._landmarks(fit.deformation, shifts)
        sure = _sureness(self.matcher.fitter.likeness_at(fit, self._bunch.marks), variances)
        return Match(
            detection.found,
            detection.fit.score,
            detection.reliability,
            warps[0],
            self.members[0].crop.box,
            grid=np.moveaxis(self._grid.places(fit.deformation), 0, -1) + self._hidden,
            landmarks=landmarks,
            confidence=np.where(on_picture(*landmarks.T, scene.shape), detection.reliability * sure, 0),
            curves=tuple(curve(fit.deformation, shifts) for curve in self._curves),
            warps=warps,
            appearance=self._appearance(scene, fit),
        )

    def _appearance(self, scene: Scene, fit: Fit) -> np.ndarray:
        """The nodes' departures from the mean shape and the mean jets, each folded into a few numbers."""
        fitter = self.matcher.fitter
        upright = np.linalg.inv(fit_similarity(fitter.graph.points, fit.nodes, weights=fitter.graph.weights))
        shape = (transform_points(upright, fit.nodes) - fitter.graph.points) * np.sqrt(fitter.graph.weights)[:, None]
        return np.concatenate(
            [
                SHAPE_WEIGHT * _sketch(shape),
                _sketch(fitter.levels[0].nodes.departure(fitter.levels[0].lattice(scene, fit.deformation))),
            ]
        )


def _sureness(likeness: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """About the chance that a landmark of a sound match lies within 3% of the shape's diagonal (a logistic fit)."""
    return 1 / (1 + (variances + 0.016) * np.exp(1.65 - 2.5 * likeness))


def _sketch(values: np.ndarray) -> np.ndarray:
    """Sums with fixed random signs, which keep distances between vectors about as they are."""
    bins, signs = _hashing(values.size)
    return np.bincount(bins, values.ravel() * signs, SKETCH)


@lru_cache(8)
def _hashing(count: int) -> tuple[np.ndarray, np.ndarray]:
    bins, signs = np.divmod(np.random.default_rng(0).integers(0, 2 * SKETCH, count), 2)
    return bins, 2 * signs - 1


def fill_gaps(crops: Sequence[Crop]) -> list[Crop]:
    """The examples, with each missing landmark placed from an example that has it, so that they line up there too."""
    filled = list(crops)
    gaps = [np.isnan(crop.points[:, 0]) for crop in crops]
    for donor in sorted(crops, key=lambda crop: np.isnan(crop.points).sum()):
        graph, offered = None, ~np.isnan(donor.points[:, 0])
        for n, crop in enumerate(filled):
            if not (gaps[n].any() and shares_marks(donor, crop) and (gaps[n] & offered).any()):
                continue
            graph, scene = graph or BunchGraph([donor]), crop.view.scene
            rough = Warp(np.linalg.inv(crop.to_example) @ fit_similarity(donor.points, crop.points))
            match = graph.refine(scene, rough)
            if match.found:
                placed = transform_points(crop.to_example, match.landmarks)
                filled[n] = replace(crop, points=np.where(gaps[n][:, None], placed, crop.points))
            gaps[n] &= ~offered
    return filled


def _gather(crops: Sequence[Crop]) -> Bunch:
    """Landmarks bring examples into the frame. Those without enough of them are matched into it."""
    marked = [crops[0], *(crop for crop in crops[1:] if shares_marks(crops[0], crop))]
    core = Bunch.of(marked)
    if len(marked) == len(crops):
        return core
    matcher, placed = Matcher(core), dict(zip(marked, core.members, strict=True))
    members = parallel_map(lambda crop: placed.get(crop) or Member(crop, matcher.place(crop.view)), crops)
    marks = [core.to_frame(member, member.crop.points) for member in members if len(member.crop.points)]
    return replace(core, members=tuple(members), marks=mean_of_known(np.array(marks)) if marks else core.marks)


def _mean_curves(bunch: Bunch, members: Sequence[Member]) -> list[np.ndarray]:
    """In the frame: the curves of the first example that has any, averaged with others' that have as many points."""
    drawn = [(member, member.crop.curves) for member in members if member.crop.curves]
    if not drawn:
        return []
    counts = list(map(len, drawn[0][1]))
    alike = [bunch.to_frame(member, np.vstack(curves)) for member, curves in drawn if list(map(len, curves)) == counts]
    return np.split(mean_of_known(np.array(alike)), np.cumsum(counts)[:-1])
